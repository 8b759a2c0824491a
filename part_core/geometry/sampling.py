"""Points on surfaces."""

import numpy as np

from part_core.geometry.compiled import compiled
from part_core.geometry.poses import unit


def area_vectors(triangles: np.ndarray) -> np.ndarray:
    """Each triangle's normal times its area."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


def sides_of(triangles: np.ndarray) -> np.ndarray:
    """(T, 3) each triangle's lengths, rising."""
    edges = triangles - np.roll(triangles, 1, axis=1)
    return np.sort(np.sqrt(np.einsum("tij,tij->ti", edges, edges)), axis=1)


def heights_of(triangles: np.ndarray) -> np.ndarray:
    """Each triangle's least height."""
    return 2 * np.linalg.norm(area_vectors(triangles), axis=1) / np.maximum(sides_of(triangles)[:, 2], 1e-300)


def distinct(triangles: np.ndarray) -> np.ndarray:
    """The index of one triangle for each place, however often and whichever way round it is stored."""
    low, size = triangles.min((0, 1)), np.ptp(triangles, axis=(0, 1)).max()
    centres = np.rint((triangles.mean(1, np.float64) - low) / size * 2**16).astype(np.int64)
    return np.unique(centres @ [2**34, 2**17, 1], return_index=True)[1]


def sample_triangles(
    triangles: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, float]:
    """Points in random order, their normals, and the whole area.

    Stratified, so that every triangle gets its share to within one point.
    """
    vectors = area_vectors(triangles)
    running = np.cumsum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), dtype=np.float64)
    steps = np.arange(count)
    order = rng.permutation(count)
    marks = (steps + rng.random()) / count * running[-1]
    face = np.minimum(np.searchsorted(running, marks, side="right"), len(triangles) - 1)
    # Within a triangle, a golden-ratio lattice: the position in its stratum and an irrational stride.
    start = np.where(face > 0, running[face - 1], 0)
    along = np.sqrt((marks - start) / np.maximum(running[face] - start, 1e-300))[order, None]
    across = ((steps * 0.6180339887498949 + rng.random()) % 1)[order, None]
    face = face[order]
    a, b, c = triangles[face].transpose(1, 0, 2)
    points = a + along * (b - a + across * (c - b))
    return points.astype(triangles.dtype), unit(vectors[face]), float(running[-1])


@compiled
def farthest_points(points: np.ndarray, count: int) -> np.ndarray:
    """Indices of `count` points, every prefix of which is well spread. The first is the outermost."""
    x, y, z = points[:, 0].copy(), points[:, 1].copy(), points[:, 2].copy()
    chosen = np.empty(count, np.int64)
    gap = np.full(len(points), np.inf, points.dtype)
    latest = int(np.argmax((x - x.mean()) ** 2 + (y - y.mean()) ** 2 + (z - z.mean()) ** 2))
    for k in range(count):
        chosen[k] = latest
        px, py, pz = x[latest], y[latest], z[latest]
        for i in range(len(gap)):
            gap[i] = min(gap[i], (x[i] - px) ** 2 + (y[i] - py) ** 2 + (z[i] - pz) ** 2)
        widest = -1.0
        for i in range(len(gap)):
            if gap[i] > widest:
                widest, latest = gap[i], i
    return chosen
