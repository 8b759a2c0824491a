"""STL, text or binary."""

import io
from pathlib import Path

import numpy as np

from part_core.formats.raw_mesh import Layers, RawMesh
from part_core.formats.text import open_text
from part_core.limits import require

_HEADER = 84  # bytes, of which the last four count the triangles
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


def check(path: Path) -> None:
    _binary_count(path)


def parse(path: Path) -> list[RawMesh]:
    """A mesh for each `solid` of a text file, or one for a binary file."""
    if (count := _binary_count(path)) is None:
        return _solids(path)
    corners = np.fromfile(path, _FACET, count, offset=_HEADER)["corners"]
    return [RawMesh("", corners.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3))]


def layered(path: Path) -> list[tuple[RawMesh, Layers]]:
    """Its normals are those of the faces, and the format has no colours."""
    return [(mesh, Layers({}, {})) for mesh in parse(path)]


def side_files(path: Path) -> list[Path]:
    return []


def _binary_count(path: Path) -> int | None:
    """None for text. The word `solid` tells nothing, since binary files may start with it too."""
    with path.open("rb") as file:
        start = file.read(1024)
    count = int.from_bytes(start[_HEADER - 4 : _HEADER], "little")
    spare = path.stat().st_size - _HEADER - count * _FACET.itemsize
    if 0 <= spare < _FACET.itemsize:  # some exporters pad the file
        require("triangles", count)
        return count
    if b"\0" not in start or start.startswith((b"\xff\xfe", b"\xfe\xff")):
        return None
    raise ValueError(
        f"it {'is cut short of' if spare < 0 else 'holds more than'} the {count:,} triangles in its header"
    )


def _solids(path: Path) -> list[RawMesh]:
    from trimesh.exchange.stl import load_stl_ascii  # slow to import

    with open_text(path) as file:
        data = file.read().encode(errors="replace")
    lower = data.lower()
    require("triangles", lower.count(b"endfacet"))
    if lower.rfind(b"endsolid") <= lower.rfind(b"endloop"):  # trimesh drops a solid that has no end
        raise ValueError("it is cut short, or is not STL")
    loaded = load_stl_ascii(io.BytesIO(data))
    solids = loaded.get("geometry", {"": loaded})
    if sum(len(solid["faces"]) for solid in solids.values()) != lower.count(b"endloop"):
        raise ValueError("a facet does not have three corners of three numbers each")
    return [RawMesh(name, solid["vertices"], solid["faces"]) for name, solid in solids.items()]
