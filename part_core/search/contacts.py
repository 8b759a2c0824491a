"""The gaps between posed parts, and how deep they lie in each other."""

from collections.abc import Sequence

import numpy as np

from part_core.geometry import poses, topology
from part_core.library.part import Part

DEEP = 0.25  # of a part's surface within another


class Joints:
    """Of C parts with their canonical frames at (C, 3, 4) poses, for pairs whose boxes are within `reach`."""

    def __init__(self, parts: Sequence[Part], pose: np.ndarray, reach: float) -> None:
        self.points = poses.apply(pose, np.array([part.samples for part in parts]))
        # The shortest from the column's part to the row's, and where it ends.
        self.offset, end = np.full((len(parts), len(parts), 3), np.inf), np.zeros((len(parts), len(parts), 3))
        self.buried = np.zeros((len(parts), len(parts)))  # share of the row's surface within the column's
        scales = poses.scales(pose)
        for column, part in enumerate(parts):
            local = (self.points - pose[column, :, 3]) @ (pose[column, :, :3] / scales[column])
            row, sample = np.nonzero((np.abs(local) < part.half * scales[column] + reach).all(2))
            near, row = self.points[row, sample][row != column], row[row != column]
            offsets = part.offsets(pose[column], near)
            order = np.argsort(-np.linalg.norm(offsets, axis=1), kind="stable")
            self.offset[row[order], column], end[row[order], column] = offsets[order], near[order]
            self.buried[:, column] = (
                np.bincount(row, part.contains(pose[column], near), len(parts)) / local.shape[1]
            )
        gap = np.where(self.buried > 0, 0, np.linalg.norm(self.offset, axis=2))
        is_own, middle = (gap <= gap.T)[..., None], end - np.nan_to_num(self.offset, posinf=0) / 2
        self.offset = np.where(is_own, self.offset, -self.offset.swapaxes(0, 1))
        self.middle = np.where(is_own, middle, middle.swapaxes(0, 1))  # of each gap
        self.gap = np.minimum(gap, gap.T)

    def bodies(self, touch: float) -> np.ndarray:
        """A label for each part."""
        return topology.components(len(self.gap), *np.nonzero(self.gap <= touch))
