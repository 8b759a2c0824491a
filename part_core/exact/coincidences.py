"""Any box is a stretched copy of a box. Such a copy is no evidence if it is a detail of something unknown."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from part_core.exact.claims import Copy
from part_core.exact.looks import stem
from part_core.exact.mesh import Mesh
from part_core.exact.pattern import Pattern, Template
from part_core.exact.twins import SAME_SCALE
from part_core.geometry import poses
from part_core.geometry.sampling import area_vectors
from part_core.shape import Shape

VERTICES, DIRECTIONS = 16, 4  # of a simple part and its normals: a box, a wedge, a quad
NEAR = 0.25  # of a copy's longest side
JURY = 50  # copies of one part that are looked at


def among(
    copies: Sequence[Copy], target: Shape, mesh: Mesh, free: np.ndarray, patterns: Mapping[int, Pattern]
) -> set[Copy]:
    """The scaled copies of a simple part, if most touch `free` faces and their materials do not vouch."""
    by_part, found = defaultdict(list), set()
    for copy in copies:
        by_part[copy.part].append(copy)
    suspects = [group for part, group in by_part.items() if _is_simple(patterns[part].template)]
    if not suspects or not free.any():
        return set()
    corners = mesh.tree.points[mesh.faces[free].T]
    lows, highs = corners.min(0), corners.max(0)

    def touches(copy: Copy) -> bool:
        points = mesh.tree.points[mesh.faces[copy.faces].ravel()]
        margin = NEAR * np.ptp(points, axis=0).max()
        return bool(((lows < points.max(0) + margin) & (highs > points.min(0) - margin)).all(1).any())

    def is_vouched_for(copy: Copy) -> bool:
        used = np.unique(target.material[mesh.source[copy.faces]]) if target.materials else ()
        names = {stem(target.materials[index]) for index in used} - {""}
        return bool(names) and names <= set(map(stem, patterns[copy.part].shape.materials))

    for group in suspects:
        scaled = [copy for copy in group if np.abs(np.linalg.svd(copy.pose[:, :3])[1] - 1).max() > SAME_SCALE]
        if scaled and np.mean([touches(copy) for copy in group[:: 1 + len(group) // JURY]]) > 0.5:
            found |= {copy for copy in scaled if not is_vouched_for(copy)}
    return found


def _is_simple(template: Template) -> bool:
    if len(template.points) > VERTICES:
        return False
    normals = poses.unit(area_vectors(template.points[template.faces[template.area > 0]]))
    return len(set((np.abs(normals @ normals.T) > 1 - SAME_SCALE).argmax(1))) <= DIRECTIONS
