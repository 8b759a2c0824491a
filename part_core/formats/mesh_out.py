"""A mesh or a cloud as OBJ or PLY, with every digit of its coordinates."""

from collections.abc import Iterator, Sequence

import numpy as np

from part_core.formats.raw_mesh import COLOURS, NORMALS, Layers, RawMesh

SIGNATURE = "part-core remainder"
_PLY_TYPES = {"int8": "char", "uint8": "uchar", "int16": "short", "uint16": "ushort"}
_PLY_TYPES |= {"int32": "int", "uint32": "uint", "float32": "float"}
_BATCH = 1 << 16  # lines formatted at once


def as_obj(objects: Sequence[tuple[RawMesh, Layers]], material_libraries: Sequence[str]) -> bytes:
    blocks = [f"# {SIGNATURE}\n", *(f"mtllib {name}\n" for name in material_libraries)]
    counts, groups = np.zeros(3, np.int64), list[tuple[str, str, list[str]]]()  # of v, vt and vn lines so far
    for mesh, layers in objects:
        columns = [mesh.vertices, *(layers.vertex[name] for name in COLOURS if name in layers.vertex)]
        blocks += _lines("v" + " %r" * (len(columns) + 2) + "\n", np.column_stack(columns))
        if NORMALS[0] in layers.vertex:
            blocks += _lines("vn %r %r %r\n", np.column_stack([layers.vertex[name] for name in NORMALS]))
        (uvs, uv_rows), (normals, normal_rows) = _table(mesh.uv, 2), _table(layers.normals, 3)
        blocks += [*_lines("vt %.9g %.9g\n", uvs), *_lines("vn %r %r %r\n", normals)]
        corners = np.stack(np.broadcast_arrays(mesh.faces, uv_rows, normal_rows), axis=2)
        groups += _groups(mesh, np.where(corners < 0, 0, corners + counts + 1))
        counts += len(mesh.vertices), len(uvs), len(normals)
    name = ""
    # Faces without a material come first, since nothing ends a usemtl.
    for owner, material, lines in sorted(groups, key=lambda group: bool(group[1])):
        if owner != name:
            blocks.append(f"o {(name := owner)}\n")
        blocks += [f"usemtl {material}\n", *lines] if material else lines
    return "".join(blocks).encode(errors="surrogateescape")


def _table(at_corners: np.ndarray | None, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of (F, 3, width) values, and each corner's, or -1 in a face that lacks any."""
    if at_corners is None:
        return np.zeros((0, width)), np.array(-1)
    rows, is_given = np.full(at_corners.shape[:2], -1), np.isfinite(at_corners).all((1, 2))
    table, inverse = np.unique(at_corners[is_given].reshape(-1, width), axis=0, return_inverse=True)
    rows[is_given] = inverse.reshape(-1, 3)
    return table, rows


def _groups(mesh: RawMesh, corners: np.ndarray) -> Iterator[tuple[str, str, list[str]]]:
    """The object, the material and the lines of faces. `corners` are (F, 3, 3) v, vt and vn, or 0."""
    material = np.broadcast_to(mesh.material if mesh.materials else 0, len(corners))
    kind = 4 * material + (corners[:, 0, 1:] > 0) @ [1, 2]
    for each in np.unique(kind):
        some, form = corners[kind == each], ("%d", "%d/%d", "%d//%d", "%d/%d/%d")[each % 4]
        lines = list(_lines(f"f {form} {form} {form}\n", some[..., some[0, 0] > 0]))
        yield mesh.root, (mesh.materials or ("",))[each // 4], lines


def as_ply(mesh: RawMesh, layers: Layers, textures: Sequence[str]) -> bytes:
    """UVs go with the vertices, where Blender reads them, unless a vertex has several."""
    at_vertices = _uv_of_vertices(mesh)
    vertex_lines = [f"property double {axis}" for axis in "xyz"]
    vertex_columns = [mesh.vertices.astype("<f8")]
    face_lines = ["property list uchar int vertex_indices"]
    face_columns = [np.full((len(mesh.faces), 1), 3, np.uint8), mesh.faces.astype("<i4")]
    for own, lines, columns in (
        (layers.vertex, vertex_lines, vertex_columns),
        (layers.face, face_lines, face_columns),
    ):
        lines += [
            f"property {_PLY_TYPES.get(values.dtype.name, 'double')} {name}" for name, values in own.items()
        ]
        columns += [v[:, None].astype(v.dtype if v.dtype.name in _PLY_TYPES else "<f8") for v in own.values()]
    if at_vertices is not None:
        vertex_lines += ["property float s", "property float t"]
        vertex_columns += [at_vertices.astype("<f4")]
    elif mesh.uv is not None:
        face_lines += ["property list uchar float texcoord"]
        face_columns += [np.full((len(mesh.faces), 1), 6, np.uint8), mesh.uv.astype("<f4").reshape(-1, 6)]
    header = ["ply", "format binary_little_endian 1.0", f"comment {SIGNATURE}"]
    header += [f"comment TextureFile {name}" for name in textures]
    header += [f"element vertex {len(mesh.vertices)}", *vertex_lines]
    header += [f"element face {len(mesh.faces)}", *face_lines] if len(mesh.faces) else []
    text = "\n".join([*header, "end_header\n"]).encode(errors="surrogateescape")
    return b"".join([text, _rows(vertex_columns), _rows(face_columns)])


def _lines(line: str, rows: np.ndarray) -> Iterator[str]:
    for start in range(0, len(rows), _BATCH):
        batch = rows[start : start + _BATCH]
        yield line * len(batch) % tuple(batch.ravel().tolist())


def _uv_of_vertices(mesh: RawMesh) -> np.ndarray | None:
    if mesh.uv is None:
        return None
    uv = np.zeros((len(mesh.vertices), 2), np.float32)
    uv[mesh.faces] = mesh.uv
    return uv if np.array_equal(uv[mesh.faces], mesh.uv) else None


def _rows(columns: Sequence[np.ndarray]) -> bytes:
    return np.hstack([np.ascontiguousarray(column).view(np.uint8) for column in columns]).tobytes()
