"""Stanford PLY. Parsed here because trimesh refuses binary files that mix triangles and quads."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from part_core.formats.piece import Piece
from part_core.formats.polygons import Polygons, triangulate

_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
# The other type names of PLY are numpy's too.
_TYPES = {"char": "int8", "uchar": "uint8", "int": "int32", "uint": "uint32", "float": "float32"}


class _Property(NamedTuple):
    name: str
    item: np.dtype
    length: np.dtype | None  # the type of its length, if it is a list


class _Element(NamedTuple):
    name: str
    size: int
    properties: list[_Property]


def parse(path: Path) -> list[Piece]:
    sections = re.split(rb"(?m)^end_header[ \t]*\r?\n", path.read_bytes(), maxsplit=1)
    if len(sections) < 2:
        raise ValueError("it has no complete header")
    is_text, elements = _header(sections[0].decode("utf-8-sig", errors="replace"))
    # Text is read as a binary file in which every value is a double.
    body = np.array(sections[1].split(), np.float64).tobytes() if is_text else sections[1]
    tables, offset = {}, 0
    for element in elements:
        tables[element.name], offset = _table(element, body, offset)
    if body[offset:].strip():
        raise ValueError("it holds more than its header declares")
    if not tables.get("vertex"):
        return []
    vertices = np.column_stack([np.asarray(tables["vertex"][axis], np.float64) for axis in "xyz"])
    if tables.get("tristrips"):
        raise ValueError("triangle strips are not supported")
    faces = tables.get("face") or {"vertex_indices": []}
    polygons = faces["vertex_index" if "vertex_index" in faces else "vertex_indices"]
    return [Piece("", vertices, triangulate(vertices, polygons))]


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
                elements[-1].properties.append(_Property(name, dtype(item), dtype(length)))
            case ["property", item, name]:
                elements[-1].properties.append(_Property(name, dtype(item), None))
            case ["format" | "element" | "property", *_]:
                raise ValueError(f"its header has the line {line.strip()!r}")
    return encoding == "ascii", elements


def _table(element: _Element, body: bytes, offset: int) -> tuple[dict[str, Polygons], int]:
    """The element's columns by name, and where it ends. Rows that are all alike are read at once."""
    if not element.size or not element.properties:
        return {}, offset
    first, end = _row(element, body, offset)
    columns: list[tuple] = []
    for (name, item, length), values in zip(element.properties, first, strict=True):
        columns += (
            [(name, item)] if length is None else [(f"{name} length", length), (name, item, values.shape)]
        )
    end = offset + (end - offset) * element.size
    lengths = [f"{name} length" for name, _, length in element.properties if length is not None]
    if end <= len(body):
        alike = np.frombuffer(body, columns, element.size, offset)
        if all((alike[name] == alike[name][0]).all() for name in lengths):
            return {name: alike[name] for name, _, _ in element.properties}, end
    if not lengths:
        raise _cut_short(element)
    rows = []
    for _ in range(element.size):
        row, offset = _row(element, body, offset)
        rows.append(row)
    return {name: [row[i] for row in rows] for i, (name, _, _) in enumerate(element.properties)}, offset


def _row(element: _Element, body: bytes, offset: int) -> tuple[list[np.ndarray], int]:
    def take(dtype: np.dtype, count: int) -> np.ndarray:
        nonlocal offset
        start, offset = offset, offset + count * dtype.itemsize
        if not start <= offset <= len(body):
            raise _cut_short(element)
        return np.frombuffer(body, dtype, count, start)

    row = [
        take(item, 1 if length is None else int(take(length, 1)[0])) for _, item, length in element.properties
    ]
    return row, offset


def _cut_short(element: _Element) -> ValueError:
    return ValueError(f"it is cut short of the {element.size:,} {element.name} rows in its header")
