"""Wavefront OBJ. Parsed here because trimesh fans concave polygons and misplaces relative indices."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from part_core.formats.piece import Piece
from part_core.formats.polygons import triangulate


def parse(path: Path) -> list[Piece]:
    """A piece for each `o` object, or each `g` group if there is none. Without faces, the points."""
    text = path.read_text("utf-8-sig", errors="replace").replace("\\\n", " ")
    points: list[tuple[float, float, float]] = []
    objects: dict[str, list[list[int]]] = defaultdict(list)
    name, naming_keyword = "", "o" if re.search(r"(?m)^[ \t]*o[ \t]", text) else "g"
    for number, line in enumerate(text.split("\n"), 1):
        keyword, *words = line.partition("#")[0].split() or [""]
        try:
            if keyword == "v":
                points.append((float(words[0]), float(words[1]), float(words[2])))
            elif keyword == "f":
                objects[name].append(_polygon(words, len(points)))
            elif keyword == naming_keyword:
                name = line.strip()[1:].strip()
        except (ValueError, IndexError) as error:
            raise ValueError(f"line {number} is {line[:60]!r}") from error
    vertices = np.array(points, np.float64).reshape(-1, 3)
    if not objects:
        return [Piece("", vertices, np.zeros((0, 3), np.int64))]
    return [_piece(name, vertices, polygons) for name, polygons in objects.items()]


def _polygon(corners: list[str], vertices_so_far: int) -> list[int]:
    """Indices count from 1, or backwards from the latest vertex."""
    if len(corners) < 2:
        raise ValueError("too few corners")
    indices = [int(corner.partition("/")[0]) for corner in corners]
    return [index + vertices_so_far if index < 0 else index - 1 for index in indices]


def _piece(name: str, vertices: np.ndarray, polygons: list[list[int]]) -> Piece:
    used, faces = np.unique(triangulate(vertices, polygons), return_inverse=True)
    if len(used) and (used[0] < 0 or used[-1] >= len(vertices)):
        raise ValueError("a face refers to a vertex that does not exist")
    return Piece(name, vertices[used], faces.reshape(-1, 3))
