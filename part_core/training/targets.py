"""The forms in which an assembly reaches the network: a cloud, an outer skin or a scan."""

from typing import Literal, get_args

import numpy as np
from scipy import ndimage

from part_core.formats.raster import draw_triangles
from part_core.geometry.poses import perpendicular, unit
from part_core.geometry.sampling import area_vectors

Form = Literal["cloud", "skin", "scan"]
FORMS: tuple[Form, ...] = get_args(Form)
STRAY = -1  # the label of a point that belongs to no part
SURPLUS = 2.5  # points drawn for each one wanted, where some will be hidden
PIXELS = 160  # across a depth picture of the unit sphere
DEPTH_SLACK = 0.4  # pixels
SKIN_VIEWS = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1], *np.eye(3), *-np.eye(3)])
NOISE = (0.001, 0.007)  # of a scan, in radii
STRAY_SHARE = 0.015  # of a scan's points, at most


def sample(
    triangles: np.ndarray, owner: np.ndarray, form: Form, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """`count` points in random order and their labels, from triangles within the unit sphere, Z up.

    A cloud includes buried faces, as in the paper. A skin is what shows from any side. A scan is what two
    to four cameras above the horizon see, with noise and strays.
    """
    running = np.cumsum(np.linalg.norm(area_vectors(triangles), axis=1), dtype=np.float64)
    if form == "cloud":
        points, face = _scatter(triangles, running, count, rng)
        return points, owner[face]
    views = SKIN_VIEWS + rng.normal(0, 0.15, SKIN_VIEWS.shape) if form == "skin" else _cameras(rng)
    points, face = _scatter(triangles, running, int(SURPLUS * count), rng)
    is_seen = seen(points, triangles, unit(views))
    kept = np.resize(np.flatnonzero(is_seen if is_seen.any() else ~is_seen), count)
    points, labels = points[kept], owner[face[kept]]
    if form == "scan":
        strays = rng.random(count) < rng.uniform(0, STRAY_SHARE)
        points[strays], labels[strays] = rng.uniform(points.min(0), points.max(0), (strays.sum(), 3)), STRAY
        points += rng.uniform(*NOISE) * rng.standard_normal(points.shape, np.float32)
    return points, labels


def _scatter(
    triangles: np.ndarray, running: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Independent points, as users' clouds are, and the face of each."""
    face = rng.permutation(np.searchsorted(running, np.sort(rng.random(count)) * running[-1]))
    along, across = rng.random((2, count, 1), np.float32)
    a, b, c = triangles.take(face, 0).transpose(1, 0, 2)
    return a + np.sqrt(along) * (b - a + across * (c - b)), face


def _cameras(rng: np.random.Generator) -> np.ndarray:
    count = rng.integers(2, 5)
    azimuth = rng.uniform(0, 2 * np.pi) + 2 * np.pi / count * (np.arange(count) + rng.normal(0, 0.1, count))
    return np.column_stack([np.cos(azimuth), np.sin(azimuth), rng.uniform(0.1, 1.1, count)])


def seen(points: np.ndarray, triangles: np.ndarray, views: np.ndarray, pixels: int = PIXELS) -> np.ndarray:
    faces = np.arange(3 * len(triangles)).reshape(-1, 3)
    hidden = np.arange(len(points))
    for right, near in zip(perpendicular(views), views, strict=True):
        camera = np.column_stack([right, np.cross(near, right), near]) * (pixels / 2 - 1)
        depth = np.full((pixels, pixels), -1e4, np.float32)
        corners = triangles.reshape(-1, 3) @ camera + pixels / 2
        draw_triangles(corners, faces, 0, depth, np.empty_like(depth), np.empty(depth.shape, np.int32))
        x, y, z = (points[hidden] @ camera + pixels / 2).T
        hidden = hidden[z < ndimage.map_coordinates(depth, [y, x], order=1) - DEPTH_SLACK]
    return np.bincount(hidden, minlength=len(points)) == 0
