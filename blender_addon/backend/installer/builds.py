"""Which build of torch a machine gets, and how much room that takes."""

import ctypes
import sys
from functools import cache

BUILDS = {
    "auto": "Automatic",
    "cpu": "CPU Only",
    "cu126": "CUDA 12.6",
    "cu130": "CUDA 13.0",
    "default": "Package Index's Default",
}
# Bytes of the whole environment, from installs on Linux.
CPU_BYTES, CUDA_BYTES = 1_200_000_000, 5_500_000_000
# Of the builds that have CUDA. Only a download of wheels needs it, since an installed torch can be asked.
CUDA_VERSIONS = {"cu126": "12.6", "cu130": "13.0"} | ({"default": "13.0"} if sys.platform == "linux" else {})


@cache
def has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def resolve(wanted: str) -> str:
    """A value of uv's --torch-backend, whose `auto` goes by the driver's version, or `default` for none.

    The default build has CUDA on Linux only, and macOS has no other.
    """
    if sys.platform == "darwin":
        return "default"
    build = "cpu" if wanted == "auto" and not has_nvidia_driver() else wanted
    return "default" if build == "cpu" and sys.platform == "win32" else build


def expected_bytes(build: str) -> int:
    return CPU_BYTES if build == "cpu" or (build == "default" and sys.platform != "linux") else CUDA_BYTES


def gigabytes(size: int) -> str:
    return f"{size / 1e9:.1f} GB"
