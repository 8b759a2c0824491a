"""Places in a target that look like a part's anchors.

Each match is a row: the anchor, and the points on which its four corners fall. The last is -1 for a triangle.
"""

from functools import cached_property
from itertools import permutations

import numpy as np

from part_core.exact.mesh import Mesh
from part_core.exact.posing import MAX_SCALE, RIGID, STRETCH, Anchors
from part_core.geometry import poses
from part_core.geometry.compiled import compiled, inlined
from part_core.geometry.keypoints import SPOTS
from part_core.geometry.sampling import area_vectors, sides_of
from part_core.geometry.threads import in_slices
from part_core.geometry.vectors import Vector, cross, dot, length, load, load_at, sub
from part_core.shape import Shape

ORDERS = np.array(list(permutations(range(3))))
FLAT = 2e-3  # sine of a bend under which an edge may be a diagonal, and so is no part of a corner
MAX_CREASES = 9  # at a corner; the tip of a cone has too many triples, and no anchor lies there
SHRINK = 4  # rounding is allowed for as in a copy this many times smaller than its part
SKEW = 12  # a stretch leaves a corner at least this much less solid than it was
UPPER = np.triu_indices(3)


class Block:
    """Some faces that lie together, and the tables in which anchors are looked up."""

    def __init__(self, mesh: Mesh, faces: np.ndarray, owner: np.ndarray, freedom: int) -> None:
        self.mesh, self.faces, self.owner, self.freedom = mesh, faces, owner, freedom

    def matches(self, anchors: Anchors, is_flat: bool) -> np.ndarray:
        if self.freedom != STRETCH:
            return _similar(self.mesh.tree.points, *self._triangles, anchors, self.freedom == RIGID)
        rows, products, solidity = self._flat_corners if is_flat else self._corners
        edges = (anchors.corners[:, 1:] - anchors.corners[:, :1]) @ anchors.frame
        if is_flat:
            edges[:, 2] = poses.unit(edges[:, 2])
        back = np.linalg.inv(edges)  # the transform's metric is back @ products @ back.T
        weights = np.einsum("aik,ajl->aijkl", back, back)
        weights = (weights + weights.swapaxes(3, 4) * (1 - np.eye(3)))[:, *UPPER][:, :, *UPPER]
        stops = np.searchsorted(-solidity, -_solidity(edges) / SKEW)
        errors = 2 * np.linalg.norm(back, axis=(1, 2))[:, None] * [anchors.slack, anchors.rounding]
        return _stretched(rows, products, stops, np.ascontiguousarray(weights, np.float32), errors)

    def rarest(self, anchors: Anchors) -> Anchors:
        """Of the part's own triangles, the one with the fewest matches here."""
        counts = np.bincount(self.matches(anchors, False)[:, 0], minlength=SPOTS)[:SPOTS]
        return anchors.only(int(counts.argmin()))

    @cached_property
    def _triangles(self) -> tuple[np.ndarray, np.ndarray]:
        """The faces, and their rising sides, in order of the middle one. Uniform: over the longest."""
        faces = self.mesh.faces[self.faces]
        sides = sides_of(self.mesh.tree.points[faces])
        sides /= 1 if self.freedom == RIGID else sides[:, 2:]
        order = np.argsort(sides[:, 1], kind="stable")
        return faces[order], np.ascontiguousarray(sides[order].T)

    @cached_property
    def _corners(self) -> tuple[np.ndarray, ...]:
        rows = corners(self.mesh, np.unique(self.mesh.faces[self.faces]), self.owner, FLAT)
        points = self.mesh.tree.points
        return _tabled(rows, points[rows[:, 1:]] - points[rows[:, :1]])

    @cached_property
    def _flat_corners(self) -> tuple[np.ndarray, ...]:
        rows = self.mesh.faces[self.faces][:, ORDERS].reshape(-1, 3)
        triangles = self.mesh.tree.points[rows]
        edges = [triangles[:, 1:] - triangles[:, :1], poses.unit(area_vectors(triangles))[:, None]]
        return _tabled(np.pad(rows, ((0, 0), (0, 1)), constant_values=-1), np.concatenate(edges, axis=1))


def _tabled(rows: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, ...]:
    """The rows, the (6, N) products of their edges, and their solidity, by which they fall."""
    solidity = _solidity(edges)
    order = np.argsort(-solidity, kind="stable")
    products = np.array(
        [np.einsum("ni,ni->n", edges[:, i], edges[:, j]) for i, j in zip(*UPPER, strict=True)], np.float32
    )
    return rows[order], np.ascontiguousarray(products[:, order]), solidity[order]


