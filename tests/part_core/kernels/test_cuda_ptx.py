"""Every kernel compiles for the oldest and the newest card, with the arguments that a search gives it."""

import re
from collections import defaultdict
from types import SimpleNamespace

import numba
import pytest
from numba import cuda
from numba.cuda.cudadrv import nvrtc

from part_core import Settings, assemble
from part_core.kernels import card, devices
from part_core.kernels.block import KERNELS
from part_core.kernels.cpu import Cpu
from part_core.kernels.cuda import LANES, launcher

SHARED_BYTES = 48 * 1024  # that every card gives a block


class Recorder(Cpu):
    def __init__(self):
        self.types = defaultdict(set)

    def launch(self, kernel, count, *arguments):
        self.types[kernel].add(numba.typeof(arguments))
        super().launch(kernel, count, *arguments)


@pytest.fixture(scope="module")
def types(chair, library):
    recorder = Recorder()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(devices, "resolve", lambda *_: recorder)
        for settings in (Settings(), Settings(scale="stretch", mirror=True, rotation="upright", effort="fast")):
            assemble(chair, library, settings)
    return recorder.types


def ptx_of(function, arguments, capability, monkeypatch):
    found = SimpleNamespace(compute_capability=capability)
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: found)
    return cuda.compile_ptx(function, (numba.int64, arguments), cc=capability)[0]


def test_a_search_needs_each_cuda_kernel_compiled_only_once(types):
    assert {kernel: len(each) for kernel, each in types.items()} == dict.fromkeys(KERNELS, 1)


@pytest.mark.parametrize("age", ["oldest", "newest"])
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.__name__)
def test_compiles_for_cuda_in_single_precision(types, kernel, age, monkeypatch):
    known = nvrtc.get_supported_ccs()
    capability = card.OLDEST[nvrtc._get_nvrtc_version()[0]] if age == "oldest" else max(known)
    ptx = ptx_of(launcher(kernel, LANES).py_func, next(iter(types[kernel])), capability, monkeypatch)
    assert ".target sm_{}{}".format(*capability) in ptx
    assert re.findall(r".*\.f64.*", ptx) == []
    assert not re.search(r"\b(atom|red)\.", ptx), "atomic sums have no fixed order"
    assert sum(map(int, re.findall(r"\.shared .*\[(\d+)\]", ptx))) <= SHARED_BYTES


def test_a_python_float_in_a_cuda_kernel_is_noticed(monkeypatch):
    def scaled(count, table):
        table[count] *= 0.1

    assert re.search(r"\.f64", ptx_of(scaled, numba.float32[::1], (7, 5), monkeypatch))
