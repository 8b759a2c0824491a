"""Wavefront OBJ. Parsed here because trimesh fans concave polygons and misplaces relative indices."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from part_core.formats.polygons import flattened, triangle_corners
from part_core.formats.raw_mesh import COLOURS, NORMALS, Layers, RawMesh
from part_core.formats.text import open_text
from part_core.limits import require


@dataclass
class _Object:
    polygons: list[list[int]] = field(default_factory=list)
    material: list[int] = field(default_factory=list)  # of each polygon
    uv: list[int] = field(default_factory=list)  # of each corner; negative without one
    normal: list[int] = field(default_factory=list)  # likewise, if layers are read


def check(path: Path) -> None:
    """OBJ has no header."""


def parse(path: Path) -> list[RawMesh]:
    """A mesh for each `o` object, or each `g` group if there is none. Without faces, the points."""
    return [mesh for mesh, _ in _read(path, with_layers=False)]


def layered(path: Path) -> list[tuple[RawMesh, Layers]]:
    return _read(path, with_layers=True)


def _read(path: Path, with_layers: bool) -> list[tuple[RawMesh, Layers]]:
    with open_text(path) as file:
        text = file.read().replace("\\\n", " ")
    require("triangles", text.count("\nf "))
    require("points", text.count("\nv "))
    points: list[tuple[float, float, float]] = []
    uvs: list[tuple[float, float]] = []
    colours: list[list[float]] = []
    normals: list[list[float]] = []
    objects: dict[str, _Object] = defaultdict(_Object)
    materials, material = {"": 0}, 0
    name, naming_keyword = "", "o" if re.search(r"(?m)^[ \t]*o[ \t]", text) else "g"
    for number, line in enumerate(text.split("\n"), 1):
        keyword, *words = line.partition("#")[0].split() or [""]
        try:
            if keyword == "v":
                points.append((float(words[0]), float(words[1]), float(words[2])))
                if with_layers:
                    colours.append(_triple(words[3:6]))
            elif keyword == "f":
                own = objects[name]
                own.polygons.append(_polygon(words, len(points)))
                own.material.append(material)
                own.uv += _indices(words, 1, len(uvs)) if "/" in line else [-1] * len(words)
                if with_layers:
                    own.normal += _normal_indices(words, len(normals))
            elif keyword == "vn" and with_layers:
                normals.append(_triple(words[:3]))
            elif keyword == "vt":
                uvs.append(_uv(words))
            elif keyword == "usemtl":
                material = materials.setdefault(line.strip()[len(keyword) :].strip(), len(materials))
            elif keyword == naming_keyword:
                name = line.strip()[1:].strip().encode(errors="surrogateescape").decode(errors="replace")
        except (ValueError, IndexError) as error:
            raise ValueError(f"line {number} is {line[:60]!r}") from error
    vertices = np.array(points, np.float64).reshape(-1, 3)
    tints, directions = np.reshape(colours, (-1, 3)), np.reshape([*normals, [np.nan] * 3], (-1, 3))
    layers = {} if np.isnan(tints).all() else dict(zip(COLOURS, np.nan_to_num(tints, nan=1).T, strict=True))
    if not objects:
        if len(normals) == len(vertices):  # as point clouds are saved
            layers |= zip(NORMALS, np.nan_to_num(directions[:-1]).T, strict=True)
        return [(RawMesh("", vertices, np.zeros((0, 3), np.int64)), Layers(layers, {}))]
    table, names, found = np.array([*uvs, (0, 0)], np.float32), list(materials), []
    for name, own in objects.items():
        corners = triangle_corners(vertices, own.polygons)
        mesh, used = _mesh(name, own, corners, vertices, table, names)
        at_corners = _at_corners(directions, own.normal, corners) if with_layers else None
        found.append((mesh, Layers({key: values[used] for key, values in layers.items()}, {}, at_corners)))
    return found


def side_files(path: Path) -> list[Path]:
    """Its material libraries, which need not exist. A line may name several, or one with spaces."""
    with open_text(path) as file:
        text, files = file.read(), []
    for match in re.finditer(r"mtllib[ \t]+(.+)", text):
        start = text.rfind("\n", 0, match.start()) + 1
        if not text[start : match.start()].strip():
            line = match[1].replace("\\", "/").strip()
            names = re.findall(r'(?i)[^\s"#][^"]*?\.mtl(?=["\s]|$)', line.partition(" #")[0]) or [line]
            files += [path.parent / name for name in names]
    return list(dict.fromkeys(files))


def _polygon(corners: list[str], vertices_so_far: int) -> list[int]:
    """Indices count from 1, or backwards from the latest vertex."""
    if len(corners) < 2:
        raise ValueError("too few corners")
    indices = [int(corner.partition("/")[0]) for corner in corners]
    return [index + vertices_so_far if index < 0 else index - 1 for index in indices]


def _indices(corners: list[str], slot: int, so_far: int) -> list[int]:
    """Of the UVs in slot 1, or the normals in slot 2."""
    indices = [int(f"{corner}//".split("/")[slot] or 0) for corner in corners]
    return [index + so_far if index < 0 else index - 1 for index in indices]


def _normal_indices(corners: list[str], so_far: int) -> list[int]:
    """The search has not read them, so a damaged one must not fail the target now."""
    try:
        return _indices(corners, 2, so_far)
    except ValueError:
        return [-1] * len(corners)


def _triple(words: list[str]) -> list[float]:
    """A colour or a normal. NaN if it is missing or damaged, which does not spoil the geometry."""
    with suppress(ValueError):
        if len(words) == 3:
            return [float(word) for word in words]
    return [np.nan] * 3


def _uv(words: list[str]) -> tuple[float, float]:
    """Exporters write such things as `-1.#IND` for a face that has no mapping. Its geometry is still good."""
    try:
        return float(words[0]), float(words[1]) if len(words) > 1 else 0
    except (ValueError, IndexError):
        return 0, 0


def _at_corners(table: np.ndarray, indices: list[int], corners: np.ndarray) -> np.ndarray | None:
    """The last row of `table` is for corners that have none. None if no corner has one."""
    rows = np.array(indices, np.int64)[corners]
    is_given = (rows >= 0) & (rows < len(table) - 1)
    return table[np.where(is_given, rows, -1)] if is_given.any() else None


def _mesh(
    name: str, own: _Object, corners: np.ndarray, vertices: np.ndarray, uvs: np.ndarray, materials: list[str]
) -> tuple[RawMesh, np.ndarray]:
    """And which of the file's vertices it has."""
    used, faces = np.unique(flattened(own.polygons)[corners], return_inverse=True)
    if len(used) and (used[0] < 0 or used[-1] >= len(vertices)):
        raise ValueError("a face refers to a vertex that does not exist")
    of_corner = np.repeat(own.material, [len(polygon) for polygon in own.polygons])
    in_use, material = np.unique(of_corner[corners[:, 0]], return_inverse=True)
    names, uv = tuple(materials[index] for index in in_use), _at_corners(uvs, own.uv, corners)
    return RawMesh(name, vertices[used], faces.reshape(-1, 3), "", names, material, uv), used
