"""Stanford PLY. Parsed here because trimesh refuses binary files that mix triangles and quads."""

import re
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from part_core.formats.polygons import Polygons, flattened, strip_faces, triangle_corners
from part_core.formats.raw_mesh import Layers, RawMesh
from part_core.limits import require

_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
# The other type names of PLY are numpy's too.
_TYPES = {"char": "int8", "uchar": "uint8", "int": "int32", "uint": "uint32", "float": "float32"}
_UV_NAMES = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"), ("texture_s", "texture_t"))
_GEOMETRY = {*"xyz", *(name for pair in _UV_NAMES for name in pair)}
_COUNTED = {"vertex": "points", "face": "triangles"}
_LONGEST_HEADER = _BATCH = 1 << 20  # bytes


class _Property(NamedTuple):
    name: str
    item: np.dtype
    length: np.dtype | None  # the type of its length, if it is a list
    declared: str  # its type's name, whatever `item` a text is read as


class _Element(NamedTuple):
    name: str
    size: int
    properties: list[_Property]


def check(path: Path) -> None:
    with path.open("rb") as file:
        _checked_header(file, path.stat().st_size)


def parse(path: Path) -> list[RawMesh]:
    return [mesh for mesh, _ in _read(path, with_layers=False)]


def layered(path: Path) -> list[tuple[RawMesh, Layers]]:
    return _read(path, with_layers=True)


def _read(path: Path, with_layers: bool) -> list[tuple[RawMesh, Layers]]:
    elements, tables = _tables(path)
    if not tables.get("vertex"):
        return []
    vertices = np.column_stack([np.asarray(tables["vertex"][axis], np.float64).ravel() for axis in "xyz"])
    if strips := tables.get("tristrips"):
        indices = np.concatenate([np.append(strip, -1) for strip in strips["vertex_indices"]])
        tables["face"] = {"vertex_indices": strip_faces(indices.astype(np.int64))}
    rows: np.ndarray | slice = slice(None)
    if not tables.get("face") and not np.isfinite(vertices).all():  # those points are a scanner's misses
        rows = np.isfinite(vertices).all(axis=1)
    faces = tables.get("face") or {"vertex_indices": []}
    polygons = faces["vertex_index" if "vertex_index" in faces else "vertex_indices"]
    triangles, uv = _triangles(vertices, polygons, faces.get("texcoord"))
    mesh = RawMesh(
        "", vertices[rows], triangles, uv=_uv_from(tables["vertex"], triangles) if uv is None else uv
    )
    if not with_layers:
        return [(mesh, Layers({}, {}))]
    of_faces = _scalars(elements.get("face"), faces, slice(None))
    if of_faces:
        of_corners = np.repeat(np.arange(len(polygons)), [len(polygon) for polygon in polygons])
        polygon = of_corners[triangle_corners(vertices, polygons)[:, 0]]
        of_faces = {name: values[polygon] for name, values in of_faces.items()}
    return [(mesh, Layers(_scalars(elements["vertex"], tables["vertex"], rows), of_faces))]


def _tables(path: Path) -> tuple[dict[str, _Element], dict[str, dict[str, Polygons]]]:
    """The elements and their columns, by name."""
    with path.open("rb") as file:
        is_text, elements = _checked_header(file, path.stat().st_size)
        body = _as_doubles(file) if is_text else file.read(path.stat().st_size - file.tell())
    tables, offset = {}, 0
    for element in elements:
        tables[element.name], offset = _table(element, body, offset)
    if body[offset:].strip():
        raise ValueError("it holds more than its header declares")
    return {element.name: element for element in elements}, tables


def _scalars(
    element: _Element | None, table: dict[str, Polygons], rows: np.ndarray | slice
) -> dict[str, np.ndarray]:
    """These rows of the columns that are no lists, coordinates or UVs, in their declared types."""
    return {
        name: np.asarray(table[name]).ravel()[rows].astype(_TYPES.get(declared, declared))
        for name, _, length, declared in (element.properties if element else ())
        if length is None and name in table and name not in _GEOMETRY
    }


def side_files(path: Path) -> list[Path]:
    """The textures that its header names, as MeshLab writes them."""
    with path.open("rb") as file:
        names = re.findall(r"(?mi)^comment TextureFile +(.*\S)", _header_text(file))
    return [path.parent / name for name in names]


def _header_text(file: BinaryIO) -> str:
    """Leaves the file at the start of its body."""
    start = file.read(_LONGEST_HEADER)
    if not (end := re.search(rb"(?m)^end_header[ \t]*\r?\n", start)):
        raise ValueError("it has no complete header")
    file.seek(end.end())
    return start[: end.start()].decode("utf-8-sig", errors="surrogateescape")


def _checked_header(file: BinaryIO, size: int) -> tuple[bool, list[_Element]]:
    """Refuses one that claims more rows than `size` bytes can hold, or than the limits allow."""
    is_text, elements = _header(_header_text(file))
    size -= file.tell() - is_text  # the last value of a text needs no space after it
    for element in elements:
        least = sum(
            2 if is_text else (item if length is None else length).itemsize
            for _, item, length, _ in element.properties
        )
        if (size := size - least * element.size) < 0:
            raise _cut_short(element)
        if element.name in _COUNTED:
            require(_COUNTED[element.name], element.size)
    return is_text, elements


