"""What a lathe and a band saw can make. Each solid has both a mesh and an exact signed distance."""

from dataclasses import dataclass

import numpy as np
import trimesh

from part_core.formats.polygons import triangulate

LATHE_SECTIONS = 24  # keeps the mesh within 1% of the radius of the round solid

Mesh = tuple[np.ndarray, np.ndarray]  # vertices (V, 3) and faces (F, 3)


@dataclass(frozen=True, eq=False)
class Turned:
    """A solid of revolution about Z."""

    profile: np.ndarray  # (N, 2) radius and height, from the bottom up

    def mesh(self) -> Mesh:
        capped = np.vstack([self.profile[0] * (0, 1), self.profile, self.profile[-1] * (0, 1)])
        mesh = trimesh.creation.revolve(capped, sections=LATHE_SECTIONS)
        return mesh.vertices, mesh.faces

    def distance(self, points: np.ndarray) -> np.ndarray:
        section = np.vstack([self.profile, self.profile[::-1] * (-1, 1)])
        return _outline_distance(section, np.hypot(points[:, 0], points[:, 1]), points[:, 2])


@dataclass(frozen=True, eq=False)
class Sawn:
    """An outline in the XY plane, extruded from Z = 0 upwards."""

    outline: np.ndarray  # (N, 2) anticlockwise
    thickness: float

    def mesh(self) -> Mesh:
        count = len(self.outline)
        vertices = np.column_stack([np.tile(self.outline, (2, 1)), np.repeat([0, self.thickness], count)])
        ring = np.arange(count)
        walls = np.column_stack([ring, np.roll(ring, -1), np.roll(ring, -1) + count, ring + count])
        return vertices, triangulate(vertices, [ring[::-1], ring + count, *walls])

    def distance(self, points: np.ndarray) -> np.ndarray:
        across = _outline_distance(self.outline, points[:, 0], points[:, 1])
        along = np.abs(points[:, 2] - self.thickness / 2) - self.thickness / 2
        inside = np.minimum(np.maximum(across, along), 0)
        return inside + np.hypot(np.maximum(across, 0), np.maximum(along, 0))


Solid = Turned | Sawn


def _outline_distance(outline: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Distance to a closed outline, negative inside."""
    squared, inside = np.full(len(x), np.inf), np.zeros(len(x), bool)
    for (ax, ay), (bx, by) in zip(outline, np.roll(outline, -1, axis=0), strict=True):
        ex, ey, dx, dy = bx - ax, by - ay, x - ax, y - ay
        along = np.clip((dx * ex + dy * ey) / (ex**2 + ey**2), 0, 1)
        squared = np.minimum(squared, (dx - along * ex) ** 2 + (dy - along * ey) ** 2)
        inside ^= ((ay > y) != (by > y)) & ((ex * dy > ey * dx) == (ey > 0))
    return np.sqrt(squared) * np.where(inside, -1, 1)
