"""Writing results so that no half-written file is at stake."""

import io
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from part_core.assembly import Assembly
from part_core.errors import InputError
from part_core.formats.mesh_out import SIGNATURE
from part_core.formats.tables import parts_list
from part_core.shape import Shape
from part_core.storage import atomic

# What tells an earlier result from a texture, a preview or a model of the same name.
SIGNATURES = {
    ".json": b'"placements": [',
    ".glb": b'"generator":"part-core"',
    ".csv": b"part,count,mean_fit",
    ".png": b"Software\0part-core",
    ".obj": f"# {SIGNATURE}\n".encode(),
    ".ply": f"comment {SIGNATURE}\n".encode(),
}


def is_ours(path: Path) -> bool:
    """Whether an earlier run wrote this file."""
    return path.suffix in SIGNATURES and path.is_file() and SIGNATURES[path.suffix] in path.read_bytes()


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError) as error:
        raise InputError(f"{folder}: not a folder") from error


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


def write_atomically(path: Path, data: bytes) -> None:
    """Whatever goes wrong, `path` holds either what it held before or all of `data`."""
    write_files({path: data})


def write_files(files: Mapping[Path, bytes]) -> None:
    """A full disk leaves all of them as they were. The last appears last."""
    for path in files:
        _sweep_once(path.parent.absolute())
    atomic.write_together(files)


_sweep_once = cache(atomic.sweep)  # a batch writes thousands of files into one folder
