"""Every way in which a module can lie on a sheet."""

from dataclasses import dataclass

import numpy as np

from part_core.modular import openings
from part_core.modular.frame import UP
from part_core.modular.kit import Kit
from part_core.modular.lattice import off_lines
from part_core.modular.panels import Panel
from part_core.modular.raster import Raster, distinct
from part_core.modular.sheets import Sheet
from part_core.modular.slabs import NOISE

STRETCH = 0.5, 1.55  # factors; a half and a bit more than one and a half can close a run of any length
# In pieces for each cell of a stretched one, so that stretching never saves any: at all, and by a factor of e
STRETCH_PENALTY, DISTORTION_PENALTY = 1.0, 4.0
PERCH_PENALTY = 0.05  # in pieces, for a wall that stands on no floor: of two courses, the one on a floor wins
UNLIKE_PENALTY = 30.0  # in pieces, for an opening that has nothing in common with the blockout's

OPTION = np.dtype(
    [("module", int), ("turns", int), ("cells", int, (2, 2)), ("penalty", float), ("open", float)]
)
"""`turns` are quarter turns about the up axis. `cells` are the cuts at its low and high corner.
`open` is the area of a piece that has a door or a window, less what stretching adds, and 0 for any other."""


@dataclass(frozen=True, eq=False)
class Options:
    region: Raster  # the sheet's, cut wherever a piece may end
    table: np.ndarray  # of OPTION

    def rectangles(self, rows: np.ndarray) -> np.ndarray:
        """(N, 2, 2) of rows of the table."""
        return np.stack([cut[rows["cells"][..., side]] for side, cut in enumerate(self.region.cuts)], axis=-1)


def of(sheet: Sheet, kit: Kit, may_stretch: bool) -> Options:
    """An opening that no unscaled piece on the grid suits gets its piece off the grid."""
    found = _listed(sheet, kit, False, np.zeros(0))
    is_met = openings.touched(found.rectangles(found.table[found.table["open"] > 0]), sheet.openings).any(0)
    if is_met.all():
        return _listed(sheet, kit, True, np.zeros(0)) if may_stretch else found
    ends = [
        opening[:, 0].mean() - side * hole[:, 0].mean() + module[0].size[0] * np.array([-0.5, 0.5])
        for opening in sheet.openings[~is_met]
        for module in kit.modules
        for hole in module[0].openings
        for side in (1, -1)
    ]
    found = _listed(sheet, kit, False, np.ravel(ends))
    placed = found.rectangles(found.table[found.table["open"] > 0])
    touched = openings.touched(placed, sheet.openings[~is_met])
    # Where no piece suits it unscaled, pieces that stretch may end at its jambs as well.
    jambs = sheet.openings[~is_met][~touched.any(0) & may_stretch]
    kept = np.ravel(ends) if len(jambs) else placed[touched.any(1), :, 0]
    return _listed(sheet, kit, may_stretch, np.append(kept, jambs[..., 0]))


def _listed(sheet: Sheet, kit: Kit, may_stretch: bool, ends: np.ndarray) -> Options:
    noise, (us, vs) = NOISE * kit.length, sheet.region.cuts
    edges = np.append(us, ends[(ends > us[0]) & (ends < us[-1])]), vs
    if sheet.axis == UP:
        starts, periods = [_usual_phase(cut, kit.cell, noise) for cut in edges], (kit.cell, kit.cell)
    else:
        levels = sheet.levels[(sheet.levels > vs[0]) & (sheet.levels < vs[-1])]
        edges = edges[0], np.append(vs, levels)
        starts, periods = [edges[0], np.append(vs[0], levels)], (kit.cell, kit.rise)
    cuts = [_cuts(*axis, may_stretch, noise) for axis in zip(edges, starts, periods, strict=True)]
    found = Options(sheet.region.recut((cuts[0], cuts[1])), np.zeros(0, OPTION))
    loose = [(np.abs(c[:, None] - e) <= noise).any(1) & may_stretch for c, e in zip(cuts, edges, strict=True)]
    loose[0] |= may_stretch and len(sheet.openings) > 0  # a run may end at any door or window
    tables = [found.table]
    for index, (panel, *_) in enumerate(kit.modules):
        if panel.is_floor == (sheet.axis == UP):
            for turns in _turns(panel):
                rows = _laid(found.region, panel.size[::-1] if turns == 1 else panel.size, loose, noise)
                rows["module"], rows["turns"] = index, turns
                rows["penalty"] = 1 + rows["penalty"] * panel.size.prod() / np.prod(periods)
                tables.append(_respecting(sheet.openings, rows, found.rectangles(rows), panel, turns))
    table = np.concatenate(tables)
    feet = cuts[1][table["cells"][:, 0, 1]]
    table["penalty"] += (
        PERCH_PENALTY * ~(np.abs(feet[:, None] - sheet.levels) <= noise).any(1) * (sheet.axis != UP)
    )
    return Options(found.region, table)


