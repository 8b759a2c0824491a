"""The container of glTF 2: its JSON, its buffers and the files that it names."""

import base64
import json
import os
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from part_core.errors import InputError
from part_core.formats.kinds import content_fault
from part_core.formats.text import open_text
from part_core.limits import require

Json = dict[str, Any]

COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
POINTS, TRIANGLES, TRIANGLE_STRIP, TRIANGLE_FAN = 0, 4, 5, 6


class Document:
    """Buffers are read on first use, and only from the file's own folder or below it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._buffers: dict[int, memoryview] = {}
        self._patched: dict[int, np.ndarray] = {}
        with path.open("rb") as file:
            if file.read(4) == b"glTF":
                version, total, length, kind = struct.unpack("<3I4s", file.read(16).ljust(16, b"\xff"))
                if max(total, length) > path.stat().st_size:
                    raise ValueError("it is cut short")
                if version != 2 or kind != b"JSON":
                    raise ValueError("it is not glTF 2")
                text = file.read(length).decode("utf-8-sig", errors="replace")
            else:
                with open_text(path) as whole:
                    text = whole.read().encode(errors="surrogateescape").decode(errors="replace")
            self._json_end = file.tell()
        self.tree: Json = json.loads(text)
        if not str(self.tree.get("asset", {}).get("version", "2")).startswith("2"):
            raise ValueError("it is not glTF 2")

    def array(self, index: int) -> np.ndarray:
        """An accessor (count, width) in its stored type. It may share the buffer's memory."""
        accessor = self.tree["accessors"][index]
        item, width = np.dtype(COMPONENTS[accessor["componentType"]]), WIDTHS[accessor["type"]]
        if "bufferView" in accessor and "sparse" not in accessor:
            return self._rows(accessor, accessor["count"], width, item)
        if index not in self._patched:
            require("points", count := accessor["count"])
            is_stored = "bufferView" in accessor
            rows = (
                self._rows(accessor, count, width, item).copy()
                if is_stored
                else np.zeros((count, width), item)
            )
            if sparse := accessor.get("sparse"):
                kind = np.dtype(COMPONENTS[sparse["indices"]["componentType"]])
                changed = self._rows(sparse["indices"], sparse["count"], 1, kind).ravel()
                rows[changed] = self._rows(sparse["values"], sparse["count"], width, item)
            self._patched[index] = rows
        return self._patched[index]

    def floats(self, index: int, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """A float32 copy of an accessor's rows, in which normalised integers are fractions."""
        stored = self.array(index)[rows]
        if self.tree["accessors"][index].get("normalized") and stored.dtype.kind != "f":
            return np.maximum(stored.astype(np.float32) / np.float32(np.iinfo(stored.dtype).max), -1)
        return stored.astype(np.float32)

    def image(self, index: int) -> bytes:
        """The encoded image, or nothing if it is missing or outside the folder."""
        try:
            image = self.tree["images"][index]
            return self._fetch(image["uri"]) if "uri" in image else bytes(self._view(image["bufferView"]))
        except (InputError, OSError, ValueError, LookupError):
            return b""

    def side_files(self) -> list[Path]:
        uris = [
            entry.get("uri", "data:") for kind in ("buffers", "images") for entry in self.tree.get(kind, ())
        ]
        return [file for uri in uris if not uri.startswith("data:") and (file := self._own_file(uri))]

    def _rows(self, source: Json, count: int, width: int, item: np.dtype) -> np.ndarray:
        data = np.frombuffer(self._view(source["bufferView"]), np.uint8)
        row, start = width * item.itemsize, source.get("byteOffset", 0)
        stride = self.tree["bufferViews"][source["bufferView"]].get("byteStride") or row
        if start < 0 or stride < row or start + (count - 1) * stride + row > len(data):
            raise ValueError("an accessor claims more than its buffer holds")
        return np.ndarray((count, width), item, data, start, (stride, item.itemsize))

    def _view(self, index: int) -> memoryview:
        view = self.tree["bufferViews"][index]
        if view["buffer"] not in self._buffers:
            uri = self.tree["buffers"][view["buffer"]].get("uri")
            self._buffers[view["buffer"]] = memoryview(self._fetch(uri)) if uri else self._binary_chunk()
        data = self._buffers[view["buffer"]][view.get("byteOffset", 0) :][: view["byteLength"]]
        if len(data) != view["byteLength"]:
            raise ValueError("a buffer is cut short")
        return data

    def _binary_chunk(self) -> memoryview:
        rest = memoryview(self.path.read_bytes())[self._json_end :]
        if rest[4:8] != b"BIN\0" or len(rest) - 8 < (length := int.from_bytes(rest[:4], "little")):
            raise ValueError("it is cut short")
        return rest[8 : 8 + length]

    def _fetch(self, uri: str) -> bytes:
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        if not (file := self._own_file(uri)):
            raise InputError(f"{self.path}: its buffer {uri} is outside its folder")
        if not file.is_file():
            raise InputError(f"{self.path}: its buffer {uri} is missing")
        if cause := content_fault(file):
            raise InputError(f"{self.path}: its buffer {uri}: {cause}")
        return file.read_bytes()

    def _own_file(self, uri: str) -> Path | None:
        folder = self.path.parent.resolve()
        file = Path(os.path.normpath(folder / unquote(uri).replace("\\", "/")))
        # By name first, since on Windows even resolving a path can reach a network share.
        if "://" in uri or not file.is_relative_to(folder):
            return None
        return file.resolve() if file.resolve().is_relative_to(folder) else None
