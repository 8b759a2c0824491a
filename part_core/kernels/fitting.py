"""The kernel of `Kernels.fit`. A block takes a candidate through all its steps, and each lane some points.

The unknowns are all lengths, so that one damping suits them: a turn at the part's longest half side, a shift,
and how far each face of its box moves.
"""

import math

import numpy as np

from part_core.geometry import triangles
from part_core.geometry.compiled import inlined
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
from part_core.kernels.block import Block, barrier, kernel, spread, sum_lanes
from part_core.kernels.interface import TINY, Field, Freedom, Masks, Parts
from part_core.kernels.lookup import (
    agreement,
    in_part_frame,
    near_box,
    shrinkage,
    to_target,
    tree_of,
    true_length,
    turn_normal,
)

DAMPING = single(0.004)  # of a Gauss-Newton step; holds still what the surfaces leave free
OUTSIDE_REACH = single(3)  # a sample in empty space is pulled in from this many scales away
COVER_REACH = single(3)  # a target point further than this many scales pulls on nothing
MAX_GROWTH = single(0.25)  # relative change of a scale in one step
PROBE_WEIGHT = single(0.25)  # of part-to-target against target-to-part, which is the exact one
ROWS, WIDTH = 10, 12  # of the normal equations, which are stored row by row and padded for vector units
RESIDUAL = 6  # their row and column between the rigid unknowns and the scales


@kernel(shared=ROWS * WIDTH)
def fit(
    block: Block,
    field: Field,
    parts: Parts,
    part: np.ndarray,
    poses: np.ndarray,
    scales: np.ndarray,
    probes: int,
    masks: Masks,
    freedom: Freedom,
    room: np.ndarray,
) -> None:
    """Moves `poses`. Each lane lists its target points in its rows of `room`, (blocks, lanes, K, 2)."""
    own, rows = part[block.item], room[block.number, block.lane]
    members = rows[: _gather(block, field, parts, own, poses, scales[0], masks, rows)]
    for scale in scales:
        _pull_part(block, field, parts, own, poses, scale, probes, freedom.scales)
        _pull_target(block, field, parts, own, poses, scale, masks, members, freedom.scales)
        sum_lanes(block, block.shared[0, : ROWS * WIDTH])
        if block.lane == 0:
            _step(block, parts, own, poses, freedom)
        barrier()


@inlined
def _robust(distance: float, scale: float) -> float:
    """Geman-McClure weight."""
    return ONE / (ONE + (distance / scale) ** 2) ** 2


@inlined
def _levers(parts: Parts, part: int, shrink: Vector) -> Vector:
    """One over each half side of the scaled box."""
    half = load(parts.half, part, 0)
    return math.sqrt(shrink[0]) / half[0], math.sqrt(shrink[1]) / half[1], math.sqrt(shrink[2]) / half[2]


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
                system[i * WIDTH + j] += weight * rigid[i] * rigid[j]
        return
    x, y, z = times(local, turn_back(pose, direction))
    x, y, z = times((x, y, z), levers) if scales == 3 else ((x + y + z) * levers[0], ZERO, ZERO)
    row = (a, b, c, direction[0], direction[1], direction[2], residual, x, y, z, ZERO, ZERO)
    for i in range(ROWS):
        for j in range(WIDTH):
            system[i * WIDTH + j] += weight * row[i] * row[j]


@inlined
def _solve(system: np.ndarray, freedom: Freedom) -> None:
    """Damped, and in place: the step ends at the start of `system`."""
    shifts = system[3 * WIDTH + 3] + system[4 * WIDTH + 4] + system[5 * WIDTH + 5]
    damping, size = DAMPING * shifts + single(1e-12), 7 + freedom.scales
    is_free = freedom.turn + (ONE, ONE, ONE, ZERO, ONE, ONE, ONE)  # noqa: RUF005
    for i in range(size):
        for j in range(size):
            system[i * WIDTH + j] *= is_free[i] * (ONE if j == RESIDUAL else is_free[j])
        system[i * WIDTH + i] += damping
    for i in range(size):
        for other in range(size):
            if i != RESIDUAL and other != i:
                factor = system[other * WIDTH + i] / system[i * WIDTH + i]
                for j in range(WIDTH):
                    system[other * WIDTH + j] -= factor * system[i * WIDTH + j]
    for i in range(size):
        system[i] = -system[i * WIDTH + RESIDUAL] / system[i * WIDTH + i]


