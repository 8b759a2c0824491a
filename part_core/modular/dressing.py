"""The whole method: find the kit's modules and the blockout's sheets, cover each, and fit the corners."""

from typing import NamedTuple

import numpy as np

from part_core.assembly import Placement
from part_core.errors import InputError
from part_core.library import Library
from part_core.library.stock import Stock
from part_core.modular import cover, joints, options, slabs, verdict
from part_core.modular.frame import UP, squared
from part_core.modular.kit import Kit
from part_core.modular.lattice import HEADROOM, SNAP, Lattice
from part_core.modular.pieces import Piece, facing
from part_core.modular.raster import Raster
from part_core.modular.sheets import Sheet, flatten
from part_core.progress import Progress, silent
from part_core.settings import Settings
from part_core.shape import Shape

BLOCKOUT = (
    0.5  # share of a target's area that is wall or floor, if it is to pass for a blockout without a grid
)
MIN_PIECES = 5  # and the pieces that it must then take: those of the smallest room
MAX_CELLS = 2000  # along a side of the target; more mean that it is in other units than the kit


class Dressing(NamedTuple):
    placements: list[Placement]
    left: np.ndarray  # (F,) bool, the target's faces that are left unexplained
    tolerance: float  # within which the others lie of a piece


def dress(
    target: Shape, library: Library, stock: Stock, settings: Settings, progress: Progress = silent
) -> Dressing | str:
    """An unsuited target or kit raises InputError if a grid is given, and otherwise gives the cause."""
    outcome = _attempt(target, library, stock, settings, progress)
    if isinstance(outcome, str) and settings.grid:
        raise InputError(f"grid: {outcome}")
    return outcome


def _attempt(
    target: Shape, library: Library, stock: Stock, settings: Settings, progress: Progress
) -> Dressing | str:
    """A string says why there is no result."""
    if target.is_cloud:
        return f"{target.name} is a point cloud, and a blockout must be a mesh"
    progress("Measuring the kit", 0)
    kit = Kit.of(library, settings.grid, settings.seed)
    if kit is None:
        return (
            f"the library has no wall or floor whose length is a multiple of a quarter of {settings.grid:g}"
        )
    to_frame, corners = squared(target)
    extent = np.ptp(corners, axis=(0, 1)).max()
    sizes = f"it is {extent:.4g} across, and the kit's usual piece is {kit.length:.4g} by {kit.height:.4g}"
    if extent > MAX_CELLS * kit.cell:
        return f"{target.name} is too large for the kit: {sizes}. Are the units the same?"
    progress("Finding walls and floors", 0.1)
    found, areas = slabs.find(corners, kit), target.areas()
    is_flat = sum(areas[slab.faces].sum() for slab in found) >= BLOCKOUT * areas.sum()
    sheets = flatten(corners, found, Lattice.of(found, kit)) if found and (is_flat or settings.grid) else []
    if not sheets:
        return f"{target.name} has no upright wall or level floor of the kit's size: {sizes}"
    may_stretch = settings.scale == "stretch"
    pieces, gaps, share = _covered(sheets, kit, stock, may_stretch, progress)
    if not pieces or (not settings.grid and (share < BLOCKOUT or len(pieces) < MIN_PIECES)):
        return f"no piece in stock fits a wall or a floor of {target.name}: {sizes}"
    progress("Fitting the corners", 0.9)
    pieces = joints.fitted(pieces, kit, may_stretch)
    matrices = np.array([piece.matrix(may_stretch) for piece in pieces])
    thickest = max(kit.wall_thickness, kit.floor_thickness, *(slab.thickness for slab in found))
    usual = max(SNAP * kit.length, thickest) + slabs.NOISE * kit.length
    fits = verdict.fits(pieces, matrices, library, corners, settings.tolerance or usual)
    reach = max(usual, HEADROOM * kit.height) + usual
    left = verdict.out_of_reach(corners, found, pieces, kit, reach)
    for sheet, bare in zip(sheets, gaps, strict=True):
        left[verdict.beside_gaps(sheet, bare, corners, kit)] = True
    posed = zip(pieces, np.linalg.inv(to_frame) @ matrices, fits, strict=True)
    placements = [Placement(piece.panel.name, matrix, float(fit), "modular") for piece, matrix, fit in posed]
    return Dressing(placements, left, float(reach))


def _covered(
    sheets: list[Sheet], kit: Kit, stock: Stock, may_stretch: bool, progress: Progress
) -> tuple[list[Piece], list[Raster], float]:
    """The pieces, what they leave bare of each sheet, and the share of all sheets that they cover."""
    counts, floors = stock.counts.copy(), [sheet for sheet in sheets if sheet.axis == UP]
    pieces, gaps = [], []
    for number, sheet in enumerate(sheets):
        progress("Laying walls and floors", 0.2 + 0.7 * number / len(sheets))
        ways = options.of(sheet, kit, may_stretch)
        rows = cover.choose(ways, np.array([sum(counts[p.part] for p in module) for module in kit.modules]))
        for row, rectangle in zip(rows, ways.rectangles(rows), strict=True):
            panel = next(panel for panel in kit.modules[row["module"]] if counts[panel.part] > 0)
            counts[panel.part] -= 1
            box, turns = np.insert(rectangle, sheet.axis, sheet.line, axis=1), int(row["turns"])
            if not panel.is_floor and options.is_symmetric(kit.modules[row["module"]][0]):
                turns = facing(sheet, box, floors)
            pieces.append(Piece(panel, number, sheet.axis, turns, box))
        gaps.append(Raster(ways.region.cuts, cover.uncovered(ways, rows)))
    bare, whole = (sum(r.areas[r.solid].sum() for r in some) for some in (gaps, [s.region for s in sheets]))
    return pieces, gaps, 1 - bare / whole
