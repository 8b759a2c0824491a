"""Corners and T-junctions.

Walls that are centred on the grid cross each other at every corner, and leave a notch outside it. So each
sheet moves, as one, by up to half the kit's thickness across and along itself, until one wall butts against
the other. No sheet moves further, so the floor still reaches its wall. Moves are in half thicknesses.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from part_core.modular.frame import UP
from part_core.modular.kit import Kit
from part_core.modular.pieces import Piece
from part_core.modular.slabs import NOISE

# Prices, for half a thickness of each.
GAP, SHOWING, OVERLAP = 1000.0, 100.0, 10.0  # showing: a notch, or an end that reaches the other's far face
SLIDE, SHIFT = 0.02, 0.01  # a slide costs more, as it takes the doors along
HAIR = 1e-3  # of a module's length: keeps two faces out of one plane, where they would flicker
NODES = 200  # of branch and bound


@dataclass(frozen=True)
class Joint:
    """Each pair is of the wall that faces X and the wall that faces Y."""

    sheets: tuple[int, int]
    ends: tuple[int, int]  # 1 or -1 where it ends here, heading that way; 0 where it passes
    pieces: tuple[int, int]


def fitted(pieces: list[Piece], kit: Kit, may_stretch: bool) -> list[Piece]:
    half, noise = kit.wall_thickness / 2, NOISE * kit.length
    boxes = np.array([piece.box for piece in pieces])
    joints = _joints(pieces, boxes, noise) if half > noise else []
    sheet = np.array([piece.sheet for piece in pieces])
    moves = _moves(joints, sheet.max() + 1)
    is_floor = np.array([piece.axis == UP for piece in pieces])
    is_flush = is_floor & (np.abs(boxes[:, 1, UP, None] - np.unique(boxes[~is_floor, 1, UP])) <= noise).any(1)
    # A floor that walls end in is a hair above their tops, and a hair behind their outer faces.
    boxes[is_flush, :, UP] += HAIR * kit.length
    boxes[..., :UP] += (half - HAIR * kit.length * is_flush.any()) * moves[sheet, None]
    is_sunk = np.zeros(len(moves), bool)
    for joint in joints:
        reach = [joint.ends[side] * _lead(moves, joint, side) for side in range(2)]
        is_butted = any(end and past <= -1 for end, past in zip(joint.ends, reach, strict=True))
        if may_stretch and any(joint.ends):
            _trim(boxes, joint, reach, half)
        elif not is_butted:
            is_sunk[joint.sheets[0]] = True
    boxes[is_sunk[sheet], :, UP] -= HAIR * kit.length
    return [replace(piece, box=box) for piece, box in zip(pieces, boxes, strict=True)]


def _joints(pieces: list[Piece], boxes: np.ndarray, noise: float) -> list[Joint]:
    axes = np.array([piece.axis for piece in pieces])
    others = np.flatnonzero(axes == 1)
    met: dict[tuple[int, int, int], list[tuple[int, int]]] = {}
    for first in np.flatnonzero(axes == 0):
        shared = np.minimum(boxes[first, 1], boxes[others, 1]) - np.maximum(boxes[first, 0], boxes[others, 0])
        for second in others[(shared >= [-noise, -noise, noise]).all(1)]:
            foot = round((boxes[[first, second], 0, UP].max() - boxes[0, 0, UP]) / noise)
            met.setdefault((pieces[first].sheet, pieces[second].sheet, foot), []).append((first, second))
    joints = []
    for (first_sheet, second_sheet, _), pairs in met.items():
        ends = []
        for side, own in enumerate(np.transpose(pairs)):
            span = boxes[own, :, 1 - side] - boxes[pairs[0][1 - side], 0, 1 - side]
            ends.append(int(span.min() < -noise) - int(span.max() > noise))
        joints.append(Joint((first_sheet, second_sheet), (ends[0], ends[1]), pairs[0]))
    return joints


def _lead(moves: np.ndarray, joint: Joint, side: int) -> int:
    """How far this wall has moved along itself, past the middle of the other."""
    return int(moves[joint.sheets[side], 1 - side] - moves[joint.sheets[1 - side], 1 - side])


def _penalty(ends: tuple[int, int], reach: tuple[int, ...]) -> float:
    """`reach`: how far each end is past the other's middle. -1 butts against it, 1 is at its far face."""
    if all(ends):
        short, long = sorted(reach)
        notch = (1 - long) * (1 - short) if long < 1 else long - 1 + max(short, 0)
        return GAP * (short < -1 or long < 0) + SHOWING * notch + OVERLAP * max(short + 1, 0) * (long + 1) / 2
    past = reach[0] if ends[0] else reach[1]
    return GAP * (past < -1) + SHOWING * max(past, 0) + OVERLAP * max(past + 1, 0)


def _moves(joints: list[Joint], count: int) -> np.ndarray:
    """(count, 2) along X and Y. A move is its variable for + less that for -. A joint picks one outcome."""
    distinct = sorted({(joint.sheets, joint.ends) for joint in joints if any(joint.ends)})
    if not distinct:
        return np.zeros((count, 2), int)
    penalties = np.full((count, 2, 2), SHIFT)
    outcomes: list[float] = []
    entries: list[tuple[int, int, int]] = []  # row, column and value
    totals: list[int] = []  # of each row
    for sheets, ends in distinct:
        reaches = list(product(*(range(-2, 3) if end else [0] for end in ends)))
        columns = range(penalties.size + len(outcomes), penalties.size + len(outcomes) + len(reaches))
        outcomes += [_penalty(ends, reach) for reach in reaches]
        entries += [(len(totals), column, 1) for column in columns]
        totals.append(1)
        for side in np.flatnonzero(ends):
            penalties[sheets[side], 1 - side] = SLIDE
            entries += [(len(totals), column, -r[side]) for column, r in zip(columns, reaches, strict=True)]
            for sheet, sign in ((sheets[side], ends[side]), (sheets[1 - side], -ends[side])):
                entries += [
                    (len(totals), 4 * sheet + 2 * (1 - side) + k, sign * (1 - 2 * k)) for k in range(2)
                ]
            totals.append(0)
    rows, variables, values = np.transpose(entries)
    matrix = sparse.csr_array((values, (rows, variables)), (len(totals), penalties.size + len(outcomes)))
    result = milp(
        np.append(penalties, outcomes),
        integrality=1,
        bounds=Bounds(0, 1),
        constraints=LinearConstraint(matrix, totals, totals),
        options={"node_limit": NODES},
    )
    if result.x is None:
        return np.zeros((count, 2), int)
    return np.rint(result.x[: penalties.size].reshape(count, 2, 2) @ [1, -1]).astype(int)


def _trim(boxes: np.ndarray, joint: Joint, reach: list[int], half: float) -> None:
    """Pieces that may stretch end exactly: one against the other, and that at the far face of the first."""
    owner = int(np.argmax(reach)) if all(joint.ends) else joint.ends.index(0)
    for side in np.flatnonzero(joint.ends):
        piece, other = joint.pieces[side], joint.pieces[1 - side]
        past = joint.ends[side] * (half if side == owner else -half)
        boxes[piece, int(joint.ends[side] > 0), 1 - side] = boxes[other, 0, 1 - side] + past