@inlined
def _growth(step: float, shrink: float, most: float) -> float:
    factor = ONE + min(max(step, -MAX_GROWTH), MAX_GROWTH)
    return min(max(factor, math.sqrt(shrink) / most), math.sqrt(shrink) * most)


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
def _step(block: Block, parts: Parts, part: int, poses: np.ndarray, freedom: Freedom) -> None:
    system, pose = block.shared[0], load_pose(poses, block.item)
    shrink = shrinkage(pose)
    _solve(system, freedom)
    store_pose(poses, block.item, _moved(system, pose, shrink, _levers(parts, part, shrink), freedom))


@inlined
def _pull_part(
    block: Block,
    field: Field,
    parts: Parts,
    part: int,
    poses: np.ndarray,
    scale: float,
    probes: int,
    scales: int,
) -> None:
    """Starts the lane's system, part to target. A buried or unseen sample counts only on the surface."""
    system, pose = block.shared[block.lane], load_pose(poses, block.item)
    for index in range(ROWS * WIDTH):
        system[index] = ZERO
    share, shrink = PROBE_WEIGHT * parts.area[part] / field.area / single(probes), shrinkage(pose)
    share /= math.sqrt(shrink[0] * shrink[1])
    levers = _levers(parts, part, shrink)
    for k in spread(block, probes):
        local, normal = load_at(parts.samples, part, k), load_at(parts.normals, part, k)
        surfel, distance, direction, free_space = to_target(field, add(turn(pose, local), pose[3]))
        normal = turn_normal(pose, shrink, normal) if scales else turn(pose, normal)
        on = agreement(field, surfel, normal) * _robust(distance, scale)
        out = free_space * _robust(distance, OUTSIDE_REACH * scale) * min(distance / field.slack, ONE)
        _accumulate(system, pose, levers, scales, local, direction, distance, share * max(on, out))


@inlined
def _pull_target(
    block: Block,
    field: Field,
    parts: Parts,
    part: int,
    poses: np.ndarray,
    scale: float,
    masks: Masks,
    members: np.ndarray,
    scales: int,
) -> None:
    """Target to part, for the rows of `_gather`."""
    system, pose = block.shared[block.lane], load_pose(poses, block.item)
    share = ONE / single(masks.leading[block.item])
    (packed, boxes), shrink = tree_of(parts, part), shrinkage(pose)
    levers, reach = _levers(parts, part, shrink), COVER_REACH * scale * math.sqrt(max(shrink))
    for row in range(len(members)):
        surfel = members[row, 0]
        local = in_part_frame(field, surfel, pose, shrink)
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
    block: Block,
    field: Field,
    parts: Parts,
    part: int,
    poses: np.ndarray,
    scale: float,
    masks: Masks,
    out: np.ndarray,
) -> int:
    """Write rows of a surfel that may pull on the pose and its nearest triangle so far. Returns how many."""
    pose, label = load_pose(poses, block.item), masks.label[block.item]
    count, shrink = 0, shrinkage(pose)
    reach = single(2) * COVER_REACH * scale * math.sqrt(max(shrink))
    for surfel in spread(block, masks.leading[block.item]):
        out[count, 0], out[count, 1] = surfel, -1
        if label >= 0:
            count += label == masks.owner[surfel]
        else:
            local = in_part_frame(field, surfel, pose, shrink)
            count += near_box(parts, part, local, reach)
    return count
