"""Which kinds of file are read, and what can be said of a file before it is parsed."""

from pathlib import Path
from typing import NamedTuple

from part_core.errors import InputError
from part_core.limits import excess
from part_core.shape import Up


class Format(NamedTuple):
    parser: str  # the module with its `check`, `parse` and `side_files`, imported on use
    up: Up


# Of the files of one part in a library, the first in this order is used.
FORMATS = {
    ".glb": Format("gltf", "y"),
    ".gltf": Format("gltf", "y"),
    ".obj": Format("obj", "y"),
    ".ply": Format("ply", "z"),
    ".stl": Format("stl", "z"),
    **dict.fromkeys((".xyz", ".xyzn", ".xyzrgb", ".pts"), Format("xyz", "z")),
}
# In a folder these are licences and lists, so they are read only when they are named themselves.
_NAMED_ONLY = dict.fromkeys((".txt", ".csv", ".asc"), Format("xyz", "z"))

_UNREAD = {
    ".blend .fbx .usd .usda .usdc .usdz .abc .dae": (
        "this format needs Blender; use the add-on there, or export it as GLB"
    ),
    ".3ds .3mf .c4d .dxf .ifc .iges .igs .ma .max .mb .off .skp .step .stp .wrl .x3d": (
        "this format is not read; export it as GLB, OBJ, PLY or STL"
    ),
    ".e57 .las .laz .pcd .ptx": "this format is not read; export it as PLY or XYZ",
    ".7z .bz2 .drc .gz .rar .xz .zip .zst": "it is compressed; unpack it first",
}
UNREAD = {suffix: cause for suffixes, cause in _UNREAD.items() for suffix in suffixes.split()}
_STARTS = {
    b"version https://git-lfs": "a Git LFS pointer, not the file itself; run git lfs pull",
    b"<!doctype html": "a web page, not the file itself; download it again",
    b"\x1f\x8b\x08": "it is compressed with gzip; unpack it first",
    b"pk\x03\x04": "it is compressed as a zip archive; unpack it first",
    b"\x28\xb5\x2f\xfd": "it is compressed with Zstandard; unpack it first",
}


def format_of(path: Path) -> Format:
    suffix = path.suffix.lower()
    if found := FORMATS.get(suffix) or _NAMED_ONLY.get(suffix):
        return found
    known = ", ".join([*FORMATS, *_NAMED_ONLY])
    raise InputError(f"{path}: {UNREAD.get(suffix) or f'unknown format, expected one of {known}'}")


def content_fault(path: Path) -> str:
    """What its size or its first bytes tell against a file of any format. Nothing if it may be good."""
    with path.open("rb") as file:
        start = file.read(64).lower()
    if not start:
        return "the file is empty"
    causes = (cause for magic, cause in _STARTS.items() if start.startswith(magic))
    return next(causes, "") or excess("bytes", path.stat().st_size)