def _solidity(edges: np.ndarray) -> np.ndarray:
    """1 for the corner of a box, 0 for a flat one."""
    a, b, c = poses.unit(edges).swapaxes(0, 1)
    return np.abs(np.einsum("ni,ni->n", np.cross(a, b), c))


@compiled
def grown(rows: np.ndarray, count: int) -> np.ndarray:
    """`rows`, or a longer copy if it has no room after the first `count`."""
    return rows if count < len(rows) else np.concatenate((rows, rows))


@compiled
def _similar(
    points: np.ndarray,
    faces: np.ndarray,
    sides: np.ndarray,
    anchors: Anchors,
    is_rigid: bool,
) -> np.ndarray:
    out, count, alike = np.empty((64, 5), np.int32), 0, np.empty(len(faces), np.int32)
    for anchor in range(len(anchors.corners)):
        found, own, slack = _alike(sides, anchors, anchor, is_rigid, alike)
        for face in alike[:found]:
            for order in ORDERS:
                a, b, c = faces[face, order[0]], faces[face, order[1]], faces[face, order[2]]
                seen = _sides(load(points, a, 0), load(points, b, 0), load(points, c, 0), is_rigid)
                is_alike = max(abs(seen[0] - own[0]), abs(seen[1] - own[1]), abs(seen[2] - own[2])) <= slack
                if is_alike and 1 / MAX_SCALE <= seen[3] / own[3] <= MAX_SCALE:
                    out = grown(out, count)
                    out[count, 0], out[count, 1], out[count, 2], out[count, 3], out[count, 4] = (
                        anchor,
                        a,
                        b,
                        c,
                        -1,
                    )
                    count += 1
    return out[:count]


@inlined
def _alike(
    sides: np.ndarray, anchors: Anchors, anchor: int, is_rigid: bool, out: np.ndarray
) -> tuple[int, tuple[float, float, float, float], float]:
    """Write the faces with the anchor's sides. Returns how many, its `_sides`, and their slack."""
    table, count = anchors.corners, 0
    own = _sides(load_at(table, anchor, 0), load_at(table, anchor, 1), load_at(table, anchor, 2), is_rigid)
    slack = 2 * (anchors.slack + anchors.rounding)
    if not is_rigid:
        slack = 4 * (anchors.slack + SHRINK * anchors.rounding) / own[3]
    low, high = min(own[:3]), max(own[:3])
    middle = own[0] + own[1] + own[2] - low - high
    for face in range(np.searchsorted(sides[1], middle - slack), np.searchsorted(sides[1], middle + slack)):
        if abs(sides[0, face] - low) <= slack and abs(sides[2, face] - high) <= slack:
            out[count] = face
            count += 1
    return count, own, slack


@inlined
def _sides(a: Vector, b: Vector, c: Vector, is_rigid: bool) -> tuple[float, float, float, float]:
    """The three, over the longest unless `is_rigid`; and the longest."""
    ab, bc, ca = length(sub(a, b)), length(sub(b, c)), length(sub(c, a))
    unit = 1.0 if is_rigid else max(ab, bc, ca)
    return ab / unit, bc / unit, ca / unit, max(ab, bc, ca)


@compiled
def _stretched(
    rows: np.ndarray, products: np.ndarray, stops: np.ndarray, weights: np.ndarray, errors: np.ndarray
) -> np.ndarray:
    """The corners onto which a transform with a diagonal metric takes each anchor."""
    out, count, fits = np.empty((64, 5), np.int32), 0, np.empty(len(rows), np.bool_)
    least, most = np.float32(MAX_SCALE**-2), np.float32(MAX_SCALE**2)
    for anchor in range(len(stops)):
        w, relative, absolute = (
            weights[anchor],
            np.float32(errors[anchor, 0] ** 2),
            np.float32(errors[anchor, 1] ** 2),
        )
        for row in range(stops[anchor]):
            xx, xy, xz = (
                _metric(w, 0, products, row),
                _metric(w, 1, products, row),
                _metric(w, 2, products, row),
            )
            yy, yz, zz = (
                _metric(w, 3, products, row),
                _metric(w, 4, products, row),
                _metric(w, 5, products, row),
            )
            error = relative * max(xx, yy, zz) + absolute
            is_diagonal = (
                (xy * xy <= error * (xx + yy))
                & (xz * xz <= error * (xx + zz))
                & (yz * yz <= error * (yy + zz))
            )
            fits[row] = is_diagonal & (min(xx, yy, zz) >= least) & (max(xx, yy, zz) <= most)
        for row in range(stops[anchor]):
            if fits[row]:
                out = grown(out, count)
                out[count, 0] = anchor
                for corner in range(4):
                    out[count, 1 + corner] = rows[row, corner]
                count += 1
    return out[:count]


