"""STL, text or binary."""

import io
from pathlib import Path

from trimesh.exchange.stl import HeaderError, load_stl_ascii, load_stl_binary

from part_core.formats.piece import Piece


def parse(path: Path) -> list[Piece]:
    """A piece for each `solid` of a text file, or one for a binary file."""
    data = path.read_bytes()
    try:
        loaded = load_stl_binary(io.BytesIO(data))
    except HeaderError as error:
        # trimesh drops a solid that has no end.
        if b"endsolid" not in data.lower().rpartition(b"vertex")[2]:
            raise ValueError("it is cut short, or is not STL") from error
        loaded = load_stl_ascii(io.BytesIO(data.decode(errors="replace").encode()))
    solids = loaded.get("geometry", {"": loaded})
    return [Piece(name, solid["vertices"], solid["faces"]) for name, solid in solids.items()]
