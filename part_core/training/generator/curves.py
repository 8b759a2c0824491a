"""Cross-sections, (M, 2) and anticlockwise about the origin, and paths, (N, 3)."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from .components import Point

_QUADRANTS = np.array([(1.0, 1), (-1, 1), (-1, -1), (1, -1)])


@cache
def circle(sides: int) -> np.ndarray:
    angles = np.arange(sides) * 2 * np.pi / sides
    return np.stack([np.cos(angles), np.sin(angles)], 1)


def ellipse(width: float, depth: float, sides: int = 12) -> np.ndarray:
    return circle(sides) * (width / 2, depth / 2)


def rectangle(width: float, depth: float, radius: float = 0, steps: int = 1) -> np.ndarray:
    """With a `radius`, each corner is cut by `steps` edges."""
    radius = min(radius, 0.49 * width, 0.49 * depth)
    centres = _QUADRANTS * (width / 2 - radius, depth / 2 - radius)
    if not radius:
        return centres
    arcs = (np.arange(4)[:, None] * steps + np.arange(steps + 1)) % (4 * steps)
    return (centres[:, None] + radius * circle(4 * steps)[arcs]).reshape(-1, 2)


def squircle(width: float, depth: float, roundness: float, sides: int = 16) -> np.ndarray:
    """A superellipse: a rectangle at roundness 0, an ellipse at 1."""
    unit = circle(sides).round(12)
    return np.sign(unit) * np.abs(unit) ** roundness * (width / 2, depth / 2)


@cache
def steps(count: int) -> np.ndarray:
    """`count` values from 0 to 1."""
    return np.linspace(0, 1, count)


@cache
def _bernstein(count: int) -> np.ndarray:
    t = steps(count)
    return np.stack([(1 - t) ** 2, 2 * t * (1 - t), t**2], 1)


def bow(start: Point, control: Point, end: Point, count: int = 7) -> np.ndarray:
    """A quadratic Bezier curve."""
    return _bernstein(count) @ np.array([start, control, end], float)


def rounded(points: Sequence[Point], radius: float, closed: bool = False) -> np.ndarray:
    """A polyline whose corners are bent, starting `radius` before each."""
    path = np.array(points, float)
    if not radius:
        return path
    padded = np.concatenate([path[-1:], path, path[:1]]) if closed else path
    corner = padded[1:-1, None]
    arms = np.stack([padded[:-2], padded[2:]], 1) - corner
    ends = corner + arms * np.minimum(radius / np.linalg.norm(arms, axis=2, keepdims=True), 0.48)
    bends = (_bernstein(4) @ np.concatenate([ends[:, :1], corner, ends[:, 1:]], 1)).reshape(-1, 3)
    return bends if closed else np.concatenate([path[:1], bends, path[-1:]])


def arc(width: float, depth: float, start: float, end: float, count: int = 11) -> np.ndarray:
    """Part of a level ellipse; the angles start at +X."""
    angles = start + (end - start) * steps(count)
    return np.stack([width / 2 * np.cos(angles), depth / 2 * np.sin(angles), 0 * angles], 1)
