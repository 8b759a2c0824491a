"""The turn between the two conventions for up, as Blender's importers and exporters make it."""

import numpy as np

from part_core.shape import Up

_Y_UP_TO_Z_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


def rotation_between(source: Up, destination: Up) -> np.ndarray:
    """The (4, 4) quarter turn about X that takes one up axis to the other."""
    if source == destination:
        return np.eye(4)
    return _Y_UP_TO_Z_UP.copy() if source == "y" else _Y_UP_TO_Z_UP.T.copy()
