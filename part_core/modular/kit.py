"""Which parts of a library are modules, and the measures that they share."""

import re
from dataclasses import dataclass, replace

import numpy as np

from part_core.library import Library
from part_core.modular.frame import translation
from part_core.modular.panels import Panel, measure

FRACTIONS = 4  # the smallest module is a quarter of the step long
STOREY_FRACTIONS = 12  # and a low wall is a half, a third or a quarter of a wall high
EXACT = 0.01  # of a length: what a modeller meant to be equal
OVERHANG = 0.2  # of a module's length: how much its end posts may add
ALIKE = 1.6  # factor within which the thicknesses of one family lie
SAME_OPENING = 0.03  # of a wall's height: openings that differ less are variants
WALL, FLOOR = re.compile("wall", re.IGNORECASE), re.compile("floor|ground", re.IGNORECASE)
OPENING = re.compile("(?<!in)(?<!out)door|window", re.IGNORECASE)

Module = tuple[Panel, ...]  # variants of one size and with the same openings, the preferred one first


@dataclass(frozen=True, eq=False)
class Kit:
    modules: tuple[Module, ...]
    step: float  # of the grid
    cell: float  # every module's length is a multiple of this
    length: float  # of the usual module
    height: float  # of the usual wall
    rise: float  # every wall's height is a multiple of this
    wall_thickness: float
    floor_thickness: float

    @classmethod
    def of(cls, library: Library, grid: float, seed: int) -> "Kit | None":
        """None if no part fits the `grid`, or if that is 0 and no two parts agree on a step."""
        panels = [panel for part, shape in enumerate(library.shapes) if (panel := measure(part, shape))]
        panels = [panel for panel in panels if len(panel.openings) or not _has_word(OPENING, panel)]
        step = grid or _evident_step(panels)
        if not step:
            return None
        panels = [fitted for panel in panels if (fitted := _on_grid(panel, step))]
        walls, height = _walls([panel for panel in panels if not panel.is_floor])
        floors = _floors([panel for panel in panels if panel.is_floor])
        if len(walls + floors) < (1 if grid else 2):
            return None
        lengths = np.concatenate([panel.size[: 1 + panel.is_floor] for panel in walls + floors])
        length = _commonest([panel.size[0] for panel in walls or floors])
        cell = _divisor(lengths, step / FRACTIONS)
        rise = _divisor(np.array([wall.size[1] for wall in walls]), height / STOREY_FRACTIONS) if walls else 0
        thickness = (float(np.median([panel.thickness for panel in some] or [0])) for some in (walls, floors))
        modules = _modules(walls + floors, seed)
        return cls(modules, step, cell, length, height or length, rise or length, *thickness)


def _has_word(word: re.Pattern[str], panel: Panel) -> bool:
    return bool(word.search(panel.name.rpartition("/")[2]))


def _named(word: re.Pattern[str], panels: list[Panel]) -> list[Panel]:
    """Shape alone cannot tell a tile from a rug. Where no part has the word, all may be meant."""
    return [panel for panel in panels if word.search(panel.name)] or panels


def _commonest(lengths: list[float]) -> float:
    """The least, of several."""
    values = np.sort(lengths)
    is_equal = np.isclose(values[:, None], values, rtol=EXACT, atol=0)
    return float(np.median(values[is_equal[is_equal.sum(1).argmax()]]))


def _divisor(lengths: np.ndarray, unit: float) -> float:
    return float(np.gcd.reduce(np.rint(lengths / unit).astype(int)) * unit)


def _multiple(length: float, unit: float) -> float:
    """The multiple of `unit` that `length` is meant to be, or 0."""
    nearest = round(length / unit) * unit
    return nearest if abs(length - nearest) <= EXACT * min(length, FRACTIONS * unit) else 0.0


def _evident_step(panels: list[Panel]) -> float:
    walls, height = _walls([panel for panel in panels if not panel.is_floor])
    full = [wall for wall in walls if wall.size[1] == height]
    floors = _floors([panel for panel in panels if panel.is_floor])
    lengths = [wall.size[0] for wall in full] + [side for floor in floors for side in floor.size]
    return _commonest(lengths) if lengths else 0.0


def _on_grid(panel: Panel, step: float) -> Panel | None:
    """With its nominal size, measured on the body or else on the largest face."""
    size, centre = panel.size.copy(), np.zeros(2)
    for side in range(1 + panel.is_floor):
        size[side], face = _multiple(panel.size[side], step / FRACTIONS), panel.face[:, side]
        if not size[side] and np.ptp(face) * (1 + OVERHANG) >= panel.size[side]:
            size[side], centre[side] = _multiple(np.ptp(face), step / FRACTIONS), face.mean()
    if not size.all():
        return None
    to_own = translation(np.array([*-centre, 0])) @ panel.to_own
    return replace(panel, size=size, to_own=to_own, openings=panel.openings - centre)


def _is_as_thick(panel: Panel, other: Panel) -> bool:
    thin, thick = sorted((panel.thickness, other.thickness))
    return thick <= ALIKE * thin + EXACT**2 * other.size[0]


def _walls(panels: list[Panel]) -> tuple[list[Panel], float]:
    """The largest family of one height and thickness with its lower and taller kin, and that height."""

    def family_area(head: Panel) -> float:
        kin = [p for p in panels if _is_as_thick(p, head) and abs(p.size[1] / head.size[1] - 1) <= EXACT]
        return len(kin) * sum(p.size.prod() for p in kin)

    if not panels:
        return [], 0.0
    head = max(_named(WALL, panels), key=lambda p: (family_area(p), -p.triangles, p.name))
    height, walls = float(head.size[1]), []
    for panel in panels:
        own = max(_multiple(panel.size[1], height / parts) for parts in (3, FRACTIONS))
        if own and _is_as_thick(panel, head):
            own = height if np.isclose(own, height) else own
            foot = np.array([0, (own - panel.size[1]) / 2])  # it keeps standing on its foot
            to_own = translation(np.array([0, 0, -foot[1]])) @ panel.to_own
            size = np.array([panel.size[0], own])
            walls.append(replace(panel, size=size, to_own=to_own, openings=panel.openings - foot))
    return walls, height


def _floors(panels: list[Panel]) -> list[Panel]:
    """The largest family of one thickness, and of equals the thickest."""
    panels = _named(FLOOR, panels)
    families = [[panel for panel in panels if _is_as_thick(panel, head)] for head in panels]
    return max(families, key=lambda family: (len(family), family[0].thickness), default=[])


def _modules(panels: list[Panel], seed: int) -> tuple[Module, ...]:
    """Seed 0 prefers the plainest variants, and any other draws lots."""
    groups: list[list[Panel]] = []
    for panel in sorted(panels, key=lambda panel: (panel.triangles, panel.name)):
        group = next((group for group in groups if _is_variant(panel, group[0])), None)
        if group is None:
            groups.append([panel])
        else:
            group.append(panel)
    rng = np.random.default_rng(seed)
    return tuple(tuple(g[i] for i in (rng.permutation(len(g)) if seed else range(len(g)))) for g in groups)


def _is_variant(panel: Panel, other: Panel) -> bool:
    return (
        panel.is_floor == other.is_floor
        and np.allclose(panel.size, other.size)
        and panel.openings.shape == other.openings.shape
        and np.allclose(panel.openings, other.openings, rtol=0, atol=SAME_OPENING * other.size[1])
    )
