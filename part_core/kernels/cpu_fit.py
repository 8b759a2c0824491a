"""The compiled Gauss-Newton steps of `Kernels.fit`.

The unknowns are all lengths, so that one damping suits them: a turn at the part's longest half side, a shift,
and how far each face of its box moves.
"""

import numpy as np

from part_core.geometry import triangles
from part_core.geometry.compiled import compiled, inlined
from part_core.geometry.vectors import (
    HALF,
    ONE,
    ZERO,
    Pose,
    Vector,
    add,
    cross,
    load,
    load_at,
    load_pose,
    scaled,
    single,
    store_pose,
    sub,
    times,
    turn,
    turn_back,
)
from part_core.kernels.interface import (
    COVER_REACH,
    DAMPING,
    MAX_GROWTH,
    OUTSIDE_REACH,
    POINT,
    PROBE_WEIGHT,
    TINY,
    Field,
    Freedom,
    Masks,
    Parts,
)
from part_core.kernels.lookup import (
    agreement,
    near_box,
    shrinkage,
    to_target,
    tree_of,
    true_length,
    turn_normal,
)

RESIDUAL = 6  # the row and column of the (12, 12) system between the rigid unknowns and the scales


@inlined
def _robust(distance: float, scale: float) -> float:
    """Geman-McClure weight."""
    return ONE / (ONE + (distance / scale) ** 2) ** 2


@inlined
def _levers(parts: Parts, part: int, shrink: Vector) -> Vector:
    """One over each half side of the scaled box."""
    half = load(parts.half, part, 0)
    return np.sqrt(shrink[0]) / half[0], np.sqrt(shrink[1]) / half[1], np.sqrt(shrink[2]) / half[2]


@inlined
def _accumulate(
    system: np.ndarray,
    pose: Pose,
    levers: Vector,
    scales: int,
    local: Vector,
    direction: Vector,
    residual: float,
    weight: float,
) -> None:
    """Add one point of the part, which should move by -`residual` along `direction`."""
    a, b, c = cross(scaled(turn(pose, local), levers[0]), direction)
    if not scales:
        rigid = (a, b, c, direction[0], direction[1], direction[2], residual, ZERO)
        for i in range(6):
            for j in range(8):
                system[i, j] += weight * rigid[i] * rigid[j]
        return
    x, y, z = times(local, turn_back(pose, direction))
    x, y, z = times((x, y, z), levers) if scales == 3 else ((x + y + z) * levers[0], ZERO, ZERO)
    row = (a, b, c, direction[0], direction[1], direction[2], residual, x, y, z, ZERO, ZERO)
    for i in range(10):
        for j in range(12):
            system[i, j] += weight * row[i] * row[j]


@inlined
def _solve(system: np.ndarray, freedom: Freedom) -> None:
    """Damped, and in place: the step ends in the residual's column."""
    damping, size = (
        single(DAMPING) * (system[3, 3] + system[4, 4] + system[5, 5]) + single(1e-12),
        7 + freedom.scales,
    )
    is_free = freedom.turn + freedom.shift + (ZERO, ONE, ONE, ONE)
    for i in range(size):
        for j in range(size):
            system[i, j] *= is_free[i] * (ONE if j == RESIDUAL else is_free[j])
        system[i, i] += damping
    for i in range(size):
        for other in range(size * (i != RESIDUAL)):
            factor = system[other, i] / system[i, i] if other != i else ZERO
            for j in range(12):
                system[other, j] -= factor * system[i, j]
    for i in range(size):
        if i != RESIDUAL:
            system[i, RESIDUAL] /= -system[i, i]


@inlined
def _growth(step: float, shrink: float, most: float) -> float:
    factor = ONE + min(max(step, -MAX_GROWTH), MAX_GROWTH)
    return min(max(factor, np.sqrt(shrink) / most), np.sqrt(shrink) * most)


@inlined
def _moved(step: np.ndarray, pose: Pose, shrink: Vector, levers: Vector, freedom: Freedom) -> Pose:
    """Turned and scaled about its own centre."""
    x, y, z = scaled((step[0], step[1], step[2]), HALF * levers[0])
    s = single(2) / (ONE + x * x + y * y + z * z)  # the rotation of the quaternion (1, x, y, z)
    grow = (ONE, ONE, ONE)
    if freedom.scales:
        first = _growth(step[7] * levers[0], shrink[0], freedom.most)
        grow = (first, first, first)
        if freedom.scales == 3:
            grow = (
                first,
                _growth(step[8] * levers[1], shrink[1], freedom.most),
                _growth(step[9] * levers[2], shrink[2], freedom.most),
            )
    return (
        times(turn_back(pose, (ONE - s * (y * y + z * z), s * (x * y - z), s * (x * z + y))), grow),
        times(turn_back(pose, (s * (x * y + z), ONE - s * (x * x + z * z), s * (y * z - x))), grow),
        times(turn_back(pose, (s * (x * z - y), s * (y * z + x), ONE - s * (x * x + y * y))), grow),
        add(pose[3], (step[3], step[4], step[5])),
    )


