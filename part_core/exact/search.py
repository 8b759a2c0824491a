"""Every pose under which enough of a part is in the target. Blocks of it are worked in parallel."""

import threading
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from part_core.exact import overlay, posing
from part_core.exact.matching import Block, grown, has_corner
from part_core.exact.mesh import Mesh
from part_core.exact.overlay import Owners, Scratch
from part_core.exact.pattern import Pattern, Template
from part_core.exact.posing import RIGID, STRETCH, Anchors
from part_core.geometry.compiled import compiled, inlined
from part_core.geometry.threads import threaded_map
from part_core.geometry.vectors import length, load, load_pose, move, sub

BLOCK, STRETCH_BLOCK = 16_384, 2048  # faces; their tables then stay in the processor's cache
JURY = 50_000  # faces among which an anchor's rarity is judged
INTACT, WHOLE = 0.9, 0.999  # shares of a part's area
LEAST = 0.4  # of its area and of its vertices, for a lenient search
LEAST_SCALED = 4  # faces of a scaled copy that is not whole; fewer would fit anything
TRIES, A_TRY = 240, 200  # partial copies of one part on one face, each counted once for so many faces
# Columns of a find. The first twelve are its pose.
REACH, WOUND, FREE, SHARE, ERROR, WITNESS, HAND, PART, COLUMNS = range(12, 21)


class Rules(NamedTuple):
    freedom: int
    may_mirror: bool
    is_lenient: bool  # whether vertices may be missing
    is_quick: bool = False  # whether only a part's rarest anchor is tried, and only whole copies count


def search(
    mesh: Mesh,
    owners: Owners,
    seeds: np.ndarray,
    patterns: Mapping[int, Pattern],
    rules: Rules,
    progress: Callable[[float], None],
) -> np.ndarray:
    """(N, COLUMNS) finds that hold one of the unclaimed faces `seeds`. Some are there several times."""
    size = STRETCH_BLOCK if rules.freedom == STRETCH else BLOCK
    blocks, own = range(0, len(seeds), size), threading.local()
    anchors = list(threaded_map(lambda pattern: pattern.anchors(rules.freedom), patterns.values()))
    if rules.is_quick:
        jury = Block(mesh, seeds[:: 1 + len(seeds) // JURY], owners.face, rules.freedom)
        anchors = list(threaded_map(jury.rarest, anchors))

    def search_block(start: int) -> np.ndarray:
        if not hasattr(own, "scratch"):
            own.scratch = scratch_for(mesh, owners)
        block, finds = (
            Block(mesh, seeds[start : start + size], owners.face, rules.freedom),
            [np.zeros((0, COLUMNS))],
        )
        for (part, pattern), each in zip(patterns.items(), anchors, strict=True):
            if len(rows := block.matches(each, rules.freedom == STRETCH and pattern.is_flat)):
                span = block.faces[0], block.faces[-1] + 1
                finds.append(_confirm(mesh, owners, pattern.template, each, rows, rules, *span, own.scratch))
                finds[-1][:, PART] = part
        return np.concatenate(finds)

    found = [np.zeros((0, COLUMNS))]
    for finds in threaded_map(search_block, blocks):
        progress(len(found) / len(blocks))
        found.append(finds)
    return np.concatenate(found)


def scratch_for(mesh: Mesh, owners: Owners) -> Scratch:
    return Scratch(np.zeros(len(mesh.tree.points), np.int32), np.zeros(len(owners.size), np.int32))


@compiled
def _confirm(
    mesh: Mesh,
    owners: Owners,
    template: Template,
    anchors: Anchors,
    rows: np.ndarray,
    rules: Rules,
    low: int,
    high: int,
    scratch: Scratch,
) -> np.ndarray:
    """The finds among the matches of one part in the block of the faces from `low` to `high`."""
    finds, count, tries = np.empty((4, COLUMNS)), 0, np.zeros(high - low, np.uint8)
    room, pose = overlay.room(template), np.empty((1, 3, 4))
    misses = int((1 - LEAST) * len(template.points)) * rules.is_lenient
    worth = min(1 + len(template.faces) // A_TRY, 8)
    for hand in range(1, -2 * rules.may_mirror, -2):
        for face in range(len(tries)):  # only a sure copy rules out its mirror image
            tries[face] *= tries[face] > TRIES
        index, pairs = _next(mesh, owners, anchors, rows, 0, rules, hand, low, tries, room.fit)
        while pairs:
            frame, reach = anchors.frame[rows[index, 0]], 2 * posing.slack_of(anchors, room.fit)
            posing.settle(room.fit, pairs, frame, rules.freedom, hand, pose[0])
            seen = overlay.lay(mesh, owners, template, pose, reach, misses, scratch, room)
            is_intact = not seen.missed and seen.share >= (WHOLE if rules.is_quick else INTACT)
            is_sure = is_intact and (seen.share >= WHOLE or not seen.strays)
            witness = _count_try(
                owners, room.taken[: seen.wound], low, tries, TRIES + 1 if is_sure else worth
            )
            is_enough = seen.share >= LEAST and (rules.freedom == RIGID or seen.wound >= LEAST_SCALED)
            if seen.free and (is_intact or (rules.is_lenient and is_enough)):
                posing.settle(room.fit, seen.found, frame, rules.freedom, hand, pose[0])
                finds = grown(finds, count)
                find = finds[count]
                for k in range(12):
                    find[k] = pose[0, k // 4, k % 4]
                find[REACH], find[WOUND], find[FREE], find[SHARE] = reach, seen.wound, seen.free, seen.share
                find[ERROR], find[WITNESS], find[HAND] = (
                    _error(room.fit, seen.found, pose) / reach,
                    witness,
                    hand,
                )
                count += 1
            index, pairs = _next(mesh, owners, anchors, rows, index + 1, rules, hand, low, tries, room.fit)
    return finds[:count]


@inlined
def _next(
    mesh: Mesh,
    owners: Owners,
    anchors: Anchors,
    rows: np.ndarray,
    start: int,
    rules: Rules,
    hand: int,
    low: int,
    tries: np.ndarray,
    fit: posing.Fit,
) -> tuple[int, int]:
    """The next match on an untried face whose probes are found, and its pairs; 0 pairs if there is none."""
    for index in range(start, len(rows)):
        row, is_open = rows[index], False
        for face in mesh.around[mesh.start[row[1]] : mesh.start[row[1] + 1]]:
            if 0 <= face - low < len(tries) and tries[face - low] < TRIES and owners.face[face] < 0:
                is_open |= has_corner(mesh.faces, face, row[2]) and (
                    row[4] >= 0 or has_corner(mesh.faces, face, row[3])
                )
        if is_open:
            pairs = posing.grow(mesh.tree, anchors, row, rules.freedom, hand, rules.is_lenient, fit)
            if pairs:
                return index, pairs
    return len(rows), 0


@inlined
def _count_try(owners: Owners, faces: np.ndarray, low: int, tries: np.ndarray, worth: int) -> int:
    """Returns the first of `faces` that is free."""
    witness = -1
    for face in faces:
        if 0 <= face - low < len(tries):
            tries[face - low] = min(tries[face - low] + worth, max(TRIES, worth, tries[face - low]))
        if witness < 0 and owners.face[face] < 0:
            witness = face
    return witness


@inlined
def _error(fit: posing.Fit, count: int, pose: np.ndarray) -> float:
    total = 0.0
    for row in range(count):
        total += length(sub(move(load_pose(pose, 0), load(fit.source, row, 0)), load(fit.image, row, 0)))
    return total / count
