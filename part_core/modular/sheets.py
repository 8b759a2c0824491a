"""The flat regions to be covered: slabs without their thickness, with their edges on the grid."""

from dataclasses import dataclass

import numpy as np

from part_core.modular.frame import ACROSS, UP
from part_core.modular.lattice import HEADROOM, Lattice, off_lines
from part_core.modular.raster import Raster, distinct
from part_core.modular.slabs import NOISE, Slab


@dataclass(frozen=True, eq=False)
class Sheet:
    axis: int  # of its normal
    line: float  # its place along that axis
    region: Raster  # connected; a wall's includes its openings
    openings: np.ndarray  # (K, 2, 2) low and high corners
    levels: np.ndarray  # heights on which a wall's pieces may stand
    faces: np.ndarray  # of the target, in this plane


def flatten(corners: np.ndarray, slabs: list[Slab], lattice: Lattice) -> list[Sheet]:
    noise = NOISE * lattice.kit.length
    axes, lines = np.array([slab.axis for slab in slabs]), np.array([lattice.line(slab) for slab in slabs])
    boxes, sheets = np.array([slab.box for slab in slabs]), []
    for axis in range(3):
        for line in distinct(lines[axes == axis], noise):
            own = np.flatnonzero((axes == axis) & (lines >= line) & (lines <= line + noise))
            faces = np.concatenate([slabs[index].faces for index in own])
            reach = max(slab.thickness for slab in slabs) + noise
            low, high = boxes[own, 0].min(0) - reach, boxes[own, 1].max(0) + reach
            meets = ((boxes[:, 1] >= low) & (boxes[:, 0] <= high)).all(1)
            crossing = [
                np.column_stack([boxes[:, :, across], lines])[meets & (axes == across)]
                for across in ACROSS[axis]
            ]
            sheets += _in_plane(corners, faces, axis, line, crossing, lattice)
    return sheets


def _in_plane(
    corners: np.ndarray,
    faces: np.ndarray,
    axis: int,
    line: float,
    crossing: list[np.ndarray],
    lattice: Lattice,
) -> list[Sheet]:
    """`crossing` holds, for u and for v, the two sides and the line of each slab that meets this plane."""
    kit, noise = lattice.kit, NOISE * lattice.kit.length
    flat = corners[faces][..., ACROSS[axis]]
    us, vs = (_cuts(flat[..., side], lattice, across) for side, across in enumerate(ACROSS[axis]))
    drawn = Raster.of(flat, (us, vs)).simplified()
    if not drawn.solid.any():
        return []
    drawn = drawn.moved(
        *(_into_slabs(cut, slabs, noise) for cut, slabs in zip(drawn.cuts, crossing, strict=True))
    )
    holes = drawn.openings() if axis != UP else Raster(drawn.cuts, np.zeros_like(drawn.solid))
    whole = Raster(drawn.cuts, drawn.solid | holes.solid).simplified()
    us = _onto_grid(whole.cuts[0], crossing[0][:, 2], lattice, ACROSS[axis, 0])
    if axis == UP:
        vs, levels = _onto_grid(whole.cuts[1], crossing[1][:, 2], lattice, 1), np.zeros(0)
    else:
        levels = np.unique(np.append(crossing[1][:, 2], lattice.origin[UP]))
        vs = _onto_storeys(whole.cuts[1], levels, kit.rise, HEADROOM * kit.height)
    openings = np.array([hole.bounds for hole in holes.islands()]).reshape(-1, 2, 2)
    return [
        Sheet(axis, line, region, openings[region.at(*openings.mean(1).T)], levels, faces)
        for region in whole.moved(_tidied(us, noise), _tidied(vs, noise)).islands()
    ]


def _cuts(values: np.ndarray, lattice: Lattice, axis: int) -> np.ndarray:
    """At the vertices, and on the grid, along which a slanting edge becomes steps."""
    noise, period = NOISE * lattice.kit.length, lattice.kit.rise if axis == UP else lattice.kit.cell
    own = distinct(values, noise)
    lines = np.arange(own[0] - off_lines(own[0] - lattice.origin[axis], period), own[-1], period)
    return np.union1d(own, lines[np.abs(lines[:, None] - own).min(1) > noise])


def _tidied(cut: np.ndarray, noise: float) -> np.ndarray:
    """Cuts that all but coincide become equal."""
    kept = distinct(cut, noise)
    return kept[np.searchsorted(kept, cut, side="right") - 1]


def _into_slabs(cut: np.ndarray, slabs: np.ndarray, noise: float) -> np.ndarray:
    """An edge that lies on or in a crossing slab goes to that slab's line."""
    if not len(slabs):
        return cut
    outside = np.maximum(slabs[:, 0] - cut[:, None], cut[:, None] - slabs[:, 1])
    return _tidied(np.where(outside.min(1) <= noise, slabs[outside.argmin(1), 2], cut), noise)


def _onto_grid(cut: np.ndarray, lines: np.ndarray, lattice: Lattice, axis: int) -> np.ndarray:
    is_held = (np.abs(cut[:, None] - lines) <= NOISE * lattice.kit.length).any(1)
    return np.where(is_held, cut, lattice.snapped(axis, cut))


def _onto_storeys(cut: np.ndarray, levels: np.ndarray, rise: float, reach: float) -> np.ndarray:
    """A height goes to a floor nearby, or else to a whole number of pieces above a floor beneath it."""
    above, reach = cut[:, None] - levels, min(reach, rise / 3)
    rows = np.arange(len(cut))
    to_floor = above[rows, np.abs(above).argmin(1)]
    stacked = np.where(above > 0, off_lines(above, rise), np.inf)
    to_stack = stacked[rows, np.abs(stacked).argmin(1)]
    return cut - np.where(
        np.abs(to_floor) <= reach, to_floor, np.where(np.abs(to_stack) <= reach, to_stack, 0)
    )
