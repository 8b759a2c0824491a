"""What a kernel is: a function of one item, such as a candidate, on which a block of lanes works.

On CUDA the lanes are a block's threads. On the CPU a block is one thread with one lane, and the barriers
compile to nothing. A new kernel needs no code for either device:

    @kernel(shared=1)
    def row_sums(block, table, out):
        block.shared[block.lane, 0] = 0
        for column in spread(block, table.shape[1]):
            block.shared[block.lane, 0] += table[block.item, column]
        sum_lanes(block, out[block.item])

    out = device.empty((len(table), 1), np.float32)
    device.launch(row_sums, len(table), table, out)
    sums = device.get(out)

It may call any `inlined` function, but allocates nothing and computes in float32. Every lane must reach
every barrier. Lanes combine their results in a fixed order, never by atomic sums, so that a seed repeats.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numba.extending import overload
from numpy.typing import DTypeLike

from part_core.geometry.compiled import inlined, portable

Kernel = Callable[..., None]
DeviceArray = Any  # a device's own kind of array, which the host may only pass on
Table = TypeVar("Table", bound=tuple)
KERNELS: dict[Kernel, int] = {}  # every kernel, and the length of its rows of `Block.shared`


class Block(NamedTuple):
    item: int
    number: int  # of this block, which takes several items in turn; for memory of its own
    lane: int
    lanes: int
    shared: np.ndarray  # (lanes, K) float32, a row for each lane that the others can read


class Device(Protocol):
    name: str  # as torch knows it
    lanes: int  # of a block

    def blocks(self, count: int) -> int:
        """How many share `count` items."""

    def launch(self, kernel: Kernel, count: int, *arguments: object) -> None:
        """`kernel(block, *arguments)` for each of `count` items.

        It may read numpy's arrays, also within named tuples, and write to the device's.
        """

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> DeviceArray: ...

    def put(self, array: np.ndarray) -> DeviceArray:
        """For kernels to change. It may be `array` itself."""

    def get(self, array: DeviceArray) -> np.ndarray: ...

    def resident(self, table: Table) -> Table:
        """For a named tuple of arrays that never change: each crosses once, and stays while it lives."""


def kernel(shared: int = 0) -> Callable[[Kernel], Kernel]:
    """Declares a kernel, each of whose lanes has so many numbers in `Block.shared`."""

    def declare(function: Kernel) -> Kernel:
        KERNELS[function] = shared | 1  # rows of odd length start in different banks of a GPU's memory
        return portable(function)

    return declare


def barrier() -> None:
    """Wait for the block's other lanes. Afterwards, what they wrote can be read."""
    raise NotImplementedError("only a kernel can wait at a barrier")


@overload(barrier, target="cpu", jit_options={"forceinline": True})
def _barrier_of_one_lane():  # type: ignore[no-untyped-def]
    return lambda: None


@inlined
def spread(block: Block, count: int) -> range:
    """This lane's share of `range(count)`."""
    return range(block.lane, count, block.lanes)


@portable
def sum_lanes(block: Block, totals: np.ndarray) -> None:
    """Add up the leading columns of `block.shared`. `totals` may be its first row."""
    barrier()
    _sum_columns(block, totals)
    barrier()


@inlined
def _sum_columns(block: Block, totals: np.ndarray) -> None:
    for column in spread(block, len(totals)):
        total = block.shared[0, column]
        for lane in range(1, block.lanes):
            total += block.shared[lane, column]
        totals[column] = total
