"""Minimum oriented boxes.

trimesh has one too, but it needs a convex hull with volume and is far too slow for hundreds a target.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from part_core.geometry.compiled import compiled, inlined
from part_core.geometry.poses import TURNS, frames, join, perpendicular, unit

COARSE_ANGLES = 12
HALVINGS = 9  # from 7.5 degrees down to 0.015
PADDING = 0.02  # share of the size added to each side, so that flat shapes still have a smallest box


class Boxes(NamedTuple):
    pose: np.ndarray  # (B, 3, 4), box to outer; the axes are sorted from the longest side down
    half: np.ndarray  # (B, 3) half of each side

    def corner_frames(self) -> np.ndarray:
        """(B, 24, 3, 4): at each corner, the three right-handed frames whose axes run along its edges."""
        rotation = self.pose[:, :, :3]
        corners = -TURNS.sum(2) * self.half[:, None]
        return join(rotation[:, None] @ TURNS, corners @ rotation.swapaxes(1, 2) + self.pose[:, None, :, 3])


def oriented_boxes(groups: Sequence[np.ndarray], hints: np.ndarray, searched: int) -> Boxes:
    """The smallest box around each group of points that its principal axes and `hints` lead to.

    `hints` are (B, H, 3) likely face normals. Only a group's first `searched` points choose the axes.
    """
    centred = [group[:searched] - group[:searched].mean(0, dtype=np.float64) for group in groups]
    principal = np.linalg.eigh(np.array([local.T @ local for local in centred]))[1].swapaxes(1, 2)
    z = unit(np.concatenate([hints, principal], axis=1)).reshape(-1, 3)
    starts = np.ascontiguousarray(frames(z, perpendicular(z), z)[..., :3]).reshape(len(groups), -1, 3, 3)
    axes = np.array([_smallest(np.ascontiguousarray(c.T), s) for c, s in zip(centred, starts, strict=True)])
    local = [along.T @ group.T for group, along in zip(groups, axes, strict=True)]
    low, high = np.array([rows.min(1) for rows in local]), np.array([rows.max(1) for rows in local])
    centre = (axes @ (low + high)[..., None] / 2)[..., 0]
    order = np.argsort(low - high, axis=1, kind="stable")
    axes = np.take_along_axis(axes, order[:, None], axis=2)
    axes[..., 2] = np.cross(axes[..., 0], axes[..., 1])
    return Boxes(join(axes, centre), np.take_along_axis(high - low, order, axis=1) / 2)


def principal_boxes(groups: Sequence[np.ndarray]) -> Boxes:
    """For each group of points, the solid box with the same centroid and covariance."""
    centres = np.array([group.mean(0) for group in groups])
    local = [group - centre for group, centre in zip(groups, centres, strict=True)]
    variances, axes = np.linalg.eigh(np.array([points.T @ points / len(points) for points in local]))
    axes = axes[..., ::-1]
    axes[..., 2] = np.cross(axes[..., 0], axes[..., 1])
    return Boxes(join(axes, centres), np.sqrt(3 * np.maximum(variances[:, ::-1], 0)))


@inlined
def _side(points: np.ndarray, axes: np.ndarray, i: int, j: int, cos: float, sin: float) -> float:
    """The extent along cos * axis i + sin * axis j."""
    x, y, z = (
        cos * axes[0, i] + sin * axes[0, j],
        cos * axes[1, i] + sin * axes[1, j],
        cos * axes[2, i] + sin * axes[2, j],
    )
    low, high = np.inf, -np.inf
    for k in range(points.shape[1]):
        along = points[0, k] * x + points[1, k] * y + points[2, k] * z
        low, high = min(low, along), max(high, along)
    return high - low


@inlined
def _spin(points: np.ndarray, axes: np.ndarray, about: int, padding: float, tries: int) -> float:
    """Turn `axes` in place about one of them to the smallest cross-section; returns the volume."""
    i, j = (about + 1) % 3, (about + 2) % 3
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
        area = (_side(points, axes, i, j, cos, sin) + padding) * (
            _side(points, axes, i, j, -sin, cos) + padding
        )
        if area < smallest:
            best, smallest = angle, area
    cos, sin = np.cos(best), np.sin(best)
    for row in range(3):
        axes[row, i], axes[row, j] = (
            cos * axes[row, i] + sin * axes[row, j],
            cos * axes[row, j] - sin * axes[row, i],
        )
    return smallest * (_side(points, axes, about, i, 1.0, 0.0) + padding)


@compiled
def _smallest(points: np.ndarray, starts: np.ndarray) -> np.ndarray:
    best, smallest, padding = 0, np.inf, PADDING * points.max()
    for k in range(len(starts)):
        volume = _spin(points, starts[k], 2, padding, COARSE_ANGLES)
        if volume < 0.98 * smallest:  # an earlier hint wins a near tie
            best, smallest = k, volume
    for about in range(3):
        _spin(points, starts[best], about, padding, 1)
    return starts[best]
