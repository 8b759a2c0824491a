"""Polygons to triangles."""

from collections.abc import Sequence
from itertools import chain

import mapbox_earcut
import numpy as np

from part_core.limits import require

Polygons = Sequence[Sequence[int] | np.ndarray] | np.ndarray  # the vertex indices of each


def triangulate(vertices: np.ndarray, polygons: Polygons) -> np.ndarray:
    """Faces (F, 3): a fan for each convex polygon, and clipped ears for the rest."""
    return flattened(polygons)[triangle_corners(vertices, polygons)]


def strip_faces(indices: np.ndarray) -> np.ndarray:
    """Faces (F, 3) of a triangle strip. A negative index starts a new one."""
    faces = np.column_stack([indices[:-2], indices[1:-1], indices[2:]])
    at = np.arange(len(faces))
    is_odd = (at - np.maximum.accumulate(np.where(faces[:, 0] < 0, at + 1, 0))) % 2 == 1
    faces[is_odd] = faces[is_odd, ::-1]
    return faces[(faces >= 0).all(axis=1)]


def fan_faces(indices: np.ndarray) -> np.ndarray:
    return np.column_stack([np.resize(indices[:1], len(indices[2:])), indices[1:-1], indices[2:]])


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
    laps = {p: _lap(polygons[p]) for p in np.flatnonzero((polygons[:, 3:] == polygons[:, :1]).any(axis=1))}
    if retraced := [p for p, lap in laps.items() if lap < size]:
        once = [_split_alike(vertices, indices, corners[p : p + 1, : laps[p]]) for p in retraced]
        rest = np.delete(corners, retraced, axis=0)
        return np.concatenate([*once, _split_alike(vertices, indices, rest)] if len(rest) else once)
    spokes = vertices[polygons] - vertices[polygons[:, :1]]
    fan_normals = np.cross(spokes[:, 1:-1], spokes[:, 2:])  # (P, size - 2, 3)
    normals = fan_normals.sum(axis=1)
    folded = (np.einsum("pfk,pk->pf", fan_normals, normals) < 0).any(axis=1)
    fan = [(0, corner, corner + 1) for corner in range(1, size - 1)]
    clipped = [corners[p][_clip_ears(spokes[p], normals[p])] for p in np.flatnonzero(folded)]
    return np.concatenate([corners[~folded][:, fan].reshape(-1, 3), *clipped])


def _lap(polygon: np.ndarray) -> int:
    """The corners after which an outline that comes back to its start only retraces itself."""
    lap = 3 + int((polygon[3:] == polygon[0]).argmax())
    return lap if (polygon[lap:] == polygon[:-lap]).all() else len(polygon)


def _clip_ears(corners: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """Triangles (T, 3) of one concave polygon, as indices into `corners`, wound as it is."""
    require("corners in a concave polygon", len(corners))
    outline = np.ascontiguousarray(np.delete(corners, np.abs(normal).argmax(), axis=1))
    ends = np.array([len(outline)], np.uint32)
    faces = mapbox_earcut.triangulate_float64(outline, ends).astype(np.int64).reshape(-1, 3)
    a, b, c = corners[faces.T]
    return faces if np.cross(b - a, c - a).sum(0) @ normal > 0 else faces[:, ::-1]
