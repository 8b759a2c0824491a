"""What the parser of each format returns."""

from typing import NamedTuple

import numpy as np

NORMALS, COLOURS = ("nx", "ny", "nz"), ("red", "green", "blue")  # as PLY names them


class RawMesh(NamedTuple):
    """Some of a file's geometry, in the file's coordinates and not yet checked."""

    root: str  # name of the root object that it belongs to; empty if the file names none
    vertices: np.ndarray  # (V, 3)
    faces: np.ndarray  # (F, 3); F is 0 for points
    node: str = ""  # name of the object under `root` that it belongs to, in formats that nest them
    materials: tuple[str, ...] = ()
    material: np.ndarray | int = 0  # (F,) indices into `materials`, or one for all faces
    uv: np.ndarray | None = None  # (F, 3, 2) float32, with V up the image as in OBJ and Blender
    lineage: tuple[str, ...] = ()  # the names from `root` down to the object, in formats that nest them


class Layers(NamedTuple):
    """What a file holds besides. The search needs none of it, so it is read only for the remainder."""

    vertex: dict[str, np.ndarray]  # (V,) each. A colour is a uint8, or a float from 0 to 1
    face: dict[str, np.ndarray]  # (F,) each
    normals: np.ndarray | None = None  # (F, 3, 3) at the corners, NaN for a face without any
