"""The launcher for the CPU: each thread takes runs of items, as a block of one lane."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import DTypeLike

from part_core.geometry.compiled import inlined
from part_core.geometry.threads import SLICES_PER_THREAD, THREADS, in_slices
from part_core.kernels.block import KERNELS, Block, Device, Kernel, Table


class Cpu:
    name, lanes = "cpu", 1

    def blocks(self, count: int) -> int:
        return min(count, SLICES_PER_THREAD * THREADS)

    def launch(self, kernel: Kernel, count: int, *arguments: object) -> None:
        loop, blocks = _launcher(kernel), self.blocks(count)

        def run(start: int, stop: int) -> None:
            shared = np.empty((1, KERNELS[kernel]), np.float32)
            for number in range(start, stop):
                loop(number, count * number // blocks, count * (number + 1) // blocks, shared, arguments)

        in_slices(run, blocks)

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        return np.empty(shape, dtype)

    def put(self, array: np.ndarray) -> np.ndarray:
        return array

    def get(self, array: np.ndarray) -> np.ndarray:
        return array

    def resident(self, table: Table) -> Table:
        return table


CPU: Device = Cpu()


@cache
def _launcher(kernel: Kernel) -> Callable[..., None]:
    def loop(number: int, start: int, stop: int, shared: np.ndarray, arguments: tuple) -> None:
        for item in range(start, stop):
            kernel(Block(item, number, 0, 1, shared), *arguments)

    loop.__qualname__ = kernel.__qualname__  # which names its files in numba's cache
    return inlined(loop)
