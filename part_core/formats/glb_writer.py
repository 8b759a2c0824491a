"""Building a GLB, entry by entry."""

import json
import struct
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from part_core.formats.gltf_file import COMPONENTS, POINTS, TRIANGLES, WIDTHS, Json

SHEAR = 1e-6  # the cosine between two axes above which they are not square; float32 rounds to a tenth of it
_VERTEX_DATA, _INDEX_DATA = 34962, 34963
_COMPONENT_OF = {np.dtype(stored): number for number, stored in COMPONENTS.items()}
_TYPE_OF = {width: name for name, width in WIDTHS.items()}


class GlbWriter:
    def __init__(self) -> None:
        self._lists: dict[str, list[Json | str]] = defaultdict(list)
        self._roots: list[int] = []
        self._binary = bytearray()

    def add(self, kind: str, entry: Json | str) -> int:
        """Append to one of glTF's top-level lists, and return the index."""
        self._lists[kind].append(entry)
        return len(self._lists[kind]) - 1

    def view(self, data: bytes, **more: int) -> int:
        entry = {"buffer": 0, "byteOffset": len(self._binary), "byteLength": len(data), **more}
        self._binary += data
        self._binary += bytes(-len(data) % 4)
        return self.add("bufferViews", entry)

    def primitive(
        self, attributes: Mapping[str, np.ndarray], faces: np.ndarray, material: int | None
    ) -> Json:
        """Each attribute is (V, width). Without faces, these are points."""
        accessors = {
            name: self._accessor(rows.astype("<f4"), _VERTEX_DATA, is_bounded=name == "POSITION")
            for name, rows in attributes.items()
        }
        primitive: Json = {"attributes": accessors, "mode": TRIANGLES if len(faces) else POINTS}
        if len(faces):
            primitive["indices"] = self._accessor(faces.astype("<u4").reshape(-1, 1), _INDEX_DATA)
        return primitive if material is None else primitive | {"material": material}

    def place(self, name: str, mesh: int, matrix: np.ndarray) -> None:
        """A root node. One node cannot hold shear, so then the mesh hangs from a turned child."""
        content: Json = {"mesh": mesh}
        if _is_sheared(matrix[:3, :3]):
            turn = np.eye(4)
            turn[:3, :3] = np.linalg.svd(matrix[:3, :3])[2]
            turn[:3, :3] *= np.sign(np.linalg.det(turn))
            content = {"children": [self._node(f"{name}.mesh", turn, content)]}
            matrix = matrix @ turn.T  # U S V' V has square axes
        self._roots.append(self._node(name, matrix, content))

    def gather(self, name: str, matrix: np.ndarray) -> None:
        """Hang every root so far from one new root."""
        self._roots = [self._node(name, matrix, {"children": self._roots})]

    def encode(self) -> bytes:
        tree: Json = {
            "asset": {"version": "2.0", "generator": "part-core"},
            "scene": 0,
            "scenes": [{"nodes": self._roots} if self._roots else {}],
            **self._lists,
        }
        chunks: list[bytes | bytearray] = []
        if self._binary:
            tree["buffers"] = [{"byteLength": len(self._binary)}]
            chunks = [struct.pack("<I4s", len(self._binary), b"BIN\0"), self._binary]
        text = json.dumps(tree, separators=(",", ":")).encode()
        text += b" " * (-len(text) % 4)
        chunks = [struct.pack("<I4s", len(text), b"JSON"), text, *chunks]
        return b"".join([struct.pack("<4s2I", b"glTF", 2, 12 + sum(map(len, chunks))), *chunks])

    def _node(self, name: str, matrix: np.ndarray, content: Json) -> int:
        pose = {} if (matrix == np.eye(4)).all() else {"matrix": matrix.T.ravel().tolist()}
        return self.add("nodes", {"name": name, **pose, **content})

    def _accessor(self, rows: np.ndarray, target: int, is_bounded: bool = False) -> int:
        entry = {
            "bufferView": self.view(rows.tobytes(), target=target),
            "componentType": _COMPONENT_OF[rows.dtype],
            "count": len(rows),
            "type": _TYPE_OF[rows.shape[1]],
        }
        bounds = {"min": rows.min(axis=0).tolist(), "max": rows.max(axis=0).tolist()} if is_bounded else {}
        return self.add("accessors", entry | bounds)


def _is_sheared(linear: np.ndarray) -> bool:
    lengths = np.linalg.norm(linear, axis=0)
    return bool((np.abs(np.triu(linear.T @ linear, 1)) > SHEAR * np.outer(lengths, lengths)).any())
