"""Polygons to triangles."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

Polygons = Sequence[Sequence[int] | np.ndarray] | np.ndarray  # the vertex indices of each


def triangulate(vertices: np.ndarray, polygons: Polygons) -> np.ndarray:
    """Faces (F, 3): a fan for each convex polygon, and clipped ears for the rest."""
    return flattened(polygons)[triangle_corners(vertices, polygons)]


def flattened(polygons: Polygons) -> np.ndarray:
    """The vertex at each corner of each polygon, in order."""
    if isinstance(polygons, np.ndarray):
        return polygons.astype(np.int64).ravel()
    return np.fromiter(chain.from_iterable(polygons), np.int64)


def triangle_corners(vertices: np.ndarray, polygons: Polygons) -> np.ndarray:
    """The faces (F, 3) of `triangulate`, as indices into the `flattened` corners."""
    indices = flattened(polygons)
    if isinstance(polygons, np.ndarray) and polygons.ndim == 2:
        return _split_alike(vertices, indices, np.arange(len(indices)).reshape(polygons.shape))
    sizes = [len(polygon) for polygon in polygons]
    edges = np.cumsum([0, *sizes])
    groups = (edges[:-1][np.diff(edges) == size, None] + np.arange(size) for size in dict.fromkeys(sizes))
    return np.concatenate([np.zeros((0, 3), np.int64), *(_split_alike(vertices, indices, g) for g in groups)])


def _split_alike(vertices: np.ndarray, indices: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """`corners` is (P, size), into `indices`."""
    size = corners.shape[1]
    if size <= 3:
        return corners if size == 3 else np.zeros((0, 3), np.int64)
    polygons = indices[corners]
    if polygons.min() < 0 or polygons.max() >= len(vertices):
        raise ValueError("a face refers to a vertex that does not exist")
    spokes = vertices[polygons] - vertices[polygons[:, :1]]
    fan_normals = np.cross(spokes[:, 1:-1], spokes[:, 2:])  # (P, size - 2, 3)
    normals = fan_normals.sum(axis=1)
    folded = (np.einsum("pfk,pk->pf", fan_normals, normals) < 0).any(axis=1)
    fan = [(0, corner, corner + 1) for corner in range(1, size - 1)]
    clipped = [corners[p][_clip_ears(spokes[p], normals[p])] for p in np.flatnonzero(folded)]
    return np.concatenate([corners[~folded][:, fan].reshape(-1, 3), *clipped])


def _clip_ears(corners: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """Triangles (corners - 2, 3) of one concave polygon, as indices into `corners`."""
    axis = np.abs(normal).argmax()
    # The outline as complex numbers, anticlockwise.
    outline = corners[:, (axis + 1) % 3] + 1j * np.sign(normal[axis]) * corners[:, (axis + 2) % 3]
    ring, triangles = list(range(len(outline))), []
    while len(ring) > 2:
        # An outline that crosses itself may have no ear: then any corner will do.
        tip = next((i for i in range(len(ring)) if _is_ear(outline[ring], i)), 0)
        triangles.append((ring[tip - 1], ring[tip], ring[(tip + 1) % len(ring)]))
        del ring[tip]
    return np.array(triangles)


def _is_ear(outline: np.ndarray, tip: int) -> bool:
    a, b, c = outline[tip - 1], outline[tip], outline[(tip + 1) % len(outline)]
    if ((b - a).conjugate() * (c - a)).imag <= 0:
        return False
    others = outline[(outline != a) & (outline != b) & (outline != c)]
    sides = [((end - start).conjugate() * (others - start)).imag for start, end in ((a, b), (b, c), (c, a))]
    return not (np.min(sides, axis=0) >= 0).any()
