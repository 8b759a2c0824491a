"""The one way in which this package compiles with numba."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

from part_core.storage.kernel_cache import KernelCache

_Function = TypeVar("_Function", bound=Callable)
# Fast math, less the flags that assume that no value is infinite.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz", "afn"}
_OPTIONS = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}


def compiled(function: _Function) -> _Function:
    """Compile on first use, keep the machine code on disk, and release the GIL while it runs."""
    return _cached(numba.njit(**_OPTIONS)(function))


def inlined(function: _Function) -> _Function:
    """For hot loops and their helpers. They cannot allocate, so no array's references are counted,
    which threads would fight over."""
    return _cached(numba.njit(**_OPTIONS, forceinline=True, _nrt=False)(function))


def _cached(dispatcher: Any) -> Any:
    dispatcher._cache = KernelCache(dispatcher.py_func)
    return dispatcher
