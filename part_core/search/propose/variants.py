"""Other parts and turns for a place that a candidate has found."""

import numpy as np

from part_core.geometry import poses
from part_core.geometry.boxes import Boxes
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext

SIDE_WEIGHTS = np.array([3, 1.5, 1])  # from the longest side down; a length is the surest
FLIPS = poses.TURNS[np.abs(poses.TURNS).trace(axis1=1, axis2=2) == 3]  # the 4 turns that keep any box
DISTORTION = 0.1  # of a scale, against a side that is off by as much
SAME_BOX = 0.08  # a start fills a box to within this share of each side


def handed(context: SearchContext, turns: np.ndarray) -> np.ndarray:
    """With their mirror images, if those are allowed."""
    return np.concatenate([turns, -turns]) if context.constraints.may_mirror else turns


def unlikeness(context: SearchContext, half: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(B, K) for the half sides of (B, 3) boxes against (B, K, 3) or (K, 3) others."""
    blur = context.surface.tolerance
    return np.abs(np.log(others + blur) - np.log(half[:, None] + blur)) @ SIDE_WEIGHTS


def in_same_box(
    context: SearchContext, places: Candidates, ranked: np.ndarray, origin: str, starts: int
) -> tuple[Candidates, np.ndarray]:
    """For each place, the first `starts` turns of its `ranked` parts that fill its box; and whose they are.

    Screening is too coarse to tell a part from its mirror twin, or from itself end for end.
    """
    half = context.library.table.half
    own = half[places.part, None, None]
    turns = handed(context, poses.TURNS)
    turned = (half[ranked] @ np.abs(turns).reshape(-1, 3).T).reshape(*ranked.shape, len(turns), 3)
    fills = (np.abs(turned - own) <= SAME_BOX * own + context.surface.tolerance / 2).all(3)
    early = fills.reshape(len(fills), ranked.shape[1] * len(turns)).cumsum(1) <= starts
    source, rank, turn = np.nonzero(fills & early.reshape(fills.shape))
    pose = poses.join(places.pose[source, :, :3] @ turns[turn], places.pose[source, :, 3])
    return Candidates.of(ranked[source, rank], pose, origin), source


def scaled_to(context: SearchContext, boxes: Boxes, count: int, origin: str) -> tuple[Candidates, np.ndarray]:
    """For each box, the `count` parts that fill it best when scaled, each four ways; and whose they are."""
    half, blur = context.library.table.half, context.surface.tolerance / 4
    wanted = np.maximum(boxes.half, blur)[:, None]
    scales = context.constraints.fitting(half, wanted)
    misfit = np.abs(np.log((half * scales + blur) / (wanted + blur))) @ SIDE_WEIGHTS
    distortion = DISTORTION * (np.abs(np.log(scales)).mean(2) + np.ptp(np.log(scales), axis=2))
    part = (misfit + distortion * context.rng.uniform(0.5, 1.5, misfit.shape)).argsort(1, kind="stable")[
        :, :count
    ]
    flips = handed(context, FLIPS)
    box, rank, flip = np.indices((*part.shape, len(flips))).reshape(3, -1)
    linear = boxes.pose[box, :, :3] @ flips[flip] * scales[box, part[box, rank], None]
    return Candidates.of(part[box, rank], poses.join(linear, boxes.pose[box, :, 3]), origin), box
