"""Which device a job runs on, and what happens when CUDA lets it down."""

import contextlib
import ctypes
import gc
import logging
import re
import sys
from collections.abc import Callable, Iterator
from functools import cache
from logging.handlers import BufferingHandler
from typing import TypeVar

from part_core.errors import InputError

NO_DRIVER = "no NVIDIA driver is installed"
# torch has a type of its own for only some of these errors.
_FROM_CUDA = re.compile(r"cuda|cublas|cudnn|cusolver|cufft|nvrtc|nvml", re.IGNORECASE)
_Result = TypeVar("_Result")
_log = logging.getLogger(__name__)  # without a handler, warnings go to stderr
_faults: list[str] = []  # after any error but a lack of memory, CUDA stays unusable in this process


def resolve(wanted: str) -> str:
    """`cpu` or `cuda` for the setting `auto`, `cpu` or `cuda`."""
    fault = "not wanted" if wanted == "cpu" else cuda_fault()
    if fault and wanted == "cuda":
        raise InputError(f"device: CUDA does not work here: {fault}")
    return "cpu" if fault else "cuda"


def cuda_fault() -> str:
    """Why CUDA cannot be used, or nothing once a real operation on it has succeeded."""
    if not _has_driver():
        return NO_DRIVER  # known without the cost of importing torch
    fault = _faults[0] if _faults else _first_operation()
    if _is_out_of_memory(fault):
        _first_operation.cache_clear()  # a render may have finished by the next job
    return fault


def run(work: Callable[[str], _Result], wanted: str) -> _Result:
    """`work(device)`. With `auto`, work that CUDA fails is done again on the CPU, with a warning."""
    if wanted != "auto":
        return work(resolve(wanted))
    if not (fault := cuda_fault()):
        try:
            return work("cuda")
        except RuntimeError as error:
            if not _FROM_CUDA.search(fault := _first_line(error)):
                raise
        if not _is_out_of_memory(fault):
            _faults.append(fault)
        free_memory()  # out here, where no traceback holds the tensors
    if fault != NO_DRIVER:
        _log.warning("CUDA failed, so the CPU did the work: %s", fault)
    return work("cpu")


@contextlib.contextmanager
def job() -> Iterator[list[str]]:
    """For a process that outlives its jobs. Afterwards the list has the warnings, and the GPU is free."""
    warnings: list[str] = []
    handler = BufferingHandler(sys.maxsize)
    _log.addHandler(handler)
    try:
        yield warnings
    finally:
        _log.removeHandler(handler)
        warnings += dict.fromkeys(record.getMessage() for record in handler.buffer)
        free_memory()


def free_memory() -> None:
    """Hand back what torch has set aside, which Blender's viewport and renderers could not use."""
    cuda = sys.modules.get("torch.cuda")
    if cuda and cuda.is_initialized():
        gc.collect()
        with contextlib.suppress(RuntimeError):  # as every call does after a fault
            cuda.empty_cache()


@cache
def _has_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


@cache
def _first_operation() -> str:
    import torch

    try:
        unit = torch.eye(8, device="cuda")
        # This also loads torch's linear algebra, which fails if two threads are the first to use it.
        torch.linalg.inv_ex(unit @ unit).inverse.sum().item()
    except (RuntimeError, AssertionError) as error:  # a CPU build of torch asserts
        return _first_line(error)
    return ""


def _first_line(error: Exception) -> str:
    """Up to the end of the first sentence: torch goes on with figures and advice."""
    return re.split(r"\n|\. ", str(error).strip())[0] or type(error).__name__


def _is_out_of_memory(fault: str) -> bool:
    return "out of memory" in fault or "ALLOC_FAILED" in fault
