"""The default solver of the paper's Eq. 10: robust Gauss-Newton steps, point to plane.

Both Chamfer directions are kept, but a part's buried and unseen samples are masked: a skin or a scan
does not hold them, and they would drag the part outwards. The segmentation is solved in closed form,
as the nearest part, between runs of steps.
"""

import numpy as np

from part_core.candidates import Candidates
from part_core.explanation import Explanation
from part_core.kernels.interface import Masks
from part_core.scene import Scene

# Each schedule gives the robust scale of every step, in tolerances.
SNAP_SCALES, SNAP_PROBES = np.array([2.8, 1.8, 1.2, 0.8]), 32
FIT_SCALES, FIT_PROBES, FIT_POINTS = np.array([1.6, 1.1, 0.7, 0.5, 0.3]), 32, 80
JOINT_SCALES, JOINT_PROBES, JOINT_POINTS = np.array([3, 1.8, 1, 0.6, 0.4, 0.25, 0.2]), 128, 600


def snap(scene: Scene, candidates: Candidates) -> Candidates:
    """Part to target only: a few microseconds a pose, for thousands of rough ones."""
    return _run(scene, candidates, SNAP_SCALES, SNAP_PROBES, 0)


def fit(scene: Scene, candidates: Candidates) -> Candidates:
    """Each candidate on its own, with the target points near it as its mask."""
    return _run(scene, candidates, FIT_SCALES, FIT_PROBES, FIT_POINTS)


def fit_together(scene: Scene, explanation: Explanation) -> Candidates:
    """The chosen candidates, each against the target points that it explains best."""
    return fit_to_masks(scene, explanation.chosen, np.arange(explanation.size), explanation.owner)


def fit_to_masks(scene: Scene, candidates: Candidates, label: np.ndarray, owner: np.ndarray) -> Candidates:
    """Each candidate against the evidence points whose `owner` is its `label`."""
    counts = _counts(scene, candidates, JOINT_POINTS)
    masks = Masks(counts, label.astype(np.int32), owner.astype(np.int32))
    scales = JOINT_SCALES * scene.surface.tolerance
    return candidates.posed(scene.kernels.fit(candidates.part, candidates.pose, scales, JOINT_PROBES, masks))


def _run(scene: Scene, candidates: Candidates, scales: np.ndarray, probes: int, points: int) -> Candidates:
    everything = np.full(len(candidates), -1, np.int32)
    masks = Masks(_counts(scene, candidates, points), everything, np.zeros(scene.surface.count, np.int32))
    scales = scales * scene.surface.tolerance
    return candidates.posed(scene.kernels.fit(candidates.part, candidates.pose, scales, probes, masks))


def _counts(scene: Scene, candidates: Candidates, points: int) -> np.ndarray:
    """How many leading evidence points it takes for about `points` of them to lie on each part."""
    return np.minimum(points / np.minimum(scene.shares(candidates.part), 1), scene.surface.count).astype(
        np.int64
    )
