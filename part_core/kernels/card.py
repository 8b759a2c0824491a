"""The first NVIDIA card, as its driver describes it. Asking opens no CUDA context."""

import ctypes
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata
from typing import NamedTuple

from part_core.storage import source

# For each generation of CUDA, the compute capability of the oldest card that its compiler knows.
OLDEST = {12: (5, 0), 13: (7, 5)}
_PACKAGES = ("cuda-core", "numba", "numba-cuda", "numpy", "torch")
_CAPABILITY = 75, 76  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR
_IS_WINDOWS = sys.platform == "win32"


class Card(NamedTuple):
    name: str
    capability: tuple[int, ...]
    driver: str  # the CUDA version that it serves, and its own


@cache
def first() -> Card | None:
    """None without a driver, or if it has no card for this process."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if _IS_WINDOWS else "libcuda.so.1")
    except OSError:
        return None
    handle, name = ctypes.c_int(), ctypes.create_string_buffer(256)
    if driver.cuInit(0) or driver.cuDeviceGet(ctypes.byref(handle), 0):
        return None
    major, minor, serves = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    driver.cuDeviceGetName(name, len(name), handle)
    driver.cuDriverGetVersion(ctypes.byref(serves))
    for number, attribute in zip((major, minor), _CAPABILITY, strict=True):
        driver.cuDeviceGetAttribute(ctypes.byref(number), attribute, handle)
    versions = f"{_driver_version()} for CUDA {serves.value // 1000}.{serves.value % 1000 // 10}"
    return Card(name.value.decode(errors="replace"), (major.value, minor.value), versions.strip())


@cache
def fingerprint() -> str:
    """Of all that the card's code and its answers depend on."""
    versions = [each.version for name in _PACKAGES for each in metadata.distributions(name=name)]
    return f"{first()} {versions} {source.digest()}"


def cuda_version() -> str:
    """That of this build of torch, such as 13.0, if its compiler knows the card. The installer asks."""
    import torch

    card, version = first(), torch.version.cuda or "0"
    oldest = OLDEST.get(int(version.partition(".")[0]))
    return version if card and oldest and card.capability >= oldest else ""


def _driver_version() -> str:
    version = ctypes.create_string_buffer(80)
    with suppress(OSError):  # a container may be given CUDA's library alone
        management = ctypes.CDLL("nvml.dll" if _IS_WINDOWS else "libnvidia-ml.so.1")
        if not management.nvmlInit_v2():
            management.nvmlSystemGetDriverVersion(version, len(version))
            management.nvmlShutdown()
    return version.value.decode()