def _as_doubles(file: BinaryIO) -> bytes:
    """Text is read as a binary file in which every value is a double."""
    batches = iter(lambda: file.read(_BATCH) + file.readline(), b"")
    return b"".join(np.array(batch.split(), np.float64).tobytes() for batch in batches)


def _triangles(
    vertices: np.ndarray, polygons: Polygons, texcoord: Polygons | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """The faces (F, 3), and their UVs (F, 3, 2) if the polygons list any."""
    uv = None if texcoord is None else _uv_of_corners(polygons, texcoord)
    if isinstance(polygons, np.ndarray) and polygons.shape[1:] == (3,):
        return polygons.astype(np.int64), None if uv is None else uv.reshape(-1, 3, 2)
    corners = triangle_corners(vertices, polygons)
    return flattened(polygons)[corners], None if uv is None else uv[corners]


def _uv_of_corners(polygons: Polygons, texcoord: Polygons) -> np.ndarray | None:
    """(corners, 2). A polygon whose list has another length than two a corner gets zeros."""
    if isinstance(polygons, np.ndarray) and isinstance(texcoord, np.ndarray):
        fits = texcoord.shape[1:] == (2 * polygons.shape[1],)
        return texcoord.astype(np.float32).reshape(-1, 2) if fits else None
    pairs = zip(polygons, texcoord, strict=True)
    rows = [uv if len(uv) == 2 * len(polygon) else np.zeros(2 * len(polygon)) for polygon, uv in pairs]
    return np.concatenate(rows).astype(np.float32).reshape(-1, 2)


def _uv_from(vertex: dict[str, Polygons], faces: np.ndarray) -> np.ndarray | None:
    for names in _UV_NAMES:
        if len(faces) and set(names) <= set(vertex):
            uv = np.column_stack([np.asarray(vertex[name], np.float32) for name in names])
            return uv.take(faces, axis=0, mode="clip")  # the shape refuses a face that is out of range
    return None


def _header(text: str) -> tuple[bool, list[_Element]]:
    encoding, elements = "", []

    def dtype(name: str) -> np.dtype:
        stored = "float64" if encoding == "ascii" else _TYPES.get(name, name)
        return np.dtype(stored).newbyteorder(_BYTE_ORDERS[encoding])  # type: ignore[arg-type]

    for line in text.split("\n"):
        match line.split():
            case ["format", name, _]:
                encoding = name
            case ["element", name, count] if count.isdigit():
                elements.append(_Element(name, int(count), []))
            case ["property", "list", length, item, name]:
                elements[-1].properties.append(_Property(name, dtype(item), dtype(length), item))
            case ["property", item, name]:
                elements[-1].properties.append(_Property(name, dtype(item), None, item))
            case ["format" | "element" | "property", *_]:
                raise ValueError(f"its header has the line {line.strip()!r}")
    return encoding == "ascii", elements


def _table(element: _Element, body: bytes, offset: int) -> tuple[dict[str, Polygons], int]:
    """The element's columns by name, and where it ends. Rows that are all alike are read at once."""
    if not element.size or not element.properties:
        return {}, offset
    first, end = _row(element, body, offset)
    columns: list[tuple] = []
    for (name, item, length, _), values in zip(element.properties, first, strict=True):
        columns += (
            [(name, item)] if length is None else [(f"{name} length", length), (name, item, values.shape)]
        )
    stride = end - offset
    lengths = [f"{name} length" for name, _, length, _ in element.properties if length is not None]
    alike = np.frombuffer(body, columns, min(element.size, (len(body) - offset) // stride), offset)
    if all((alike[name] == alike[name][0]).all() for name in lengths):
        if len(alike) == element.size:
            return {name: alike[name] for name, *_ in element.properties}, offset + alike.nbytes
        if not lengths or element.size - len(alike) > stride:  # not even shorter rows fit into the rest
            raise _cut_short(element)
    rows = []
    for _ in range(element.size):
        row, offset = _row(element, body, offset)
        rows.append(row)
    return {name: [row[i] for row in rows] for i, (name, *_) in enumerate(element.properties)}, offset


def _row(element: _Element, body: bytes, offset: int) -> tuple[list[np.ndarray], int]:
    def take(dtype: np.dtype, count: int) -> np.ndarray:
        nonlocal offset
        start, offset = offset, offset + count * dtype.itemsize
        if not start <= offset <= len(body):
            raise _cut_short(element)
        return np.frombuffer(body, dtype, count, start)

    row = [
        take(item, 1 if length is None else int(take(length, 1)[0]))
        for _, item, length, _ in element.properties
    ]
    return row, offset


def _cut_short(element: _Element) -> ValueError:
    return ValueError(f"it is cut short of the {element.size:,} {element.name} rows in its header")
