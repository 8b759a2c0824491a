"""What the parser of each format returns."""

from typing import NamedTuple

import numpy as np


class RawMesh(NamedTuple):
    """Some of a file's geometry, in the file's coordinates and not yet checked."""

    root: str  # name of the root object that it belongs to; empty if the file names none
    vertices: np.ndarray  # (V, 3)
    faces: np.ndarray  # (F, 3); F is 0 for points
    node: str = ""  # name of the object under `root` that it belongs to, in formats that nest them
    materials: tuple[str, ...] = ()
    material: np.ndarray | int = 0  # (F,) indices into `materials`, or one for all faces
    uv: np.ndarray | None = None  # (F, 3, 2) float32, with V up the image as in OBJ and Blender
