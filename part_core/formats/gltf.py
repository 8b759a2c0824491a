"""glTF 2, as .gltf or .glb. Parsed here because trimesh gives UVs only along with decoded textures."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from part_core.errors import InputError
from part_core.formats.gltf_file import POINTS, TRIANGLE_FAN, TRIANGLE_STRIP, TRIANGLES, Document, Json
from part_core.formats.piece import Piece

# These change the geometry, which would otherwise come out wrong without a word.
UNREAD_EXTENSIONS = {
    "KHR_draco_mesh_compression",
    "EXT_meshopt_compression",
    "KHR_meshopt_compression",
    "EXT_mesh_gpu_instancing",
}


class Drawn(NamedTuple):
    """A primitive where one node puts it."""

    root: str
    node: str
    matrix: np.ndarray  # (4, 4) primitive to scene
    primitive: Json


def parse(path: Path) -> list[Piece]:
    """A piece for each primitive of each node of the default scene, in scene coordinates."""
    document = Document(path)
    if feature := next(_unread_features(document.tree), None):
        raise InputError(f"{path}: {feature} cannot be read; export the file without it")
    return [_piece(document, drawn) for drawn in drawn_in(document.tree)]


def side_files(path: Path) -> list[Path]:
    return Document(path).side_files()


def drawn_in(tree: Json) -> Iterator[Drawn]:
    """The triangles and points of the default scene, in the order of the shape's faces. No lines."""
    names = _node_names(tree.get("nodes", []))

    def below(index: int, parent: np.ndarray, root: str) -> Iterator[Drawn]:
        node = tree["nodes"][index]
        matrix = parent @ _matrix(node)
        for primitive in tree["meshes"][node["mesh"]]["primitives"] if "mesh" in node else ():
            if primitive.get("mode", TRIANGLES) in (POINTS, TRIANGLES, TRIANGLE_STRIP):
                yield Drawn(root, names[index], matrix, primitive)
        for child in node.get("children", ()):
            yield from below(child, matrix, root)

    for root in tree["scenes"][tree.get("scene", 0)].get("nodes", ()) if tree.get("scenes") else ():
        yield from below(root, np.eye(4), names[root])


def faces_of(document: Document, primitive: Json) -> np.ndarray:
    """(F, 3) rows of the primitive's attributes."""
    if primitive.get("mode") == POINTS:
        return np.zeros((0, 3), np.int64)
    count = len(document.array(primitive["attributes"]["POSITION"]))
    indices = document.array(primitive["indices"]).ravel() if "indices" in primitive else np.arange(count)
    if len(indices) and not 0 <= indices.min() <= indices.max() < count:
        raise ValueError("a face refers to a vertex that does not exist")
    if primitive.get("mode") != TRIANGLE_STRIP:
        return indices.reshape(-1, 3)
    faces = np.column_stack([indices[:-2], indices[1:-1], indices[2:]])
    faces[1::2] = faces[1::2, ::-1]
    return faces


def attributes_of(tree: Json, primitive: Json) -> dict[str, int]:
    """The accessors, by name, that hold a plain row for every vertex."""
    accessors = {name: tree["accessors"][index] for name, index in primitive["attributes"].items()}
    return {
        name: primitive["attributes"][name]
        for name, accessor in accessors.items()
        if "bufferView" in accessor
        and "sparse" not in accessor
        and accessor["type"].startswith(("VEC", "SCALAR"))
        and accessor["count"] == accessors["POSITION"]["count"]
    }


def _unread_features(tree: Json) -> Iterator[str]:
    yield from sorted(UNREAD_EXTENSIONS.intersection(tree.get("extensionsUsed", ())))
    for mesh in tree.get("meshes", ()):
        for primitive in mesh["primitives"]:
            positions = tree["accessors"][primitive["attributes"]["POSITION"]]
            indices = tree["accessors"][primitive["indices"]] if "indices" in primitive else {}
            if primitive.get("mode") == TRIANGLE_FAN:
                yield "a triangle fan"
            if "sparse" in positions or "sparse" in indices:
                yield "a sparse accessor"
            if positions.get("normalized"):
                yield "KHR_mesh_quantization"


def _node_names(nodes: list[Json]) -> list[str]:
    """A name that is taken gets `_1`, `_2` and so on. A node without a name has its number."""
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for index, node in enumerate(nodes):
        name = given = str(node.get("name") or index)
        while name in names:
            repeats[given] += 1
            name = f"{given}_{repeats[given]}"
        names[name] = None
    return list(names)


def _matrix(node: Json) -> np.ndarray:
    matrix = np.eye(4)
    if "rotation" in node:
        quaternion = np.array(node["rotation"], np.float64)
        x, y, z, w = quaternion / (np.linalg.norm(quaternion) or 1)
        cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
        matrix[:3, :3] += 2 * (w * cross + cross @ cross)
    matrix[:3, :3] *= node.get("scale", 1)
    matrix[:3, 3] = node.get("translation", 0)
    return np.array(node["matrix"], np.float64).reshape(4, 4).T @ matrix if "matrix" in node else matrix


def _piece(document: Document, drawn: Drawn) -> Piece:
    root, node, matrix, primitive = drawn
    faces, attributes = faces_of(document, primitive), attributes_of(document.tree, primitive)
    points = document.array(attributes["POSITION"])
    rows: np.ndarray | slice = slice(None)
    if 0 < faces.size < len(points):  # many primitives may share one long list of vertices
        rows, faces = np.unique(faces, return_inverse=True)
    # A mirrored node turns its faces inside out.
    faces = faces.reshape(-1, 3)[:, :: -1 if np.linalg.det(matrix) < 0 else 1]
    vertices = points[rows].astype(np.float64) @ matrix[:3, :3].T
    vertices += matrix[:3, 3]
    uv = None
    if "TEXCOORD_0" in attributes and len(faces):
        uv = document.floats(attributes["TEXCOORD_0"], rows)[:, :2]
        uv[:, 1] = 1 - uv[:, 1]  # glTF's V runs down the image
        uv = uv.take(faces, axis=0)
    return Piece(root, vertices, faces, node, _material_name(document.tree, primitive), uv=uv)


def _material_name(tree: Json, primitive: Json) -> tuple[str, ...]:
    """A material without a name is called what Blender calls it."""
    index, materials = primitive.get("material", -1), tree.get("materials", ())
    return (str(materials[index].get("name") or f"Material_{index}"),) if 0 <= index < len(materials) else ()
