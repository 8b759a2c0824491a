"""Which device a job runs on."""

import ctypes
import sys
from functools import cache

from part_core.errors import InputError


def resolve(wanted: str) -> str:
    """`cpu` or `cuda` for the setting `auto`, `cpu` or `cuda`."""
    fault = "not wanted" if wanted == "cpu" else cuda_fault()
    if fault and wanted == "cuda":
        raise InputError(f"device: CUDA does not work here: {fault}")
    return "cpu" if fault else "cuda"


@cache
def cuda_fault() -> str:
    """Why CUDA cannot be used, or nothing once a real operation on it has succeeded."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return "no NVIDIA driver is installed"  # known without the cost of importing torch
    import torch

    try:
        unit = torch.eye(8, device="cuda")
        # This also loads torch's linear algebra, which fails if two threads are the first to use it.
        torch.linalg.inv_ex(unit @ unit).inverse.sum().item()
    except (RuntimeError, AssertionError) as error:  # a CPU build of torch asserts
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return ""
