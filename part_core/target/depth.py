"""Depth pictures of points, and which places they show to be empty.

A view is a row of four: the unit direction from the origin to the eye, and one over the eye's distance.
Depth is measured towards the eye. Lengths are in pixels, which have that size at the origin.
"""

import numpy as np

from part_core.geometry import poses
from part_core.geometry.compiled import compiled, inlined
from part_core.geometry.threads import in_slices
from part_core.geometry.vectors import HALF, ONE, Vector, dot, load, single

NOTHING = single(-1e9)  # the depth of a pixel whose ray met no point
NEAREST = single(0.05)  # of the eye's distance: what lies nearer to it is out of the picture


def sphere(count: int) -> np.ndarray:
    """Evenly spread directions, on a Fibonacci spiral."""
    height = 1 - (2 * np.arange(count) + 1) / count
    turn = np.exp(2.399963229728653j * np.arange(count)) * np.sqrt(1 - height**2)
    return np.column_stack([turn.real, turn.imag, height])


def view_from(eye: np.ndarray) -> np.ndarray:
    """For a homogeneous position."""
    return eye / max(float(np.linalg.norm(eye[:3])), 1e-30)


def cameras(views: np.ndarray, pixel: float) -> np.ndarray:
    """(V, 10) each view's axes, over `pixel`, and its perspective."""
    toward = views[:, :3]
    across = poses.perpendicular(toward)
    axes = np.hstack([across, np.cross(toward, across), toward])
    return np.column_stack([axes / pixel, views[:, 3] * pixel]).astype(np.float32)


def pictures(lenses: np.ndarray, points: np.ndarray, splat: float, side: int) -> np.ndarray:
    """(V, side, side) of points that each hide a square of this half side."""
    depth = np.full((len(lenses), side, side), NOTHING)
    in_slices(_draw, len(lenses), lenses, _singles(points), single(splat), depth)
    return depth


def in_sight(lenses: np.ndarray, depth: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(V, N) whether each place lies in front of each picture."""
    seen = np.empty((len(lenses), len(places)), bool)
    in_slices(_look, len(lenses), lenses, depth, _singles(places), seen)
    return seen


def emptiness(
    lenses: np.ndarray,
    depth: np.ndarray,
    weights: np.ndarray,
    void: float,
    first: np.ndarray,
    shape: tuple[int, ...],
) -> np.ndarray:
    """For the nodes of a grid from `first`, in unit steps: the weights of the views that see each, up to 1.

    A ray that met nothing counts for `void` times as much.
    """
    out = np.empty(shape, np.float32)
    in_slices(_carve, shape[0], lenses, depth, _singles(weights), single(void), _singles(first[None]), out)
    return out


@compiled
def flaws(lenses: np.ndarray, points: np.ndarray, gap: float, side: int) -> np.ndarray:
    """(V, 2) how unlike a sensor's own picture each one is.

    First the share of the points that lie over `gap` behind another in their pixel. Then how unevenly they
    fill the pixels that they reach: the log of a ratio of factorial moments, 0 for even random points.
    """
    depth, counts = np.full(side * side, NOTHING), np.zeros(side * side, np.float32)
    pixels, heights = np.empty(len(points), np.int64), np.empty(len(points), np.float32)
    found = np.zeros((len(lenses), 2))
    for view in range(len(lenses)):
        pairs, triples, hidden = 1.0, 1.0, 0
        for index in range(len(points)):
            x, y, heights[index] = _project(lenses, view, load(points, index, 0), side)
            pixel = pixels[index] = _clamped(x, side) * side + _clamped(y, side)
            before = counts[pixel]
            pairs, triples = pairs + 2 * before, triples + 3 * before * (before - 1)
            depth[pixel], counts[pixel] = max(depth[pixel], heights[index]), before + 1
        for index in range(len(points)):
            hidden += depth[pixels[index]] - heights[index] > gap
        for pixel in pixels:
            depth[pixel], counts[pixel] = NOTHING, 0
        found[view, 0], found[view, 1] = hidden / len(points), np.log(triples * len(points) / pairs**2)
    return found


def _singles(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array, np.float32)


@inlined
def _project(lenses: np.ndarray, view: int, point: Vector, side: int) -> Vector:
    height = dot(load(lenses, view, 6), point)
    zoom, middle = ONE / max(ONE - height * lenses[view, 9], NEAREST), HALF * single(side)
    x, y = dot(load(lenses, view, 0), point), dot(load(lenses, view, 3), point)
    return x * zoom + middle, y * zoom + middle, height


@inlined
def _clamped(coordinate: float, side: int) -> int:
    return int(min(max(coordinate, single(0)), single(side - 1)))


@inlined
def _draw(
    start: int, stop: int, lenses: np.ndarray, points: np.ndarray, splat: float, depth: np.ndarray
) -> None:
    side, reach = depth.shape[1], splat - HALF
    for view in range(start, stop):
        for index in range(len(points)):
            x, y, height = _project(lenses, view, load(points, index, 0), side)
            if 0 <= x < side and 0 <= y < side and height * lenses[view, 9] < ONE - NEAREST:
                for i in range(_clamped(x - reach, side), _clamped(x + reach, side) + 1):
                    for j in range(_clamped(y - reach, side), _clamped(y + reach, side) + 1):
                        depth[view, i, j] = max(depth[view, i, j], height)


@inlined
def _against(lenses: np.ndarray, depth: np.ndarray, view: int, place: Vector) -> tuple[float, float]:
    """A place's own depth, and the picture's there."""
    side = depth.shape[1]
    x, y, height = _project(lenses, view, place, side)
    return height, depth[view, np.uint32(_clamped(x, side)), np.uint32(_clamped(y, side))]


@inlined
def _look(
    start: int, stop: int, lenses: np.ndarray, depth: np.ndarray, places: np.ndarray, seen: np.ndarray
) -> None:
    for view in range(start, stop):
        for index in range(len(places)):
            own, nearest = _against(lenses, depth, view, load(places, index, 0))
            seen[view, index] = own > nearest


@inlined
def _carve(
    start: int,
    stop: int,
    lenses: np.ndarray,
    depth: np.ndarray,
    weights: np.ndarray,
    void: float,
    first: np.ndarray,
    out: np.ndarray,
) -> None:
    x, y, z = load(first, 0, 0)
    for i in range(start, stop):
        for j in range(out.shape[1]):
            for k in range(out.shape[2]):
                node, rays = (x + single(i), y + single(j), z + single(k)), single(0)
                for view in range(len(lenses)):
                    own, nearest = _against(lenses, depth, view, node)
                    rays += weights[view] * (void if nearest == NOTHING else single(own > nearest))
                    if rays >= ONE:
                        break
                out[i, j, k] = min(rays, ONE)
