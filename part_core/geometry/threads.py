"""Threads for compiled loops. They release the GIL, so a plain pool keeps every core busy."""

import operator
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numba
import numpy as np
from threadpoolctl import ThreadpoolController

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
THREADS: int = numba.config.NUMBA_NUM_THREADS  # every usable core, unless that variable is set
SLICES_PER_THREAD = 3  # evens out slices of unequal cost


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Our matrices are small, and after each product numpy's idle threads would spin on our cores."""
    with _libraries().limit(limits=1, user_api="blas"):
        yield


@cache
def _pool(name: str = "loops") -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS, f"part-core-{name}")


def side_by_side(steps: Iterable[Callable[[], Any]]) -> list[Any]:
    """For steps that use the pool: while one is in Python, the loops of another keep the cores busy."""
    return list(_pool("steps").map(operator.call, steps))


def threaded_map(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """Like `map`, in order. `function` must not use the pool itself."""
    return _pool().map(function, items)


def in_slices(loop: Callable[..., None], count: int, *arguments: object) -> None:
    """Run `loop(start, stop, *arguments)` over slices of `range(count)`; it writes to its arguments."""
    edges = np.linspace(0, count, min(count, SLICES_PER_THREAD * THREADS) + 1).astype(np.int64)
    spans = iter(list(pairwise(edges)))

    def work() -> None:
        for span in spans:
            loop(*span, *arguments)

    # The caller works too, so a short loop is over before another thread has woken.
    helpers = [_pool().submit(work) for _ in range(THREADS - 1)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
