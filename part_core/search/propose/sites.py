"""Frames on the target at which to try the library's anchors, aimed by a weight on each evidence point."""

import numpy as np

from part_core.geometry.boxes import Boxes, oriented_boxes
from part_core.geometry.normals import crease_frames, snapped
from part_core.geometry.pairs import pair_frames
from part_core.geometry.poses import TURNS, invert, join
from part_core.kernels.interface import Anchors, Sites
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.search.propose.variants import SIDE_WEIGHTS
from part_core.search.solution import Solution

CREASE_SITES, CREASE_RUN = 200, 2000  # sites a round, and anchors tried at each
REPEAT_SITES, SHIFT_SAMPLES = 48, 48
PAIR_SITES, PAIR_RUN = 2000, 400
PAIR_LENGTH_SLACK = 0.05  # relative
PARTNER_DRAWS = 24  # the partner is the nearest of 1 to this many draws, so pairs come in all lengths
REGIONS, CORNER_PARTS = 50, 24  # a round, and parts tried at each
BOX_POINTS = 128
TOO_SMALL = 4  # a region may be a piece of a part, so a side that is too short counts this much worse
ONE_A_CORNER = (np.abs(TURNS[:, 0, 0]) == 1).nonzero()[0]  # the anchors hold all three frames of a corner


def aim(context: SearchContext, solution: Solution) -> np.ndarray:
    """The chance of each evidence point to be a site."""
    # A lone poor point is noise on an edge; a poor neighbourhood is a missing part.
    chance = solution.worth[context.surface.neighbours[:, :6]].mean(1).astype(np.float64) ** 2 + 1e-6
    return chance / chance.sum()


def shifts(context: SearchContext, aim: np.ndarray, placed: Candidates) -> tuple[Anchors, Sites]:
    """Each placed part, as it is turned, with each of its samples on a point. Needs no normals."""
    points = context.surface.points[context.rng.choice(len(aim), context.effort.scaled(REPEAT_SITES), p=aim)]
    rotation = placed.pose[..., :3]
    shift = -(context.library.table.samples[placed.part, :SHIFT_SAMPLES] @ rotation.swapaxes(1, 2)).swapaxes(
        0, 1
    )
    pose = join(np.broadcast_to(rotation, (*shift.shape, 3)), shift).reshape(-1, 3, 4)
    at, start = join(np.tile(TURNS[0], (len(points), 1, 1)), points), np.zeros(len(points), np.int64)
    anchors = Anchors(np.tile(placed.part, SHIFT_SAMPLES), np.ascontiguousarray(pose))
    return anchors, runs(context, at, start, start + len(pose), CREASE_RUN)


def creases(context: SearchContext, aim: np.ndarray, only: np.ndarray | None = None) -> tuple[Anchors, Sites]:
    """One point with its normal and the way the surface bends there. Finds boards, beams and rods.

    A few parts that are the `only` ones need fewer sites.
    """
    surface, anchors = context.surface, context.library.crease_anchors
    if only is not None:
        rows = np.arange(0, len(anchors.part), len(context.library.parts))[:, None] + only
        anchors = Anchors(anchors.part[rows.ravel()], anchors.pose[rows.ravel()])
    count = context.effort.scaled(CREASE_SITES if only is None else REPEAT_SITES)
    seeds = context.rng.choice(surface.count, count, p=aim)
    around = surface.normals[surface.neighbours[seeds]]
    pose = snapped(
        crease_frames(surface.points[seeds], surface.normals[seeds], around, surface.axes), surface.axes
    )
    pose[::4] = snapped(pose[::4], surface.axes, 0)  # normals can mislead, and most parts follow the axes
    start = np.zeros(len(seeds), np.int64)
    return anchors, runs(context, pose, start, start + len(anchors.part), CREASE_RUN)