@inlined
def _pull_part(
    system: np.ndarray,
    field: Field,
    parts: Parts,
    part: int,
    pose: Pose,
    scale: float,
    probes: int,
    scales: int,
) -> None:
    """Part to target. A buried or unseen sample counts only if it all but lies on the surface."""
    share, shrink = PROBE_WEIGHT * parts.area[part] / field.area / single(probes), shrinkage(pose)
    share /= np.sqrt(shrink[0] * shrink[1])
    levers = _levers(parts, part, shrink)
    for k in range(probes):
        local, normal = load_at(parts.samples, part, k), load_at(parts.normals, part, k)
        surfel, distance, direction, free_space = to_target(field, add(turn(pose, local), pose[3]))
        normal = turn_normal(pose, shrink, normal) if scales else turn(pose, normal)
        on = agreement(field, surfel, normal) * _robust(distance, scale)
        out = free_space * _robust(distance, OUTSIDE_REACH * scale) * min(distance / field.slack, ONE)
        _accumulate(system, pose, levers, scales, local, direction, distance, share * max(on, out))


@inlined
def _pull_target(
    system: np.ndarray,
    field: Field,
    parts: Parts,
    part: int,
    pose: Pose,
    scale: float,
    members: np.ndarray,
    share: float,
    scales: int,
) -> None:
    """Target to part, for the rows of `_gather`, each of which stands for `share`."""
    (packed, boxes), shrink = tree_of(parts, part), shrinkage(pose)
    levers, reach = _levers(parts, part, shrink), COVER_REACH * scale * np.sqrt(max(shrink))
    for row in range(len(members)):
        surfel = members[row, 0]
        local = times(turn_back(pose, sub(load(field.surfels, surfel, POINT), pose[3])), shrink)
        if not near_box(parts, part, local, reach):
            continue
        face, offset = triangles.nearest(packed, boxes, local, reach, members[row, 1])
        members[row, 1] = face
        if face >= 0:
            distance, normal = (
                true_length(shrink, offset),
                turn_normal(pose, shrink, load(packed, face, triangles.NORMAL)),
            )
            direction = turn_normal(pose, shrink, offset) if distance > TINY * scale else normal
            weight = share * agreement(field, surfel, normal) * _robust(distance, scale)
            _accumulate(
                system,
                pose,
                levers,
                scales,
                sub(local, offset) if scales else local,
                direction,
                -distance,
                weight,
            )


@inlined
def _gather(
    field: Field, parts: Parts, part: int, pose: Pose, reach: float, masks: Masks, index: int, out: np.ndarray
) -> int:
    """Write rows of a surfel that may pull on the pose and its nearest triangle so far. Returns how many."""
    count, shrink = 0, shrinkage(pose)
    reach *= np.sqrt(max(shrink))
    for surfel in range(masks.leading[index]):
        out[count, 0], out[count, 1] = surfel, -1
        if masks.label[index] >= 0:
            count += masks.label[index] == masks.owner[surfel]
        else:
            local = times(turn_back(pose, sub(load(field.surfels, surfel, POINT), pose[3])), shrink)
            count += near_box(parts, part, local, reach)
    return count


@compiled
def fit(
    start: int,
    stop: int,
    field: Field,
    parts: Parts,
    part: np.ndarray,
    poses: np.ndarray,
    scales: np.ndarray,
    probes: int,
    masks: Masks,
    freedom: Freedom,
) -> None:
    system, room = np.empty((12, 12), np.float32), np.empty((len(field.surfels), 2), np.int32)
    for index in range(start, stop):
        pose, share = load_pose(poses, index), ONE / single(masks.leading[index])
        count = _gather(field, parts, part[index], pose, 2 * COVER_REACH * scales[0], masks, index, room)
        for scale in scales:
            system[:] = 0
            _pull_part(system, field, parts, part[index], pose, scale, probes, freedom.scales)
            _pull_target(system, field, parts, part[index], pose, scale, room[:count], share, freedom.scales)
            _solve(system, freedom)
            shrink = shrinkage(pose)
            pose = _moved(system[:, RESIDUAL], pose, shrink, _levers(parts, part[index], shrink), freedom)
        store_pose(poses, index, pose)
