"""A symmetric result for a symmetric target: a part is chosen together with its images, or not at all."""

import numpy as np

from part_core.geometry import poses
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.search.objective import part_penalty
from part_core.search.selection import PERFECT, Problem, select
from part_core.search.solution import Solution

SYMMETRIC = 0.9  # of the target's points must have an image within 1.5 tolerances
SQUARE = 0.05  # cosine between two planes
SAME = 0.5  # of what a part explains: if its image explains this too, it lies on the plane and needs none
LOPSIDED = 0.5  # tolerances by which a part differs from its own image, from which it is truly mirrored
WORTH = 0.04  # of the target's surface, that symmetry may cost


def symmetric(context: SearchContext, solution: Solution) -> Candidates:
    """A part whose stock does not reach for its images goes without them, and the others keep theirs."""
    planes, stock = _planes(context), context.stock
    if not planes or not solution.size:
        return solution.chosen
    is_single = np.zeros(len(stock.counts), bool)
    while True:
        judged, orbit = _orbits(context, solution, planes, is_single)
        free, bound = _problems(context, solution, judged, orbit)
        rows = select(bound, [])[0]
        chosen = judged.pool[np.isin(orbit, rows)]
        is_short = stock.less(chosen.part).counts < 0
        is_short[solution.chosen.part[bound.stock[: solution.size] == 0]] = True
        if not is_short.any():
            break
        is_single |= is_short
    if bound.value(rows) < free.value(list(range(solution.size))) - WORTH * PERFECT * context.surface.count:
        return solution.chosen
    return chosen


def _orbits(
    context: SearchContext, solution: Solution, planes: list[np.ndarray], is_single: np.ndarray
) -> tuple[Solution, np.ndarray]:
    """The candidates with their images, and the candidate that each comes from."""
    judged, orbit = solution, np.arange(len(solution.pool))
    for plane in planes:
        pool, images = judged.pool, Solution.judge(context, _images(context, judged.pool, plane))
        apart = (
            np.minimum(judged.quality, images.quality).sum(1) / np.maximum(judged.quality.sum(1), 1) < SAME
        )
        centred = pool.posed(np.where(apart[:, None, None], pool.pose, _centred(pool.pose, plane)))
        is_paired = apart & ~is_single[pool.part]
        both = Candidates.join(
            [context.constraints.nearest(context.library, centred), images.pool[is_paired]]
        )
        judged, orbit = Solution.judge(context, both), np.r_[orbit, orbit[is_paired]]
    return judged, orbit


def _problems(
    context: SearchContext, solution: Solution, judged: Solution, orbit: np.ndarray
) -> tuple[Problem, Problem]:
    """The choice among the candidates, and that among their orbits."""
    whole, part = PERFECT * context.surface.count, solution.pool.part
    kind, stock = np.unique(part, return_inverse=True)[1], context.stock.counts[part]
    free = Problem(
        solution.quality, whole * solution.cost.astype(float), kind, whole * part_penalty(context), stock
    )
    return free, free._replace(
        quality=np.array([judged.quality[orbit == each].max(0) for each in range(len(part))]),
        cost=whole * np.bincount(orbit, judged.cost),
        stock=stock // np.bincount(orbit),
    )


def _planes(context: SearchContext) -> list[np.ndarray]:
    """Up to two upright planes at right angles, as (3, 4) reflections."""
    surface, up = context.surface, context.constraints.up
    found: list[np.ndarray] = []
    for plane in surface.mirrors:
        gaps = surface.tree.query(poses.apply(plane, surface.points[:1000]))[0]
        is_true = (
            gaps < 1.5 * surface.tolerance + np.sqrt(surface.field.area / surface.count)
        ).mean() > SYMMETRIC
        is_allowed = up is None or abs(_normal(plane)["xyz".index(up)]) < SQUARE
        if is_true and is_allowed and all(abs(_normal(plane) @ _normal(other)) < SQUARE for other in found):
            found.append(plane)
    return found[:2]


def _normal(plane: np.ndarray) -> np.ndarray:
    rows = np.eye(3) - plane[:, :3]
    return poses.unit(rows[rows.diagonal().argmax()])


def _centred(pose: np.ndarray, plane: np.ndarray) -> np.ndarray:
    return poses.join(pose[..., :3], (pose[..., 3] + poses.compose(plane, pose)[..., 3]) / 2)


def _images(context: SearchContext, candidates: Candidates, plane: np.ndarray) -> Candidates:
    """Each is flipped back along its most symmetric axis, unless it is lopsided and may be mirrored."""
    kinds, kind = np.unique(candidates.part, return_inverse=True)
    flips, parts = 1 - 2 * np.eye(3, dtype=np.float32), [context.library.parts[each] for each in kinds]
    errors = np.array(
        [[part.distances(np.eye(3, 4), part.samples[:64] * flip).mean() for flip in flips] for part in parts]
    )[kind]
    if context.constraints.up:
        errors[np.abs(context.library.stands[candidates.part, 2, :3]) > 0.5] = np.inf
    is_mirrored = context.constraints.may_mirror & (errors.min(1) > LOPSIDED * context.surface.tolerance)
    pose = poses.compose(plane, candidates.pose)
    pose[..., :3] *= np.where(is_mirrored[:, None], 1, flips[errors.argmin(1)])[:, None]
    return context.constraints.nearest(context.library, candidates.posed(pose))
