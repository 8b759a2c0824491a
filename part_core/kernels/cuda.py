"""The launcher for CUDA.

A launch passes some 200 numbers, for which numba-cuda's own dispatcher takes a millisecond or more.
So that only compiles: cuda.core launches, and the memory is torch's, which is reused without a wait.
"""

import re
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from cuda import core
from numpy.typing import DTypeLike

from part_core.kernels import card
from part_core.kernels.block import Kernel, Table
from part_core.storage import cache, kernel_cache

LANES = 64  # a fit's normal equations then take 31 KB of the 48 KB that every card gives a block
BLOCKS = 1024  # at most, which bounds the memory that blocks have of their own


class Array:
    """Contiguous, on the card."""

    def __init__(self, tensor: torch.Tensor, dtype: np.dtype) -> None:
        self.tensor, self.kind, size = tensor, (dtype.str, tensor.ndim), dtype.itemsize
        strides = (size * stride for stride in tensor.stride())
        # As numba passes an array. The first two are its owners, of which there are none on a card.
        self.parameters = (0, 0, tensor.numel(), size, tensor.data_ptr(), *tensor.shape, *strides)

    def __len__(self) -> int:
        return len(self.tensor)


class Cuda:
    """The first card, on torch's stream."""

    name = "cuda:0"

    def __init__(self, lanes: int = LANES, most_blocks: int = BLOCKS) -> None:
        self.lanes, self._most_blocks = lanes, most_blocks
        self._residents: dict[int, Array] = {}
        self._loaded: dict[tuple, core.Kernel] = {}
        self._turn = threading.Lock()

    def blocks(self, count: int) -> int:
        return min(count, self._most_blocks)

    def launch(self, kernel: Kernel, count: int, *arguments: object) -> None:
        if not count:
            return
        arguments = mapped(self.put, np.ndarray, arguments)
        try:
            with self._turn:
                self._start(kernel, count, arguments)
        except Exception as error:  # the compiler, the linker and the driver each have errors of their own
            raise RuntimeError(f"CUDA: {error}") from error

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        kind = np.dtype(dtype)
        return Array(torch.empty(shape, dtype=getattr(torch, kind.name), device=self.name), kind)

    def put(self, array: np.ndarray) -> Array:
        return Array(torch.tensor(np.ascontiguousarray(array), device=self.name), array.dtype)

    def get(self, array: Array) -> np.ndarray:
        return array.tensor.cpu().numpy()

    def resident(self, table: Table) -> Table:
        with self._turn:
            return mapped(self._resident, np.ndarray, table)

    def _resident(self, array: np.ndarray) -> Array:
        if id(array) not in self._residents:
            self._residents[id(array)] = self.put(array)
            weakref.finalize(array, self._residents.pop, id(array))
        return self._residents[id(array)]

    def _start(self, kernel: Kernel, count: int, arguments: tuple) -> None:
        core.Device(0).set_current()  # for this thread
        kinds, parameters = flattened(arguments)
        if (kernel, kinds) not in self._loaded:
            key = f"cubin/{card.fingerprint()} {kernel.__module__}.{kernel.__name__} {self.lanes} {kinds}"
            found = cache.cached(
                key, lambda: _machine_code(kernel, self.lanes, arguments), kernel_cache.store()
            )
            ((name, code),) = found.items()
            self._loaded[kernel, kinds] = core.ObjectCode.from_cubin(code.tobytes()).get_kernel(name)
        stream = core.Stream.from_handle(torch.cuda.current_stream(0).cuda_stream)
        shape = core.LaunchConfig(grid=self.blocks(count), block=self.lanes)
        core.launch(stream, shape, self._loaded[kernel, kinds], count, *parameters)


def mapped(change: Callable[[Any], Any], kind: type, value: Any) -> Any:
    """The same nest of tuples, with each member of this kind changed."""
    if isinstance(value, tuple):
        return tuple.__new__(type(value), [mapped(change, kind, member) for member in value])
    return change(value) if isinstance(value, kind) else value


def flattened(arguments: tuple) -> tuple[tuple, list]:
    """The types that the code depends on, and the parameters of a launch."""
    kinds: list[object] = []
    parameters: list[object] = []
    for leaf in _leaves(arguments):
        kinds.append(leaf.kind if isinstance(leaf, Array) else type(leaf))
        parameters += leaf.parameters if isinstance(leaf, Array) else [leaf]
    return tuple(kinds), parameters


def example_of(arguments: tuple) -> tuple:
    return mapped(lambda array: np.empty((1,) * array.kind[1], array.kind[0]), Array, arguments)


def linked(ptx: str, capability: tuple[int, ...]) -> bytes:
    """A driver would refuse PTX from a compiler that is newer than itself."""
    options = core.LinkerOptions(arch="sm_{}{}".format(*capability))
    return bytes(core.Linker(core.ObjectCode.from_ptx(ptx.encode()), options=options).link("cubin").code)


def _machine_code(kernel: Kernel, lanes: int, arguments: tuple) -> cache.Arrays:
    """Under the name of its entry point."""
    from part_core.kernels import ptx  # numba-cuda takes half a second to import

    capability = tuple(core.Device(0).compute_capability)
    text = ptx.compiled(kernel, lanes, example_of(arguments), capability)
    return {re.findall(r"\.entry (\w+)", text)[0]: np.frombuffer(linked(text, capability), np.uint8)}


def _leaves(value: tuple) -> Iterator[Any]:
    for member in value:
        if isinstance(member, tuple):
            yield from _leaves(member)
        else:
            yield member
