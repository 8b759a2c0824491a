"""The outer skin of overlapping solids, by surface nets on their signed distance."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from trimesh import transform_points

from part_core.demo.solids import Mesh, Solid

PROJECTION_STEPS = 2  # Newton steps; one is exact except near edges
RELAXING_STEPS = 4  # moves a vertex by up to about a cell

Posed = Sequence[tuple[Solid, np.ndarray]]  # each solid with its rigid (4, 4) pose


def outer_skin(solids: Posed, cell: float) -> Mesh:
    """A vertex in every grid cell that the surface crosses, moved onto the surface."""
    corners = np.concatenate([transform_points(solid.mesh()[0], matrix) for solid, matrix in solids])
    # The odd share of a cell keeps grid planes off the flat faces.
    origin = corners.min(axis=0) - 2.37 * cell
    counts = np.ceil((corners.max(axis=0) - origin) / cell).astype(int) + 3
    inside = np.zeros(counts, bool)
    for solid, matrix in solids:
        own = (transform_points(solid.mesh()[0], matrix) - origin) / cell
        box = tuple(slice(int(low), int(high) + 2) for low, high in zip(own.min(0), own.max(0), strict=True))
        nodes = np.mgrid[box].reshape(3, -1).T * cell + origin
        inside[box] |= (_distance([(solid, matrix)], nodes, cell) < 0).reshape(inside[box].shape)
    centres, faces = surface_net(inside)
    return _project(solids, relax(_project(solids, origin + centres * cell, cell), faces), cell), faces


def surface_net(inside: np.ndarray) -> Mesh:
    """A mesh between the grid nodes that are `inside` and the others. Node (i, j, k) lies at (i, j, k)."""
    quads = np.concatenate([_crossing_quads(inside, axis) for axis in range(3)])  # (Q, 4, 3) cells
    cells, indices = np.unique(
        np.ravel_multi_index(quads.reshape(-1, 3).T, inside.shape), return_inverse=True
    )
    faces = indices.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return np.column_stack(np.unravel_index(cells, inside.shape)) + 0.5, faces


def relax(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Move each vertex towards its neighbours, which evens out the slivers that projection leaves."""
    edges = sparse.csr_array((np.ones(faces.size), (faces.ravel(), np.roll(faces, 1, axis=1).ravel())))
    for _ in range(RELAXING_STEPS):
        vertices = (vertices + edges @ vertices / edges.sum(axis=1)[:, None]) / 2
    return vertices


def _crossing_quads(inside: np.ndarray, axis: int) -> np.ndarray:
    """The four cells around each grid edge along `axis` that crosses the surface, wound to face out."""
    starts = np.argwhere(np.diff(inside, axis=axis))
    u, v = np.eye(3, dtype=int)[[(axis + 1) % 3, (axis + 2) % 3]]
    quads = starts[:, None] - np.array([u + v, v, 0 * u, u])
    return np.where(inside[tuple(starts.T)][:, None, None], quads, quads[:, ::-1])


def _distance(solids: Posed, points: np.ndarray, reach: float) -> np.ndarray:
    """Signed distance to the union, capped at `reach`."""
    distance = np.full(len(points), reach)
    for solid, matrix in solids:
        vertices = solid.mesh()[0]
        local = (points - matrix[:3, 3]) @ matrix[:3, :3]
        near = ((local > vertices.min(axis=0) - reach) & (local < vertices.max(axis=0) + reach)).all(axis=1)
        distance[near] = np.minimum(distance[near], solid.distance(local[near]))
    return distance


def _project(solids: Posed, points: np.ndarray, cell: float) -> np.ndarray:
    offsets = np.vstack([np.zeros(3), np.eye(3)]) * cell / 1000
    for _ in range(PROJECTION_STEPS):
        distance = _distance(solids, (points[:, None] + offsets).reshape(-1, 3), 2 * cell).reshape(-1, 4)
        gradient = distance[:, 1:] - distance[:, :1]
        points = points - distance[:, :1] * gradient / np.linalg.norm(gradient, axis=1, keepdims=True)
    return points
