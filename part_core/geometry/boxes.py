"""Minimum oriented boxes.

trimesh has one too, but it needs a convex hull with volume and is far too slow for hundreds a target.
"""

from typing import NamedTuple

import numpy as np

from part_core.geometry.compiled import compiled
from part_core.geometry.poses import TURNS, frames, join, perpendicular, unit

COARSE_ANGLES = 16
HALVINGS = 9  # from 5.6 degrees down to 0.01
PADDING = 0.02  # share of the size added to each side, so that flat shapes still have a smallest box


class Box(NamedTuple):
    pose: np.ndarray  # (3, 4), box to outer; its axes are sorted from the longest side down
    half: np.ndarray  # (3,) half of each side

    def corner_frames(self) -> np.ndarray:
        """(24, 3, 4): at each corner, the three right-handed frames whose axes run along its edges."""
        corners = -TURNS.sum(2) * self.half
        return join(self.pose[:, :3] @ TURNS, corners @ self.pose[:, :3].T + self.pose[:, 3])


def oriented_box(points: np.ndarray, hints: np.ndarray) -> Box:
    """The smallest box found from the principal axes and from `hints`, (H, 3) likely face normals."""
    centre = points.mean(0, dtype=np.float64)
    local = points - centre
    z = unit(np.concatenate([hints, np.linalg.eigh(local.T @ local)[1].T]))
    z = z[z.any(1)]
    starts = np.ascontiguousarray(frames(z, perpendicular(z), z)[..., :3])
    axes = _smallest(np.ascontiguousarray(local.T), starts, PADDING * np.abs(local).max())
    return box_along(points, axes)


def box_along(points: np.ndarray, axes: np.ndarray) -> Box:
    """The box around `points` whose edges are the columns of `axes`."""
    axes = axes[:, np.argsort(-np.ptp(points @ axes, axis=0), kind="stable")].astype(np.float64)
    axes[:, 2] = np.cross(axes[:, 0], axes[:, 1])
    local = points @ axes
    low, high = local.min(0), local.max(0)
    return Box(join(axes, axes @ (low + high) / 2), (high - low) / 2)


@compiled
def _side(points: np.ndarray, direction: np.ndarray, padding: float) -> float:
    low, high = np.inf, -np.inf
    for i in range(points.shape[1]):
        along = points[0, i] * direction[0] + points[1, i] * direction[1] + points[2, i] * direction[2]
        low, high = min(low, along), max(high, along)
    return high - low + padding


@compiled
def _spin(points: np.ndarray, axes: np.ndarray, about: int, padding: float, tries: int) -> float:
    """Turn `axes` in place about one of them to the smallest cross-section; returns the volume."""
    i, j = (about + 1) % 3, (about + 2) % 3
    u, v = axes[:, i].copy(), axes[:, j].copy()
    step, best, smallest, middle = np.pi / 2 / COARSE_ANGLES, 0.0, np.inf, 0.0
    for k in range(tries + 2 * HALVINGS):
        if k < tries:
            angle = k * step
        elif (k - tries) % 2 == 0:
            step, middle = step / 2, best
            angle = middle + step
        else:
            angle = middle - step
        cos, sin = np.cos(angle), np.sin(angle)
        area = _side(points, cos * u + sin * v, padding) * _side(points, cos * v - sin * u, padding)
        if area < smallest:
            best, smallest = angle, area
    for row in range(3):
        axes[row, i] = np.cos(best) * u[row] + np.sin(best) * v[row]
        axes[row, j] = np.cos(best) * v[row] - np.sin(best) * u[row]
    return smallest * _side(points, axes[:, about].copy(), padding)


@compiled
def _smallest(points: np.ndarray, starts: np.ndarray, padding: float) -> np.ndarray:
    best, smallest = 0, np.inf
    for k in range(len(starts)):
        volume = _spin(points, starts[k], 2, padding, COARSE_ANGLES)
        if volume < 0.99 * smallest:  # an earlier hint wins a near tie
            best, smallest = k, volume
    for about in range(3):
        _spin(points, starts[best], about, padding, 1)
    return starts[best]
