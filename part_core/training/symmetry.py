"""The turns that leave a part as it is (paper Figure 3), for the rotation loss of Eq. 7."""

import numpy as np
from scipy.spatial.transform import Rotation

from part_core.geometry import triangles
from part_core.geometry.compiled import compiled
from part_core.geometry.poses import TURNS
from part_core.geometry.vectors import dot, load, load_pose, single, turn
from part_core.library.part import Part

CHAMFER_LIMIT = 1e-3  # the paper's, in squared radii of the target
PROBES = 32
SPIN_DEGREES = [angle for angle in range(15, 360, 15) if angle % 90]


def _rotations() -> Rotation:
    """The paper's 24 turns, then steps about each axis, flipped or not, for rods and discs."""
    spins = [
        Rotation.from_rotvec(np.outer(SPIN_DEGREES, axis), degrees=True) * flip
        for axis in np.eye(3)
        for flip in (Rotation.identity(), Rotation.from_rotvec(np.pi * np.roll(axis, 1)))
    ]
    return Rotation.concatenate([Rotation.from_matrix(TURNS), *spins])


QUATERNIONS = _rotations().as_quat().astype(np.float32)  # (G, 4), the identity first
_POSES = np.pad(_rotations().as_matrix(), ((0, 0), (0, 0), (0, 1))).astype(np.float32)


def symmetries(part: Part) -> np.ndarray:
    """(G,) which of QUATERNIONS leave a part, in radii of its target, within the Chamfer limit."""
    budget = single(CHAMFER_LIMIT / 2 * PROBES)  # the two directions are alike for a turn
    return _within(part.triangles, part.boxes, part.samples[:PROBES], _POSES, budget)


@compiled
def _within(
    packed: np.ndarray, boxes: np.ndarray, samples: np.ndarray, poses: np.ndarray, budget: float
) -> np.ndarray:
    kept = np.ones(len(poses), np.bool_)
    for index in range(len(poses)):
        pose, left = load_pose(poses, index), budget
        for k in range(len(samples)):
            face, offset = triangles.nearest(packed, boxes, turn(pose, load(samples, k, 0)), np.sqrt(left))
            if face < 0:
                kept[index] = False
                break
            left -= dot(offset, offset)
    return kept
