"""The frame in which the network sees a target: Z up, square to the axes, centred, at radius 1."""

from typing import NamedTuple

import numpy as np

from part_core.geometry import poses
from part_core.shape import Up, rotation_between

HEADING_POINTS = 3000
# Degrees to either side, their step, and the bin in radii: a coarse search, then a fine one.
HEADING_SEARCH = ((45, 1.5, 0.03), (1.5, 0.15, 0.008))


class Frame(NamedTuple):
    pose: np.ndarray  # (3, 4) from the target
    radius: float  # by which to divide then

    @classmethod
    def square(cls, points: np.ndarray, up: Up) -> "Frame":
        stand = rotation_between(up, "z")[:3, :3]
        upright = points @ stand.T
        rotation = _about_z(_heading(upright[:HEADING_POINTS, :2]))
        turned = upright @ rotation.T
        centre = (turned.min(0) + turned.max(0)) / 2
        return cls(
            poses.join(rotation @ stand, -centre), float(np.linalg.norm(turned - centre, axis=1).max())
        )

    def turned(self, quarter_turns: int) -> "Frame":
        return Frame(_about_z(quarter_turns * np.pi / 2) @ self.pose, self.radius)


def _about_z(angle: float) -> np.ndarray:
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def _heading(plan: np.ndarray) -> float:
    """The turn after which the points crowd most on lines along x and y. It needs no normals."""
    flat = plan[:, 0] + 1j * plan[:, 1]
    flat = flat - flat.mean()
    flat /= np.abs(flat).max() or 1
    best = 0.0
    for reach, step, width in HEADING_SEARCH:
        angles = best + np.radians(np.arange(-reach, reach, step))
        turned = np.exp(1j * angles)[:, None] * flat
        bins = ((np.stack([turned.real, turned.imag], 1) + 1) / width).astype(np.int64)
        best = angles[np.argmax([sum((np.bincount(along) ** 2).sum() for along in both) for both in bins])]
    return best
