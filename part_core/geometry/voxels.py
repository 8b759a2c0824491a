"""Regular grids around a target: each node's nearest sample, and how surely it lies in empty space."""

from itertools import product

import numpy as np

from part_core.geometry.compiled import compiled
from part_core.geometry.threads import in_slices, threaded_map
from part_core.geometry.vectors import ZERO, dot, load, single, sub

VIEWS = np.array([view for view in product((-1, 0, 1), repeat=3) if any(view)])  # (26, 3)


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


def disc_distances(
    nearest: np.ndarray, points: np.ndarray, normals: np.ndarray, radii: np.ndarray
) -> np.ndarray:
    """Each node's distance, in cells, to the disc around its nearest sample."""
    distances = np.empty(nearest.shape, np.float32)
    in_slices(_disc_distances, len(nearest), nearest, points, normals, radii, distances)
    return distances


@compiled
def _disc_distances(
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


def count_views(clear: np.ndarray, views: np.ndarray) -> np.ndarray:
    """From how many of `views` (steps towards the viewer) each node is reached through clear nodes."""
    steps = np.ascontiguousarray(clear).view(np.uint8)
    return sum(threaded_map(lambda view: _lit(steps, *view), views), np.zeros(clear.shape, np.uint8))


@compiled
def _lit(clear: np.ndarray, di: int, dj: int, dk: int) -> np.ndarray:
    """The outermost nodes are taken to be lit."""
    nx, ny, nz = clear.shape
    lit = np.ones((nx, ny, nz), np.uint8)
    for a in range(1, nx - 1):
        i = nx - 1 - a if di > 0 else a
        for b in range(1, ny - 1):
            j = ny - 1 - b if dj > 0 else b
            row, open_row, source = lit[i, j, 1:-1], clear[i, j, 1:-1], lit[i + di, j + dj, 1 + dk :]
            if di == 0 and dj == 0 and dk > 0:
                for k in range(nz - 3, -1, -1):
                    row[k] = open_row[k] & source[k]
            else:
                for k in range(nz - 2):
                    row[k] = open_row[k] & source[k]
    return lit
