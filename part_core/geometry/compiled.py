"""The one way in which this package compiles with numba."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.extending import register_jitable

from part_core.storage.kernel_cache import Locator, own_folder

_Function = TypeVar("_Function", bound=Callable)
# Fast math, less the flags that assume that no value is infinite.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz", "afn"}
_OPTIONS = {"fastmath": _FAST_MATH, "error_model": "numpy"}
_INLINE = {"forceinline": True, "_nrt": False}


def compiled(function: _Function) -> _Function:
    """Compile on first use, keep the machine code on disk, and release the GIL while it runs."""
    return _jit(function)


def inlined(function: _Function) -> _Function:
    """For hot loops and their helpers. They cannot allocate, so no array's references are counted,
    which threads would fight over."""
    return _jit(function, **_INLINE)


def portable(function: _Function) -> _Function:
    """Like `inlined`, but compiled only as a part of its caller. To Python it stays a plain function."""
    return register_jitable(**_OPTIONS, **_INLINE)(function)


def _jit(function: Callable, **options: bool) -> Any:
    """numba reads the setting while it decorates, so the caller's own kernels keep their cache."""
    others = numba.config.CACHE_LOCATOR_CLASSES
    numba.config.CACHE_LOCATOR_CLASSES = f"{Locator.__module__}.{Locator.__name__}"
    try:
        return numba.njit(**_OPTIONS, **options, nogil=True, cache=own_folder() is not None)(function)
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = others
