"""Whether two meshes are one surface up to a rigid motion, whatever their vertex order and triangles."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from part_core.geometry import poses
from part_core.geometry.compiled import compiled
from part_core.geometry.sampling import area_vectors
from part_core.geometry.triangles import build_tree, nearest
from part_core.geometry.vectors import load

TOLERANCE = 1e-3  # of a part's radius: above the rounding of text files, below a board's next thickness
AREA_TOLERANCE = 0.02  # share of the area; rounding changes that of a thin rod by far more than its radius
MAX_TRIES = 2000  # bounds the search on round parts, where nearly any vertex could be any other


@dataclass(frozen=True, eq=False)
class Body:
    """A mesh about the centre of its surface, with figures that no rigid motion or subdivision changes."""

    centre: np.ndarray  # (3,) where it stood
    vertices: np.ndarray  # (V, 3), all of them in use
    faces: np.ndarray  # (F, 3), all of them with an area
    area: float
    radius: float
    spread: np.ndarray  # (3,) standard deviations of the surface along its principal axes

    @classmethod
    def of(cls, vertices: np.ndarray, faces: np.ndarray) -> "Body":
        areas = np.linalg.norm(area_vectors(vertices[faces]), axis=1)
        used, faces = np.unique(faces[areas > 0], return_inverse=True)
        vertices, faces, weights = vertices[used], faces.reshape(-1, 3), areas[areas > 0] / areas.sum()
        centre = weights @ vertices[faces].mean(1)
        vertices = vertices - centre
        # The midpoints of a triangle's edges integrate any quadratic over it exactly.
        midpoints = ((vertices[faces] + vertices[faces[:, [1, 2, 0]]]) / 2).reshape(-1, 3)
        moments = (midpoints.T * np.repeat(weights / 3, 3)) @ midpoints
        spread = np.sqrt(np.linalg.eigvalsh(moments).clip(0))
        return cls(centre, vertices, faces, areas.sum(), np.linalg.norm(vertices, axis=1).max(), spread)

    @cached_property
    def probes(self) -> np.ndarray:
        """Vertices and face centres, (V + F, 3), in units of the radius."""
        return np.vstack([self.vertices, self.vertices[self.faces].mean(1)]) / self.radius

    @cached_property
    def tree(self) -> tuple[np.ndarray, np.ndarray]:
        """In units of the radius."""
        return build_tree(self.vertices[self.faces] / self.radius)


def motion_between(source: Body, destination: Body) -> np.ndarray | None:
    """The (3, 4) pose that takes one onto the other, if there is any. It never mirrors."""
    reach = TOLERANCE * source.radius
    if (
        abs(source.radius - destination.radius) > reach
        or abs(source.area - destination.area) > AREA_TOLERANCE * source.area
        or np.abs(source.spread - destination.spread).max() > reach
    ):
        return None
    if np.array_equal(source.faces, destination.faces):
        pose = poses.align(source.vertices, destination.vertices)
        if np.linalg.norm(poses.apply(pose, source.vertices) - destination.vertices, axis=1).max() < reach:
            return pose
    for rotation in islice(_likely_rotations(source, destination), MAX_TRIES):
        if _lies_on(source.probes, rotation, *destination.tree) and _lies_on(
            destination.probes, rotation.T.copy(), *source.tree
        ):
            return poses.join(rotation, np.zeros(3))
    return None


def _likely_rotations(source: Body, destination: Body) -> Iterator[np.ndarray]:
    """Those that take two corners of the source's hull, which every tessellation has, onto vertices."""
    reach = 2 * TOLERANCE * source.radius
    tip = source.vertices[np.linalg.norm(source.vertices, axis=1).argmax()]
    side = source.vertices[np.linalg.norm(np.cross(source.vertices, tip), axis=1).argmax()]
    vertices = np.unique(destination.vertices, axis=0)
    radii = np.linalg.norm(vertices, axis=1)
    tips, sides = (vertices[_near(radii, np.linalg.norm(corner), reach)] for corner in (tip, side))
    back = _frame(tip, side).T
    for end in tips:
        for other in sides[_near(np.linalg.norm(sides - end, axis=1), np.linalg.norm(side - tip), reach)]:
            yield _frame(end, other) @ back


def _near(lengths: np.ndarray, length: np.floating, reach: float) -> np.ndarray:
    """Indices of the lengths within reach, the closest first."""
    gaps = np.abs(lengths - length)
    within = np.flatnonzero(gaps < reach)
    return within[np.argsort(gaps[within], kind="stable")]


def _frame(tip: np.ndarray, side: np.ndarray) -> np.ndarray:
    x, z = poses.unit(tip), poses.unit(np.cross(tip, side))
    return np.stack([x, np.cross(z, x), z], axis=1)


@compiled
def _lies_on(points: np.ndarray, rotation: np.ndarray, packed: np.ndarray, boxes: np.ndarray) -> bool:
    turned = np.empty((1, 3), np.float32)
    for x, y, z in points:
        for row in range(3):
            turned[0, row] = rotation[row, 0] * x + rotation[row, 1] * y + rotation[row, 2] * z
        if nearest(packed, boxes, load(turned, 0, 0), TOLERANCE)[0] < 0:
            return False
    return True
