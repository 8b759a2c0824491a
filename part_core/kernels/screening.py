"""The kernel of `Kernels.match`. A block takes a site, and each lane some of its anchors."""

from typing import NamedTuple

import numpy as np

from part_core.geometry.compiled import inlined
from part_core.geometry.vectors import ONE, ZERO, Pose, compose, load_at, load_pose, move, single, turn
from part_core.kernels.block import Block, barrier, kernel, spread
from part_core.kernels.interface import CLEARANCE_STEPS, Anchors, Field, Parts, Sites
from part_core.kernels.lookup import agreement, node_of, to_target

SCREEN_PROBES = 32  # part samples by which a pose is judged
EARLY_PROBES = 8  # of these first ones at most one may stick out,
MAX_MISSES = 3  # and of all at most this many
SIZE_SLACK = single(0.05)  # a rough pose errs by this share of the part's radius


class ShortLists(NamedTuple):
    """Rows of anchors, one a part, from the highest gain down. -1 and 0 stand for none."""

    anchor: np.ndarray  # (R, keep) int64
    gain: np.ndarray  # (R, keep) float32


@kernel()
def match(
    block: Block,
    field: Field,
    parts: Parts,
    anchors: Anchors,
    sites: Sites,
    worth: np.ndarray,
    tolerance: float,
    of_lanes: ShortLists,
    of_sites: ShortLists,
) -> None:
    _screen(block, field, parts, anchors, sites, worth, tolerance, of_lanes)
    barrier()
    if block.lane == 0:
        _merge(block, anchors, of_lanes, of_sites)


@inlined
def _screen(
    block: Block,
    field: Field,
    parts: Parts,
    anchors: Anchors,
    sites: Sites,
    worth: np.ndarray,
    tolerance: float,
    lists: ShortLists,
) -> None:
    row, first = block.number * block.lanes + block.lane, sites.start[block.item]
    frame, floor = load_pose(sites.pose, block.item), ZERO
    _clear(lists, row)
    for offset in spread(block, sites.stop[block.item] - first):
        anchor = first + offset
        part = anchors.part[anchor]
        if parts.area[part] > floor:
            pose = compose(frame, load_pose(anchors.pose, anchor))
            slack = tolerance + SIZE_SLACK * parts.half[part, 0]
            if not _sticks_out(field, parts, part, pose, slack):
                _rank(anchors, lists, row, anchor, _gain(field, parts, part, pose, slack, worth, floor))
                floor = lists.gain[row, -1]


@inlined
def _merge(block: Block, anchors: Anchors, of_lanes: ShortLists, of_sites: ShortLists) -> None:
    _clear(of_sites, block.item)
    for row in range(block.number * block.lanes, (block.number + 1) * block.lanes):
        for slot in range(of_lanes.anchor.shape[1]):
            if of_lanes.anchor[row, slot] >= 0:
                _rank(anchors, of_sites, block.item, of_lanes.anchor[row, slot], of_lanes.gain[row, slot])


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
def _clear(lists: ShortLists, row: int) -> None:
    for slot in range(lists.anchor.shape[1]):
        lists.anchor[row, slot], lists.gain[row, slot] = -1, ZERO


@inlined
def _rank(anchors: Anchors, lists: ShortLists, row: int, anchor: int, gain: float) -> None:
    """Insert into a short list, in place of the same part or else of the last."""
    slot = 0
    while (
        slot < lists.anchor.shape[1] - 1
        and lists.anchor[row, slot] >= 0
        and anchors.part[lists.anchor[row, slot]] != anchors.part[anchor]
    ):
        slot += 1
    if _beats(lists, row, slot, anchor, gain):
        while slot > 0 and _beats(lists, row, slot - 1, anchor, gain):
            slot -= 1
            lists.anchor[row, slot + 1], lists.gain[row, slot + 1] = (
                lists.anchor[row, slot],
                lists.gain[row, slot],
            )
        lists.anchor[row, slot], lists.gain[row, slot] = anchor, gain


@inlined
def _beats(lists: ShortLists, row: int, slot: int, anchor: int, gain: float) -> bool:
    """Of equals the earlier anchor wins, so that it does not matter which lane had it."""
    return gain > lists.gain[row, slot] or (
        gain == lists.gain[row, slot] and anchor < lists.anchor[row, slot]
    )
