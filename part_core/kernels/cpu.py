"""The kernels as compiled loops, threaded over sites or poses."""

from dataclasses import dataclass

import numpy as np

from part_core.geometry import triangles
from part_core.geometry.compiled import inlined
from part_core.geometry.threads import in_slices
from part_core.geometry.vectors import (
    ONE,
    ZERO,
    Pose,
    compose,
    load,
    load_at,
    load_pose,
    move,
    single,
    sub,
    times,
    turn,
    turn_back,
)
from part_core.kernels import cpu_fit
from part_core.kernels.interface import (
    CLEARANCE_STEPS,
    EARLY_PROBES,
    MAX_MISSES,
    POINT,
    RIGID,
    SCREEN_PROBES,
    SIZE_SLACK,
    Anchors,
    Field,
    Freedom,
    Masks,
    Parts,
    Sites,
)
from part_core.kernels.lookup import (
    agreement,
    near_box,
    node_of,
    shrinkage,
    to_target,
    tree_of,
    true_length,
    turn_normal,
)


@dataclass(frozen=True)
class CpuKernels:
    field: Field
    parts: Parts

    def on(self, field: Field) -> "CpuKernels":
        return CpuKernels(field, self.parts)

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
        self,
        part: np.ndarray,
        pose: np.ndarray,
        scales: np.ndarray,
        probes: int,
        masks: Masks,
        freedom: Freedom = RIGID,
    ) -> np.ndarray:
        pose, scales = pose.copy(), scales.astype(np.float32)
        in_slices(cpu_fit.fit, len(part), self.field, self.parts, part, pose, scales, probes, masks, freedom)
        return pose

    def probe(self, part: np.ndarray, pose: np.ndarray, probes: int) -> tuple[np.ndarray, ...]:
        surfel = np.empty((len(part), probes), np.int32)
        values = np.empty((3, len(part), probes), np.float32)
        in_slices(_probe, len(part), self.field, self.parts, part, pose, surfel, values)
        return surfel, *values

    def cover(
        self, part: np.ndarray, pose: np.ndarray, surfels: np.ndarray, reach: float, twist: float
    ) -> np.ndarray:
        out = np.empty((len(part), len(surfels)), np.float32)
        in_slices(
            _cover, len(part), self.field, self.parts, part, pose, single(reach), single(twist), surfels, out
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
        surfel, distance, _, free_space = to_target(field, move(pose, load_at(parts.samples, part, k)))
        far = min(distance / slack, ONE) ** 2
        fit = (ONE - far) * agreement(field, surfel, turn(pose, load_at(parts.normals, part, k)))
        total += worth[surfel] * (fit - far * free_space)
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
def _probe(
    start: int,
    stop: int,
    field: Field,
    parts: Parts,
    part: np.ndarray,
    poses: np.ndarray,
    surfels: np.ndarray,
    values: np.ndarray,
) -> None:
    for index in range(start, stop):
        pose = load_pose(poses, index)
        shrink = shrinkage(pose)
        for k in range(surfels.shape[1]):
            surfel, distance, _, free_space = to_target(
                field, move(pose, load_at(parts.samples, part[index], k))
            )
            surfels[index, k], values[0, index, k], values[2, index, k] = surfel, distance, free_space
            values[1, index, k] = agreement(
                field, surfel, turn_normal(pose, shrink, load_at(parts.normals, part[index], k))
            )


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
    surfels: np.ndarray,
    out: np.ndarray,
) -> None:
    for index in range(start, stop):
        pose = load_pose(poses, index)
        (packed, boxes), shrink = tree_of(parts, part[index]), shrinkage(pose)
        back, within = (
            (times(pose[0], shrink), times(pose[1], shrink), times(pose[2], shrink), pose[3]),
            reach * np.sqrt(max(shrink)),
        )
        for column, surfel in enumerate(surfels):
            local = turn_back(back, sub(load(field.surfels, surfel, POINT), pose[3]))
            distance = reach
            if near_box(parts, part[index], local, within):
                face, offset = triangles.nearest(packed, boxes, local, within)
                if face >= 0:
                    normal = turn_normal(pose, shrink, load(packed, face, triangles.NORMAL))
                    distance = true_length(shrink, offset) + twist * (ONE - agreement(field, surfel, normal))
            out[index, column] = min(distance, reach)
