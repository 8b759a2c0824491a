"""Which device is chosen. The card and its failures are injected, so these show nothing about a real one."""

import json

import numpy as np
import pytest
import torch

from part_core import gpu_test, pipeline
from part_core.assembly import Assembly
from part_core.errors import InputError
from part_core.kernels import card, devices, verdict
from part_core.kernels.card import Card
from part_core.kernels.cpu import CPU, Cpu
from part_core.library import Library
from part_core.settings import Settings
from part_core.shape import Shape
from part_core.storage import kernel_cache, source
from part_core.storage.store import Store

GPU, CARD = Cpu(), Card("A card", (8, 6), "580.1 for CUDA 13.0")
OPEN_GPU = devices.gpu.__wrapped__
NO_IMAGE = "CUDA error: no kernel image is available for execution on the device"
FULL = "CUDA out of memory"
WEDGE = Shape(
    "wedge", [[0, 0, 0], [1, 0, 0], [0, 2, 0], [0, 0, 3]], [[0, 2, 1], [0, 1, 3], [1, 2, 3], [2, 0, 3]]
)


@pytest.fixture(autouse=True)
def freed(monkeypatch, tmp_path):
    """A card that this machine has not met. The list has an entry for each time that memory is freed."""
    freed = []
    monkeypatch.setattr(card, "first", lambda: CARD)
    monkeypatch.setattr(card, "fingerprint", card.fingerprint.__wrapped__)
    monkeypatch.setattr(kernel_cache, "store", lambda: Store(tmp_path / "verdicts", 10**6))
    monkeypatch.setattr(devices, "_verdict", None)
    monkeypatch.setattr(devices, "gpu", lambda: GPU)
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: freed.append(True))
    return freed


@pytest.fixture
def self_test(monkeypatch, tmp_path):
    """Sets what the self-test's process prints. Returns a function that counts its runs."""

    def finds(fault="", speedup=0.0):
        start = f"open({str(tmp_path / 'runs')!r}, 'a').write('.'); print({json.dumps([fault, speedup])!r})"
        monkeypatch.setattr(verdict, "START", start)
        return lambda: len((tmp_path / "runs").read_text())

    return finds


def in_a_new_process():
    devices._verdict = None
    return devices.resolve("auto")


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize(
    ("fault", "speedup", "chosen"),
    [("", 2.5, GPU), ("", 0.9, CPU), (NO_IMAGE, 0, CPU)],
    ids=["fast", "slow", "bad"],
)
def test_auto_takes_cuda_only_if_it_was_right_and_faster_and_asks_once(
    self_test, caplog, fault, speedup, chosen
):
    runs = self_test(fault, speedup)
    assert devices.speedup("auto") == 1
    assert [devices.resolve("auto"), devices.resolve("auto"), in_a_new_process()] == [chosen] * 3
    assert (runs(), devices.speedup("auto")) == (1, max(speedup, 1))
    assert caplog.messages == ([f"CUDA failed, so the CPU did the work: {fault}"] if fault else [])


@pytest.mark.parametrize(
    ("module", "name", "other"),
    [
        (card, "first", CARD._replace(name="Another card")),
        (card, "first", CARD._replace(driver="580.2 for CUDA 13.0")),
        (source, "digest", "another source"),
    ],
)
def test_another_card_driver_or_source_repeats_the_cuda_self_test(
    self_test, monkeypatch, module, name, other
):
    self_test(speedup=2)
    assert devices.resolve("auto") is GPU
    self_test(NO_IMAGE)
    monkeypatch.setattr(module, name, lambda: other)
    assert in_a_new_process() is CPU


@pytest.mark.parametrize(
    ("start", "fault"),
    [
        ("import os; os._exit(11)", "stopped with status 11"),
        ("import time; time.sleep(99)", "did not end within 1 s"),
    ],
)
def test_a_cuda_self_test_that_crashes_or_hangs_costs_no_job(monkeypatch, caplog, start, fault):
    monkeypatch.setattr(verdict, "START", start)
    monkeypatch.setattr(verdict, "PATIENCE", 1 if "sleep" in start else 60)
    assert devices.resolve("auto") is CPU
    assert fault in caplog.text
    assert fault in verdict.remembered().fault


def test_a_cancelled_cuda_self_test_is_stopped_and_leaves_no_verdict(monkeypatch):
    monkeypatch.setattr(verdict, "START", "input_that_never_comes = __import__('threading').Event().wait()")
    with pytest.raises(KeyboardInterrupt):
        devices.resolve("auto", failing(KeyboardInterrupt))
    assert verdict.remembered() is None


