"""The kernels as compiled loops, threaded over sites or poses."""

from dataclasses import dataclass

import numpy as np

from part_core.geometry import triangles
from part_core.geometry.compiled import compiled, inlined
from part_core.geometry.threads import in_slices
from part_core.geometry.vectors import (
    HALF,
    ONE,
    ZERO,
    Pose,
    Vector,
    add,
    compose,
    cross,
    length,
    load,
    load_at,
    load_pose,
    move,
    scaled,
    single,
    store_pose,
    sub,
    turn,
    turn_back,
)
from part_core.kernels.interface import (
    CLEARANCE_STEPS,
    COVER_REACH,
    DAMPING,
    EARLY_PROBES,
    MAX_MISSES,
    OUTSIDE_REACH,
    POINT,
    PROBE_WEIGHT,
    SCREEN_PROBES,
    SIZE_SLACK,
    TINY,
    Anchors,
    Field,
    Masks,
    Parts,
    Sites,
)
from part_core.kernels.lookup import agreement, near_box, node_of, to_target, tree_of


@dataclass(frozen=True)
class CpuKernels:
    field: Field
    parts: Parts

    def match(
        self, anchors: Anchors, sites: Sites, worth: np.ndarray, tolerance: float, keep: int
    ) -> tuple[np.ndarray, np.ndarray]:
        best = np.full((len(sites.pose), keep), -1, np.int64)
        gain = np.zeros(best.shape, np.float32)
        in_slices(
            _match,
            len(best),
            self.field,
            self.parts,
            anchors,
            sites,
            worth,
            single(tolerance),
            best,
            gain,
        )
        return best, gain

    def fit(
        self, part: np.ndarray, pose: np.ndarray, scales: np.ndarray, probes: int, masks: Masks
    ) -> np.ndarray:
        pose, scales = pose.copy(), scales.astype(np.float32)
        in_slices(_fit, len(part), self.field, self.parts, part, pose, scales, probes, masks)
        return pose

    def probe(self, part: np.ndarray, pose: np.ndarray, probes: int) -> tuple[np.ndarray, ...]:
        disc = np.empty((len(part), probes), np.int32)
        values = np.empty((3, len(part), probes), np.float32)
        in_slices(_probe, len(part), self.field, self.parts, part, pose, disc, values)
        return disc, *values

    def cover(
        self, part: np.ndarray, pose: np.ndarray, discs: np.ndarray, reach: float, twist: float
    ) -> np.ndarray:
        out = np.empty((len(part), len(discs)), np.float32)
        in_slices(
            _cover, len(part), self.field, self.parts, part, pose, single(reach), single(twist), discs, out
        )
        return out


@inlined
def _sticks_out(field: Field, parts: Parts, part: int, pose: Pose, slack: float) -> bool:
    limit, misses = slack * single(CLEARANCE_STEPS) / field.cell, 0
    for k in range(SCREEN_PROBES):
        if field.clearance[node_of(field, move(pose, load_at(parts.samples, part, k)))] > limit:
            misses += 1
            if misses > (1 if k < EARLY_PROBES else MAX_MISSES):
                return True
    return False


@inlined
def _gain(
    field: Field, parts: Parts, part: int, pose: Pose, slack: float, worth: np.ndarray, floor: float
) -> float:
    """Gives up, with 0, once it cannot pass `floor`."""
    share = parts.area[part] / single(SCREEN_PROBES)
    total = ZERO
    for k in range(SCREEN_PROBES):
        if (total + single(SCREEN_PROBES - k)) * share <= floor:
            return ZERO
        disc, distance, _, emptiness = to_target(field, move(pose, load_at(parts.samples, part, k)))
        far = min(distance / slack, ONE) ** 2
        fit = (ONE - far) * agreement(field, disc, turn(pose, load_at(parts.normals, part, k)))
        total += worth[disc] * (fit - far * emptiness)
    return total * share


