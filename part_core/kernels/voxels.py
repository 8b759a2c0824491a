"""Regular grids around a target: each node's nearest sample, and its distance."""

import math

import numpy as np

from part_core.geometry.compiled import compiled
from part_core.geometry.vectors import ZERO, dot, load, single, sub
from part_core.kernels.block import Block, Device, kernel, spread


def nearest_surfels(
    device: Device, points: np.ndarray, normals: np.ndarray, radii: np.ndarray, shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's nearest point, to within a fraction of a cell, and its distance to the surfel around it.

    Node (i, j, k) lies at (i, j, k).
    """
    seeds = np.full(shape, -1, np.int32), np.full(shape, np.inf, np.float32)
    _seed(points, *seeds)
    at, nearest, gap = map(device.put, (points, *seeds))
    for axis in (2, 1, 0):
        device.launch(hand_on, shape[1 if axis == 0 else 0], at, nearest, gap, axis)
    device.launch(surfel_distances, shape[0], nearest, at, normals, radii, gap)
    return device.get(nearest), device.get(gap)


@compiled
def _seed(points: np.ndarray, nearest: np.ndarray, gap: np.ndarray) -> None:
    for s in range(len(points)):
        point = load(points, s, 0)
        for corner in range(8):
            i, j, k = (
                int(point[0]) + (corner >> 2),
                int(point[1]) + (corner >> 1 & 1),
                int(point[2]) + (corner & 1),
            )
            offset = sub(point, (single(i), single(j), single(k)))
            if dot(offset, offset) < gap[i, j, k]:
                nearest[i, j, k], gap[i, j, k] = s, dot(offset, offset)


@kernel()
def hand_on(block: Block, points: np.ndarray, nearest: np.ndarray, gap: np.ndarray, axis: int) -> None:
    """Along `axis`, both ways. A block takes a slab of axis 1 (if `axis` is 0) or 0, and a lane its lines."""
    slab, size = block.item, nearest.shape[axis]
    for step in range(1, 2 * size - 1):
        here, before = (step, step - 1) if step < size else (2 * size - 2 - step, 2 * size - 1 - step)
        for line in spread(block, nearest.shape[1 if axis == 2 else 2]):
            if axis == 0:
                i, j, k, s = here, slab, line, nearest[before, slab, line]
            elif axis == 1:
                i, j, k, s = slab, here, line, nearest[slab, before, line]
            else:
                i, j, k, s = slab, line, here, nearest[slab, line, before]
            if s >= 0:
                offset = sub(load(points, s, 0), (single(i), single(j), single(k)))
                if dot(offset, offset) < gap[i, j, k]:
                    nearest[i, j, k], gap[i, j, k] = s, dot(offset, offset)


@kernel()
def surfel_distances(
    block: Block,
    nearest: np.ndarray,
    points: np.ndarray,
    normals: np.ndarray,
    radii: np.ndarray,
    out: np.ndarray,
) -> None:
    i = block.item
    for j in range(nearest.shape[1]):
        for k in spread(block, nearest.shape[2]):
            s = nearest[i, j, k]
            offset = sub((single(i), single(j), single(k)), load(points, s, 0))
            height = dot(offset, load(normals, s, 0)) ** 2
            beyond = max(math.sqrt(max(dot(offset, offset) - height, ZERO)) - radii[s], ZERO)
            out[i, j, k] = math.sqrt(height + beyond * beyond)
