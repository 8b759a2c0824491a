"""Assemblies on disk as sequences of `Truth`. docs/datasets.md describes the layouts."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from part_core.errors import InputError
from part_core.training.datasets.dataset import Split
from part_core.training.datasets.folder import open_folder
from part_core.training.datasets.front import open_front
from part_core.training.datasets.partnet import open_partnet
from part_core.training.truth import Truth

__all__ = ["Split", "open_dataset"]


def open_dataset(spec: str, split: Split) -> Sequence[Truth]:
    """One split of `FOLDER`, `partnet:ROOT:CATEGORY` or `3d-front:ROOT`.

    An item's meshes are read each time it is indexed. Both opening and indexing raise InputError.
    """
    if split not in get_args(Split):
        raise InputError(f"{split}: unknown split, expected one of {', '.join(get_args(Split))}")
    kind, colon, rest = spec.partition(":")
    match kind.lower() + colon:
        case "partnet:":
            root, _, category = rest.rpartition(":")  # a Windows path has a colon of its own
            return open_partnet(_path(root, spec), category, split)
        case "3d-front:":
            return open_front(_path(rest, spec), split)
        case _:
            return open_folder(_path(spec, spec), split)


def _path(text: str, spec: str) -> Path:
    if not text:
        raise InputError(f"{spec!r}: expected FOLDER, partnet:ROOT:CATEGORY or 3d-front:ROOT")
    return Path(text).expanduser()
