"""Polygons to triangles."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

Polygons = Sequence[Sequence[int] | np.ndarray] | np.ndarray  # the vertex indices of each


def triangulate(vertices: np.ndarray, polygons: Polygons) -> np.ndarray:
    """Faces (F, 3): a fan for each convex polygon, and clipped ears for the rest."""
    if isinstance(polygons, np.ndarray) and polygons.ndim == 2:
        return _triangulate_alike(vertices, polygons.astype(np.int64))
    by_size = defaultdict(list)
    for polygon in polygons:
        by_size[len(polygon)].append(polygon)
    faces = [_triangulate_alike(vertices, np.array(group, np.int64)) for group in by_size.values()]
    return np.concatenate([np.zeros((0, 3), np.int64), *faces])


def _triangulate_alike(vertices: np.ndarray, polygons: np.ndarray) -> np.ndarray:
    """`polygons` is (P, corners)."""
    size = polygons.shape[1]
    if size <= 3:
        return polygons if size == 3 else np.zeros((0, 3), np.int64)
    if polygons.min() < 0 or polygons.max() >= len(vertices):
        raise ValueError("a face refers to a vertex that does not exist")
    spokes = vertices[polygons] - vertices[polygons[:, :1]]
    fan_normals = np.cross(spokes[:, 1:-1], spokes[:, 2:])  # (P, size - 2, 3)
    normals = fan_normals.sum(axis=1)
    folded = (np.einsum("pfk,pk->pf", fan_normals, normals) < 0).any(axis=1)
    fan = [(0, corner, corner + 1) for corner in range(1, size - 1)]
    clipped = [polygons[p][_clip_ears(spokes[p], normals[p])] for p in np.flatnonzero(folded)]
    return np.concatenate([polygons[~folded][:, fan].reshape(-1, 3), *clipped])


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
