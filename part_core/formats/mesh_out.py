"""A mesh or a cloud as OBJ or PLY, with every digit of its coordinates."""

from collections.abc import Iterator, Sequence

import numpy as np

from part_core.formats.raw_mesh import RawMesh

SIGNATURE = "part-core remainder"
_BATCH = 1 << 16  # lines formatted at once


def as_obj(mesh: RawMesh, material_libraries: Sequence[str]) -> bytes:
    head = [f"# {SIGNATURE}\n", *(f"mtllib {name}\n" for name in material_libraries)]
    blocks = [*head, *_lines("v %r %r %r\n", mesh.vertices)]
    corners, line = mesh.faces + 1, "f %d %d %d\n"
    if mesh.uv is not None:
        uvs, rows = np.unique(np.ascontiguousarray(mesh.uv).view(np.int64), return_inverse=True)
        blocks += _lines("vt %.9g %.9g\n", uvs.view(np.float32).reshape(-1, 2))
        corners, line = np.stack([corners, rows.reshape(-1, 3) + 1], axis=2), "f %d/%d %d/%d %d/%d\n"
    material = np.broadcast_to(mesh.material if mesh.materials else 0, len(corners))
    names = mesh.materials or ("",)
    # Faces without a material come first, since nothing ends a usemtl.
    for index in sorted(np.unique(material), key=lambda index: bool(names[index])):
        blocks += [f"usemtl {names[index]}\n"] if names[index] else []
        blocks += _lines(line, corners[material == index])
    return "".join(blocks).encode(errors="surrogateescape")


def as_ply(mesh: RawMesh, textures: Sequence[str]) -> bytes:
    """UVs go with the vertices, where Blender reads them, unless a vertex has several."""
    at_vertices = _uv_of_vertices(mesh)
    vertex_lines = [f"property double {axis}" for axis in "xyz"]
    vertex_columns = [mesh.vertices.astype("<f8")]
    face_lines = ["property list uchar int vertex_indices"]
    face_columns = [np.full((len(mesh.faces), 1), 3, np.uint8), mesh.faces.astype("<i4")]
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
