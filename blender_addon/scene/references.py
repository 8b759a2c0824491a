"""Reference images as targets: the photo that an Empty shows, and where it stands."""

from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object

from ..core import InputError, Photo, read_photo


@dataclass(frozen=True)
class Reference:
    uid: int
    photo: Photo
    origin: np.ndarray  # (3,) in the world


def is_reference(obj: Object) -> bool:
    return obj.type == "EMPTY" and obj.empty_display_type == "IMAGE" and not obj.instance_collection


def read(obj: Object) -> Reference:
    """The mesh is to be as large as the image is shown. Raises InputError, naming the object."""
    matrix = np.array(obj.matrix_world, np.float64)
    size = obj.empty_display_size * float(np.linalg.norm(matrix[:3, :2], axis=0).max())
    if not (np.isfinite(matrix).all() and size > 0):
        raise InputError(f"{obj.name}: its scale is zero, or its transform is NaN or infinite")
    return Reference(obj.session_uid, Photo(obj.name, _file_of(obj), size), matrix[:3, 3])


def _file_of(obj: Object) -> bytes:
    """The file rather than Blender's pixels, which have lost a camera's note of which way is up."""
    image = obj.data
    if not isinstance(image, bpy.types.Image):
        raise InputError(f"{obj.name}: it shows no image")
    if image.is_dirty or not (image.packed_file or image.source == "FILE"):
        raise InputError(f"{obj.name}: save or pack its image first")
    if image.packed_file:
        return bytes(image.packed_file.data)
    try:
        return read_photo(Path(bpy.path.abspath(image.filepath, library=image.library))).data
    except InputError as error:
        raise InputError(f"{obj.name}: {error}") from error
