"""Other parts and turns for a place that a candidate has found."""

import numpy as np

from part_core.candidates import Candidates
from part_core.geometry import poses
from part_core.scene import Scene

SIDE_WEIGHTS = np.array([3, 1.5, 1])  # from the longest side down; a length is the surest
SAME_BOX = 0.08  # a start fills a box to within this share of each side


def unlikeness(scene: Scene, half: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(B, K) for the half sides of (B, 3) boxes against (B, K, 3) or (K, 3) others."""
    blur = scene.surface.tolerance
    return np.abs(np.log(others + blur) - np.log(half[:, None] + blur)) @ SIDE_WEIGHTS


def in_same_box(
    scene: Scene, places: Candidates, ranked: np.ndarray, origin: str, starts: int
) -> tuple[Candidates, np.ndarray]:
    """For each place, the first `starts` turns of its `ranked` parts that fill its box; and whose they are.

    Screening is too coarse to tell a part from its mirror twin, or from itself end for end.
    """
    half = scene.library.table.half
    own = half[places.part, None, None]
    turned = (half[ranked] @ np.abs(poses.TURNS).reshape(-1, 3).T).reshape(*ranked.shape, len(poses.TURNS), 3)
    fills = (np.abs(turned - own) <= SAME_BOX * own + scene.surface.tolerance / 2).all(3)
    early = fills.reshape(len(fills), ranked.shape[1] * len(poses.TURNS)).cumsum(1) <= starts
    source, rank, turn = np.nonzero(fills & early.reshape(fills.shape))
    pose = poses.join(places.pose[source, :, :3] @ poses.TURNS[turn], places.pose[source, :, 3])
    return Candidates.of(ranked[source, rank], pose, origin), source
