"""Shells within a mesh, which generators and remeshers leave behind and nobody sees."""

import numpy as np
from scipy import ndimage

from part_core.geometry import topology
from part_core.geometry.sampling import sample_triangles
from part_core.shape import Shape

CELLS = 96  # along the longest side
POINTS_A_CELL, MAX_POINTS = 8, 1_500_000
MAX_ISLANDS = 64  # with more, it is a heap of parts and no skin
SEEN = 0.02  # of an island's vertices


def inner(shape: Shape) -> np.ndarray:
    """Whether each face belongs to an island that others enclose."""
    points, faces = topology.welded(shape.vertices, shape.faces)
    island = np.unique(topology.islands(faces), return_inverse=True)[1]
    if not 0 < island.max() < MAX_ISLANDS:
        return np.zeros(len(faces), bool)
    cell = np.ptp(points, axis=0).max() / CELLS
    at, count = (points - points.min(0)) / cell + 3, int(POINTS_A_CELL * shape.areas().sum() / cell**2)
    dense = sample_triangles(
        at[faces].astype(np.float32), min(count + 1, MAX_POINTS), np.random.default_rng(0)
    )[0]
    is_clear = np.ones(at.max(0).astype(int) + 4, bool)
    is_clear[tuple(dense.astype(int).T)] = False
    space = ndimage.label(is_clear)[0]
    is_seen = ndimage.binary_dilation(space == space[0, 0, 0], iterations=2)[
        tuple(at[faces[:, 0]].astype(int).T)
    ]
    return (np.bincount(island, is_seen) < SEEN * np.bincount(island))[island]
