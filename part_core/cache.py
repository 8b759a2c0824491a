"""Arrays kept on disk under the hash of what they were computed from."""

import contextlib
import os
import uuid
from collections.abc import Callable
from pathlib import Path

import numpy as np
import platformdirs
import safetensors.numpy
from safetensors import SafetensorError

Arrays = dict[str, np.ndarray]


def folder() -> Path:
    return Path(
        os.environ.get("PART_CORE_CACHE") or platformdirs.user_cache_dir("part-core", appauthor=False)
    )


def cached(key: str, compute: Callable[[], Arrays]) -> Arrays:
    """A missing or damaged entry is computed again. A cache that cannot be written only costs time."""
    path = folder() / f"{key}.safetensors"
    with contextlib.suppress(OSError, SafetensorError):
        return safetensors.numpy.load(path.read_bytes())
    arrays = {name: np.ascontiguousarray(array) for name, array in compute().items()}
    draft = path.with_suffix(f".{uuid.uuid4().hex}")
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(safetensors.numpy.save(arrays))
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return arrays