@inlined
def _metric(weights: np.ndarray, entry: int, products: np.ndarray, row: int) -> float:
    total = weights[entry, 0] * products[0, row]
    for k in range(1, 6):
        total += weights[entry, k] * products[k, row]
    return total


@compiled
def corners(mesh: Mesh, points: np.ndarray, owner: np.ndarray, flat: float) -> np.ndarray:
    """(N, 4): each of `points` with the far ends of any three of its creases among unowned faces."""
    out, count, ends = np.empty((64, 4), np.int32), 0, np.empty(MAX_CREASES + 1, np.int32)
    for point in points:
        creases = _creases(mesh, point, owner, flat, ends)
        for i in range(creases):
            for j in range(creases):
                for k in range(creases):
                    if i != j and j != k and k != i:
                        out = grown(out, count)
                        out[count, 0], out[count, 1], out[count, 2], out[count, 3] = (
                            point,
                            ends[i],
                            ends[j],
                            ends[k],
                        )
                        count += 1
    return out[:count]


@inlined
def _creases(mesh: Mesh, point: int, owner: np.ndarray, flat: float, ends: np.ndarray) -> int:
    """Write the far ends of the edges that do not lie within a plane. Returns how many; 0 if too many."""
    count, faces, points = 0, mesh.around[mesh.start[point] : mesh.start[point + 1]], mesh.tree.points
    for face in faces:
        for corner in range(3):
            end, is_new = mesh.faces[face, corner], owner[face] < 0
            for known in range(count):
                is_new &= ends[known] != end
            if end == point or not is_new:
                continue
            edge, own = sub(load(points, end, 0), load(points, point, 0)), _wing(mesh, face, point, end)
            is_bent, is_border = False, True
            for other in faces:
                if owner[other] < 0 and has_corner(mesh.faces, other, end):
                    wing = _wing(mesh, other, point, end)
                    a, b = cross(edge, own), cross(edge, wing)
                    is_bent |= length(cross(a, b)) > flat * length(a) * length(b)
                    is_border &= dot(a, b) >= 0
            if is_bent or is_border:
                ends[count] = end
                count += 1
                if count > MAX_CREASES:
                    return 0
    return count


@inlined
def _wing(mesh: Mesh, face: int, point: int, end: int) -> Vector:
    """From `point` to the face's third corner."""
    third = mesh.faces[face, 0] ^ mesh.faces[face, 1] ^ mesh.faces[face, 2] ^ point ^ end
    return sub(load(mesh.tree.points, third, 0), load(mesh.tree.points, point, 0))


@inlined
def has_corner(faces: np.ndarray, face: int, point: int) -> bool:
    return (faces[face, 0] == point) | (faces[face, 1] == point) | (faces[face, 2] == point)


def present(target: Shape, sides: np.ndarray, slacks: np.ndarray) -> np.ndarray:
    """Whether the target has a triangle with each of (M, 3) rising sides, to within its slack."""
    order, found = np.argsort(sides[:, 2] + slacks), np.zeros(len(sides), bool)
    highs, lows = (sides[:, 2] + slacks)[order], (sides[:, 2] - slacks)[order]
    lows = np.minimum.accumulate(lows[::-1])[::-1].copy()
    in_slices(
        _mark,
        len(target.faces),
        target.vertices,
        target.faces,
        sides[order],
        slacks[order],
        lows,
        highs,
        found,
    )
    return found[np.argsort(order)]


@compiled
def _mark(
    start: int,
    stop: int,
    vertices: np.ndarray,
    faces: np.ndarray,
    sides: np.ndarray,
    slacks: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    found: np.ndarray,
) -> None:
    for face in range(start, stop):
        a, b, c, high = _sides(
            load(vertices, faces[face, 0], 0),
            load(vertices, faces[face, 1], 0),
            load(vertices, faces[face, 2], 0),
            True,
        )
        low = min(a, b, c)
        for row in range(np.searchsorted(highs, high), len(sides)):
            if lows[row] > high:
                break
            gap = max(
                abs(low - sides[row, 0]),
                abs(a + b + c - low - high - sides[row, 1]),
                abs(high - sides[row, 2]),
            )
            if gap <= slacks[row] and not found[row]:
                found[row] = True
