"""glTF 2, as .gltf or .glb."""

import io
import json
import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from trimesh.exchange.gltf import load_glb, load_gltf
from trimesh.resolvers import FilePathResolver

from part_core.errors import InputError
from part_core.formats.piece import Piece

# These change the geometry, and trimesh would return it wrong without a word.
UNREAD_EXTENSIONS = {
    "KHR_draco_mesh_compression",
    "EXT_meshopt_compression",
    "KHR_meshopt_compression",
    "EXT_mesh_gpu_instancing",
}
TRIANGLE_FAN = 6


class _OwnFolder(FilePathResolver):
    """Gives a glTF the buffers in or below its own folder, and nothing else."""

    def get(self, name: str) -> bytes:
        folder = Path(self.parent).resolve()
        buffer = (folder / unquote(name)).resolve()
        if "://" in name or not buffer.is_relative_to(folder):
            raise InputError(f"{self.file_path}: its buffer {name} is outside its folder")
        if not buffer.is_file():
            raise InputError(f"{self.file_path}: its buffer {name} is missing")
        return buffer.read_bytes()


def parse(path: Path) -> list[Piece]:
    """A piece for each primitive of each node of the default scene, in scene coordinates."""
    data = path.read_bytes()
    is_binary = data.startswith(b"glTF")
    tree = json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]] if is_binary else data)
    if feature := next(_unread_features(tree), None):
        raise InputError(f"{path}: {feature} cannot be read; export the file without it")
    load, stream = (load_glb, data) if is_binary else (load_gltf, json.dumps(tree).encode())
    scene = load(io.BytesIO(stream), resolver=_OwnFolder(str(path)), skip_materials=True)
    children = defaultdict(list)
    for node in scene["graph"]:
        children[node["frame_from"]].append(node)

    def pieces(node: dict[str, Any], parent: np.ndarray, root: str) -> Iterator[Piece]:
        matrix = parent @ node["matrix"]
        if "geometry" in node and "entities" not in (primitive := scene["geometry"][node["geometry"]]):
            # trimesh hangs each primitive of a mesh with several under the mesh's node.
            owner = "frame_from" if primitive["metadata"].get("from_gltf_primitive") else "frame_to"
            yield _piece(root, node[owner], primitive, matrix)
        for child in children[node["frame_to"]]:
            yield from pieces(child, matrix, root)

    roots = reversed(children[scene["base_frame"]])
    return [piece for root in roots for piece in pieces(root, np.eye(4), root["frame_to"])]


def _unread_features(tree: dict[str, Any]) -> Iterator[str]:
    yield from sorted(UNREAD_EXTENSIONS.intersection(tree.get("extensionsUsed", ())))
    for mesh in tree.get("meshes", ()):
        for primitive in mesh["primitives"]:
            positions = tree["accessors"][primitive["attributes"]["POSITION"]]
            if primitive.get("mode") == TRIANGLE_FAN:
                yield "a triangle fan"
            if "sparse" in positions:
                yield "a sparse accessor"
            if positions.get("normalized"):
                yield "KHR_mesh_quantization"


def _piece(root: str, node: str, primitive: dict[str, Any], matrix: np.ndarray) -> Piece:
    vertices = primitive["vertices"].astype(np.float64) @ matrix[:3, :3].T + matrix[:3, 3]
    faces = primitive.get("faces", np.zeros((0, 3), np.int64))
    # A mirrored node turns its faces inside out.
    return Piece(root, vertices, faces[:, ::-1] if np.linalg.det(matrix) < 0 else faces, node)
