"""Stanford PLY, text or binary."""

import io
import re
from pathlib import Path

import numpy as np
from trimesh.exchange.ply import load_ply

from .piece import Piece
from .polygons import triangulate


def parse(path: Path) -> list[Piece]:
    header, end, body = path.read_bytes().partition(b"end_header")
    if not end:
        raise ValueError("its header has no end")
    # trimesh stops at a blank line, and at a comment that is not UTF-8.
    header = re.sub(rb"(?m)^(comment.*|obj_info.*|\s*)\n", b"", header)
    loaded = load_ply(io.BytesIO(header + end + body), fix_texture=False, skip_materials=True)
    if "vertices" not in loaded:
        return []
    elements = loaded["metadata"]["_ply_raw"]
    vertices = np.asarray(loaded["vertices"], np.float64)
    polygons = _polygons(elements["face"]["data"]) if "faces" in loaded else []
    for element, count in (("vertex", len(vertices)), ("face", len(polygons))):
        if count != (promised := int(_declared(element, header))):
            raise ValueError(f"its header promises {promised} {element} rows, but it holds {count}")
    return [Piece("", vertices, triangulate(vertices, polygons))]


def _declared(element: str, header: bytes) -> bytes:
    """The count in the header itself: trimesh forgets an element whose rows are all missing."""
    found = re.search(rb"element\s+%b\s+(\d+)" % element.encode(), header)
    return found[1] if found else b"0"


def _polygons(rows: dict[str, np.ndarray] | np.ndarray) -> np.ndarray:
    """The faces as stored, before trimesh fans them. Text gives a dict, and binary a record array."""
    names = list(rows) if isinstance(rows, dict) else rows.dtype.names or ()
    indices = rows["vertex_index" if "vertex_index" in names else "vertex_indices"]
    return indices["f1"] if indices.dtype.names else indices
