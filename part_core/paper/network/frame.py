"""The frame in which the network sees a target: Z up, square to the axes, centred, at radius 1."""

from typing import NamedTuple

import numpy as np

from part_core.geometry import poses
from part_core.geometry.heading import heading


class Frame(NamedTuple):
    pose: np.ndarray  # (3, 4) from the target
    radius: float  # by which to divide then

    @classmethod
    def square(cls, points: np.ndarray, up: np.ndarray) -> "Frame":
        stand = poses.stood(up)
        upright = points @ stand.T
        rotation = poses.about_z(heading(upright))
        turned = upright @ rotation.T
        centre = (turned.min(0) + turned.max(0)) / 2
        return cls(
            poses.join(rotation @ stand, -centre), float(np.linalg.norm(turned - centre, axis=1).max())
        )

    def turned(self, quarter_turns: int) -> "Frame":
        return Frame(poses.about_z(quarter_turns * np.pi / 2) @ self.pose, self.radius)
