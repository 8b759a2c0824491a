"""Every kernel compiles and links for the oldest and the newest card, with the arguments of a real search."""

import re
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest
from cuda.bindings import nvrtc

from benchmarks.simulator import Simulated
from part_core import Settings, assemble
from part_core.kernels import card, cuda, devices, ptx
from part_core.kernels.block import KERNELS, kernel
from part_core.kernels.cpu import CPU

CARDS = {
    "oldest": card.OLDEST[nvrtc.nvrtcVersion()[1]],
    "newest": divmod(max(nvrtc.nvrtcGetSupportedArchs()[1]), 10),
}


class Recorder(Simulated):
    """Has the CPU do the work, on the arguments that a card would get."""

    def __init__(self):
        super().__init__(CPU.lanes, CPU.blocks(cuda.BLOCKS))
        self.launches = defaultdict(dict)

    def _start(self, kernel, count, arguments):
        self.launches[kernel][cuda.flattened(arguments)[0]] = arguments
        CPU.launch(kernel, count, *cuda.mapped(lambda array: array.tensor.numpy(), cuda.Array, arguments))


@pytest.fixture(scope="module")
def launches(chair, library):
    recorder, free = Recorder(), Settings(scale="stretch", mirror=True, rotation="upright", effort="fast")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(devices, "resolve", lambda *_: recorder)
        for settings in (Settings(), free, Settings(method="paper", optimiser="fast")):
            assemble(chair, library, settings)
    return recorder.launches


@pytest.fixture(params=CARDS.values(), ids=CARDS)
def capability(request, monkeypatch):
    found = SimpleNamespace(compute_capability=request.param)
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: found)
    return request.param


def doubles(text):
    return re.findall(r".*\.f64.*", text)


def test_a_search_needs_each_cuda_kernel_compiled_only_once(launches):
    assert {kernel: len(kinds) for kernel, kinds in launches.items()} == dict.fromkeys(KERNELS, 1)


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.__name__)
def test_compiles_for_cuda_in_single_precision(launches, kernel, capability):
    arguments = next(iter(launches[kernel].values()))
    text = ptx.compiled(kernel, cuda.LANES, cuda.example_of(arguments), capability)
    assert ".target sm_{}{}".format(*capability) in text
    assert doubles(text) == []
    assert not re.search(r"\b(atom|red)\.", text), "atomic sums have no fixed order"
    passed = ["f32" if type(each) is np.float32 else "u64" for each in cuda.flattened(arguments)[1]]
    assert re.findall(r"^\t\.param \.(\w+)", text, re.MULTILINE) == ["u64", *passed]
    assert cuda.linked(text, capability).startswith(b"\x7fELF")  # which fails on too much shared memory


def test_a_python_float_in_a_cuda_kernel_is_noticed(capability, monkeypatch):
    monkeypatch.setattr("part_core.kernels.block.KERNELS", kernels := {})
    monkeypatch.setattr(ptx, "KERNELS", kernels)

    @kernel()
    def tenth(block, table):
        table[block.item] *= 0.1

    assert doubles(ptx.compiled(tenth, cuda.LANES, (np.ones(1, np.float32),), capability))