def test_the_real_cuda_self_test_says_why_it_cannot_run(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert devices.NO_CARD in verdict.renewed(lambda *_: None).fault


@pytest.mark.parametrize("is_lazy", [False, True])
def test_the_cuda_self_test_compares_whole_assemblies(monkeypatch, is_lazy):
    def assemble(target, library, settings, real=pipeline.assemble):
        return Assembly((), 0) if is_lazy and settings.device == "cuda" else real(target, library, settings)

    monkeypatch.setattr(devices, "_torch_fault", str)
    monkeypatch.setattr(gpu_test, "REPEATS", 1)
    monkeypatch.setattr(pipeline, "assemble", assemble)
    found = gpu_test.examined()
    assert ("does not build a chair" in found.fault, found.speedup > 0) == (is_lazy, not is_lazy)


def test_a_card_that_was_full_gets_another_cuda_self_test_in_the_next_job(self_test):
    runs = self_test(FULL)
    with devices.job() as warnings:
        assert [devices.resolve("auto"), devices.resolve("auto")] == [CPU, CPU]
    assert (runs(), warnings) == (1, [f"CUDA failed, so the CPU did the work: {FULL}"])
    self_test(speedup=2)
    assert devices.resolve("auto") is GPU


@pytest.mark.parametrize(
    ("error", "afterwards"),
    [
        (torch.OutOfMemoryError(f"{FULL}. Tried to allocate 2.00 GiB"), GPU),
        (RuntimeError("CUDA: CUDA_ERROR_OUT_OF_MEMORY"), GPU),
        (RuntimeError("CUDA error: an illegal memory access was encountered"), CPU),
    ],
    ids=["torch", "driver", "fault"],
)
def test_a_job_that_cuda_fails_midway_ends_on_the_cpu(
    self_test, monkeypatch, freed, caplog, chair, library, error, afterwards
):
    def launch(kernel, *arguments):
        (failing(error) if kernel.__name__ == "fit" else CPU.launch)(kernel, *arguments)

    self_test(speedup=2)
    monkeypatch.setattr(GPU, "launch", launch, raising=False)
    result, on_cpu = (
        pipeline.assemble(chair, library, Settings(effort="fast", device=d)) for d in ("auto", "cpu")
    )
    assert result.to_json() == on_cpu.to_json()
    assert caplog.messages == [f"CUDA failed, so the CPU did the work: {str(error).split('. ')[0]}"]
    assert len(freed) == 1
    assert devices.resolve("auto") is afterwards


@pytest.mark.parametrize("wanted", ["auto", "cuda"])
def test_exact_copies_open_no_cuda_context(monkeypatch, wanted):
    for module, name in ((devices, "gpu"), (devices, "_torch_fault"), (verdict, "renewed")):
        monkeypatch.setattr(module, name, failing(AssertionError(name)))
    target = Shape("target", WEDGE.vertices + np.array([5, 0, 0]), WEDGE.faces)
    (placement,) = pipeline.assemble(target, Library.index([WEDGE]), Settings(device=wanted)).placements
    assert placement.matrix[:3, 3] == pytest.approx([5, 0, 0], abs=1e-4)


@pytest.mark.parametrize(("fault", "afterwards"), [(NO_IMAGE, CPU), ("CUDA error: out of memory", GPU)])
def test_cuda_that_fails_at_the_first_operation_leaves_the_work_to_the_cpu(
    self_test, monkeypatch, fault, afterwards
):
    """Although it passed its self-test earlier."""
    self_test(speedup=2)
    with monkeypatch.context() as patch, devices.job() as warnings:
        patch.setattr(devices, "gpu", OPEN_GPU)
        patch.setattr(torch, "eye", failing(RuntimeError(f"{fault}\nCompile with ...")))
        assert [devices.run(devices.resolve, "auto") for _ in range(2)] == [CPU, CPU]
        with pytest.raises(InputError, match=fault):
            devices.run(devices.resolve, "cuda")
    assert warnings == [f"CUDA failed, so the CPU did the work: CUDA: {fault}"]
    assert devices.resolve("auto") is afterwards


def test_gpu_memory_is_freed_after_a_job(freed):
    with devices.job() as warnings:
        assert (devices.run(str, "auto"), freed) == ("auto", [])
    assert (warnings, freed) == ([], [True])


@pytest.mark.parametrize(("message", "wanted"), [("shapes differ", "auto"), (FULL, "cuda")])
def test_other_errors_and_a_demand_for_cuda_are_not_hidden(caplog, message, wanted):
    with pytest.raises(RuntimeError, match=message):
        devices.run(failing(RuntimeError(message)), wanted)
    assert not caplog.messages


@pytest.mark.parametrize(
    ("module", "name", "cause"),
    [(card, "first", "no NVIDIA card"), (devices, "find_spec", "numba-cuda is not")],
)
def test_without_a_card_or_its_compiler_auto_is_silent_and_cuda_is_refused(
    monkeypatch, caplog, module, name, cause
):
    monkeypatch.setattr(module, name, lambda *_: None)
    assert (devices.resolve("auto"), caplog.messages) == (CPU, [])
    for refuse in (devices.check, devices.resolve):
        with pytest.raises(InputError, match=f"CUDA does not work here: .*{cause}"):
            refuse("cuda")


def test_training_needs_only_torch_to_work_on_cuda(monkeypatch):
    monkeypatch.setattr(devices, "find_spec", lambda _: None)
    monkeypatch.setattr(torch, "eye", lambda size, device, real=torch.eye: real(size))
    assert [devices.for_training(wanted) for wanted in ("auto", "cpu", "cuda")] == ["cuda", "cpu", "cuda"]
    monkeypatch.setattr(torch, "eye", failing(RuntimeError(f"{NO_IMAGE}\nCompile with ...")))
    assert devices.for_training("auto") == "cpu"
    for refuse in (devices.for_training, devices.resolve):
        with pytest.raises(InputError, match="CUDA does not work here"):
            refuse("cuda")


@pytest.mark.parametrize(
    ("capability", "built_for", "served"),
    [
        ((8, 6), "13.0", "13.0"),
        ((6, 1), "13.0", ""),
        ((6, 1), "12.6", "12.6"),
        ((3, 5), "12.6", ""),
        ((8, 6), None, ""),
    ],
)
def test_a_card_is_suitable_if_torchs_cuda_knows_it(monkeypatch, capability, built_for, served):
    monkeypatch.setattr(card, "first", lambda: CARD._replace(capability=capability))
    monkeypatch.setattr(torch.version, "cuda", built_for)
    assert card.cuda_version() == served
