"""Files and folders to shapes. Coordinates stay exactly as the files have them."""

import os
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from types import ModuleType

import numpy as np

from part_core.errors import InputError
from part_core.formats.folders import library_files, warn_of_unread
from part_core.formats.kinds import content_fault, format_of
from part_core.formats.kit_file import kit_objects
from part_core.formats.raw_mesh import Layers, RawMesh
from part_core.limits import LimitError, excess
from part_core.shape import Shape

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
    return _join([mesh for path in paths for mesh in _parse(path)], name, paths[0])


def read_parts(path: str | os.PathLike[str], warn: bool = True) -> list[Shape]:
    """The parts of a library, by name: one for each file of a folder, or each root object of a file.

    With `warn`, the models of a folder that are in formats which are not read are named in the log, and
    so is a root that holds a whole file.
    """
    path = Path(path)
    if path.is_dir():
        files = library_files(path)
        if warn:
            warn_of_unread(path)
        return [_join(_parse(file), name, file) for name, file in files.items()]
    roots = kit_objects(_parse(path), path, warn)
    if cause := excess("parts", len(roots)):
        raise InputError(f"{path}: {cause}")
    return [_join(meshes, name, path, f"{path}, object {name}") for name, meshes in sorted(roots.items())]


def read_objects(path: str | os.PathLike[str]) -> list[Shape]:
    """Each object of a file that has a surface, however deeply nested, where the file puts it."""
    path = Path(path)
    objects = defaultdict(list)
    for mesh in _parse(path):
        if _has_surface(mesh):
            objects[mesh.node or mesh.root or path.stem].append(mesh)
    return [_join(meshes, name, path, f"{path}, object {name}") for name, meshes in sorted(objects.items())]


def read_layered(path: Path) -> list[tuple[RawMesh, Layers]]:
    """The meshes that `read_shape` joins, in its order. Not for glTF, which `gltf_cut` keeps whole."""
    with _parser(path) as parser:
        found = parser.layered(path)
    return [(mesh, layers) for mesh, layers in found if len(mesh.faces)] or found


def check_header(path: Path) -> None:
    """Raises InputError for whatever can be told without reading the geometry."""
    with _parser(path) as parser:
        parser.check(path)


def side_files(path: Path) -> list[Path]:
    """The buffers, textures and material libraries that a file names. None if it cannot be read."""
    with suppress(InputError), _parser(path) as parser:
        return parser.side_files(path)
    return []


def _parse(path: Path) -> list[RawMesh]:
    """One or more meshes, none of them empty."""
    with _parser(path) as parser:
        meshes = [mesh for mesh in parser.parse(path) if len(mesh.vertices)]
    if not meshes:
        raise InputError(f"{path}: no geometry")
    return meshes


@contextmanager
def _parser(path: Path) -> Iterator[ModuleType]:
    """The module for the file's format. Whatever it raises becomes an InputError that names the file."""
    try:
        if not path.is_file():
            raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file or folder'}")
        module = format_of(path).parser
        if cause := content_fault(path):
            raise InputError(f"{path}: {cause}")
        yield import_module(f"part_core.formats.{module}")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except LimitError as error:
        raise InputError(f"{path}: {error}") from error
    except _PARSE_ERRORS as error:
        cause = " ".join(str(error).split()) or type(error).__name__
        raise InputError(f"{path}: not a readable {path.suffix[1:].upper()} file: {cause}") from error


def _has_surface(mesh: RawMesh) -> bool:
    """Also true of a damaged mesh, so that `_join` reports it."""
    if len(mesh.faces) and mesh.faces.max() >= len(mesh.vertices):
        return True
    a, b, c = mesh.vertices[mesh.faces].transpose(1, 0, 2)
    return bool(np.cross(b - a, c - a).any())


def _join(meshes: Sequence[RawMesh], name: str, path: Path, source: str = "") -> Shape:
    """One shape. Loose points count only if there is no face. `source` names it in errors."""
    meshes = [mesh for mesh in meshes if len(mesh.faces)] or meshes
    if any(len(mesh.faces) and mesh.faces.max() >= len(mesh.vertices) for mesh in meshes):
        raise InputError(f"{source or path}: a face refers to a vertex that does not exist")
    vertices = _stacked([mesh.vertices for mesh in meshes], np.float64)
    faces = _stacked([mesh.faces for mesh in meshes], np.int64)
    first_face, first_vertex = 0, 0
    for before, mesh in pairwise(meshes):
        first_face, first_vertex = first_face + len(before.faces), first_vertex + len(before.vertices)
        faces[first_face : first_face + len(mesh.faces)] += first_vertex
    up = format_of(path).up
    try:
        return Shape(name, vertices, faces, up, *_materials(meshes), _uv(meshes))
    except InputError as error:
        raise InputError(f"{source or path}{str(error).removeprefix(name)}") from error


def _materials(meshes: Sequence[RawMesh]) -> tuple[tuple[str, ...], np.ndarray]:
    """The names in use, and each face's. Among faces with materials, one without has the empty name."""
    if not any(any(mesh.materials) and len(mesh.faces) for mesh in meshes):
        return (), np.zeros(0, np.int32)
    numbers: dict[str, int] = {}
    material = []
    for mesh in meshes:
        own = np.array([numbers.setdefault(name, len(numbers)) for name in mesh.materials or ("",)], np.int32)
        material.append(np.broadcast_to(own[mesh.material], len(mesh.faces)))
    return tuple(numbers), np.concatenate(material)


def _uv(meshes: Sequence[RawMesh]) -> np.ndarray | None:
    """Among faces with UVs, one without has zeros."""
    if all(mesh.uv is None for mesh in meshes):
        return None
    uvs = [np.broadcast_to(np.float32(0), (len(p.faces), 3, 2)) if p.uv is None else p.uv for p in meshes]
    return _stacked(uvs, np.float32)


def _stacked(arrays: Sequence[np.ndarray], dtype: type) -> np.ndarray:
    """A single array is not copied."""
    if len(arrays) == 1:
        return np.asarray(arrays[0], dtype)
    return np.concatenate(arrays, dtype=dtype, casting="unsafe")
