"""A symmetric result for a symmetric target: a part is chosen together with its images, or not at all."""

import numpy as np

from part_core.candidates import Candidates
from part_core.explanation import Explanation, part_price
from part_core.geometry import poses
from part_core.scene import Scene
from part_core.selection import PERFECT, Problem, select

SYMMETRIC = 0.9  # of the target's points must have an image within 1.5 tolerances
SQUARE = 0.05  # cosine between two planes
SAME = 0.5  # of what a part explains: if its image explains this too, it lies on the plane and needs none
LOPSIDED = 0.5  # tolerances by which a part differs from its own image, from which it is truly mirrored
WORTH = 0.04  # of the target's surface, that symmetry may cost


def symmetric(scene: Scene, explanation: Explanation) -> Candidates:
    planes = _planes(scene)
    if not planes or not explanation.size:
        return explanation.chosen
    judged, orbit = explanation, np.arange(len(explanation.pool))
    for plane in planes:
        images = Explanation.judge(scene, _images(scene, judged.pool, plane))
        shared = np.minimum(judged.quality, images.quality).sum(1) / np.maximum(judged.quality.sum(1), 1)
        apart = shared < SAME
        centred = judged.pool.posed(
            np.where(apart[:, None, None], judged.pool.pose, _centred(judged.pool.pose, plane))
        )
        both = Candidates.join([scene.leeway.nearest(scene.library, centred), images.pool[apart]])
        judged, orbit = Explanation.judge(scene, both), np.r_[orbit, orbit[apart]]
    count, whole = len(explanation.pool), PERFECT * scene.surface.count
    quality = np.array([judged.quality[orbit == each].max(0) for each in range(count)])
    kind = np.unique(explanation.pool.part, return_inverse=True)[1]
    free = Problem(
        explanation.quality,
        whole * explanation.cost.astype(float),
        kind,
        whole * part_price(scene),
        np.full(count, count),
    )
    bound = free._replace(quality=quality, cost=whole * np.bincount(orbit, judged.cost))
    chosen = select(bound, [])[0]
    if bound.value(chosen) < free.value(list(range(explanation.size))) - WORTH * whole:
        return explanation.chosen
    return judged.pool[np.isin(orbit, chosen)]


def _planes(scene: Scene) -> list[np.ndarray]:
    """Up to two upright planes at right angles, as (3, 4) reflections."""
    surface = scene.surface
    found: list[np.ndarray] = []
    for plane in surface.mirrors:
        gaps = surface.tree.query(poses.apply(plane, surface.points[:1000]))[0]
        is_true = (
            gaps < 1.5 * surface.tolerance + np.sqrt(surface.field.area / surface.count)
        ).mean() > SYMMETRIC
        is_allowed = scene.leeway.up is None or abs(_normal(plane)["xyz".index(surface.up)]) < SQUARE
        if is_true and is_allowed and all(abs(_normal(plane) @ _normal(other)) < SQUARE for other in found):
            found.append(plane)
    return found[:2]


def _normal(plane: np.ndarray) -> np.ndarray:
    rows = np.eye(3) - plane[:, :3]
    return poses.unit(rows[rows.diagonal().argmax()])


def _centred(pose: np.ndarray, plane: np.ndarray) -> np.ndarray:
    return poses.join(pose[..., :3], (pose[..., 3] + poses.compose(plane, pose)[..., 3]) / 2)


def _images(scene: Scene, candidates: Candidates, plane: np.ndarray) -> Candidates:
    """Each is flipped back along its most symmetric axis, unless it is lopsided and may be mirrored."""
    kinds, kind = np.unique(candidates.part, return_inverse=True)
    flips, parts = 1 - 2 * np.eye(3, dtype=np.float32), [scene.library.parts[each] for each in kinds]
    errors = np.array(
        [[part.distances(np.eye(3, 4), part.samples[:64] * flip).mean() for flip in flips] for part in parts]
    )[kind]
    if scene.leeway.up:
        errors[np.abs(scene.library.stands[candidates.part, 2, :3]) > 0.5] = np.inf
    is_mirrored = scene.leeway.may_mirror & (errors.min(1) > LOPSIDED * scene.surface.tolerance)
    pose = poses.compose(plane, candidates.pose)
    pose[..., :3] *= np.where(is_mirrored[:, None], 1, flips[errors.argmin(1)])[:, None]
    return scene.leeway.nearest(scene.library, candidates.posed(pose))
