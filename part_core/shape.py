"""A target or a part, as every reader hands it to the pipeline."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from .errors import InputError

Up = Literal["y", "z"]


@dataclass(frozen=True, eq=False)
class Shape:
    """A triangle mesh, or a point cloud if it has no faces. Raises InputError for unusable geometry."""

    name: str
    vertices: np.ndarray  # (V, 3) float64
    faces: np.ndarray = field(default_factory=lambda: np.zeros((0, 3), np.int64))  # (F, 3) int64
    up: Up = "z"

    def __post_init__(self) -> None:
        object.__setattr__(self, "vertices", np.ascontiguousarray(self.vertices, np.float64).reshape(-1, 3))
        object.__setattr__(self, "faces", np.ascontiguousarray(self.faces, np.int64).reshape(-1, 3))
        if not len(self.vertices):
            raise InputError(f"{self.name}: no geometry")
        if not np.isfinite(self.vertices).all():
            raise InputError(f"{self.name}: a coordinate is NaN or infinite")
        if not self.is_cloud and (self.faces.min() < 0 or self.faces.max() >= len(self.vertices)):
            raise InputError(f"{self.name}: a face refers to a vertex that does not exist")
        if not np.ptp(self.vertices, axis=0).any():
            raise InputError(f"{self.name}: no geometry, all of its vertices are in one place")
        if not self.is_cloud and not self.areas().any():
            raise InputError(f"{self.name}: no geometry, none of its faces has an area")

    @property
    def is_cloud(self) -> bool:
        return not len(self.faces)

    def triangles(self) -> np.ndarray:
        """Corners of every face, (F, 3, 3)."""
        return self.vertices[self.faces]

    def areas(self) -> np.ndarray:
        """Area of every face, (F,)."""
        a, b, c = self.triangles().transpose(1, 0, 2)
        return np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
