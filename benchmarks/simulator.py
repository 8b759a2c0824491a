"""numba's simulator in the place of a card, for the tests and for a dry run of `dev.py gpu`.

The launcher and every function with a barrier run as Python, with a thread for each lane. What they call runs
as compiled for the CPU, or one assembly would take hours. It shows that lanes share their work rightly and
that the host never reads the device's arrays, and nothing of a card's arithmetic or speed.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any
from unittest.mock import patch

import numba
from numba.cuda.simulator.cudadrv.devicearray import FakeCUDAArray, device_array
from numba.cuda.simulator.kernel import FakeCUDAKernel
from numba.cuda.simulator.kernelapi import FakeCUDAShared

from part_core.geometry.compiled import inlined
from part_core.kernels import block, cuda, devices
from part_core.kernels.block import KERNELS, Kernel

SWITCH_SECONDS = 1e-6  # the simulator polls its threads, and holds the GIL this long each time
_turn = threading.Lock()


class Simulated(cuda.Cuda):
    name = "cpu"  # for the network

    def free_memory(self) -> None:
        """numpy has done so."""


@contextmanager
def simulated(lanes: int, blocks: int = 2) -> Iterator[Simulated]:
    """In here, the setting `cuda` means the simulator."""
    device, interval = Simulated(lanes, blocks), sys.getswitchinterval()
    with ExitStack() as stack:
        for patched in (
            patch.multiple(numba.cuda, jit=_jit, device_array=device_array),
            patch.object(FakeCUDAShared, "array", _shared_array),
            patch.object(cuda, "launcher", _launcher),
            patch.multiple(devices, obstacle=str, _torch_fault=str, gpu=cache(lambda: device)),
        ):
            stack.enter_context(patched)
        stack.callback(setattr, block.barrier, "__code__", block.barrier.__code__)
        stack.callback(sys.setswitchinterval, interval)
        block.barrier.__code__ = _barrier.__code__
        sys.setswitchinterval(SWITCH_SECONDS)
        yield device


def _barrier() -> None:
    """Runs with the globals of `block`."""
    from threading import current_thread

    current_thread().syncthreads()  # type: ignore[attr-defined]


def _shared_array(*arguments: object, real: Any = FakeCUDAShared.array) -> Any:
    """The simulator's own lets two lanes that start together get an array each."""
    with _turn:
        return real(*arguments)


@cache
def _launcher(kernel: Kernel, lanes: int, real: Any = cuda.launcher.__wrapped__) -> Any:
    if {"barrier", "sum_lanes"} & set(kernel.__code__.co_names):
        return real(kernel, lanes)
    whole = inlined(kernel)
    with patch.dict(KERNELS, {whole: KERNELS[kernel]}):
        return real(whole, lanes)


class _Grid(FakeCUDAKernel):
    def __call__(self, count: int, arguments: tuple) -> None:
        super().__call__(count, _unwrapped(arguments))


def _jit(cache: bool) -> Any:
    return partial(_Grid, device=False)


def _unwrapped(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(_unwrapped, value))
    return value._ary if isinstance(value, FakeCUDAArray) else value
