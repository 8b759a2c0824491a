"""Some of a glTF's faces as a GLB of their own, with their attributes, materials and textures."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from part_core.formats.glb_writer import GlbWriter
from part_core.formats.gltf import attributes_of, faces_of
from part_core.formats.gltf_file import POINTS, Document, Json
from part_core.formats.gltf_scene import Drawn, drawn_in

_SKIN = ("JOINTS_", "WEIGHTS_")
_MEDIA_TYPES = {
    b"\x89P": "image/png",
    b"\xff\xd8": "image/jpeg",
    b"RI": "image/webp",
    b"\xabK": "image/ktx2",
}


def cut(path: Path, indices: np.ndarray, is_cloud: bool) -> bytes:
    """`indices` count the faces, or a cloud's points, of the shape that is read from `path`."""
    document, writer = Document(path), GlbWriter()
    looks = _Looks(document, writer)
    for name, group in groupby(_kept(document, np.sort(indices), is_cloud), lambda kept: kept[0].node):
        primitives = []
        for drawn, rows, faces in group:
            attributes = attributes_of(document.tree, drawn.primitive).items()
            columns = {key: document.floats(at, rows) for key, at in attributes if not key.startswith(_SKIN)}
            primitives.append(writer.primitive(columns, faces, looks.material(drawn.primitive)))
        writer.place(name, writer.add("meshes", {"name": name, "primitives": primitives}), drawn.matrix)
    for extension in sorted(looks.extensions):
        writer.add("extensionsUsed", extension)
        if extension in document.tree.get("extensionsRequired", ()):
            writer.add("extensionsRequired", extension)
    return writer.encode()


def _kept(
    document: Document, indices: np.ndarray, is_cloud: bool
) -> Iterator[tuple[Drawn, np.ndarray, np.ndarray]]:
    """Each primitive that keeps something, the rows of its vertices that stay, and its faces among those."""
    start = 0
    for drawn in drawn_in(document):
        if (drawn.primitive.get("mode") == POINTS) != is_cloud:
            continue
        faces = faces_of(document, drawn.primitive)
        count = len(document.array(drawn.primitive["attributes"]["POSITION"]) if is_cloud else faces)
        own = indices[slice(*np.searchsorted(indices, (start, start + count)))] - start
        start += count
        if len(own):
            rows, faces = (own, faces) if is_cloud else np.unique(faces[own], return_inverse=True)
            yield drawn, rows, faces.reshape(-1, 3)


class _Looks:
    """Copies the materials in use, each once. A material does without a texture whose image is missing."""

    def __init__(self, document: Document, writer: GlbWriter) -> None:
        self.extensions: set[str] = set()
        self._document, self._writer = document, writer
        self._numbers: dict[tuple[str, int], int | None] = {}

    def material(self, primitive: Json) -> int | None:
        return self._copy("materials", primitive.get("material", -1))

    def _copy(self, kind: str, index: int) -> int | None:
        """The new index of an entry of one of the top-level lists, unless it is missing."""
        entries = self._document.tree.get(kind, ())
        if (kind, index) not in self._numbers and 0 <= index < len(entries):
            entry = self._image(index) if kind == "images" else self._linked(entries[index])
            if kind == "materials" and entry is not None:
                entry.setdefault("name", f"Material_{index}")  # as it is known under its old number
            if kind == "textures" and entry is not None and not {"source", "extensions"} & set(entry):
                entry = None
            self._numbers[kind, index] = None if entry is None else self._writer.add(kind, entry)
        return self._numbers.get((kind, index))

    def _linked(self, entry: Json) -> Json:
        """A copy that refers to the copies of its textures, images and samplers."""
        pairs = ((key, self._value(key, value)) for key, value in entry.items())
        return {key: value for key, value in pairs if value is not None}

    def _value(self, key: str, value: Any) -> Any:
        if key in ("source", "sampler"):
            return self._copy("images" if key == "source" else "samplers", value)
        if key == "extras" or not isinstance(value, dict):
            return value
        if key.endswith("Texture") and "index" in value:
            texture = self._copy("textures", value["index"])
            return None if texture is None else self._linked(value) | {"index": texture}
        linked = self._linked(value)
        if "source" in value and "source" not in linked:
            return None
        if key == "extensions":
            self.extensions.update(linked)
            return linked or None
        return linked

    def _image(self, index: int) -> Json | None:
        if not (data := self._document.image(index)):
            return None
        image = self._document.tree["images"][index]
        media_type = _MEDIA_TYPES.get(data[:2]) or image.get("mimeType")
        name = {"name": image["name"]} if "name" in image else {}
        return {**name, "mimeType": media_type, "bufferView": self._writer.view(data)} if media_type else None
