"""A few triangles by which a copy of a mesh gives itself away, whatever else has happened to it."""

import numpy as np

from part_core.geometry.compiled import compiled, inlined
from part_core.geometry.vectors import Vector, add, cross, dot, length, load_at, scaled, sub

SPOTS = 8  # far apart and facing all ways, so that some are left when hidden faces are deleted
AGAIN = 0.2  # factor on the appeal of a shape that is chosen already; one of several will be rare
QUAD_BEND = 0.7  # cosine between two triangles that may be the halves of a quad
SAME_VERTEX = 1e-5  # of an edge's length


@compiled
def keypoints(triangles: np.ndarray) -> np.ndarray:
    """(2 * SPOTS, 3, 3): fat triangles, each followed by one of its quad split the other way, if any."""
    appeal, apart = np.empty(len(triangles)), np.full(len(triangles), 4.0)
    size, out = 0.0, np.empty((2 * SPOTS, 3, 3))
    for face in range(len(triangles)):
        a, b, c = _corners(triangles, face, _longest(triangles, face))
        appeal[face] = length(cross(sub(b, a), sub(c, a))) / max(length(sub(b, a)), 1e-300)
        size = max(size, length(sub(a, load_at(triangles, 0, 0))), length(sub(b, a)))
    for spot in range(SPOTS):
        best, most = 0, -1.0
        for face in range(len(triangles)):
            if appeal[face] * (apart[face] + 1e-6) > most:
                best, most = face, appeal[face] * (apart[face] + 1e-6)
        a, b, c = _corners(triangles, best, _longest(triangles, best))
        normal, other = _normal(a, b, c), b
        for face in range(len(triangles)):
            p, q, r = _corners(triangles, face, 0)
            shift = length(sub(add(add(p, q), r), add(add(a, b), c))) / (3 * size)
            unlike = abs(appeal[face] - appeal[best]) > SAME_VERTEX * size
            apart[face] = min(
                apart[face], (shift + length(sub(_normal(p, q, r), normal)) / 2) * (1 if unlike else AGAIN)
            )
            for _ in range(3):
                gap = min(length(sub(p, a)) + length(sub(q, b)), length(sub(p, b)) + length(sub(q, a)))
                is_beside = gap < SAME_VERTEX * length(sub(a, b))
                if (
                    is_beside
                    and min(dot(_normal(b, a, r), normal), dot(_normal(a, r, c), normal)) > QUAD_BEND
                ):
                    other = r
                p, q, r = q, r, p
        for axis in range(3):
            for row in (2 * spot, 2 * spot + 1):
                out[row, 0, axis], out[row, 1, axis], out[row, 2, axis] = a[axis], b[axis], c[axis]
            out[2 * spot + 1, 1, axis] = other[axis]
    return out


@inlined
def _corners(triangles: np.ndarray, face: int, first: int) -> tuple[Vector, Vector, Vector]:
    return (
        load_at(triangles, face, first),
        load_at(triangles, face, (first + 1) % 3),
        load_at(triangles, face, (first + 2) % 3),
    )


@inlined
def _longest(triangles: np.ndarray, face: int) -> int:
    """The corner at which the longest edge starts."""
    a, b, c = _corners(triangles, face, 0)
    ab, bc, ca = length(sub(a, b)), length(sub(b, c)), length(sub(c, a))
    return 0 if ab >= max(bc, ca) else 1 if bc >= ca else 2


@inlined
def _normal(a: Vector, b: Vector, c: Vector) -> Vector:
    normal = cross(sub(b, a), sub(c, a))
    return scaled(normal, 1 / max(length(normal), 1e-300))
