"""CUDA's failures are injected, so these tests need no GPU and show nothing about a real one."""

import numpy as np
import pytest
import torch

from part_core import pipeline
from part_core.errors import InputError
from part_core.kernels import devices
from part_core.library import Library
from part_core.settings import Settings
from part_core.shape import Shape

NO_IMAGE = "CUDA error: no kernel image is available for execution on the device"
WEDGE = Shape(
    "wedge", [[0, 0, 0], [1, 0, 0], [0, 2, 0], [0, 0, 3]], [[0, 2, 1], [0, 1, 3], [1, 2, 3], [2, 0, 3]]
)


@pytest.fixture(autouse=True)
def gpu(monkeypatch):
    """A driver whose first operation works. The list has an entry for each time that memory is freed."""
    freed = []
    monkeypatch.setattr(devices, "_has_driver", lambda: True)
    monkeypatch.setattr(devices, "_faults", [])
    monkeypatch.setattr(torch, "eye", lambda size, device, real=torch.eye: real(size))
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: freed.append(True))
    devices._first_operation.cache_clear()
    yield freed
    devices._first_operation.cache_clear()


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


def test_cuda_that_fails_at_the_first_kernel_leaves_the_work_to_the_cpu(monkeypatch):
    monkeypatch.setattr(torch, "eye", failing(RuntimeError(f"{NO_IMAGE}\nCompile with ...")))
    with devices.job() as warnings:
        assert [devices.run(str, "auto") for _ in range(2)] == ["cpu", "cpu"]
    assert warnings == [f"CUDA failed, so the CPU did the work: {NO_IMAGE}"]
    with pytest.raises(InputError, match="no kernel image"):
        devices.run(str, "cuda")


@pytest.mark.parametrize(
    ("error", "afterwards"),
    [
        (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"), "cuda"),
        (RuntimeError("CUDA error: an illegal memory access was encountered"), "cpu"),
    ],
)
def test_a_job_that_cuda_fails_midway_ends_on_the_cpu(monkeypatch, gpu, caplog, error, afterwards):
    def copy(work, progress, real=pipeline.Work.copy):
        return (failing(error) if work.device == "cuda" else real)(work, progress)

    monkeypatch.setattr(pipeline.Work, "copy", copy)
    target = Shape("target", WEDGE.vertices + np.array([5, 0, 0]), WEDGE.faces)
    (placement,) = pipeline.assemble(target, Library.index([WEDGE]), Settings(match="exact")).placements
    assert placement.matrix[:3, 3] == pytest.approx([5, 0, 0], abs=1e-4)
    assert caplog.messages == [f"CUDA failed, so the CPU did the work: {str(error).split('. ')[0]}"]
    assert len(gpu) == 1
    assert devices.resolve("auto") == afterwards


def test_gpu_memory_is_freed_after_a_job(gpu):
    with devices.job() as warnings:
        assert (devices.run(str, "auto"), gpu) == ("cuda", [])
    assert (warnings, gpu) == ([], [True])


def test_a_gpu_that_was_full_is_tried_again(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(torch, "eye", failing(RuntimeError("CUDA error: out of memory")))
        assert devices.resolve("auto") == "cpu"
    assert devices.resolve("auto") == "cuda"


@pytest.mark.parametrize(("message", "wanted"), [("shapes differ", "auto"), ("CUDA out of memory", "cuda")])
def test_other_errors_and_a_demand_for_cuda_are_not_hidden(caplog, message, wanted):
    with pytest.raises(RuntimeError, match=message):
        devices.run(failing(RuntimeError(message)), wanted)
    assert not caplog.messages


def test_a_machine_without_a_driver_gets_no_warning(monkeypatch, caplog):
    monkeypatch.setattr(devices, "_has_driver", lambda: False)
    assert (devices.run(str, "auto"), caplog.messages) == ("cpu", [])
