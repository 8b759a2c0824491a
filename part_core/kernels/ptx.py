"""A kernel as numba-cuda compiles it: each item gets a block of threads."""

from collections.abc import Callable

import numba
import numpy as np

from part_core.kernels.block import KERNELS, Block, Kernel, barrier

vars(np).setdefault("row_stack", np.vstack)  # numpy 2.5 dropped this alias, and numba-cuda 0.30 imports it

from numba import cuda  # noqa: E402
from numba.cuda.extending import overload  # noqa: E402


@overload(barrier, target="cuda")
def _barrier_of_threads():  # type: ignore[no-untyped-def]
    return lambda: cuda.syncthreads()


def grid(kernel: Kernel, lanes: int) -> Callable[[int, tuple], None]:
    """What each thread of a launch runs."""
    shape = lanes, KERNELS[kernel]

    def thread(count: int, arguments: tuple) -> None:
        shared = cuda.shared.array(shape, np.float32)
        number, lane = numba.int64(cuda.blockIdx.x), numba.int64(cuda.threadIdx.x)
        for item in range(number, count, cuda.gridDim.x):
            kernel(Block(item, number, lane, lanes, shared), *arguments)
            barrier()  # before the next item overwrites what another lane is reading

    thread.__qualname__ = kernel.__qualname__  # as a profiler shows it
    return thread


def compiled(kernel: Kernel, lanes: int, example: tuple, capability: tuple[int, ...]) -> str:
    """For arguments of the types of `example`, whose arrays are numpy's."""
    return cuda.compile_ptx(grid(kernel, lanes), (numba.int64, numba.typeof(example)), cc=capability)[0]
