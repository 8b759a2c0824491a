"""The kernels that judge poses. A block takes a candidate, and each lane some of its samples or surfels."""

import math

import numpy as np

from part_core.geometry import triangles
from part_core.geometry.compiled import inlined
from part_core.geometry.vectors import (
    ONE,
    ZERO,
    Pose,
    load,
    load_at,
    load_pose,
    move,
    single,
)
from part_core.kernels.block import Block, kernel, spread, sum_lanes
from part_core.kernels.interface import Field, Grading, Parts, Reaches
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

GRADES = single(255.5)  # so that the whole reach has the last of the 256 qualities


@kernel(shared=3)
def probe(
    block: Block,
    field: Field,
    parts: Parts,
    part: np.ndarray,
    poses: np.ndarray,
    probes: int,
    reaches: Reaches,
    worth: np.ndarray,
    out: np.ndarray,
) -> None:
    _tally(block, field, parts, part[block.item], poses, probes, reaches, worth)
    sum_lanes(block, out[block.item])


@kernel()
def cover(
    block: Block,
    field: Field,
    parts: Parts,
    part: np.ndarray,
    poses: np.ndarray,
    surfels: np.ndarray,
    reach: float,
    out: np.ndarray,
) -> None:
    own, pose = part[block.item], load_pose(poses, block.item)
    for column in spread(block, len(surfels)):
        out[block.item, column] = _to_part(field, parts, own, pose, surfels[column], reach, ZERO)


@kernel()
def grade(
    block: Block,
    field: Field,
    parts: Parts,
    part: np.ndarray,
    poses: np.ndarray,
    surfels: np.ndarray,
    grading: Grading,
    out: np.ndarray,
) -> None:
    own, pose = part[block.item], load_pose(poses, block.item)
    for column in spread(block, len(surfels)):
        distance = _to_part(field, parts, own, pose, surfels[column], grading.reach, grading.twist)
        out[block.item, column] = grading.qualities[np.uint8(distance * (GRADES / grading.reach))]


@kernel(shared=1)
def gain(block: Block, quality: np.ndarray, held: np.ndarray, weight: np.ndarray, out: np.ndarray) -> None:
    _gain(block, quality[block.item], held, weight)
    sum_lanes(block, out[block.item])


@inlined
def _gain(block: Block, quality: np.ndarray, held: np.ndarray, weight: np.ndarray) -> None:
    total = ZERO
    for column in spread(block, len(quality)):
        total += weight[column] * max(single(quality[column]) - held[column], ZERO)
    block.shared[block.lane, 0] = total


@inlined
def _tally(
    block: Block,
    field: Field,
    parts: Parts,
    part: int,
    poses: np.ndarray,
    probes: int,
    reaches: Reaches,
    worth: np.ndarray,
) -> None:
    """The lane's sums of the fields of `Probed`."""
    pose, on, misfit, earned = load_pose(poses, block.item), ZERO, ZERO, ZERO
    shrink = shrinkage(pose)
    for k in spread(block, probes):
        surfel, distance, _, free_space = to_target(field, move(pose, load_at(parts.samples, part, k)))
        ramp = min(max((distance - reaches.misfit) / reaches.ramp, ZERO), ONE)
        is_on = single(distance <= reaches.on)  # a branch would be mispredicted at every other sample
        on, misfit = on + is_on, misfit + (ONE - is_on) * free_space * ramp
        if len(worth):
            fit = agreement(field, surfel, turn_normal(pose, shrink, load_at(parts.normals, part, k)))
            earned += worth[surfel] * fit * max(ONE - (distance / reaches.gain) ** 2, ZERO)
    sums = block.shared[block.lane]
    sums[0], sums[1], sums[2] = on, misfit, earned


@inlined
def _to_part(
    field: Field, parts: Parts, part: int, pose: Pose, surfel: int, reach: float, twist: float
) -> float:
    """A surfel's distance, and up to `twist` more if the normals disagree; at most `reach`."""
    shrink = shrinkage(pose)
    local = in_part_frame(field, surfel, pose, shrink)
    within = reach * math.sqrt(max(shrink))
    if not near_box(parts, part, local, within):
        return reach
    packed, boxes = tree_of(parts, part)
    face, offset = triangles.nearest(packed, boxes, local, within)
    if face < 0:
        return reach
    normal = turn_normal(pose, shrink, load(packed, face, triangles.NORMAL))
    return min(true_length(shrink, offset) + twist * (ONE - agreement(field, surfel, normal)), reach)
