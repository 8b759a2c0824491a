"""numba's simulator in the place of a card, for the tests and for a dry run of `dev.py gpu`.

The launcher and every function with a barrier run as Python, with a thread for each lane. What they call runs
as compiled for the CPU, or one assembly would take hours. It shows that lanes share their work rightly and
that the host never reads the device's arrays, and nothing of a card's arithmetic or speed.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from unittest.mock import patch

from part_core.geometry.compiled import inlined
from part_core.kernels import devices, ptx
from part_core.kernels.block import KERNELS, Kernel, barrier
from part_core.kernels.cuda import Array, Cuda, mapped

# isort: split
# After `ptx`, which prepares numpy for numba-cuda.
from numba.cuda.simulator.kernel import FakeCUDAKernel
from numba.cuda.simulator.kernelapi import FakeCUDAShared

SWITCH_SECONDS = 1e-6  # the simulator polls its threads, and holds the GIL this long each time
_turn = threading.Lock()


class Simulated(Cuda):
    name = "cpu"  # for torch

    def _start(self, kernel: Kernel, count: int, arguments: tuple) -> None:
        grid = _grid(kernel, self.lanes)[self.blocks(count), self.lanes]
        grid(count, mapped(lambda array: array.tensor.numpy(), Array, arguments))


@contextmanager
def simulated(lanes: int, blocks: int = 2) -> Iterator[Simulated]:
    """In here, the setting `cuda` means the simulator."""
    device, interval, code = Simulated(lanes, blocks), sys.getswitchinterval(), barrier.__code__
    barrier.__code__ = _barrier.__code__
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        with (
            patch.object(FakeCUDAShared, "array", _shared_array),
            patch.multiple(devices, obstacle=str, _torch_fault=str, gpu=lambda: device),
        ):
            yield device
    finally:
        barrier.__code__ = code
        sys.setswitchinterval(interval)


@cache
def _grid(kernel: Kernel, lanes: int) -> FakeCUDAKernel:
    has_barriers = {"barrier", "sum_lanes"} & set(kernel.__code__.co_names)
    function = kernel if has_barriers else inlined(kernel)
    with patch.dict(KERNELS, {function: KERNELS[kernel]}):
        return FakeCUDAKernel(ptx.grid(function, lanes), device=False)


def _barrier() -> None:
    from threading import current_thread  # since this code gets another module's globals

    current_thread().syncthreads()  # type: ignore[attr-defined]


def _shared_array(*arguments: object, real: Any = FakeCUDAShared.array) -> Any:
    """The simulator's own lets two lanes that start together get an array each."""
    with _turn:
        return real(*arguments)
