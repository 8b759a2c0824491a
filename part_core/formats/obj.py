"""Wavefront OBJ. Parsed here because trimesh fans concave polygons and misplaces relative indices."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from part_core.formats.polygons import flattened, triangle_corners
from part_core.formats.raw_mesh import RawMesh
from part_core.formats.text import open_text
from part_core.limits import require


@dataclass
class _Object:
    polygons: list[list[int]] = field(default_factory=list)
    material: list[int] = field(default_factory=list)  # of each polygon
    uv: list[int] = field(default_factory=list)  # of each corner; negative without one


def check(path: Path) -> None:
    """OBJ has no header."""


def parse(path: Path) -> list[RawMesh]:
    """A mesh for each `o` object, or each `g` group if there is none. Without faces, the points."""
    with open_text(path) as file:
        text = file.read().replace("\\\n", " ")
    require("triangles", text.count("\nf "))
    require("points", text.count("\nv "))
    points: list[tuple[float, float, float]] = []
    uvs: list[tuple[float, float]] = []
    objects: dict[str, _Object] = defaultdict(_Object)
    materials, material = {"": 0}, 0
    name, naming_keyword = "", "o" if re.search(r"(?m)^[ \t]*o[ \t]", text) else "g"
    for number, line in enumerate(text.split("\n"), 1):
        keyword, *words = line.partition("#")[0].split() or [""]
        try:
            if keyword == "v":
                points.append((float(words[0]), float(words[1]), float(words[2])))
            elif keyword == "f":
                own = objects[name]
                own.polygons.append(_polygon(words, len(points)))
                own.material.append(material)
                own.uv += _uv_indices(words, len(uvs)) if "/" in line else [-1] * len(words)
            elif keyword == "vt":
                uvs.append(_uv(words))
            elif keyword == "usemtl":
                material = materials.setdefault(line.strip()[len(keyword) :].strip(), len(materials))
            elif keyword == naming_keyword:
                name = line.strip()[1:].strip().encode(errors="surrogateescape").decode(errors="replace")
        except (ValueError, IndexError) as error:
            raise ValueError(f"line {number} is {line[:60]!r}") from error
    vertices = np.array(points, np.float64).reshape(-1, 3)
    if not objects:
        return [RawMesh("", vertices, np.zeros((0, 3), np.int64))]
    table, names = np.array([*uvs, (0, 0)], np.float32), list(materials)
    return [_mesh(name, own, vertices, table, names) for name, own in objects.items()]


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


def _uv_indices(corners: list[str], uvs_so_far: int) -> list[int]:
    indices = [int(corner.partition("/")[2].partition("/")[0] or 0) for corner in corners]
    return [index + uvs_so_far if index < 0 else index - 1 for index in indices]


def _uv(words: list[str]) -> tuple[float, float]:
    """Exporters write such things as `-1.#IND` for a face that has no mapping. Its geometry is still good."""
    try:
        return float(words[0]), float(words[1]) if len(words) > 1 else 0
    except (ValueError, IndexError):
        return 0, 0


def _mesh(name: str, own: _Object, vertices: np.ndarray, uvs: np.ndarray, materials: list[str]) -> RawMesh:
    """The last of `uvs` is for corners that have none."""
    corners = triangle_corners(vertices, own.polygons)
    used, faces = np.unique(flattened(own.polygons)[corners], return_inverse=True)
    if len(used) and (used[0] < 0 or used[-1] >= len(vertices)):
        raise ValueError("a face refers to a vertex that does not exist")
    of_corner = np.repeat(own.material, [len(polygon) for polygon in own.polygons])
    in_use, material = np.unique(of_corner[corners[:, 0]], return_inverse=True)
    rows = np.array(own.uv, np.int64)[corners]
    has_uv = (rows >= 0) & (rows < len(uvs) - 1)
    uv = uvs[np.where(has_uv, rows, -1)] if has_uv.any() else None
    names = tuple(materials[index] for index in in_use)
    return RawMesh(name, vertices[used], faces.reshape(-1, 3), "", names, material, uv)
