"""From posed parts to the result that users get: matrices in their coordinates, fits and coverage."""

from collections.abc import Sequence

import numpy as np

from part_core.assembly import Placement
from part_core.geometry import poses
from part_core.kernels.interface import RADIUS
from part_core.library import Library
from part_core.library.part import SAMPLES
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.search.objective import probed
from part_core.shape import Shape

LARGE = 2  # tolerances squared by the area of a face for which its corners cannot speak
SPOTS = np.array([(i, j, 5 - i - j) for i in range(6) for j in range(6 - i)]) / 6 + 1 / 18  # on such a face


def placements(
    context: SearchContext, chosen: Candidates, confidence: np.ndarray | None = None
) -> list[Placement]:
    """Without the drift of single precision, so that a rigid pose is rigid and an upright one upright."""
    library, pose, fit = context.library, chosen.pose.astype(np.float64), fits(context, chosen)
    scales = poses.scales(pose)
    hand = np.sign(np.linalg.det(pose[..., :3]))[:, None, None]
    turn = hand * poses.nearest_rotation(hand * pose[..., :3] / scales[:, None])
    pose = poses.join(turn * context.constraints.fitting(np.ones(3), scales)[:, None], pose[..., 3])
    pose = poses.shifted(
        context.constraints.nearest(library, chosen.posed(pose)).pose, context.surface.centre
    )
    return [
        Placement(
            library.shapes[part].name,
            poses.to_matrix(poses.compose(pose[index], poses.invert(library.parts[part].to_file))),
            float(fit[index]),
            str(chosen.origin[index]),
            float((fit if confidence is None else confidence)[index]),
        )
        for index, part in enumerate(chosen.part)
    ]


def fits(context: SearchContext, chosen: Candidates) -> np.ndarray:
    """For each part, the share of its exposed samples that lie on the target."""
    on, misfit, _ = probed(context, chosen, SAMPLES, context.surface.tolerance + context.surface.field.slack)
    return on / np.maximum(on + misfit, 1 / SAMPLES)


def lying_on(
    placed: Sequence[Placement], library: Library, points: np.ndarray, tolerance: float
) -> np.ndarray:
    """Whether each point is within the tolerance of one of these."""
    is_on = np.zeros(len(points), bool)
    for placement, number in zip(placed, library.numbers(placed), strict=True):
        part = library.parts[number]
        pose = poses.compose(placement.matrix[:3], part.to_file)
        is_near = (np.abs(points - pose[:, 3]) < np.abs(pose[:, :3]) @ part.half + tolerance).all(1)
        is_on[is_near] |= part.distances(pose, points[is_near]) < tolerance
    return is_on


def explained(
    context: SearchContext, chosen: Candidates, shape: Shape, members: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """For some faces or points of these sizes, the share of each within the tolerance of a part."""
    surface, field = context.surface, context.surface.field
    gaps = context.kernels.cover(
        chosen.part, chosen.pose, np.arange(len(field.surfels)), 2 * surface.tolerance
    )
    is_covered = (gaps <= surface.tolerance).any(0)

    def is_near(points: np.ndarray) -> np.ndarray:
        surfel = surface.nearest(points - surface.centre)
        apart = np.linalg.norm(
            points - surface.centre - field.surfels[surfel, :3], axis=1
        )  # a stray has no surfel
        return is_covered[surfel] & (
            apart < surface.tolerance + 2 * field.cell + 3 * field.surfels[surfel, RADIUS]
        )

    if shape.is_cloud:
        return is_near(shape.vertices[members]).astype(float)
    used, faces = np.zeros(len(shape.vertices), bool), shape.faces[members]
    used[faces] = True
    used[used] = is_near(shape.vertices[used])
    shares, large = used[faces] @ np.full(3, 1 / 3), np.flatnonzero(sizes > (LARGE * surface.tolerance) ** 2)
    spots = SPOTS @ shape.vertices[faces[large]]
    shares[large] = is_near(spots.reshape(-1, 3)).reshape(-1, len(SPOTS)).mean(1)
    return shares
