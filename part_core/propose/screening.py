"""From millions of rough poses to the hundreds that are worth refining."""

import numpy as np

from part_core.candidates import Candidates
from part_core.explanation import Explanation, costs
from part_core.geometry import poses
from part_core.kernels.interface import Anchors, Sites
from part_core.scene import Scene

SCREEN_TOLERANCE = 1.5  # tolerances by which a rough pose may stick out
RANK_PROBES = 64
SHORTLIST = 150
SAME_PLACE = 1.5  # tolerances within which two poses of one part are one


def matches(
    scene: Scene, anchors: Anchors, at: Sites, worth: np.ndarray, keep: int, origin: str
) -> tuple[Candidates, np.ndarray]:
    """Rough poses, and the site that suggested each."""
    best, _ = scene.kernels.match(anchors, at, worth, SCREEN_TOLERANCE * scene.surface.tolerance, keep)
    site, anchor = np.nonzero(best >= 0)[0], best[best >= 0]
    pose = poses.compose(at.pose[site], anchors.pose[anchor])
    return Candidates.of(anchors.part[anchor], pose, origin), site


def shortlist(
    scene: Scene, candidates: Candidates, group: np.ndarray, explanation: Explanation
) -> np.ndarray:
    """Indices of the most profitable new and distinct candidates, taken from each `group` in turn."""
    surface = scene.surface
    disc, distance, agreement, emptiness = scene.kernels.probe(candidates.part, candidates.pose, RANK_PROBES)
    on = agreement * np.maximum(1 - (distance / (surface.tolerance + surface.field.slack)) ** 2, 0)
    gain = scene.shares(candidates.part) * (on * explanation.worth[surface.proxy[disc]]).mean(1)
    profit = gain - costs(scene, candidates.part, distance, emptiness)
    order = np.argsort(-profit, kind="stable")
    places, first = np.unique(_places(scene, candidates[order]), return_index=True)
    order = order[np.sort(first[~np.isin(places, _places(scene, explanation.pool))])]

    cell = group[order]
    by_cell = np.argsort(cell, kind="stable")
    turn = np.empty(len(order), np.int64)
    turn[by_cell] = np.arange(len(order)) - np.searchsorted(cell[by_cell], cell[by_cell])
    return order[np.argsort(turn, kind="stable")[:SHORTLIST]]


def _places(scene: Scene, candidates: Candidates) -> np.ndarray:
    """Equal for poses that put a part in one place, whichever of its symmetries they use."""
    table, step = scene.library.table, SAME_PLACE * scene.surface.tolerance
    rotation, half = candidates.pose[..., :3], table.half[candidates.part]
    box = (rotation * half[:, None]) @ rotation.swapaxes(1, 2)
    centroid = poses.apply(candidates.pose, table.samples.mean(1)[candidates.part, None])[:, 0]
    return hashed(np.column_stack([candidates.part, centroid / step, box.reshape(-1, 9) / (2 * step)]))


def hashed(rows: np.ndarray) -> np.ndarray:
    multipliers = np.random.default_rng(0).integers(2**62, size=rows.shape[1])
    return np.rint(rows).astype(np.int64) @ multipliers
