"""The four space-filling curves along which Point Transformer v3 serialises a grid."""

import numpy as np

from part_core.geometry.compiled import compiled, inlined

CURVES = 4  # Z-order and Hilbert, then both with x and y swapped


@compiled
def codes(cells: np.ndarray, curve: int, bits: int) -> np.ndarray:
    """The place of each of (N, 3) cells along a curve through a grid of side 2 ** bits."""
    out = np.empty(len(cells), np.int64)
    for i in range(len(cells)):
        x, y, z = cells[i, curve // 2], cells[i, 1 - curve // 2], cells[i, 2]
        if curve % 2:
            x, y, z = _hilbert_digits(x, y, z, bits)
        code = 0
        for bit in range(bits - 1, -1, -1):
            code = code << 3 | (x >> bit & 1) << 2 | (y >> bit & 1) << 1 | (z >> bit & 1)
        out[i] = code
    return out


@inlined
def _hilbert_digits(x: int, y: int, z: int, bits: int) -> tuple[int, int, int]:
    """Coordinates whose interleaved bits are the Hilbert code (Skilling, 2004)."""
    for bit in range(bits - 1, 0, -1):
        low = (1 << bit) - 1
        x ^= low * (x >> bit & 1)
        x, y = _reflect_or_exchange(x, y, bit, low)
        x, z = _reflect_or_exchange(x, z, bit, low)
    y ^= x
    z ^= y
    gray = 0
    for bit in range(bits - 1, 0, -1):
        gray ^= ((1 << bit) - 1) * (z >> bit & 1)
    return x ^ gray, y ^ gray, z ^ gray


@inlined
def _reflect_or_exchange(x: int, other: int, bit: int, low: int) -> tuple[int, int]:
    if other >> bit & 1:
        return x ^ low, other
    differ = (x ^ other) & low
    return x ^ differ, other ^ differ
