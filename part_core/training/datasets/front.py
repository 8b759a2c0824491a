"""Rooms of 3D-FRONT (Fu et al. 2021), with whole pieces of 3D-FUTURE furniture as their parts."""

import hashlib
import json
import os
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from part_core.errors import InputError
from part_core.formats.read import read_shape
from part_core.geometry import poses
from part_core.shape import Shape
from part_core.storage import cache
from part_core.training.datasets.dataset import Dataset, Split, in_hashed_split
from part_core.training.datasets.files import reading, require_folder
from part_core.training.datasets.merge import merged
from part_core.training.truth import Truth

VERSION = 1  # of what `_layout` keeps; it is part of the cache's key
MIN_PIECES = 2
MIN_SCALE, MAX_SCALE = 1e-5, 5.0  # beyond these a piece is an error in the data; the bounds are ATISS's


class _Room(NamedTuple):
    name: str
    house: Path
    models: tuple[str, ...]  # each piece's folder in 3D-FUTURE
    matrices: np.ndarray  # (K, 3, 4) model to house, scaled and perhaps mirrored; Y is up


def open_front(root: Path, split: Split) -> Dataset[_Room]:
    """Split by house, so that the rooms of one design stay together."""
    folder = require_folder(require_folder(root) / "3D-FRONT")
    models = require_folder(root / "3D-FUTURE-model")
    if not (houses := sorted(folder.glob("[!.]*.json"))):
        raise InputError(f"{folder}: no houses, it holds no .json file")
    rooms = [room for house in houses if in_hashed_split(house.stem, split) for room in _rooms(house)]
    return Dataset(rooms, partial(_read, models))


def _rooms(house: Path) -> list[_Room]:
    rooms = []
    with reading(house, "3D-FRONT house"):
        # A house's file is megabytes of walls around a few furniture entries, and there are thousands.
        status = house.stat()
        stamp = os.fsencode(f"{VERSION} {house.resolve()} {status.st_size} {status.st_mtime_ns}")
        kept = cache.cached(f"houses/{hashlib.sha256(stamp).hexdigest()}", partial(_layout, house))
        for name, pieces in json.loads(kept["json"].tobytes()):
            sizes = np.abs(np.array([piece["scale"] for piece in pieces], float))
            if len(pieces) >= MIN_PIECES and sizes.min() >= MIN_SCALE and sizes.max() <= MAX_SCALE:
                models = tuple(piece["jid"] for piece in pieces)
                rooms.append(_Room(f"{house.stem}/{name}", house, models, _matrices(pieces)))
    return rooms


def _layout(house: Path) -> cache.Arrays:
    """Each room's name and furniture, as JSON. Only furniture marked valid has a model."""
    document = json.loads(house.read_bytes())
    scene = document["scene"]
    jids = {entry["uid"]: str(entry["jid"]) for entry in document.get("furniture", ()) if entry.get("valid")}
    rooms = [
        (room["instanceid"], [c | {"jid": jids[c["ref"]]} for c in room["children"] if c["ref"] in jids])
        for room in scene["room"]
    ]
    return {"json": np.frombuffer(json.dumps(rooms).encode(), np.uint8)}


def _matrices(pieces: list[dict[str, Any]]) -> np.ndarray:
    """Scaled along the model's axes, turned by a quaternion (x, y, z, w), then moved."""
    scale, turn, position = (np.array([p[key] for p in pieces], float) for key in ("scale", "rot", "pos"))
    if not all(np.isfinite(numbers).all() for numbers in (scale, turn, position)):
        raise ValueError("a piece's pos, rot or scale is not a number")
    return poses.join(Rotation.from_quat(turn).as_matrix() * scale[:, None], position)


def _read(folder: Path, room: _Room) -> Truth:
    models = {jid: read_shape(folder / jid / "raw_model.obj") for jid in dict.fromkeys(room.models)}
    placed = []
    for number, (jid, matrix) in enumerate(zip(room.models, room.matrices, strict=True)):
        model = models[jid]
        faces = model.faces[:, ::-1] if np.linalg.det(matrix[:, :3]) < 0 else model.faces
        placed.append(Shape(f"{jid}.{number}", poses.apply(matrix, model.vertices), faces, "y"))
    return merged(room.name, placed, room.house)
