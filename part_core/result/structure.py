"""How placed parts hold together: which touch, which run through each other, and whether they would stand."""

from collections.abc import Sequence

import numpy as np

from part_core.assembly import Placement, Structure
from part_core.geometry import poses
from part_core.library import Library
from part_core.search.contacts import DEEP, Joints
from part_core.shape import Up

TOUCH = 0.01  # of the result's radius
MAX_PLACEMENTS = 200  # with more, it is a level and no object
BEARINGS = np.exp(2j * np.pi * np.arange(24) / 24)


def of(placements: Sequence[Placement], library: Library, up: Up | np.ndarray) -> Structure | None:
    """`up` is an axis or a unit vector."""
    if not 0 < len(placements) <= MAX_PLACEMENTS:
        return None
    parts = [library.parts[number] for number in library.numbers(placements)]
    matrices = np.array([placement.matrix[:3] for placement in placements])
    stand = poses.stood(np.eye(3)["xyz".index(up)] if isinstance(up, str) else up)
    pose = stand @ poses.compose(matrices, np.array([part.to_file for part in parts]))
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
