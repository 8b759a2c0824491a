"""Files and folders to shapes. Coordinates stay exactly as the files have them."""

import os
import struct
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np

from part_core.errors import InputError
from part_core.formats.piece import Piece
from part_core.shape import Shape, Up


class _Format(NamedTuple):
    parser: str  # the module with its `parse`, imported on use since that of STL loads all of trimesh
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


def side_files(path: Path) -> list[Path]:
    """The buffers, textures and material libraries that a file names. None if it cannot be read."""
    with suppress(OSError, InputError, *_PARSE_ERRORS):
        _check_file(path)
        if FORMATS[path.suffix.lower()].parser != "stl":
            return _parser(path).side_files(path)
    return []


def mesh_files(folder: Path) -> dict[str, Path]:
    """The readable files in and below a folder, by their relative names without suffix."""
    files, named = all_mesh_files(folder), dict[str, Path]()
    for suffix in FORMATS:
        for file in (file for file in files if file.suffix.lower() == suffix):
            named.setdefault(file.relative_to(folder).with_suffix("").as_posix(), file)
    return dict(sorted(named.items()))


def all_mesh_files(folder: Path) -> list[Path]:
    """Sorted, and with those that differ only in suffix."""
    files = []
    for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        real = Path(parent).resolve()
        # A link back up the tree would be walked for ever.
        folders[:] = [f for f in folders if f[0] != "." and not real.is_relative_to((real / f).resolve())]
        files += [Path(parent, name) for name in names if name[0] != "."]
    return sorted(file for file in files if file.suffix.lower() in FORMATS)


def _parser(path: Path) -> ModuleType:
    return import_module(f"part_core.formats.{FORMATS[path.suffix.lower()].parser}")


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}") from error


def _parse(path: Path) -> list[Piece]:
    """One or more pieces, none of them empty."""
    try:
        _check_file(path)
        pieces = [piece for piece in _parser(path).parse(path) if len(piece.vertices)]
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
    vertices = _stacked([piece.vertices for piece in pieces], np.float64)
    faces = _stacked([piece.faces for piece in pieces], np.int64)
    first_face, first_vertex = 0, 0
    for before, piece in pairwise(pieces):
        first_face, first_vertex = first_face + len(before.faces), first_vertex + len(before.vertices)
        faces[first_face : first_face + len(piece.faces)] += first_vertex
    up = FORMATS[path.suffix.lower()].up
    try:
        return Shape(name, vertices, faces, up, *_materials(pieces), _uv(pieces))
    except InputError as error:
        raise InputError(f"{source or path}{str(error).removeprefix(name)}") from error


def _materials(pieces: Sequence[Piece]) -> tuple[tuple[str, ...], np.ndarray]:
    """The names in use, and each face's. Among faces with materials, one without has the empty name."""
    if not any(any(piece.materials) and len(piece.faces) for piece in pieces):
        return (), np.zeros(0, np.int32)
    numbers: dict[str, int] = {}
    material = []
    for piece in pieces:
        own = np.array(
            [numbers.setdefault(name, len(numbers)) for name in piece.materials or ("",)], np.int32
        )
        material.append(np.broadcast_to(own[piece.material], len(piece.faces)))
    return tuple(numbers), np.concatenate(material)


def _uv(pieces: Sequence[Piece]) -> np.ndarray | None:
    """Among faces with UVs, one without has zeros."""
    if all(piece.uv is None for piece in pieces):
        return None
    uvs = [np.broadcast_to(np.float32(0), (len(p.faces), 3, 2)) if p.uv is None else p.uv for p in pieces]
    return _stacked(uvs, np.float32)


def _stacked(arrays: Sequence[np.ndarray], dtype: type) -> np.ndarray:
    """A single array is not copied."""
    if len(arrays) == 1:
        return np.asarray(arrays[0], dtype)
    return np.concatenate(arrays, dtype=dtype, casting="unsafe")
