"""Exact nearest neighbours between many pairs of small clouds that move at every step.

Blocks of nearby points, each behind its box, are built and searched in half the time of scipy's k-d tree.
"""

import numpy as np

from part_core.geometry.compiled import compiled, inlined
from part_core.geometry.threads import in_slices
from part_core.geometry.vectors import ZERO

BLOCK = 32  # points
SIDE = 16  # of the grid whose Z-order makes the blocks compact
_SPREAD = np.array([sum((n >> bit & 1) << 3 * bit for bit in range(4)) for n in range(SIDE)])
_FAR = np.float32(1e15)


def nearest(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(B, N) index into (B, M, D) `others` for each of (B, N, D) `points`; float32, with D of 3 or 4.

    A fourth coordinate should take few values, far apart.
    """
    found = np.empty(points.shape[:2], np.int64)
    in_slices(_nearest, len(points), np.ascontiguousarray(points), np.ascontiguousarray(others), found)
    return found


@compiled
def _blocks(cloud: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cloud's order, its coordinates (K, 4, BLOCK), and low and high corners (8, K)."""
    keys, size = np.zeros(len(cloud), np.int64), max(np.abs(cloud[:, :3]).max(), 1e-30)
    for i in range(len(cloud)):
        for axis in range(3):
            keys[i] |= _SPREAD[min(int((cloud[i, axis] / size + 1) * SIDE / 2), SIDE - 1)] << axis
    order = _stable_order(keys)
    if cloud.shape[1] == 4:
        span = cloud[:, 3].max() - cloud[:, 3].min() + 1
        order = order[
            _stable_order(((cloud[order, 3] - cloud[:, 3].min()) / span * SIDE**2).astype(np.int64))
        ]
    count = -(-len(cloud) // BLOCK)
    blocks, boxes = np.zeros((count, 4, BLOCK), np.float32), np.zeros((8, count), np.float32)
    for block in range(count):
        for axis in range(cloud.shape[1]):
            low, high = _FAR, -_FAR
            for k in range(BLOCK):
                value = cloud[order[min(block * BLOCK + k, len(cloud) - 1)], axis]
                blocks[block, axis, k] = value
                low, high = min(low, value), max(high, value)
            boxes[axis, block], boxes[4 + axis, block] = low, high
    return order, blocks, boxes


@compiled
def _stable_order(keys: np.ndarray) -> np.ndarray:
    """A counting sort of small keys."""
    ends, order = np.cumsum(np.bincount(keys)), np.empty(len(keys), np.int64)
    for i in range(len(keys) - 1, -1, -1):
        ends[keys[i]] -= 1
        order[ends[keys[i]]] = i
    return order


@inlined
def _scan(
    blocks: np.ndarray, block: int, at: tuple[float, ...], gaps: np.ndarray, bits: np.ndarray
) -> np.int32:
    """Fill `gaps` with squared distances, and return the least of its `bits`, which order as they do."""
    least = np.int32(2**31 - 1)
    for k in range(BLOCK):
        gaps[k] = (
            (blocks[block, 0, k] - at[0]) ** 2
            + (blocks[block, 1, k] - at[1]) ** 2
            + (blocks[block, 2, k] - at[2]) ** 2
            + (blocks[block, 3, k] - at[3]) ** 2
        )
    for k in range(BLOCK):
        least = min(least, bits[k])
    return least


@compiled
def _nearest(start: int, stop: int, points: np.ndarray, others: np.ndarray, found: np.ndarray) -> None:
    gaps = np.empty(BLOCK, np.float32)
    gap_bits = gaps.view(np.int32)
    for pair in range(start, stop):
        order, blocks, boxes = _blocks(others[pair])
        bounds, best = np.empty(len(blocks), np.float32), 0
        bits = bounds.view(np.int32)
        for i in _blocks(points[pair])[0]:  # in order, so that the last point's block is a good first guess
            tag = points[pair, i, 3] if points.shape[2] == 4 else ZERO
            at = points[pair, i, 0], points[pair, i, 1], points[pair, i, 2], tag
            for block in range(len(blocks)):
                bounds[block] = (
                    max(boxes[0, block] - at[0], at[0] - boxes[4, block], ZERO) ** 2
                    + max(boxes[1, block] - at[1], at[1] - boxes[5, block], ZERO) ** 2
                    + max(boxes[2, block] - at[2], at[2] - boxes[6, block], ZERO) ** 2
                    + max(boxes[3, block] - at[3], at[3] - boxes[7, block], ZERO) ** 2
                )
            least = _scan(blocks, best, at, gaps, gap_bits)
            for block in range(len(blocks)):
                if bits[block] < least:
                    gap = _scan(blocks, block, at, gaps, gap_bits)
                    best, least = block if gap < least else best, min(gap, least)
            _scan(blocks, best, at, gaps, gap_bits)
            found[pair, i] = order[min(best * BLOCK + gaps.argmin(), len(order) - 1)]
