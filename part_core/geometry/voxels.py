"""Regular grids around a target: each node's nearest sample, and its distance."""

import numpy as np

from part_core.geometry.compiled import compiled
from part_core.geometry.threads import in_slices
from part_core.geometry.vectors import ZERO, dot, load, single, sub


def nearest_sample_grid(points: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Each node's nearest point, to within a fraction of a cell. Node (i, j, k) lies at (i, j, k)."""
    nearest = np.full(shape, -1, np.int32)
    gap = np.full(shape, np.inf, np.float32)
    _seed(points, nearest, gap)
    in_slices(_spread, shape[0], points, nearest, gap, 2)
    in_slices(_spread, shape[0], points, nearest, gap, 1)
    in_slices(_spread, shape[1], points, nearest, gap, 0)
    return nearest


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


@compiled
def _spread(
    start: int, stop: int, points: np.ndarray, nearest: np.ndarray, gap: np.ndarray, axis: int
) -> None:
    """Hand samples on along `axis`, both ways, in slabs of axis 1 (if `axis` is 0) or of axis 0."""
    size = nearest.shape[axis]
    for slab in range(start, stop):
        for step in range(1, 2 * size - 1):
            here, before = (step, step - 1) if step < size else (2 * size - 2 - step, 2 * size - 1 - step)
            for line in range(nearest.shape[1 if axis == 2 else 2]):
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


def surfel_distances(
    nearest: np.ndarray, points: np.ndarray, normals: np.ndarray, radii: np.ndarray
) -> np.ndarray:
    """Each node's distance, in cells, to the surfel around its nearest sample."""
    distances = np.empty(nearest.shape, np.float32)
    in_slices(_surfel_distances, len(nearest), nearest, points, normals, radii, distances)
    return distances


@compiled
def _surfel_distances(
    start: int,
    stop: int,
    nearest: np.ndarray,
    points: np.ndarray,
    normals: np.ndarray,
    radii: np.ndarray,
    out: np.ndarray,
) -> None:
    for i in range(start, stop):
        for j in range(nearest.shape[1]):
            for k in range(nearest.shape[2]):
                s = nearest[i, j, k]
                offset = sub((single(i), single(j), single(k)), load(points, s, 0))
                height = dot(offset, load(normals, s, 0)) ** 2
                beyond = max(np.sqrt(max(dot(offset, offset) - height, ZERO)) - radii[s], ZERO)
                out[i, j, k] = np.sqrt(height + beyond * beyond)
