"""From four corners in the target to the transform of a whole part.

An anchor is small, so its transform errs more the further one goes from it. Probes are therefore looked up
in an order in which each is still predicted well, and each refines an affine fit by recursive least squares.
"""

from typing import NamedTuple

import numpy as np

from part_core.geometry import kdtree
from part_core.geometry.compiled import compiled, inlined
from part_core.geometry.vectors import Vector, add, cross, length, load, load_at, scaled, sub

RIGID, UNIFORM, STRETCH = range(3)  # freedoms, in the order of the setting `scale`
PRECISION = 2e-4  # of a part's radius: how far a copy's vertex may stray, besides rounding
MAX_SCALE = 50.0  # and its inverse; levels are known to use 0.3 to 11
PROBES = 20  # of an anchor
MAX_LEVERAGE = 12.0  # a probe's predicted error over a vertex's own
HEAD_START = 4  # by which a lenient search lets misses outnumber hits


class Anchors(NamedTuple):
    corners: np.ndarray  # (A, 4, 3)
    inverse: np.ndarray  # (A, 4, 4) of the corners as homogeneous rows
    frame: np.ndarray  # (A, 3, 3) the axes of a stretch
    probes: np.ndarray  # (A, K, 3)
    slack: float  # PRECISION of the radius
    rounding: float

    @classmethod
    def of(
        cls,
        corners: np.ndarray,
        frames: np.ndarray,
        points: np.ndarray,
        needed: np.ndarray,
        radius: float,
        rounding: float,
    ) -> "Anchors":
        """Each of `corners` with each of `frames`."""
        inverse = np.linalg.inv(np.concatenate([corners, np.ones((len(corners), 4, 1))], axis=2))
        points = points[needed]
        probes = np.array([points[_plan(points, each)] for each in inverse])
        tables = (np.concatenate([table] * len(frames)) for table in (corners, inverse, probes))
        corners, inverse, probes = (np.ascontiguousarray(table) for table in tables)
        return cls(
            corners,
            inverse,
            np.repeat(frames, len(corners) // len(frames), 0),
            probes,
            PRECISION * radius,
            rounding,
        )

    def only(self, index: int) -> "Anchors":
        corners, inverse, frame, probes = (table[index : index + 1] for table in self[:4])
        return Anchors(corners, inverse, frame, probes, self.slack, self.rounding)


class Fit(NamedTuple):
    """Room for one hypothesis."""

    affine: np.ndarray  # (4, 3), for homogeneous rows
    spread: np.ndarray  # (5, 4): its covariance, and a row to work in
    source: np.ndarray  # (N, 3) points of the part, and
    image: np.ndarray  # (N, 3) where they were found
    stack: np.ndarray
    near: np.ndarray


@compiled
def room_for(pairs: int) -> Fit:
    source, image = np.empty((pairs + 4 + PROBES, 3)), np.empty((pairs + 4 + PROBES, 3))
    stack, near = np.empty(kdtree.STACK, np.int64), np.empty(32, np.int64)
    return Fit(np.empty((4, 3)), np.empty((5, 4)), source, image, stack, near)


@compiled
def _plan(points: np.ndarray, inverse: np.ndarray) -> np.ndarray:
    """Every other probe is the worst predicted point that is still predicted well enough."""
    spread, is_used = np.empty((5, 4)), np.zeros(len(points), np.bool_)
    _start(spread, inverse)
    plan = np.empty(min(PROBES, len(points)), np.int64)
    for step in range(len(plan)):
        best, most = 0, -np.inf
        for index in range(len(points)):
            if not is_used[index]:
                leverage = _leverage(spread, load(points, index, 0))
                merit = leverage if leverage <= MAX_LEVERAGE else 1 + 1 / leverage
                if merit > most:
                    best, most = index, merit
                if step % 2 and leverage <= MAX_LEVERAGE:  # any vertex will do, and tells twins apart
                    best = index
                    break
        plan[step], is_used[best] = best, True
        _narrow(spread, _leverage(spread, load(points, best, 0)))
    return plan


@inlined
def _start(spread: np.ndarray, inverse: np.ndarray) -> None:
    for i in range(4):
        for j in range(4):
            spread[i, j] = 0
            for k in range(4):
                spread[i, j] += inverse[i, k] * inverse[j, k]


@inlined
def _leverage(spread: np.ndarray, point: Vector) -> float:
    """It leaves the covariance times the point in the last row."""
    for i in range(4):
        spread[4, i] = (
            spread[i, 0] * point[0] + spread[i, 1] * point[1] + spread[i, 2] * point[2] + spread[i, 3]
        )
    return np.sqrt(
        abs(spread[4, 0] * point[0] + spread[4, 1] * point[1] + spread[4, 2] * point[2] + spread[4, 3])
    )


@inlined
def _narrow(spread: np.ndarray, leverage: float) -> None:
    for i in range(4):
        for j in range(4):
            spread[i, j] -= spread[4, i] * spread[4, j] / (1 + leverage**2)


@inlined
def _store(table: np.ndarray, row: int, point: Vector) -> None:
    table[row, 0], table[row, 1], table[row, 2] = point


@inlined
def pair(fit: Fit, row: int, source: Vector, image: Vector) -> None:
    _store(fit.source, row, source)
    _store(fit.image, row, image)


@inlined
def slack_of(anchors: Anchors, fit: Fit) -> float:
    scale = max(
        length(load(fit.affine, 0, 0)), length(load(fit.affine, 1, 0)), length(load(fit.affine, 2, 0))
    )
    return anchors.slack * scale + anchors.rounding


@inlined
def grow(
    tree: kdtree.Tree, anchors: Anchors, row: np.ndarray, freedom: int, hand: int, is_lenient: bool, fit: Fit
) -> int:
    """Fit the affine map of a row of `matching`, if it has this `hand`. Returns its pairs; 0 if it fails."""
    anchor, count = row[0], 4 if row[4] >= 0 else 3
    for corner in range(count):
        pair(fit, corner, load_at(anchors.corners, anchor, corner), load(tree.points, row[1 + corner], 0))
    if count == 3:
        _raise(anchors, anchor, freedom, hand, fit)
    if _volume(fit.image) * _volume(anchors.corners[anchor]) * hand <= 0:
        return 0
    for i in range(4):
        for axis in range(3):
            fit.affine[i, axis] = 0
            for k in range(4):
                fit.affine[i, axis] += anchors.inverse[anchor, i, k] * fit.image[k, axis]
    _start(fit.spread, anchors.inverse[anchor])
    slack, lead = slack_of(anchors, fit), HEAD_START
    for probe in range(anchors.probes.shape[1]):
        point, guess = load_at(anchors.probes, anchor, probe), load(fit.affine, 3, 0)
        for axis in range(3):
            guess = add(guess, scaled(load(fit.affine, axis, 0), point[axis]))
        leverage = _leverage(fit.spread, point)
        found = kdtree.within(tree, guess, 2 * slack * (1 + leverage), fit.stack, fit.near[:0])[1]
        lead += 1 if found >= 0 else -1
        if found < 0:
            if not is_lenient or lead < 0:
                return 0
            continue
        pair(fit, count, point, load(tree.points, found, 0))
        for i in range(4):
            for axis in range(3):
                fit.affine[i, axis] += (
                    fit.spread[4, i] * (fit.image[count, axis] - guess[axis]) / (1 + leverage**2)
                )
        _narrow(fit.spread, leverage)
        count += 1
    return count


@inlined
def _raise(anchors: Anchors, anchor: int, freedom: int, hand: int, fit: Fit) -> None:
    """Put the fourth corner's image above the triangle's. A flat part is not stretched across itself."""
    own, normal = _normal(fit.source), _normal(fit.image)
    height = length(sub(load_at(anchors.corners, anchor, 3), load(fit.source, 0, 0)))
    height *= np.sqrt(length(normal) / length(own)) if freedom == UNIFORM else 1.0
    _store(
        fit.image, 3, add(load(fit.image, 0, 0), scaled(normal, hand * height / max(length(normal), 1e-300)))
    )


@inlined
def _normal(corners: np.ndarray) -> Vector:
    return cross(sub(load(corners, 1, 0), load(corners, 0, 0)), sub(load(corners, 2, 0), load(corners, 0, 0)))


@inlined
def _volume(corners: np.ndarray) -> float:
    normal, rise = _normal(corners), sub(load(corners, 3, 0), load(corners, 0, 0))
    return normal[0] * rise[0] + normal[1] * rise[1] + normal[2] * rise[2]


@compiled
def settle(fit: Fit, count: int, frame: np.ndarray, freedom: int, hand: int, pose: np.ndarray) -> None:
    """Write the (3, 4) pose of this freedom that is best for the first `count` pairs."""
    means, moments, squares, scale = np.zeros((2, 3)), np.zeros((3, 3)), np.zeros(3), np.ones(3)
    for row in range(count):
        for axis in range(3):
            means[0, axis] += fit.source[row, axis] / count
            means[1, axis] += fit.image[row, axis] / count
    for row in range(count):
        offset = sub(load(fit.source, row, 0), load(means, 0, 0))
        for j in range(3):
            along = offset[0] * frame[0, j] + offset[1] * frame[1, j] + offset[2] * frame[2, j]
            squares[j] += along**2
            for i in range(3):
                moments[i, j] += (fit.image[row, i] - means[1, i]) * along
    for j in range(3 * (freedom == STRETCH)):
        image = scaled(load(fit.affine, 0, 0), frame[0, j])
        for axis in (1, 2):
            image = add(image, scaled(load(fit.affine, axis, 0), frame[axis, j]))
        scale[j] = length(image)
    turn, total = _nearest_turn(moments, scale, hand), squares[0] + squares[1] + squares[2]
    shared = 0.0
    for j in range(3):
        gain = turn[0, j] * moments[0, j] + turn[1, j] * moments[1, j] + turn[2, j] * moments[2, j]
        shared += gain / total
        if freedom == STRETCH and squares[j] > PRECISION**2 * total:
            scale[j] = gain / squares[j]
    for i in range(3):
        pose[i, 3] = means[1, i]
        for k in range(3):
            pose[i, k] = 0
            for j in range(3):
                pose[i, k] += turn[i, j] * (shared if freedom == UNIFORM else scale[j]) * frame[k, j]
            pose[i, 3] -= pose[i, k] * means[0, k]


@compiled
def _nearest_turn(moments: np.ndarray, scale: np.ndarray, hand: int) -> np.ndarray:
    """Kabsch's solution, with a determinant of `hand`."""
    turn = np.empty((3, 3))
    for i in range(3):
        for j in range(3):
            turn[i, j] = moments[i, j] * scale[j]
    u, _, vt = np.linalg.svd(turn)
    left = cross((u[0, 0], u[1, 0], u[2, 0]), (u[0, 1], u[1, 1], u[2, 1]))
    right = cross(load(vt, 0, 0), load(vt, 1, 0))
    for i in range(3):
        for j in range(3):
            turn[i, j] = u[i, 0] * vt[0, j] + u[i, 1] * vt[1, j] + hand * left[i] * right[j]
    return turn
