"""A target or a part, as every reader hands it to the pipeline."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from .errors import InputError
from .limits import excess

Up = Literal["y", "z"]
_Y_UP_TO_Z_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
_BATCH = 1 << 16  # faces whose corners are held at once


@dataclass(frozen=True, eq=False)
class Shape:
    """A triangle mesh, or a point cloud if it has no faces. Raises InputError for unusable geometry."""

    name: str
    vertices: np.ndarray  # (V, 3) float64
    faces: np.ndarray = field(default_factory=lambda: np.zeros((0, 3), np.int64))  # (F, 3) int64
    up: Up = "z"
    materials: tuple[str, ...] = ()
    material: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int32))  # (F,) if there are any
    uv: np.ndarray | None = None  # (F, 3, 2) float32
    rounding: tuple[float, float] | None = None  # by saving, if the vertices no longer show it

    def __post_init__(self) -> None:
        object.__setattr__(self, "vertices", np.ascontiguousarray(self.vertices, np.float64).reshape(-1, 3))
        object.__setattr__(self, "faces", np.ascontiguousarray(self.faces, np.int64).reshape(-1, 3))
        object.__setattr__(self, "materials", tuple(self.materials))
        object.__setattr__(self, "material", np.asarray(self.material, np.int32))
        if self.uv is not None:
            object.__setattr__(self, "uv", np.asarray(self.uv, np.float32))
        if fault := self._geometry_fault() or self._look_fault():
            raise InputError(f"{self.name}: {fault}")

    def _geometry_fault(self) -> str:
        if not len(self.vertices):
            return "no geometry"
        if cause := excess("triangles", len(self.faces)) or excess("points", len(self.vertices)):
            return cause
        if not np.isfinite(self.vertices).all():
            return "a coordinate is NaN or infinite"
        if not self.is_cloud and (self.faces.min() < 0 or self.faces.max() >= len(self.vertices)):
            return "a face refers to a vertex that does not exist"
        if (self.vertices == self.vertices[0]).all():
            return "no geometry, all of its vertices are in one place"
        if not self.is_cloud and not any(areas.any() for areas in self._areas()):
            return "no geometry, none of its faces has an area"
        return ""

    def _look_fault(self) -> str:
        is_known = (self.material >= 0) & (self.material < len(self.materials))
        if self.materials and not (self.material.shape == (len(self.faces),) and is_known.all()):
            return "not every face has one of its materials"
        if self.uv is not None and self.uv.shape != (len(self.faces), 3, 2):
            return "not every corner of a face has a UV"
        return ""

    @property
    def is_cloud(self) -> bool:
        return not len(self.faces)

    def triangles(self) -> np.ndarray:
        """Corners of every face, (F, 3, 3)."""
        return self.vertices[self.faces]

    def areas(self) -> np.ndarray:
        """Area of every face, (F,)."""
        return np.concatenate([np.zeros(0), *self._areas()])

    def _areas(self) -> Iterator[np.ndarray]:
        for start in range(0, len(self.faces), _BATCH):
            a, b, c = self.vertices[self.faces[start : start + _BATCH].T]
            yield np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2

    def with_up(self, up: Up) -> "Shape":
        return self if up == self.up else replace(self, up=up)

    def without_loose_vertices(self) -> "Shape":
        """A vertex of no face is no part of a mesh, however far off it lies. The faces keep their numbers."""
        is_used = np.zeros(len(self.vertices), bool)
        is_used[self.faces] = True
        if self.is_cloud or is_used.all():
            return self
        return replace(self, vertices=self.vertices[is_used], faces=(np.cumsum(is_used) - 1)[self.faces])

    def sizes(self) -> np.ndarray:
        """What each face, or each point of a cloud, counts for in a share of the whole."""
        return np.ones(len(self.vertices)) if self.is_cloud else self.areas()

    def spots(self) -> np.ndarray:
        """The centre of each face, or each point of a cloud."""
        return self.vertices if self.is_cloud else self.triangles().mean(1)

    def only(self, indices: np.ndarray) -> "Shape":
        """These faces, or these points of a cloud, without the vertices that are then unused."""
        if self.is_cloud:
            return replace(self, vertices=self.vertices[indices])
        used, faces = np.unique(self.faces[indices], return_inverse=True)
        material = self.material[indices] if self.materials else self.material
        uv = None if self.uv is None else self.uv[indices]
        return replace(self, vertices=self.vertices[used], faces=faces, material=material, uv=uv)


def rotation_between(source: Up, destination: Up) -> np.ndarray:
    """The (4, 4) quarter turn about X that takes one up axis to the other, as Blender's importers make it."""
    if source == destination:
        return np.eye(4)
    return _Y_UP_TO_Z_UP.copy() if source == "y" else _Y_UP_TO_Z_UP.T.copy()
