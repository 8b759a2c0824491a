"""The nearest point of a triangle soup, through a grid that remembers each node's nearest triangle."""

import numpy as np

from part_core.geometry.compiled import compiled, inlined
from part_core.geometry.poses import unit
from part_core.geometry.sampling import area_vectors
from part_core.geometry.vectors import ONE, ZERO, Vector, add, dot, load, scaled, sub

NODES = 8000  # a grid's budget
MAX_NODES_A_SIDE = 64
# Columns of a packed triangle: a corner, its two edges, the normal, and the slack.
CORNER, EDGE_B, EDGE_C, NORMAL, SLACK = 0, 3, 6, 9, 12


def grid_shape(half: np.ndarray) -> np.ndarray:
    """Nodes along each side of a box. Thin sides get finer cells, which keeps a board's faces apart."""
    weight = np.sqrt(half / half.max())
    return np.clip(np.rint(weight * (NODES / weight.prod()) ** (1 / 3)), 2, MAX_NODES_A_SIDE).astype(np.int32)


def pack(triangles: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """(T, 13) float32. Triangles smaller than a cell can hide from every node, so the slack lets
    the ones that are found reach that far sideways."""
    a, b, c = triangles.transpose(1, 0, 2)
    vectors = area_vectors(triangles)
    normals = unit(vectors)
    sideways = np.sqrt(np.maximum((1 - normals**2) @ cell**2, 0))
    width = np.sqrt(np.linalg.norm(vectors, axis=1))
    slack = np.maximum(0.35 * sideways - width, 0)
    return np.column_stack([a, b - a, c - a, normals, slack]).astype(np.float32)


@inlined
def _on_segment(offset: Vector, edge: Vector) -> Vector:
    return sub(offset, scaled(edge, min(max(dot(offset, edge) / dot(edge, edge), ZERO), ONE)))


@inlined
def offset_from(packed: np.ndarray, index: int, point: Vector) -> Vector:
    """`point` less the nearest point of one packed triangle."""
    offset = sub(point, load(packed, index, CORNER))
    b, c = load(packed, index, EDGE_B), load(packed, index, EDGE_C)
    normal = load(packed, index, NORMAL)
    bb, bc, cc, ob, oc = dot(b, b), dot(b, c), dot(c, c), dot(offset, b), dot(offset, c)
    u, v = cc * ob - bc * oc, bb * oc - bc * ob
    if u >= 0 and v >= 0 and u + v < bb * cc - bc * bc:
        return scaled(normal, dot(offset, normal))
    best = _on_segment(offset, b)
    other = _on_segment(offset, c)
    if dot(other, other) < dot(best, best):
        best = other
    other = _on_segment(sub(offset, b), sub(c, b))
    return other if dot(other, other) < dot(best, best) else best


@inlined
def loosened(packed: np.ndarray, index: int, offset: Vector) -> Vector:
    """An offset from a triangle with the triangle's slack taken off its sideways part."""
    normal = load(packed, index, NORMAL)
    across = scaled(normal, dot(offset, normal))
    sideways = sub(offset, across)
    reach, slack = np.sqrt(dot(sideways, sideways)), packed[index, SLACK]
    return add(across, scaled(sideways, ONE - slack / reach)) if reach > slack else across


@compiled
def nearest_triangle_grid(
    packed: np.ndarray, half: np.ndarray, shape: np.ndarray, seeds: np.ndarray, seed_faces: np.ndarray
) -> np.ndarray:
    """For nodes that span the box +-`half`, the nearest triangle: spread from samples by sweeps."""
    nx, ny, nz = shape[0], shape[1], shape[2]
    cell = (2 * half / (shape - 1)).astype(np.float32)
    nearest = np.full(nx * ny * nz, -1, np.int32)
    gap = np.full(nx * ny * nz, np.inf, np.float32)
    where = np.empty((nx * ny * nz, 3), np.float32)
    for node in range(len(where)):
        where[node, 0] = node // (ny * nz) * cell[0] - half[0]
        where[node, 1] = node // nz % ny * cell[1] - half[1]
        where[node, 2] = node % nz * cell[2] - half[2]
    for s in range(len(seeds)):
        node = 0
        for axis in range(3):
            step = int((seeds[s, axis] + half[axis]) / cell[axis] + 0.5)
            node = node * shape[axis] + min(max(step, 0), shape[axis] - 1)
        _offer(packed, where, nearest, gap, node, seed_faces[s])
    for sweep in range(4):
        for k in range(len(where)):
            node, way = (k, -1) if sweep % 2 == 0 else (len(where) - 1 - k, 1)
            for stride in (1, np.int64(nz), np.int64(ny * nz)):
                if 0 <= node + way * stride < len(where):
                    _offer(packed, where, nearest, gap, node, nearest[node + way * stride])
    return nearest


@inlined
def _offer(packed: np.ndarray, where: np.ndarray, nearest: np.ndarray, gap: np.ndarray, node: int, face: int) -> None:
    if face >= 0 and face != nearest[node]:
        offset = offset_from(packed, face, load(where, node, 0))
        if dot(offset, offset) < gap[node]:
            nearest[node], gap[node] = face, dot(offset, offset)
