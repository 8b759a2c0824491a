"""The hot loops, behind one interface. Nothing above this package knows the device."""

from part_core.kernels.cpu import CpuKernels
from part_core.kernels.interface import Field, Kernels, Parts


def bind(field: Field, parts: Parts, device: str) -> Kernels:
    """The kernels for one target and one library, on a device named by `devices.resolve`."""
    if device == "cpu":
        return CpuKernels(field, parts)
    from part_core.kernels.batched import BatchedKernels  # torch takes over a second to import

    return BatchedKernels(field, parts, device)
