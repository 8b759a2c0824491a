"""From millions of rough poses to the hundreds that are worth refining, and the dozens worth judging."""

from collections.abc import Sequence

import numpy as np

from part_core.geometry import poses
from part_core.kernels.interface import Anchors, Sites
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.search.objective import costs, grading, probed
from part_core.search.refine import fast
from part_core.search.selection import PERFECT
from part_core.search.solution import Solution

SCREEN_TOLERANCE = 1.5  # tolerances by which a rough pose may stick out
RANK_PROBES = 64
SAME_PLACE = 1.5  # tolerances within which two rough poses of one part are one
SAME_FIT = 0.2  # the same for refined ones
NEIGHBOURHOOD, SIZE_STEP = 0.25, 4  # of the radius, and a ratio of areas; each group gets its turn on a list
JURY = 700  # evidence points by which a refined pose is first judged


def screened(
    context: SearchContext,
    sources: Sequence[tuple[tuple[Anchors, Sites], int]],
    solution: Solution,
    count: int,
) -> tuple[Candidates, np.ndarray]:
    """The `count` best poses from sources that each keep so many a site, and their `groups`."""
    worth, rough, where = solution.worth[context.surface.proxy], [], []
    for (anchors, at), keep in sources:
        found, site = matches(context, anchors, at, worth, keep, "geometric")
        rough.append(found)
        where.append(at.pose[site, :, 3])
    snapped = fast.snap(context, Candidates.join(rough))
    group = groups(context, snapped, np.concatenate(where))
    listed = shortlist(context, snapped, group, solution, count)
    return snapped[listed], group[listed]


def matches(
    context: SearchContext, anchors: Anchors, at: Sites, worth: np.ndarray, keep: int, origin: str
) -> tuple[Candidates, np.ndarray]:
    """Rough poses, and the site that suggested each."""
    best = context.kernels.match(anchors, at, worth, SCREEN_TOLERANCE * context.surface.tolerance, keep)
    site, anchor = np.nonzero(best >= 0)[0], best[best >= 0]
    pose = poses.compose(at.pose[site], anchors.pose[anchor])
    return Candidates.of(anchors.part[anchor], pose, origin), site


def shortlist(
    context: SearchContext, candidates: Candidates, group: np.ndarray, solution: Solution, count: int
) -> np.ndarray:
    """Indices of the best new rough poses, judged by where the parts' own samples fall."""
    samples = probed(context, candidates, RANK_PROBES, worth=solution.worth[context.surface.proxy])
    gain = context.shares(candidates) * samples.gain
    order = np.argsort(costs(context, candidates, samples) - gain, kind="stable")
    places, first = np.unique(_places(context, candidates[order], SAME_PLACE), return_index=True)
    order = order[np.sort(first[~np.isin(places, _places(context, solution.pool, SAME_PLACE))])]
    return _in_turn(order, group)[: context.effort.scaled(count)]


def promising(
    context: SearchContext, candidates: Candidates, group: np.ndarray, solution: Solution, count: int
) -> np.ndarray:
    """Indices of the best refined poses, judged by a few points, drawn where most is to be earned."""
    worth = solution.worth
    chance = np.minimum(worth**2 * JURY / max(float((worth**2).sum()), 1e-9), 1)
    jury = np.flatnonzero(np.diff(np.floor(np.cumsum(chance, dtype=np.float64)), prepend=0))
    quality = context.kernels.grade(candidates.part, candidates.pose, jury, grading(context))
    earned = context.kernels.gains(
        quality, PERFECT * (1 - worth[jury]), 1 / (PERFECT * len(worth) * chance[jury])
    )
    profit = earned - costs(context, candidates, probed(context, candidates, RANK_PROBES))
    order = np.argsort(-profit, kind="stable")
    first = np.unique(_places(context, candidates[order], SAME_FIT), return_index=True)[1]
    return _in_turn(order[np.sort(first)], group)[: context.effort.scaled(count)]


def groups(context: SearchContext, candidates: Candidates, points: np.ndarray) -> np.ndarray:
    """Equal for parts of about one size at about one place."""
    size = np.log(context.shares(candidates)) / np.log(SIZE_STEP)
    return _hashed(np.column_stack([size, points / (NEIGHBOURHOOD * context.surface.radius)]))


def _in_turn(order: np.ndarray, group: np.ndarray) -> np.ndarray:
    """`order` with the first of every group in front, then the second of each, and so on."""
    cell = group[order]
    by_cell = np.argsort(cell, kind="stable")
    turn = np.empty(len(order), np.int64)
    turn[by_cell] = np.arange(len(order)) - np.searchsorted(cell[by_cell], cell[by_cell])
    return order[np.argsort(turn, kind="stable")]


def _places(context: SearchContext, candidates: Candidates, tolerances: float) -> np.ndarray:
    """Equal for poses that put a part in one place, whichever of its symmetries they use."""
    library, step = context.library, tolerances * context.surface.tolerance
    rotation, half = candidates.pose[..., :3], library.table.half[candidates.part]
    box = (rotation * half[:, None]) @ rotation.swapaxes(1, 2)
    centroid = poses.apply(candidates.pose, library.moments.pose[candidates.part, None, :, 3])[:, 0]
    return _hashed(np.column_stack([candidates.part, centroid / step, box.reshape(-1, 9) / (2 * step)]))


def _hashed(rows: np.ndarray) -> np.ndarray:
    multipliers = np.random.default_rng(0).integers(2**62, size=rows.shape[1])
    return np.rint(rows).astype(np.int64) @ multipliers