@inlined
def _rank(anchors: Anchors, best: np.ndarray, gain: np.ndarray, site: int, anchor: int, value: float) -> None:
    """Insert into a site's sorted short list, in place of the same part or else of the last."""
    slot = 0
    while (
        slot < best.shape[1] - 1
        and best[site, slot] >= 0
        and anchors.part[best[site, slot]] != anchors.part[anchor]
    ):
        slot += 1
    if value > gain[site, slot]:
        while slot > 0 and value > gain[site, slot - 1]:
            best[site, slot], gain[site, slot] = best[site, slot - 1], gain[site, slot - 1]
            slot -= 1
        best[site, slot], gain[site, slot] = anchor, value


@inlined
def _match(
    start: int,
    stop: int,
    field: Field,
    parts: Parts,
    anchors: Anchors,
    sites: Sites,
    worth: np.ndarray,
    tolerance: float,
    best: np.ndarray,
    gain: np.ndarray,
) -> None:
    for site in range(start, stop):
        frame = load_pose(sites.pose, site)
        for anchor in range(sites.start[site], sites.stop[site]):
            part, floor = anchors.part[anchor], gain[site, -1]
            if parts.area[part] > floor:
                pose = compose(frame, load_pose(anchors.pose, anchor))
                slack = tolerance + SIZE_SLACK * parts.half[part, 0]
                if not _sticks_out(field, parts, part, pose, slack):
                    _rank(
                        anchors,
                        best,
                        gain,
                        site,
                        anchor,
                        _gain(field, parts, part, pose, slack, worth, floor),
                    )


@inlined
def _robust(distance: float, scale: float) -> float:
    """Geman-McClure weight."""
    return ONE / (ONE + (distance / scale) ** 2) ** 2


@inlined
def _accumulate(system: np.ndarray, arm: Vector, direction: Vector, residual: float, weight: float) -> None:
    """Add one point, which should move by -`residual` along `direction`, to the (6, 8) normal equations."""
    a, b, c = cross(arm, direction)
    row = (a, b, c, direction[0], direction[1], direction[2], residual, ZERO)
    for i in range(6):
        for j in range(8):
            system[i, j] += weight * row[i] * row[j]


@inlined
def _step(system: np.ndarray, pose: Pose, size: float) -> Pose:
    """Solve the damped system in place, and move the pose about its own centre."""
    damping = single(DAMPING) * (system[3, 3] + system[4, 4] + system[5, 5]) + single(1e-12)
    for i in range(6):
        system[i, i] += damping
    for i in range(6):
        for other in range(6):
            factor = system[other, i] / system[i, i] if other != i else ZERO
            for j in range(8):
                system[other, j] -= factor * system[i, j]
    for i in range(6):
        system[i, 6] /= -system[i, i]
    x, y, z = scaled((system[0, 6], system[1, 6], system[2, 6]), HALF / size)
    s = single(2) / (ONE + x * x + y * y + z * z)  # the rotation of the quaternion (1, x, y, z)
    return (
        turn_back(pose, (ONE - s * (y * y + z * z), s * (x * y - z), s * (x * z + y))),
        turn_back(pose, (s * (x * y + z), ONE - s * (x * x + z * z), s * (y * z - x))),
        turn_back(pose, (s * (x * z - y), s * (y * z + x), ONE - s * (x * x + y * y))),
        add(pose[3], (system[3, 6], system[4, 6], system[5, 6])),
    )


