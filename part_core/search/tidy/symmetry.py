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
    planes = _planes(context)
    if not planes or not solution.size:
        return solution.chosen
    judged, orbit = solution, np.arange(len(solution.pool))
    for plane in planes:
        images = Solution.judge(context, _images(context, judged.pool, plane))
        shared = np.minimum(judged.quality, images.quality).sum(1) / np.maximum(judged.quality.sum(1), 1)
        apart = shared < SAME
        centred = judged.pool.posed(
            np.where(apart[:, None, None], judged.pool.pose, _centred(judged.pool.pose, plane))
        )
        both = Candidates.join([context.constraints.nearest(context.library, centred), images.pool[apart]])
        judged, orbit = Solution.judge(context, both), np.r_[orbit, orbit[apart]]
    count, whole = len(solution.pool), PERFECT * context.surface.count
    quality = np.array([judged.quality[orbit == each].max(0) for each in range(count)])
    kind = np.unique(solution.pool.part, return_inverse=True)[1]
    free = Problem(
        solution.quality,
        whole * solution.cost.astype(float),
        kind,
        whole * part_penalty(context),
        np.full(count, count),
    )
    bound = free._replace(quality=quality, cost=whole * np.bincount(orbit, judged.cost))
    chosen = select(bound, [])[0]
    if bound.value(chosen) < free.value(list(range(solution.size))) - WORTH * whole:
        return solution.chosen
    return judged.pool[np.isin(orbit, chosen)]


def _planes(context: SearchContext) -> list[np.ndarray]:
    """Up to two upright planes at right angles, as (3, 4) reflections."""
    surface = context.surface
    found: list[np.ndarray] = []
    for plane in surface.mirrors:
        gaps = surface.tree.query(poses.apply(plane, surface.points[:1000]))[0]
        is_true = (
            gaps < 1.5 * surface.tolerance + np.sqrt(surface.field.area / surface.count)
        ).mean() > SYMMETRIC
        is_allowed = context.constraints.up is None or abs(_normal(plane)["xyz".index(surface.up)]) < SQUARE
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
