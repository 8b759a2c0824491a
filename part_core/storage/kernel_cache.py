"""Where numba keeps compiled code: in a folder named for the hash of the whole source.

numba goes by a kernel's own file alone, so it would miss a change to what the kernel inlines.
"""

import hashlib
import os
import pickle
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numba
import platformdirs

from part_core.storage import source
from part_core.storage.store import Store

VERSIONS = 8  # of the source, whose kernels are kept
ROOM = 50 * 10**6  # bytes that must be free, since numba fails on a full disk; twice what one version takes
_NAME, _DIGITS = "part-core-", 16  # nothing else is ever removed: the folder may be shared


def folder() -> Path:
    return Path(
        os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("part-core", False) / "kernels"
    )


@cache
def own_folder() -> Path | None:
    """That of this source, or None if nothing can be kept. It counts as used from now."""
    version = hashlib.sha256(f"{source.digest()} {numba.__version__} {sys.version_info[:2]}".encode())
    own = folder().absolute() / (_NAME + version.hexdigest()[:_DIGITS])
    try:
        own.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=own).close()
        if shutil.disk_usage(own).free < ROOM:
            return None
    except OSError:
        return None
    with suppress(OSError):  # another process may be tidying too
        os.utime(own)
        versions = sorted(folder().glob(_NAME + "[0-9a-f]" * _DIGITS), key=os.path.getmtime, reverse=True)
        for unused in versions[VERSIONS:]:
            shutil.rmtree(unused, ignore_errors=True)
        for entry in filter(_is_cut_short, own.glob("*.nb[ci]")):
            entry.unlink()
    return own


def store() -> Store:
    """For what else depends on this source: a card's machine code, and the verdict on it."""
    own = own_folder()
    return Store(own, ROOM) if own else Store(folder(), 0)


def _is_cut_short(entry: Path) -> bool:
    """As a power cut leaves it. numba would fail on it in every run."""
    with entry.open("rb") as file:
        file.seek(max(entry.stat().st_size - 1, 0))
        return file.read() != pickle.STOP


@dataclass(frozen=True)
class Locator:
    """For numba's setting CACHE_LOCATOR_CLASSES. With its own, each install would compile again."""

    package: str

    @classmethod
    def from_function(cls, function: Callable, file: str) -> "Locator":
        return cls(Path(file).parent.name)

    def get_cache_path(self) -> str:
        return str(own_folder())

    def ensure_cache_path(self) -> None:
        Path(self.get_cache_path()).mkdir(parents=True, exist_ok=True)

    def get_source_stamp(self) -> str:
        return source.digest()

    def get_disambiguator(self) -> str:
        return self.package  # numba names the file after the module and the function
