"""The exports of a result, and how they are known again."""

import io
from collections.abc import Mapping
from pathlib import Path

from part_core.assembly import Assembly
from part_core.errors import InputError
from part_core.formats.mesh_out import SIGNATURE
from part_core.formats.tables import parts_list
from part_core.shape import Shape

# What tells an earlier result's mesh from a target beside it.
SIGNATURES = {
    ".glb": b'"generator":"part-core"',
    ".obj": f"# {SIGNATURE}\n".encode(),
    ".ply": f"comment {SIGNATURE}\n".encode(),
}


def is_output(path: Path) -> bool:
    """Whether an earlier run made this mesh, though it may have been edited since."""
    return path.suffix in SIGNATURES and path.is_file() and SIGNATURES[path.suffix] in path.read_bytes()


def encode_export(path: Path, assembly: Assembly, target: Shape, parts: Mapping[str, Shape]) -> bytes:
    """The kind of file that the suffix of `path` names: glb, csv or png."""
    # The slow imports are paid for only by the runs that export.
    match path.suffix:
        case ".glb":
            from part_core.formats.glb import instanced_scene

            return instanced_scene(assembly, parts, target)
        case ".csv":
            return parts_list(assembly)
        case ".png":
            from PIL.PngImagePlugin import PngInfo

            from part_core.formats.picture import picture

            stream, notes = io.BytesIO(), PngInfo()
            notes.add_text("Software", "part-core")
            picture(assembly, target, parts).save(stream, "PNG", pnginfo=notes)
            return stream.getvalue()
        case _:
            raise InputError(f"{path}: exports are written as glb, csv or png")
