"""From posed parts to the result that users get: matrices in their coordinates, fits and coverage."""

import numpy as np

from part_core.assembly import Placement
from part_core.candidates import Candidates
from part_core.explanation import misfit
from part_core.geometry import poses
from part_core.library import Library
from part_core.part import SAMPLES
from part_core.scene import Scene


def placements(library: Library, chosen: Candidates, fits: np.ndarray, centre: np.ndarray) -> list[Placement]:
    """`centre` is the point of the target from which the poses are measured."""
    pose = chosen.pose.astype(np.float64)
    pose = poses.join(poses.nearest_rotation(pose[..., :3]), pose[..., 3] + centre)
    return [
        Placement(
            library.shapes[part].name,
            poses.to_matrix(poses.compose(pose[index], poses.invert(library.parts[part].to_file))),
            float(fits[index]),
            str(chosen.origin[index]),
        )
        for index, part in enumerate(chosen.part)
    ]


def fits(scene: Scene, chosen: Candidates) -> np.ndarray:
    """For each part, the share of its exposed samples that lie on the target."""
    _, distance, _, emptiness = scene.kernels.probe(chosen.part, chosen.pose, SAMPLES)
    on = distance <= scene.surface.tolerance + scene.surface.field.slack
    off = np.where(on, 0, misfit(scene, distance, emptiness))
    return on.sum(1) / np.maximum(on.sum(1) + off.sum(1), 1)


def coverage(scene: Scene, chosen: Candidates) -> float:
    """The share of the target's points within the tolerance of a part."""
    surface = scene.surface
    distances = scene.kernels.cover(
        chosen.part, chosen.pose, np.arange(surface.count), 2 * surface.tolerance, 0
    )
    return float((distances <= surface.tolerance).any(0).mean())
