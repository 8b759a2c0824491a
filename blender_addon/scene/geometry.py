"""What an object shows, as arrays that outlast any change to the scene, and the Shape that they make."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..core import Shape


def _no_indices(*columns: int) -> Callable[[], np.ndarray]:
    return lambda: np.zeros((0, *columns), np.int32)


@dataclass(frozen=True)
class Layer:
    """Identifies an attribute, in Blender's terms."""

    name: str
    domain: str
    data_type: str


@dataclass(frozen=True)
class Geometry:
    """A mesh of P polygons with C corners in all, or a point cloud if it has none."""

    vertices: np.ndarray  # (V, 3) float32
    layers: dict[Layer, np.ndarray] = field(default_factory=dict)  # (size of the domain, components)
    corners: np.ndarray = field(
        default_factory=_no_indices()
    )  # (C,) the vertex of each, polygon after polygon
    sizes: np.ndarray = field(default_factory=_no_indices())  # (P,) corners of each polygon
    slot: np.ndarray = field(default_factory=_no_indices())  # (P,) material slot of each polygon
    triangles: np.ndarray = field(default_factory=_no_indices(3))  # (F, 3) corners, polygon after polygon
    edges: np.ndarray = field(default_factory=_no_indices(2))  # (E, 2) vertices, if a layer is on the edges
    normals: np.ndarray | None = None  # (C, 3), unless all shading is flat
    uv: Layer | None = None  # the UV map that renders
    colour: Layer | None = None  # the colours that render
    texture_space: tuple[tuple[float, ...], ...] | None = None  # location and size

    def polygon_of_triangles(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.sizes)), self.sizes - 2)


@dataclass(frozen=True)
class Material:
    uid: int | None = None  # None for an empty slot
    name: str = ""


@dataclass(frozen=True)
class PosedGeometry:
    """One mesh or point cloud that an object shows. Instances share their geometry."""

    geometry: Geometry
    matrix: np.ndarray  # (4, 4) float64, local to world
    materials: tuple[Material, ...]  # of each slot, and at least one

    def material_indices(self, palette: dict[Material, int]) -> np.ndarray:
        """(P,) each polygon's material in `palette`. As in a render, the last slot serves for any beyond."""
        indices = np.array([palette[material] for material in self.materials], np.int32)
        return indices.take(self.geometry.slot, mode="clip")


def counted(pieces: list[PosedGeometry]) -> list[PosedGeometry]:
    """Those that make up the Shape, in its order: loose points count only where there are no faces."""
    return [p for p in pieces if len(p.geometry.triangles)] or [p for p in pieces if len(p.geometry.vertices)]


def palette_of(pieces: list[PosedGeometry]) -> dict[Material, int]:
    materials = dict.fromkeys(material for piece in pieces for material in piece.materials)
    return {material: index for index, material in enumerate(materials)}


def vertices_of(pieces: list[PosedGeometry], origin: np.ndarray) -> np.ndarray:
    """(V, 3) along the world's axes, measured from `origin`."""
    moved = [p.geometry.vertices @ p.matrix[:3, :3].T + (p.matrix[:3, 3] - origin) for p in counted(pieces)]
    return np.concatenate([np.empty((0, 3)), *moved])


def shape_of(name: str, pieces: list[PosedGeometry], origin: np.ndarray) -> Shape:
    """Raises InputError for unusable geometry."""
    pieces = counted(pieces)
    palette, has_uv = palette_of(pieces), any(piece.geometry.uv for piece in pieces)
    faces, material, uv, count = [], [], [], 0
    for piece in pieces:
        geometry = piece.geometry
        is_mirrored = np.linalg.det(piece.matrix[:3, :3]) < 0
        corners = geometry.triangles[:, ::-1] if is_mirrored else geometry.triangles
        faces.append(count + geometry.corners[corners].astype(np.int64))
        material.append(np.repeat(piece.material_indices(palette), geometry.sizes - 2))
        if geometry.uv:
            uv.append(geometry.layers[geometry.uv].take(corners, axis=0))
        elif has_uv:
            uv.append(np.zeros((len(corners), 3, 2), np.float32))  # as it renders, and as Join fills it in
        count += len(geometry.vertices)
    names = tuple(entry.name for entry in palette)
    has_materials = any(names) and len(faces[0]) > 0
    return Shape(
        name,
        vertices_of(pieces, origin),
        np.concatenate(faces),
        materials=names if has_materials else (),
        material=np.concatenate(material) if has_materials else np.zeros(0, np.int32),
        uv=np.concatenate(uv) if has_uv else None,
    )
