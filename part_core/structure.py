"""How placed parts hold together: which touch, which run through each other, and whether they would stand."""

from collections.abc import Sequence

import numpy as np

from part_core.assembly import Placement, Structure
from part_core.geometry import poses, topology
from part_core.library import Library
from part_core.part import Part
from part_core.shape import Up, rotation_between

TOUCH = 0.01  # of the result's radius
DEEP = 0.25  # of a part's surface within another
MAX_PLACEMENTS = 200  # with more, it is a level and no object
BEARINGS = np.exp(2j * np.pi * np.arange(24) / 24)


class Joints:
    """Of C parts with their canonical frames at (C, 3, 4) poses, for pairs whose boxes are within `reach`."""

    def __init__(self, parts: Sequence[Part], pose: np.ndarray, reach: float) -> None:
        self.points = poses.apply(pose, np.array([part.samples for part in parts]))
        self.offset = np.full(
            (len(parts), len(parts), 3), np.inf
        )  # the shortest from the column's part to the row's
        self.buried = np.zeros((len(parts), len(parts)))  # share of the row's surface within the column's
        scales = poses.scales(pose)
        for column, part in enumerate(parts):
            local = (self.points - pose[column, :, 3]) @ (pose[column, :, :3] / scales[column])
            row, sample = np.nonzero((np.abs(local) < part.half * scales[column] + reach).all(2))
            near, row = self.points[row, sample][row != column], row[row != column]
            offsets = part.offsets(pose[column], near)
            order = np.argsort(-np.linalg.norm(offsets, axis=1), kind="stable")
            self.offset[row[order], column] = offsets[order]
            self.buried[:, column] = (
                np.bincount(row, part.contains(pose[column], near), len(parts)) / local.shape[1]
            )
        gap = np.where(self.buried > 0, 0, np.linalg.norm(self.offset, axis=2))
        self.offset = np.where((gap <= gap.T)[..., None], self.offset, -self.offset.swapaxes(0, 1))
        self.gap = np.minimum(gap, gap.T)

    def bodies(self, touch: float) -> np.ndarray:
        """A label for each part."""
        return topology.components(len(self.gap), *np.nonzero(self.gap <= touch))


def of(placements: Sequence[Placement], library: Library, up: Up) -> Structure | None:
    if not 0 < len(placements) <= MAX_PLACEMENTS:
        return None
    numbers = {shape.name: number for number, shape in enumerate(library.shapes)}
    parts = [library.parts[numbers[placement.part]] for placement in placements]
    matrices = np.array([placement.matrix[:3] for placement in placements])
    pose = poses.compose(
        rotation_between(up, "z")[:3], poses.compose(matrices, np.array([part.to_file for part in parts]))
    )
    touch = (
        TOUCH
        * float(np.linalg.norm(np.ptp(poses.apply(pose, np.array([p.samples for p in parts])), axis=(0, 1))))
        / 2
    )
    joints = Joints(parts, pose, touch)
    body, weight = (
        joints.bodies(touch),
        np.array([part.area[0] for part in parts]) * np.abs(np.linalg.det(pose[..., :3])) ** (2 / 3),
    )
    ground = joints.points[..., 2].min() + 2 * touch
    return Structure(
        tuple(map(tuple, np.argwhere(np.triu(joints.gap <= touch)).tolist())),
        tuple(map(tuple, np.argwhere(joints.buried > DEEP).tolist())),
        int(body.max() + 1),
        all(_stands(joints.points[body == each], weight[body == each], ground) for each in set(body)),
    )


def _stands(points: np.ndarray, weight: np.ndarray, ground: float) -> bool:
    """Whether the centre of (C, S, 3) points of shells lies over the hull of those on the ground."""
    centre, feet = np.average(points.mean(1), axis=0, weights=weight), points[points[..., 2] <= ground]
    arms = (feet - centre) @ [1, 1j, 0]
    return bool(((arms[:, None] * BEARINGS).real >= 0).any(0).all())
