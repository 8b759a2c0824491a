"""What a mesh hides: second skins, which generators and remeshers leave behind, and real contents."""

from typing import NamedTuple

import numpy as np

from part_core.geometry import poses, topology, triangles
from part_core.geometry.compiled import compiled
from part_core.geometry.sampling import area_vectors, sample_triangles
from part_core.shape import Shape
from part_core.target import depth

VIEWS = depth.sphere(14)
JURY = 400  # points by which the whole, and each hidden piece, is judged
LEAST = 0.05  # of the area: with less hidden, or in a piece of a second skin, it is too little to mislead
JOINED = 0.3  # the same for one that holes join to the first; less is the inside of a drawer
THINNEST = 1e-4  # of the mesh's size: faces that are nearer lie in one place, and do not hide each other
SEEN = 0.02  # of an enclosed island may show
EVEN, ROUGH = 2.0, 0.01  # a second skin's greatest depth over its least, and so much of the mesh's size more
ONE_SIDED = 0.5  # the length of the mean direction from a piece to the outside; 0 if it is lined all round


class Enclosed(NamedTuple):
    """Each is (F,) bool."""

    shells: np.ndarray  # hidden surfaces that line what encloses them, whether holes join them to it or not
    contents: np.ndarray  # other hidden islands, such as the furniture of a closed room


def enclosed(shape: Shape) -> Enclosed:
    rng, areas = np.random.default_rng(0), shape.areas()
    low, size = shape.vertices.min(0), np.ptp(shape.vertices, axis=0).max()
    vertices = (shape.vertices - low) / size - 0.5
    corners, shells = vertices[shape.faces], np.zeros(len(areas), bool)
    if _hidden(vertices, shape.faces, sample_triangles(corners, JURY, rng)[0]).mean() < LEAST:
        return Enclosed(shells, shells)
    is_hidden = _hidden(vertices, shape.faces, corners.mean(1))
    if is_hidden.all() or not is_hidden.any():
        return Enclosed(shells, shells)
    faces = topology.welded(vertices, shape.faces)[1]
    island, piece = topology.islands(faces), np.full(len(faces), -1)
    # A foot shows where it lies in the floor, but only on that one side.
    shown = area_vectors(corners) * size**2 * ~is_hidden[:, None]
    one_way = np.linalg.norm([np.bincount(island, column) for column in shown.T], axis=0)
    seen, own = np.bincount(island, areas * ~is_hidden), np.bincount(island, areas)
    is_enclosed = ((seen - one_way <= SEEN * own) & (seen < own / 2))[island]
    piece[is_hidden] = topology.islands(faces[is_hidden])
    shares = np.bincount(piece + 1, areas * np.where(is_enclosed, 1 / LEAST, 1 / JOINED))[1:] / areas.sum()
    if len(large := np.flatnonzero(shares > 1)):
        outside = triangles.build_tree(corners[~is_hidden & (areas > 1e-7 * areas.max())])
        for each in large:
            points = sample_triangles(corners[piece == each], JURY, rng)[0].astype(np.float32)
            shells[piece == each] = _is_lining(points, triangles.offsets(*outside, points))
    return Enclosed(shells, is_enclosed & ~shells)


def _is_lining(points: np.ndarray, ways_out: np.ndarray) -> bool:
    """A second skin lies about equally deep all round. A thing in a room is near its floor, or one wall."""
    shallow, deep = np.quantile(np.linalg.norm(ways_out, axis=1), [0.1, 0.9])
    is_even = deep <= min(EVEN * shallow, np.ptp(points, axis=0).max()) + ROUGH
    return bool(is_even and np.linalg.norm(poses.unit(ways_out).mean(0)) < ONE_SIDED)


def _hidden(vertices: np.ndarray, faces: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Whether a face lies before each point in every view. All is within a unit of the origin."""
    left = np.arange(len(points))
    for view in VIEWS:
        side = int(np.clip(np.sqrt(len(left)), 256, 2000))
        camera = poses.stood(view).T * [side / 2, side / 2, 1]
        corners, at = (each @ camera + [side / 2, side / 2, 0] for each in (vertices, points[left]))
        start, members = topology.incidence(at[:, :2].astype(np.int64) @ np.array([[side], [1]]), side * side)
        left = left[_behind(corners, faces, at, start, members, side)]
    return np.isin(np.arange(len(points)), left)


@compiled
def _behind(
    corners: np.ndarray, faces: np.ndarray, at: np.ndarray, start: np.ndarray, members: np.ndarray, side: int
) -> np.ndarray:
    """Exactly, for points `at` pixels and depths. `start` and `members` list those of each pixel."""
    found = np.zeros(len(at), np.bool_)
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, ay, az = corners[a, 0], corners[a, 1], corners[a, 2]
        ux, uy, uz = corners[b, 0] - ax, corners[b, 1] - ay, corners[b, 2] - az
        vx, vy, vz = corners[c, 0] - ax, corners[c, 1] - ay, corners[c, 2] - az
        area = ux * vy - uy * vx
        first, last = int(ay + min(0.0, uy, vy)), int(ay + max(0.0, uy, vy))
        for row in range(int(ax + min(0.0, ux, vx)), int(ax + max(0.0, ux, vx)) + 1):
            for slot in range(start[row * side + first], start[row * side + last + 1]):
                point = members[slot]
                x, y = at[point, 0] - ax, at[point, 1] - ay
                u, v = (x * vy - y * vx) / area, (y * ux - x * uy) / area
                is_inside = u >= -1e-9 and v >= -1e-9 and u + v <= 1 + 1e-9
                found[point] |= is_inside and az + u * uz + v * vz > at[point, 2] + THINNEST
    return found