def pairs(context: SearchContext, aim: np.ndarray) -> tuple[Anchors, Sites]:
    """Two points with their normals. Finds curved and tilted parts."""
    surface, rng = context.surface, context.rng
    first = rng.choice(surface.count, context.effort.scaled(PAIR_SITES // 2), p=aim)
    draws = rng.choice(surface.count, (len(first), PARTNER_DRAWS), p=0.7 * aim + 0.3 / surface.count)
    distance = np.linalg.norm(surface.points[draws] - surface.points[first, None], axis=2)
    distance[np.arange(PARTNER_DRAWS) >= PARTNER_DRAWS ** rng.random((len(first), 1))] = np.inf
    distance[distance < 3 * surface.tolerance] = np.inf
    second = draws[np.arange(len(first)), distance.argmin(1)]
    points = np.ascontiguousarray(surface.points)
    found = [pair_frames(points, sign * surface.normals, first, second) for sign in (1, -1)]
    pose, key = (np.concatenate(both) for both in zip(*found, strict=True))
    keys, anchors = context.library.pair_anchors
    start, stop = np.searchsorted(keys, [key - PAIR_LENGTH_SLACK, key + PAIR_LENGTH_SLACK])
    return anchors, runs(context, pose, start, stop, PAIR_RUN)


def region_boxes(context: SearchContext, aim: np.ndarray, regions: list[np.ndarray]) -> Boxes:
    """Of some of the regions, and of the whole."""
    surface = context.surface
    regions = [*regions, np.arange(surface.count)]
    appeal = np.array([aim[region].sum() for region in regions]) * context.rng.exponential(size=len(regions))
    regions = [regions[index] for index in np.argsort(-appeal)[: context.effort.scaled(REGIONS)]]
    hints = np.array(
        [[surface.axes[:, 0], surface.axes[:, 1], surface.normals[region[0]]] for region in regions]
    )
    return oriented_boxes([surface.points[region] for region in regions], hints, BOX_POINTS)


def corners(context: SearchContext, aim: np.ndarray, regions: list[np.ndarray]) -> tuple[Anchors, Sites]:
    """Corners of the regions' boxes, against corners of the parts' boxes. Finds panels and frames."""
    surface, boxes = context.surface, region_boxes(context, aim, regions)
    excess = np.log(context.library.table.half + surface.tolerance) - np.log(
        boxes.half[:, None] + surface.tolerance
    )
    unlikeness = np.maximum(excess, -TOO_SMALL * excess) @ SIDE_WEIGHTS
    return box_corners(context, boxes, unlikeness.argsort(1, kind="stable")[:, :CORNER_PARTS])


def box_corners(context: SearchContext, boxes: Boxes, part: np.ndarray) -> tuple[Anchors, Sites]:
    """The 8 corners of each of B boxes, against all corners of its (B, K) parts."""
    own = Boxes(
        np.tile(np.eye(3, 4, dtype=np.float32), (part.size, 1, 1)), context.library.table.half[part.ravel()]
    )
    return _each_its_own(part, own.corner_frames(), boxes.corner_frames()[:, ONE_A_CORNER])


def centroids(context: SearchContext, frames: np.ndarray, part: np.ndarray) -> tuple[Anchors, Sites]:
    """Each of (B, 3, 4) frames against the centroids of its (B, K) parts, under the 24 turns."""
    centres = np.repeat(context.library.moments.pose[part.ravel(), None, :, 3], len(TURNS), 1)
    return _each_its_own(part, join(np.broadcast_to(TURNS, (*centres.shape, 3)), centres), frames[:, None])


def _each_its_own(part: np.ndarray, frames: np.ndarray, at: np.ndarray) -> tuple[Anchors, Sites]:
    """For (B, K) parts with (B * K, 24, 3, 4) frames, and (B, S, 3, 4) sites."""
    run = part.shape[1] * len(TURNS)
    start = run * np.repeat(np.arange(len(at)), at.shape[1])
    return (
        Anchors(
            np.repeat(part, len(TURNS)).astype(np.int32), invert(frames.reshape(-1, 3, 4)).astype(np.float32)
        ),
        Sites(at.reshape(-1, 3, 4).astype(np.float32), start, start + run),
    )


def runs(
    context: SearchContext, pose: np.ndarray, start: np.ndarray, stop: np.ndarray, longest: int
) -> Sites:
    """Sites that each try a random stretch of their run, which bounds the work whatever the library."""
    start = start + context.rng.integers(np.maximum(stop - start - longest, 0) + 1)
    return Sites(np.ascontiguousarray(pose), start, np.minimum(stop, start + longest))
