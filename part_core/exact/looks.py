"""How unlike two meshes of one shape look: their materials and UVs, compared at the same spots."""

import re
from typing import NamedTuple

import numpy as np

from part_core.geometry import poses
from part_core.geometry.compiled import compiled
from part_core.geometry.sampling import area_vectors
from part_core.geometry.vectors import cross, dot, length, load, load_at, scaled, sub
from part_core.shape import Shape

SPOTS = 48
INSIDE = np.array(
    [0.52, 0.31, 0.17]
)  # of a triangle: on neither of its quad's diagonals, nor on a mirror line
SAME_UV = 2e-3  # a few texels


def stem(material: str) -> str:
    """Without the suffix that Blender gives a material that is imported twice."""
    return re.sub(r"\.\d{3,}$", "", material)


class Look(NamedTuple):
    """Of N meshes. A name is numbered twice: as it is, and without Blender's suffix."""

    names: np.ndarray  # (N, S, 2) the material at each spot
    uv: np.ndarray  # (N, S, 2), NaN without
    palette: list[frozenset[int]]  # every material in use, without suffix


class Spots:
    """Points on a part, at which any copy of it can be looked at."""

    def __init__(self, triangles: np.ndarray) -> None:
        normals = area_vectors(triangles)
        running = np.cumsum(np.sqrt(np.linalg.norm(normals, axis=1)))  # small faces get their turn too
        faces = np.unique(np.searchsorted(running, (np.arange(SPOTS) + 0.5) / SPOTS * running[-1]))
        self._points, self._normals = INSIDE @ triangles[faces], poses.unit(normals[faces])
        self._numbers: dict[str, int] = {}

    def look(self, meshes: list[tuple[Shape, np.ndarray, np.ndarray]]) -> Look:
        """Each mesh is a shape, some of its faces, and the (3, 4) transform from the part to them."""
        names, uvs, palette, tables = [], [], [], {}
        for shape, faces, pose in meshes:
            if shape not in tables:
                tables[shape] = self._table(shape)
            normals = poses.unit(self._normals @ np.linalg.inv(pose[:, :3]))
            at, weights = _nearest(
                shape.vertices[shape.faces[faces]], poses.apply(pose, self._points), normals
            )
            used = tables[shape][shape.material[faces] if shape.materials else np.zeros(len(faces), int)]
            names.append(used[at])
            palette.append(frozenset(np.flatnonzero(np.bincount(used[:, 1])).tolist()))
            corners = np.full((len(at), 3, 2), np.nan) if shape.uv is None else shape.uv[faces[at]]
            uvs.append(np.einsum("sc,sck->sk", weights, corners))
        return Look(np.array(names), np.array(uvs), palette)

    def _table(self, shape: Shape) -> np.ndarray:
        pairs = [(name, stem(name)) for name in shape.materials or ("",)]
        return np.array(
            [[self._numbers.setdefault(name, len(self._numbers)) for name in pair] for pair in pairs]
        )


def unlikeness(seen: Look, offered: Look) -> np.ndarray:
    """(N, M), 0 for the same look. Materials count before UVs."""
    palettes = {own: np.array([len(own ^ other) for other in offered.palette]) for own in set(seen.palette)}
    rows = [
        (names != offered.names).sum((1, 2))
        + palettes[palette]
        + (~(np.abs(uv - offered.uv).max(2) < SAME_UV)).mean(1) / 2
        for names, uv, palette in zip(*seen, strict=True)
    ]
    return np.array(rows)


@compiled
def _nearest(triangles: np.ndarray, points: np.ndarray, normals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's triangle, and its weights for the corners. Of doubled ones, that which faces its way."""
    best, weights, least = (
        np.zeros(len(points), np.int64),
        np.zeros((len(points), 3)),
        np.full(len(points), np.inf),
    )
    for face in range(len(triangles)):
        a, b, c = load_at(triangles, face, 0), load_at(triangles, face, 1), load_at(triangles, face, 2)
        normal = cross(sub(b, a), sub(c, a))
        if not length(normal):
            continue
        size, unit = length(sub(b, a)) + length(sub(c, a)), scaled(normal, 1 / length(normal))
        to_b, to_c = (
            scaled(cross(sub(c, a), unit), 1 / length(normal)),
            scaled(cross(unit, sub(b, a)), 1 / length(normal)),
        )
        for index in range(len(points)):
            offset = sub(load(points, index, 0), a)
            v, w = dot(offset, to_b), dot(offset, to_c)
            astray = max(-v, -w, v + w - 1, 0) + 1e-3 * (1 - dot(unit, load(normals, index, 0)))
            gap = abs(dot(offset, unit)) + size * astray
            if gap < least[index]:
                best[index], least[index] = face, gap
                weights[index, 0], weights[index, 1], weights[index, 2] = 1 - v - w, v, w
    return best, weights
