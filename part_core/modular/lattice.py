"""Where the grid lies in a blockout, and which of its lines each wall and floor belongs on."""

from dataclasses import dataclass

import numpy as np

from part_core.modular.frame import UP
from part_core.modular.kit import Kit
from part_core.modular.slabs import NOISE, Slab

SNAP = 0.1  # of a module's length: a wall or an edge this near to a grid line is meant to be on it
HEADROOM = 0.15  # of a wall's height: the same for the top of a wall, and for a storey
MIDDLE_BONUS = 0.1  # of a vote: where either would do, the lines run through the middles of the walls


@dataclass(frozen=True, eq=False)
class Lattice:
    kit: Kit
    origin: np.ndarray  # (3,) a crossing of the grid, on the ground

    @classmethod
    def of(cls, slabs: list[Slab], kit: Kit) -> "Lattice":
        ground = min(slab.place if slab.axis == UP else np.inf for slab in slabs)
        foot = min(slab.box[0, UP] if slab.axis != UP else np.inf for slab in slabs)
        ground = ground if ground <= foot + 2 * HEADROOM * kit.height else foot
        return cls(kit, np.array([_phase(slabs, 0, kit), _phase(slabs, 1, kit), ground]))

    def snapped(self, axis: int, places: np.ndarray, thickness: float = 0.0) -> np.ndarray:
        """Horizontal coordinates: on the nearest line of the grid, the coarser one first, or as they are."""
        found = places
        for period in sorted((self.kit.step, self.kit.cell)):
            offset = off_lines(places - self.origin[axis], period)
            reach = thickness / 2 + min(SNAP * self.kit.length, self.kit.cell / 4)
            found = np.where(np.abs(offset) <= reach, places - offset, found)
        return found

    def line(self, slab: Slab) -> float:
        if slab.axis != UP:
            return float(self.snapped(slab.axis, np.array(slab.place), slab.thickness))
        offset = float(off_lines(np.array(slab.place - self.origin[UP]), self.kit.height))
        storeys = round((slab.place - self.origin[UP]) / self.kit.height)
        rests_on_walls = abs(offset - storeys * self.kit.floor_thickness) <= NOISE * self.kit.length
        is_near = abs(offset) <= (HEADROOM * self.kit.height if storeys else NOISE * self.kit.length)
        return slab.place - offset * (is_near and not rests_on_walls)


def off_lines(places: np.ndarray, period: float) -> np.ndarray:
    return places - np.rint(places / period) * period


def _phase(slabs: list[Slab], axis: int, kit: Kit) -> float:
    """Walls vote with their middles and their faces; without any, floors and ends of walls do."""
    voters = [(slab.place, *slab.sides, slab.area) for slab in slabs if slab.axis == axis]
    voters = voters or [(end, end, end, slab.area) for slab in slabs for end in slab.box[:, axis]]
    table = np.array(sorted(voters))
    places, weights = table[:, :3], table[:, 3]
    phases, votes = places.ravel(), np.zeros(places.size)
    for period in (kit.length, kit.cell):
        for index, phase in enumerate(phases):
            offset = np.abs(off_lines(places - phase, period))
            is_on, is_near = offset <= NOISE * kit.length, offset.min(1) <= SNAP * kit.length
            votes[index] += weights @ (1.0 * is_on.any(1) + is_near + MIDDLE_BONUS * is_on[:, 0])
    return float(phases[np.argmax(votes >= votes.max() * (1 - NOISE))])
