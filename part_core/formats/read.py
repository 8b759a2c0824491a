"""Files and folders to shapes. Coordinates stay exactly as the files have them."""

import os
import struct
from collections import defaultdict
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import numpy as np

from part_core.errors import InputError
from part_core.formats.piece import Piece
from part_core.shape import Shape, Up


class _Format(NamedTuple):
    parser: str  # the module with its `parse`, imported on use since some load all of trimesh
    up: Up


# Of files in a library that differ only in suffix, the first in this order is the part.
FORMATS = {
    ".glb": _Format("gltf", "y"),
    ".gltf": _Format("gltf", "y"),
    ".obj": _Format("obj", "y"),
    ".ply": _Format("ply", "z"),
    ".stl": _Format("stl", "z"),
}
# numpy, json and trimesh share no error type: a damaged file surfaces as any of these.
_PARSE_ERRORS = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    AssertionError,
    RuntimeError,
    OverflowError,
    struct.error,
)


def read_shape(path: str | os.PathLike[str]) -> Shape:
    """All the geometry of one file, named by the file's stem."""
    path = Path(path)
    return _join(_parse(path), path.stem, path)


def read_joined(paths: Sequence[Path], name: str) -> Shape:
    """All the geometry of one or more files of one format."""
    return _join([piece for path in paths for piece in _parse(path)], name, paths[0])


def read_parts(path: str | os.PathLike[str]) -> list[Shape]:
    """The parts of a library, by name: one for each file of a folder, or each root object of a file."""
    path = Path(path)
    if path.is_dir():
        if not (files := mesh_files(path)):
            raise InputError(f"{path}: the library is empty, it holds no {', '.join(FORMATS)} file")
        return [_join(_parse(file), name, file) for name, file in files.items()]
    roots = defaultdict(list)
    for piece in _parse(path):
        roots[piece.root or path.stem].append(piece)
    return [_join(pieces, name, path, f"{path}, object {name}") for name, pieces in sorted(roots.items())]


def read_objects(path: str | os.PathLike[str]) -> list[Shape]:
    """Each object of a file that has a surface, however deeply nested, where the file puts it."""
    path = Path(path)
    objects = defaultdict(list)
    for piece in _parse(path):
        if _has_surface(piece):
            objects[piece.node or piece.root or path.stem].append(piece)
    return [_join(pieces, name, path, f"{path}, object {name}") for name, pieces in sorted(objects.items())]


def mesh_files(folder: Path) -> dict[str, Path]:
    """The readable files in and below a folder, by their relative names without suffix."""
    files = []
    for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        real = Path(parent).resolve()
        # A link back up the tree would be walked for ever.
        folders[:] = [f for f in folders if f[0] != "." and not real.is_relative_to((real / f).resolve())]
        files += [Path(parent, name) for name in names if name[0] != "."]
    named: dict[str, Path] = {}
    for suffix in FORMATS:
        for file in sorted(file for file in files if file.suffix.lower() == suffix):
            named.setdefault(file.relative_to(folder).with_suffix("").as_posix(), file)
    return dict(sorted(named.items()))


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}") from error


def _parse(path: Path) -> list[Piece]:
    """One or more pieces, none of them empty."""
    try:
        _check_file(path)
        parser = import_module(f"part_core.formats.{FORMATS[path.suffix.lower()].parser}")
        pieces = [piece for piece in parser.parse(path) if len(piece.vertices)]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except _PARSE_ERRORS as error:
        cause = " ".join(str(error).split()) or type(error).__name__
        raise InputError(f"{path}: not a readable {path.suffix[1:].upper()} file: {cause}") from error
    if not pieces:
        raise InputError(f"{path}: no geometry")
    return pieces


def _check_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file or folder'}")
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: unknown format, expected one of {', '.join(FORMATS)}")
    with path.open("rb") as file:
        start = file.read(64)
    if not start:
        raise InputError(f"{path}: the file is empty")
    if start.startswith(b"version https://git-lfs"):
        raise InputError(f"{path}: a Git LFS pointer, not the file itself; run git lfs pull")


def _has_surface(piece: Piece) -> bool:
    """Also true of a damaged piece, so that `_join` reports it."""
    if len(piece.faces) and piece.faces.max() >= len(piece.vertices):
        return True
    a, b, c = piece.vertices[piece.faces].transpose(1, 0, 2)
    return bool(np.cross(b - a, c - a).any())


def _join(pieces: Sequence[Piece], name: str, path: Path, source: str = "") -> Shape:
    """One shape. Loose points count only if there is no face. `source` names it in errors."""
    pieces = [piece for piece in pieces if len(piece.faces)] or pieces
    if any(len(piece.faces) and piece.faces.max() >= len(piece.vertices) for piece in pieces):
        raise InputError(f"{source or path}: a face refers to a vertex that does not exist")
    starts = np.cumsum([0, *(len(piece.vertices) for piece in pieces[:-1])])
    faces = [piece.faces.astype(np.int64) + start for piece, start in zip(pieces, starts, strict=True)]
    vertices = np.concatenate([piece.vertices for piece in pieces])
    try:
        return Shape(name, vertices, np.concatenate(faces), FORMATS[path.suffix.lower()].up)
    except InputError as error:
        raise InputError(f"{source or path}{str(error).removeprefix(name)}") from error
