"""A target indexed for the search: split vertices joined, and everything in order of place."""

from typing import NamedTuple

import numpy as np

from part_core.geometry import kdtree, topology


class Mesh(NamedTuple):
    tree: kdtree.Tree
    faces: np.ndarray  # (F, 3) int32, in order of their first corners; collapsed ones are left out
    source: np.ndarray  # (F,) each face's index in the shape
    first: np.ndarray  # (P + 1,) faces[first[p] : first[p + 1]] start at point p
    start: np.ndarray  # (P + 1,) and
    around: np.ndarray  # (3 F,): `topology.incidence` of the faces

    @classmethod
    def of(cls, vertices: np.ndarray, faces: np.ndarray, centre: np.ndarray) -> "Mesh":
        points, faces = topology.welded(vertices, faces)
        tree, order = kdtree.build(points - centre)
        rank = np.empty_like(order)
        rank[order] = np.arange(len(order))
        proper = np.flatnonzero(topology.is_proper(faces)).astype(np.int32)
        first, order = topology.incidence(rank[faces[proper, :1]], len(points))
        faces = rank[faces[proper[order]]]
        return cls(tree, faces, proper[order], first, *topology.incidence(faces, len(points)))
