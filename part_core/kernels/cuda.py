"""The launcher for CUDA, through numba-cuda: each item gets a block of threads."""

import threading
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from numba import cuda
from numba.cuda.extending import overload
from numpy.typing import DTypeLike

from part_core.geometry.compiled import numba_setting
from part_core.kernels.block import KERNELS, Block, DeviceArray, Kernel, Table, barrier
from part_core.storage.kernel_cache import own_folder

LANES = 64  # a fit's normal equations then take 31 KB of the 48 KB that every card gives a block
BLOCKS = 1024  # at most, which bounds the memory that blocks have of their own; enough for the largest cards

warnings.filterwarnings("ignore", r".*Grid size \d+ will likely result in GPU under-utilization")


@overload(barrier, target="cuda")
def _barrier_of_threads():  # type: ignore[no-untyped-def]
    return lambda: cuda.syncthreads()


class Cuda:
    """The first card, on the default stream, in the context that torch uses too."""

    name = "cuda"

    def __init__(self, lanes: int = LANES, most_blocks: int = BLOCKS) -> None:
        self.lanes, self._most_blocks = lanes, most_blocks
        self._residents: dict[int, DeviceArray] = {}
        self._lock = threading.RLock()

    def blocks(self, count: int) -> int:
        return min(count, self._most_blocks)

    def launch(self, kernel: Kernel, count: int, *arguments: object) -> None:
        if count:
            with self._turn():
                grid = launcher(kernel, self.lanes)[self.blocks(count), self.lanes]
                grid(count, _each_array(self.put, arguments))

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> DeviceArray:
        with self._turn():
            return cuda.device_array(shape, dtype)

    def put(self, array: np.ndarray) -> DeviceArray:
        with self._turn():
            copy = cuda.device_array(array.shape, array.dtype)
            if array.size:
                copy.copy_to_device(np.ascontiguousarray(array))
            return copy

    def get(self, array: DeviceArray) -> np.ndarray:
        with self._turn():
            return array.copy_to_host()

    def resident(self, table: Table) -> Table:
        with self._turn():
            return _each_array(self._resident, table)

    def free_memory(self) -> None:
        """numba puts off freeing, since that waits for the card."""
        with self._turn():
            cuda.current_context().deallocations.clear()

    def _resident(self, array: np.ndarray) -> DeviceArray:
        if id(array) not in self._residents:
            self._residents[id(array)] = self.put(array)
            weakref.finalize(array, self._residents.pop, id(array))
        return self._residents[id(array)]

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """One thread at a time. The driver, the compiler and the linker each have errors of their own."""
        with self._lock:
            try:
                yield
            except CudaError:
                raise
            except Exception as error:
                raise CudaError(f"CUDA: {error}") from error


class CudaError(RuntimeError):
    pass


@cache
def launcher(kernel: Kernel, lanes: int) -> Any:
    shape = lanes, KERNELS[kernel]

    def grid(count: int, arguments: tuple) -> None:
        shared = cuda.shared.array(shape, np.float32)
        number, lane = np.int64(cuda.blockIdx.x), np.int64(cuda.threadIdx.x)
        for item in range(number, count, cuda.gridDim.x):
            kernel(Block(item, number, lane, lanes, shared), *arguments)
            barrier()  # before the next item overwrites what another lane is reading

    grid.__qualname__ = kernel.__qualname__  # which names its files in numba's cache
    with numba_setting("CACHE_DIR", str(own_folder())):
        return cuda.jit(cache=own_folder() is not None)(grid)


def _each_array(move: Callable[[np.ndarray], DeviceArray], value: Any) -> Any:
    """The same nest of tuples, with numpy's arrays moved."""
    if isinstance(value, tuple):
        return tuple.__new__(type(value), [_each_array(move, member) for member in value])
    return move(value) if isinstance(value, np.ndarray) else value
