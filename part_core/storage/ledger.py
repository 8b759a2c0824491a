"""Which files a command wrote, so that it never replaces or removes another, or one that has changed since.

The add-on uses this module too.
"""

import hashlib
import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError
from . import atomic


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_writable(folder: Path) -> None:
    """Raises InputError unless files can be made in `folder`, which need not exist and is not made."""
    nearest = next(
        each for each in (folder, *folder.absolute().parents) if each.is_symlink() or each.exists()
    )
    if not nearest.is_dir():
        raise InputError(f"{folder}: not a folder")
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"{folder}: nothing can be written there ({error.strerror})") from error


@dataclass
class Ledger:
    """A hidden file with the checksums of files in and below `folder`.

    A checksum is entered before its file takes its name, so a kill leaves no file that looks foreign.
    """

    folder: Path
    name: str  # of what the files belong to
    known: dict[str, list[str]] = field(init=False, default_factory=dict)  # what each file may hold

    def __post_init__(self) -> None:
        with suppress(OSError, ValueError, TypeError, AttributeError):  # then no file is known
            self.known = {name: list(sums) for name, sums in json.loads(self.path.read_bytes()).items()}

    @property
    def path(self) -> Path:
        return self.folder / f".{self.name}.part-core"

    def enter(self, path: Path, digest: str) -> None:
        self.known.setdefault(self._key(path), []).append(digest)

    def owns(self, path: Path) -> bool:
        """Whether the file is there, just as it was written. A link is always somebody else's."""
        sums = self.known.get(self._key(path))
        return bool(sums and path.is_file() and not path.is_symlink() and checksum(path) in sums)

    def require_replaceable(self, paths: Iterable[Path]) -> None:
        for path in paths:
            if (path.is_symlink() or path.exists()) and not self.owns(path):
                raise foreign(path, is_changed=self._key(path) in self.known)

    def write(self, files: Mapping[Path, bytes]) -> None:
        """Raises InputError, having changed nothing, if one of them would replace a file that is not ours."""
        self.require_replaceable(files)
        for path, data in files.items():
            self.known[self._key(path)] = [checksum(path)] if path.exists() else []
            self.enter(path, hashlib.sha256(data).hexdigest())
            path.parent.mkdir(parents=True, exist_ok=True)
        try:
            atomic.write_files({self.path: json.dumps(self.known).encode(), **files})
        except OSError as error:
            if error.filename == str(self.path):  # name a file that the user asked for
                error.filename = str(next(iter(files), self.path))
            raise

    @contextmanager
    def saving(self, path: Path) -> Iterator[None]:
        """For a file that another program writes."""
        self.require_replaceable([path])
        yield
        self.known[self._key(path)] = [checksum(path)]
        atomic.write_files({self.path: json.dumps(self.known).encode()})

    def _key(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()


def foreign(path: Path, is_changed: bool) -> InputError:
    why = "has changed since it was written" if is_changed else "is not on record as an output"
    return InputError(f"{path}: this file {why}, and the run would replace it; move it, or write elsewhere")
