"""Which device a search runs on, and what happens when CUDA lets it down.

Only `resolve` and `for_training` open a CUDA context, so work that needs no search never does.
"""

import contextlib
import gc
import logging
import math
import re
import sys
from collections.abc import Callable, Iterator
from functools import cache
from importlib.util import find_spec
from logging.handlers import BufferingHandler
from typing import TypeVar

from part_core.errors import InputError
from part_core.kernels import card, verdict
from part_core.kernels.block import Device
from part_core.kernels.cpu import CPU
from part_core.kernels.verdict import Verdict
from part_core.progress import Progress, silent

NO_CARD = "there is no NVIDIA card with a driver"
NO_PACKAGE = "numba-cuda is not installed: press Repair in Blender, or install the extra cu12 or cu13"
# torch has a type of its own for only some of these errors.
_FROM_CUDA = re.compile(r"cuda|cublas|cudnn|cusolver|cufft|nvrtc|nvml", re.IGNORECASE)
_Result = TypeVar("_Result")
_log = logging.getLogger(__name__)  # without a handler, warnings go to stderr
_verdict: Verdict | None = None  # by which `auto` goes in this process


def resolve(wanted: str, progress: Progress = silent) -> Device:
    """For the setting `auto`, `cpu` or `cuda`. `auto` tests a card that it has not met."""
    global _verdict
    if wanted == "cuda":
        _demand(obstacle() or _torch_fault())
        return gpu()
    if wanted == "cpu" or not _is_equipped():
        return CPU
    if not (_verdict := _verdict or verdict.remembered()):
        _verdict = verdict.renewed(progress)
        if _verdict.fault:
            _warn(_verdict.fault)
    return gpu() if _verdict.is_better else CPU


def check(wanted: str) -> None:
    """Raises InputError if CUDA is demanded where it plainly cannot work."""
    if wanted == "cuda":
        _demand(obstacle())


def obstacle() -> str:
    """What is missing for CUDA, if anything."""
    if not card.first():
        return NO_CARD
    return "" if find_spec("numba_cuda") else NO_PACKAGE


def speedup(wanted: str) -> float:
    """Of this setting over the CPU, as far as is known. A demand for CUDA outweighs anything."""
    if wanted == "cuda":
        return math.inf
    known = verdict.remembered() if wanted == "auto" and _is_equipped() else None
    return max(known.speedup, 1) if known else 1


def for_training(wanted: str) -> str:
    """The name of a device. Training needs torch alone."""
    if wanted == "cpu":
        return "cpu"
    fault = _torch_fault() if card.first() else NO_CARD
    if wanted == "cuda":
        _demand(fault)
    return "cpu" if fault else "cuda"


@cache
def gpu() -> Device:
    """Raises RuntimeError if CUDA does not work."""
    if fault := _torch_fault():
        raise RuntimeError(f"CUDA: {fault}")
    try:
        from part_core.kernels.cuda import Cuda
    except ImportError as error:
        raise RuntimeError(f"CUDA: {error}") from error
    return Cuda()


def run(work: Callable[[str], _Result], wanted: str) -> _Result:
    """`work(wanted)`. With `auto`, work that CUDA fails is done again on the CPU, with a warning."""
    global _verdict
    try:
        return work(wanted)
    except RuntimeError as error:
        if wanted != "auto" or not _FROM_CUDA.search(fault := first_sentence(error)):
            raise
    if not verdict.is_transient(fault):  # after any other error, the context stays unusable
        _verdict = Verdict(fault)
    free_memory()  # out here, where no traceback holds the arrays
    _warn(fault)
    return work("cpu")


@contextlib.contextmanager
def job() -> Iterator[list[str]]:
    """For a process that outlives its jobs. Afterwards the list has the warnings, and the GPU is free."""
    global _verdict
    warnings: list[str] = []
    handler = BufferingHandler(sys.maxsize)
    _log.addHandler(handler)
    try:
        yield warnings
    finally:
        _log.removeHandler(handler)
        warnings += dict.fromkeys(record.getMessage() for record in handler.buffer)
        free_memory()
        if _verdict and verdict.is_transient(_verdict.fault):
            _verdict = None  # a render may have finished by the next job


def free_memory() -> None:
    """Hand back what torch has set aside, which Blender's viewport and renderers could not use."""
    cuda = sys.modules.get("torch.cuda")
    if cuda and cuda.is_initialized():
        gc.collect()
        with contextlib.suppress(RuntimeError):  # as every call does after a fault
            cuda.empty_cache()


def first_sentence(error: Exception) -> str:
    """torch and numba go on with figures and advice."""
    return re.split(r"\n|\. ", str(error).strip())[0] or type(error).__name__


def _is_equipped() -> bool:
    """The package first, since asking the driver wakes a laptop's card."""
    return bool(find_spec("numba_cuda") and card.first())


def _torch_fault() -> str:
    import torch

    try:
        unit = torch.eye(8, device="cuda")
        # This also loads torch's linear algebra, which fails if two threads are the first to use it.
        torch.linalg.inv_ex(unit @ unit).inverse.sum().item()
    except (RuntimeError, AssertionError) as error:  # a CPU build of torch asserts
        return first_sentence(error)
    return ""


def _demand(fault: str) -> None:
    if fault:
        raise InputError(f"device: CUDA does not work here: {fault}")


def _warn(fault: str) -> None:
    _log.warning("CUDA failed, so the CPU did the work: %s", fault)
