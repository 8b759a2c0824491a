"""glTF 2, as .gltf or .glb. Parsed here because trimesh gives UVs only along with decoded textures."""

from pathlib import Path

import numpy as np

from part_core.errors import InputError
from part_core.formats.gltf_file import POINTS, TRIANGLE_FAN, TRIANGLE_STRIP, Document, Json
from part_core.formats.gltf_scene import Drawn, check_size, drawn_in
from part_core.formats.polygons import fan_faces, strip_faces
from part_core.formats.raw_mesh import RawMesh

# A file that uses one of these without requiring it also holds its geometry uncompressed.
COMPRESSIONS = {"KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"}


def check(path: Path) -> None:
    _checked(path)


def parse(path: Path) -> list[RawMesh]:
    """A mesh for each primitive of each node of the default scene, in scene coordinates."""
    document = _checked(path)
    return [_mesh(document, drawn) for drawn in drawn_in(document)]


def side_files(path: Path) -> list[Path]:
    return Document(path).side_files()


def faces_of(document: Document, primitive: Json) -> np.ndarray:
    """(F, 3) rows of the primitive's attributes."""
    if primitive.get("mode") == POINTS:
        return np.zeros((0, 3), np.int64)
    count = len(document.array(primitive["attributes"]["POSITION"]))
    indices = document.array(primitive["indices"]).ravel() if "indices" in primitive else np.arange(count)
    if len(indices) and not 0 <= indices.min() <= indices.max() < count:
        raise ValueError("a face refers to a vertex that does not exist")
    if primitive.get("mode") == TRIANGLE_STRIP:
        return strip_faces(indices)
    return fan_faces(indices) if primitive.get("mode") == TRIANGLE_FAN else indices.reshape(-1, 3)


def attributes_of(tree: Json, primitive: Json) -> dict[str, int]:
    """The accessors, by name, that hold a row for every vertex."""
    accessors = {name: tree["accessors"][index] for name, index in primitive["attributes"].items()}
    return {
        name: primitive["attributes"][name]
        for name, accessor in accessors.items()
        if ("bufferView" in accessor or "sparse" in accessor)
        and accessor["type"].startswith(("VEC", "SCALAR"))
        and accessor["count"] == accessors["POSITION"]["count"]
    }


def _checked(path: Path) -> Document:
    document = Document(path)
    if used := COMPRESSIONS.intersection(document.tree.get("extensionsRequired", ())):
        raise InputError(f"{path}: {min(used)} cannot be read; export the file without compression")
    check_size(document.tree)
    return document


def _mesh(document: Document, drawn: Drawn) -> RawMesh:
    lineage, node, matrix, primitive = drawn
    faces, attributes = faces_of(document, primitive), attributes_of(document.tree, primitive)
    if "POSITION" not in attributes:
        raise ValueError(f"the positions of {node} are missing or compressed")
    rows: np.ndarray | slice = slice(None)
    if (
        0 < faces.size < len(document.array(attributes["POSITION"]))
    ):  # many primitives may share one long list of vertices
        rows, faces = np.unique(faces, return_inverse=True)
    # A mirrored node turns its faces inside out.
    faces = faces.reshape(-1, 3)[:, :: -1 if np.linalg.det(matrix) < 0 else 1]
    vertices = document.floats(attributes["POSITION"], rows).astype(np.float64) @ matrix[:3, :3].T
    vertices += matrix[:3, 3]
    uv = None
    if "TEXCOORD_0" in attributes and len(faces):
        uv = document.floats(attributes["TEXCOORD_0"], rows)[:, :2]
        uv[:, 1] = 1 - uv[:, 1]  # glTF's V runs down the image
        uv = uv.take(faces, axis=0)
    materials = _material_name(document.tree, primitive)
    return RawMesh(lineage[0], vertices, faces, node, materials, uv=uv, lineage=lineage)


def _material_name(tree: Json, primitive: Json) -> tuple[str, ...]:
    """A material without a name is called what Blender calls it."""
    index, materials = primitive.get("material", -1), tree.get("materials", ())
    return (str(materials[index].get("name") or f"Material_{index}"),) if 0 <= index < len(materials) else ()
