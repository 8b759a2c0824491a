"""The default solver of the paper's Eq. 10: robust Gauss-Newton steps, point to plane.

Both Chamfer directions are kept, but a part's buried and unseen samples are masked: a skin or a scan
does not hold them, and they would drag the part outwards. The segmentation is solved in closed form,
as the nearest part, between runs of steps.
"""

import numpy as np

from part_core.geometry.poses import TURNS, join
from part_core.kernels.interface import Masks
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.search.selection import PERFECT
from part_core.search.solution import Solution

# Each schedule gives the robust scale of every step, in tolerances.
SNAP_SCALES, SNAP_PROBES = np.array([2.8, 1.8, 1.2, 0.8]), 32
FIT_SCALES, FIT_PROBES, FIT_POINTS = np.array([1.6, 1.1, 0.7, 0.5, 0.3]), 32, 80
POLISH_SCALES, POLISHED = np.array([0.5, 0.3, 0.15, 0.1, 0.05]), 16  # and how many runners-up get them
FAR_SCALES = np.array([30, 20, 12, 8, 5])  # for a pose that only the network has seen
MASK_SCALES = np.array([3, 2, 1.3, 0.8, 0.5, 0.3, 0.2, 0.1])
JOINT_SCALES, JOINT_PROBES, JOINT_POINTS = np.array([3, 2, 1.4, 1, 0.7, 0.5, 0.35, 0.2, 0.1, 0.05]), 128, 600
ALTERNATIONS = 3  # of masks and poses


def snap(context: SearchContext, candidates: Candidates) -> Candidates:
    """Part to target only: a few microseconds a pose, for thousands of rough ones."""
    return _run(context, candidates, SNAP_SCALES, SNAP_PROBES, 0)


def fit(context: SearchContext, candidates: Candidates, scales: np.ndarray = FIT_SCALES) -> Candidates:
    """Each candidate on its own, with the target points near it as its mask."""
    return _run(context, candidates, scales, FIT_PROBES, FIT_POINTS)


def refine(context: SearchContext, placed: Candidates, owner: np.ndarray) -> Candidates:
    """Eq. 10 for `--method paper`: each part from the 24 turns to its own mask, then all together."""
    points, labels = np.arange(context.surface.count), np.arange(len(placed))
    for _ in range(ALTERNATIONS):
        placed = _best_turns(context, placed, owner)
        placed = fit_together(context, Solution.of(context, placed))
        gaps = context.kernels.cover(placed.part, placed.pose, points, context.surface.radius)
        owner = gaps.argmin(0)
    return _run(context, placed, JOINT_SCALES, JOINT_PROBES, JOINT_POINTS, labels, owner)


def _best_turns(context: SearchContext, placed: Candidates, owner: np.ndarray) -> Candidates:
    label = np.repeat(np.arange(len(placed)), len(TURNS))
    rotation = (placed.pose[:, None, :, :3] @ TURNS).reshape(-1, 3, 3)
    turned = placed[label].posed(join(rotation, placed.pose[label, :, 3]))
    near = _run(context, turned, FAR_SCALES, FIT_PROBES, FIT_POINTS, label, owner)
    judged = Solution.judge(context, Candidates.join([placed, fit_each_to_mask(context, near, label, owner)]))
    label = np.r_[: len(placed), label]
    profit = (judged.quality * (owner == label[:, None])).mean(1) / PERFECT - judged.cost
    return judged.pool[np.where(label == np.arange(len(placed))[:, None], profit, -np.inf).argmax(1)]


def fit_together(context: SearchContext, solution: Solution) -> Candidates:
    """The chosen candidates, each against the target points that it explains best."""
    chosen, label = solution.chosen, np.arange(solution.size)
    return _run(context, chosen, JOINT_SCALES, JOINT_PROBES, JOINT_POINTS, label, solution.owner)


def polish(context: SearchContext, solution: Solution) -> Candidates:
    """The best runners-up, which cannot beat the chosen until their poses are as precise."""
    return finely(context, solution.pool[np.arange(len(solution.pool))[solution.size :][:POLISHED]])


def finely(context: SearchContext, candidates: Candidates) -> Candidates:
    return _run(context, candidates, POLISH_SCALES, JOINT_PROBES, JOINT_POINTS // 2)


def fit_each_to_mask(
    context: SearchContext, candidates: Candidates, label: np.ndarray, owner: np.ndarray
) -> Candidates:
    """Each candidate against the evidence points whose `owner` is its `label`."""
    return _run(context, candidates, MASK_SCALES, FIT_PROBES, FIT_POINTS, label, owner)


def _run(
    context: SearchContext,
    candidates: Candidates,
    scales: np.ndarray,
    probes: int,
    points: int,
    label: np.ndarray | int = -1,
    owner: np.ndarray | int = 0,
) -> Candidates:
    labels, owners = (
        np.full(len(candidates), label, np.int32),
        np.full(context.surface.count, owner, np.int32),
    )
    masks = Masks(_counts(context, candidates, points), labels, owners)
    scales = np.maximum(scales * context.surface.tolerance, context.surface.noise)
    start, freedom = context.constraints.nearest(context.library, candidates), context.constraints.freedom
    if not points:  # with nothing to cover, a part would only shrink
        freedom = freedom._replace(scales=0)
    return candidates.posed(context.kernels.fit(candidates.part, start.pose, scales, probes, masks, freedom))


def _counts(context: SearchContext, candidates: Candidates, points: int) -> np.ndarray:
    """How many leading evidence points it takes for about `points` of them to lie on each part."""
    return np.minimum(points / np.minimum(context.shares(candidates), 1), context.surface.count).astype(
        np.int64
    )