@inlined
def _pull_part(
    system: np.ndarray, field: Field, parts: Parts, part: int, pose: Pose, scale: float, probes: int
) -> None:
    """Part to target. A buried or unseen sample counts only if it all but lies on the surface."""
    share = PROBE_WEIGHT * parts.area[part] / field.area / single(probes)
    for k in range(probes):
        arm = turn(pose, load_at(parts.samples, part, k))
        disc, distance, direction, emptiness = to_target(field, add(arm, pose[3]))
        on = agreement(field, disc, turn(pose, load_at(parts.normals, part, k))) * _robust(distance, scale)
        out = emptiness * _robust(distance, OUTSIDE_REACH * scale) * min(distance / field.slack, ONE)
        _accumulate(system, scaled(arm, ONE / parts.half[part, 0]), direction, distance, share * max(on, out))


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
) -> None:
    """Target to part, for the rows of `_gather`, each of which stands for `share`."""
    packed, boxes = tree_of(parts, part)
    for row in range(len(members)):
        disc = members[row, 0]
        arm = sub(load(field.discs, disc, POINT), pose[3])
        local = turn_back(pose, arm)
        if not near_box(parts, part, local, COVER_REACH * scale):
            continue
        face, offset = triangles.nearest(packed, boxes, local, COVER_REACH * scale, members[row, 1])
        members[row, 1] = face
        if face >= 0:
            distance, normal = length(offset), load(packed, face, triangles.NORMAL)
            direction = scaled(offset, ONE / distance) if distance > TINY * scale else normal
            weight = share * agreement(field, disc, turn(pose, normal)) * _robust(distance, scale)
            _accumulate(
                system, scaled(arm, ONE / parts.half[part, 0]), turn(pose, direction), -distance, weight
            )


@inlined
def _gather(
    field: Field, parts: Parts, part: int, pose: Pose, reach: float, masks: Masks, index: int, out: np.ndarray
) -> int:
    """Write rows of a disc that may pull on the pose and its nearest triangle so far. Returns how many."""
    count = 0
    for disc in range(masks.leading[index]):
        out[count, 0], out[count, 1] = disc, -1
        if masks.label[index] >= 0:
            count += masks.label[index] == masks.owner[disc]
        else:
            count += near_box(
                parts, part, turn_back(pose, sub(load(field.discs, disc, POINT), pose[3])), reach
            )
    return count


@compiled
def _fit(
    start: int,
    stop: int,
    field: Field,
    parts: Parts,
    part: np.ndarray,
    poses: np.ndarray,
    scales: np.ndarray,
    probes: int,
    masks: Masks,
) -> None:
    system, room = np.empty((6, 8), np.float32), np.empty((len(field.discs), 2), np.int32)
    for index in range(start, stop):
        pose, share = load_pose(poses, index), ONE / single(masks.leading[index])
        count = _gather(field, parts, part[index], pose, 2 * COVER_REACH * scales[0], masks, index, room)
        for scale in scales:
            system[:] = 0
            _pull_part(system, field, parts, part[index], pose, scale, probes)
            _pull_target(system, field, parts, part[index], pose, scale, room[:count], share)
            pose = _step(system, pose, parts.half[part[index], 0])
        store_pose(poses, index, pose)


@inlined
def _probe(
    start: int,
    stop: int,
    field: Field,
    parts: Parts,
    part: np.ndarray,
    poses: np.ndarray,
    discs: np.ndarray,
    values: np.ndarray,
) -> None:
    for index in range(start, stop):
        pose = load_pose(poses, index)
        for k in range(discs.shape[1]):
            disc, distance, _, emptiness = to_target(
                field, move(pose, load_at(parts.samples, part[index], k))
            )
            discs[index, k], values[0, index, k], values[2, index, k] = disc, distance, emptiness
            values[1, index, k] = agreement(field, disc, turn(pose, load_at(parts.normals, part[index], k)))


@inlined
def _cover(
    start: int,
    stop: int,
    field: Field,
    parts: Parts,
    part: np.ndarray,
    poses: np.ndarray,
    reach: float,
    twist: float,
    discs: np.ndarray,
    out: np.ndarray,
) -> None:
    for index in range(start, stop):
        pose = load_pose(poses, index)
        packed, boxes = tree_of(parts, part[index])
        for column, disc in enumerate(discs):
            local = turn_back(pose, sub(load(field.discs, disc, POINT), pose[3]))
            distance = reach
            if near_box(parts, part[index], local, reach):
                face, offset = triangles.nearest(packed, boxes, local, reach)
                if face >= 0:
                    normal = turn(pose, load(packed, face, triangles.NORMAL))
                    distance = length(offset) + twist * (ONE - agreement(field, disc, normal))
            out[index, column] = min(distance, reach)