def _turns(panel: Panel) -> tuple[int, ...]:
    """Those that change what it covers."""
    if panel.is_floor:
        return (0,) if np.isclose(*panel.size) else (0, 1)
    return (0,) if is_symmetric(panel) else (0, 2)


def is_symmetric(wall: Panel) -> bool:
    """Whether its openings stay where they are when it is turned round."""
    return np.allclose(_mirrored(wall.openings), wall.openings, atol=10 * NOISE * wall.size[0])


def _mirrored(holes: np.ndarray) -> np.ndarray:
    return np.stack([-holes[::-1, ::-1, 0], holes[::-1, :, 1]], axis=-1)


def _usual_phase(edges: np.ndarray, period: float, noise: float) -> np.ndarray:
    return edges[[(np.abs(off_lines(edges[:, None] - edges, period)) <= noise).sum(1).argmax()]]


def _cuts(
    edges: np.ndarray, starts: np.ndarray, period: float, may_stretch: bool, noise: float
) -> np.ndarray:
    """The edges, and whole periods from the starts. A piece that may stretch takes in the slivers."""
    low, high = edges.min(), edges.max()
    phases = distinct((starts - low) % period, noise)
    lines = distinct(np.concatenate([np.arange(low + phase, high, period) for phase in phases]), noise)
    clearance = STRETCH[0] * period - noise if may_stretch else noise
    return np.union1d(distinct(edges, noise), lines[np.abs(lines[:, None] - edges).min(1) > clearance])


def _spans(cut: np.ndarray, length: float, loose: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """(N, 2) pairs of cuts that a piece joins, with penalties. It stretches only to reach a `loose` cut."""
    apart = cut - cut[:, None]
    is_exact = np.abs(apart - length) <= noise
    is_near = (
        (apart >= STRETCH[0] * length - noise) & (apart <= STRETCH[1] * length) & (loose | loose[:, None])
    )
    pairs = np.argwhere(is_exact | is_near)
    penalty = STRETCH_PENALTY + DISTORTION_PENALTY * np.abs(np.log(apart[*pairs.T] / length))
    return pairs, np.where(is_exact[*pairs.T], 0, penalty)


def _laid(region: Raster, size: np.ndarray, loose: list[np.ndarray], noise: float) -> np.ndarray:
    """The rectangles of this size that lie wholly in the region, penalised for their stretch alone."""
    (u, u_penalty), (v, v_penalty) = (_spans(region.cuts[i], size[i], loose[i], noise) for i in range(2))
    empty = np.pad((~region.solid).cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    strips = empty[u[:, 1]] - empty[u[:, 0]]
    i, j = np.nonzero(strips[:, v[:, 1]] == strips[:, v[:, 0]])
    rows = np.zeros(len(i), OPTION)
    rows["cells"], rows["penalty"] = np.stack([u[i], v[j]], axis=-1), u_penalty[i] + v_penalty[j]
    return rows


def _respecting(
    wanted: np.ndarray, rows: np.ndarray, rectangles: np.ndarray, panel: Panel, turns: int
) -> np.ndarray:
    """The rows that close no opening of the wall, and make none."""
    touched = openings.touched(rectangles, wanted)
    if not len(panel.openings):
        return rows[~touched.any(1)]
    own = (_mirrored(panel.openings) if turns else panel.openings) / panel.size
    likeness = np.zeros(len(rows))
    for row in np.flatnonzero(touched.any(1)):
        posed = rectangles[row].mean(0) + own * np.ptp(rectangles[row], axis=0)
        likeness[row] = openings.likeness(rectangles[row], posed, wanted[touched[row]])
    rows["penalty"] += UNLIKE_PENALTY * (1 - likeness)
    rows["open"] = np.minimum(np.ptp(rectangles, axis=1).prod(1), panel.size.prod())
    return rows[likeness > 0]
