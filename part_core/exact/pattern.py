"""A part as the search for its copies needs it. Coordinates are the file's, less the part's centre."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from part_core.exact import matching
from part_core.exact.mesh import Mesh
from part_core.exact.posing import STRETCH, Anchors
from part_core.geometry import poses, topology
from part_core.geometry.sampling import area_vectors, heights_of
from part_core.library.part import Part
from part_core.shape import Shape

BLUR = 1e-5  # of the radius; vertices nearer than this and their rounding are one
CORNERS = 5  # anchors for stretched copies
CORNER_FACES = 400  # the fattest, among whose corners those are chosen
CREASE = 0.05  # sine of a bend that is still one after any stretch and rounding
ALIGNED = 1 - 1e-6  # cosine between a side of the part's box and one of its file's axes


class Template(NamedTuple):
    points: np.ndarray  # (V, 3) in random order, those too near to tell apart merged
    needed: np.ndarray  # (V,) bool: whether it is a corner of a real face
    faces: np.ndarray  # (T, 3) int32, each distinct triangle once, its corners rising
    counts: np.ndarray  # (T, 2) int32, how often it occurs wound this way, and the other way
    area: np.ndarray  # (T,), 0 for a sliver, which exporters drop or collapse; the others are real
    island: np.ndarray  # (T,) int32, from 0
    start: np.ndarray  # (V + 1,) and
    around: np.ndarray  # (3 T,): `topology.incidence` of the faces
    blur: float  # the height of a sliver


@dataclass(frozen=True, eq=False)
class Pattern:
    shape: Shape
    part: Part
    rounding: float  # of the target and the part together

    @property
    def centre(self) -> np.ndarray:
        return self.part.to_file[:, 3]

    @cached_property
    def radius(self) -> float:
        return float(np.linalg.norm(self.part.half))

    @cached_property
    def template(self) -> Template:
        points, faces = topology.welded(self.shape.vertices, self.shape.faces)
        blur = BLUR * self.radius + 2 * self.rounding
        label = topology.components(len(points), *cKDTree(points).query_pairs(blur, output_type="ndarray").T)
        label = np.random.default_rng(0).permutation(label.max() + 1).astype(np.int32)[label]
        sums = np.column_stack([np.bincount(label, column) for column in (points - self.centre).T])
        points, faces = sums / np.bincount(label)[:, None], label[faces]
        faces = faces[topology.is_proper(faces)]
        is_reversed = (faces > np.roll(faces, -1, axis=1)).sum(1) == 2
        faces, which = np.unique(np.sort(faces, axis=1), axis=0, return_inverse=True)
        counts = np.bincount(2 * which.ravel() + is_reversed, minlength=2 * len(faces)).reshape(-1, 2)
        area = np.linalg.norm(area_vectors(points[faces]), axis=1) * (heights_of(points[faces]) > blur)
        needed = np.bincount(faces[area > 0].ravel(), minlength=len(points)) > 0
        island = topology.islands(faces) if len(faces) else np.zeros(0, np.int32)
        links = topology.incidence(faces, len(points))
        return Template(points, needed, faces, counts.astype(np.int32), area, island, *links, blur)

    @cached_property
    def mesh(self) -> Mesh:
        """The part as a target."""
        return Mesh.of(self.shape.vertices, self.shape.faces, self.centre)

    @cached_property
    def frames(self) -> np.ndarray:
        """(1 or 2, 3, 3): the axes along which it may be stretched, its file's and its box's."""
        box = self.part.to_file[:, :3]
        return np.array([np.eye(3)] if np.abs(box).max(0).min() > ALIGNED else [np.eye(3), box])

    @cached_property
    def is_flat(self) -> bool:
        return not len(self._corners)

    def anchors(self, freedom: int) -> Anchors:
        return self._stretchable if freedom == STRETCH else self._similar

    @cached_property
    def _similar(self) -> Anchors:
        triangles = self._keypoints
        return self._anchors(_raised(triangles, heights_of(triangles)), np.eye(3)[None])

    @cached_property
    def _stretchable(self) -> Anchors:
        flat = _raised(self._keypoints, heights_of(self._keypoints))
        return self._anchors(flat if self.is_flat else self._corners, self.frames)

    def _anchors(self, corners: np.ndarray, frames: np.ndarray) -> Anchors:
        return Anchors.of(
            corners, frames, self.template.points, self.template.needed, self.radius, self.rounding
        )

    @cached_property
    def _keypoints(self) -> np.ndarray:
        """The part's own triangles, then those of other diagonals."""
        own, other = self.part.keypoints[::2], self.part.keypoints[1::2]
        return np.concatenate([own, other[(own != other).any((1, 2))]]) - self.centre

    @cached_property
    def _corners(self) -> np.ndarray:
        """(A, 4, 3): vertices with three of their creases, stout and far apart."""
        mesh = self.mesh
        fattest = np.argsort(-heights_of(mesh.tree.points[mesh.faces]), kind="stable")[:CORNER_FACES]
        rows = matching.corners(
            mesh, np.unique(mesh.faces[fattest]), np.full(len(mesh.faces), -1, np.int32), CREASE
        )
        corners = mesh.tree.points[rows[(rows[:, 1] < rows[:, 2]) & (rows[:, 2] < rows[:, 3])]]
        stoutness = np.linalg.svd(corners[:, 1:] - corners[:, :1], compute_uv=False)[:, 2]
        appeal, apart = stoutness * (stoutness > 4 * self.template.blur), np.ones(len(corners))
        chosen: list[np.ndarray] = []
        while len(chosen) < CORNERS and (appeal * apart).any():
            chosen.append(corners[(appeal * apart).argmax()])
            apart = np.minimum(apart, np.linalg.norm(corners[:, 0] - chosen[-1][0], axis=1) / self.radius)
        return np.array(chosen).reshape(-1, 4, 3)


def _raised(triangles: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """With a fourth corner, straight above the first."""
    tips = triangles[:, 0] + heights[:, None] * poses.unit(area_vectors(triangles))
    return np.concatenate([triangles, tips[:, None]], axis=1)
