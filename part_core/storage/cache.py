"""Arrays kept on disk under the hash of what they were computed from."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs
import safetensors.numpy
from safetensors import SafetensorError

from part_core.errors import InputError
from part_core.storage.store import Store

Arrays = dict[str, np.ndarray]
MEGABYTES = 4000  # by default; a part of a thousand triangles takes about 0.1


def folder() -> Path:
    return Path(
        os.environ.get("PART_CORE_CACHE") or platformdirs.user_cache_dir("part-core", appauthor=False)
    )


def store() -> Store:
    megabytes = os.environ.get("PART_CORE_CACHE_MB") or str(MEGABYTES)
    if not megabytes.isdecimal():
        raise InputError(f"PART_CORE_CACHE_MB: {megabytes!r} is not a whole number of megabytes")
    return Store(folder() / "arrays", int(megabytes) * 10**6)


def cached(key: str, compute: Callable[[], Arrays], entries: Store | None = None) -> Arrays:
    """A missing or damaged entry is computed again. A cache that cannot be written only costs time."""
    entries = entries or store()
    if data := entries.load(key):
        with suppress(SafetensorError):
            return safetensors.numpy.load(data)
    arrays = {name: np.ascontiguousarray(array) for name, array in compute().items()}
    entries.save(key, safetensors.numpy.save(arrays))
    return arrays
