"""What every layout shares: the splits, and a sequence that reads its items on demand."""

import hashlib
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar, overload

from part_core.training.truth import Truth

Split = Literal["train", "val", "test", "all"]
_Key = TypeVar("_Key")

HELD_OUT_ONE_IN = 10


@dataclass(frozen=True)
class Dataset(Sequence[Truth], Generic[_Key]):
    """Keeps nothing that it has read, and can be pickled for a loader's processes."""

    keys: Sequence[_Key]
    read: Callable[[_Key], Truth]

    def __len__(self) -> int:
        return len(self.keys)

    @overload
    def __getitem__(self, index: int) -> Truth: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Truth]: ...
    def __getitem__(self, index: int | slice) -> Truth | Sequence[Truth]:
        if isinstance(index, slice):
            return Dataset(self.keys[index], self.read)
        return self.read(self.keys[index])


def in_hashed_split(name: str, split: Split) -> bool:
    """For data without splits of its own. A name's side never depends on the other names; test is val."""
    # macOS stores accents apart from their letters.
    digest = hashlib.sha256(unicodedata.normalize("NFC", name).encode(errors="surrogateescape")).digest()
    held_out = int.from_bytes(digest[:8], "big") % HELD_OUT_ONE_IN == 0
    return split == "all" or held_out == (split != "train")
