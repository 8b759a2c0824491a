"""A module in its place, in the package's frame."""

from dataclasses import dataclass

import numpy as np

from part_core.modular.frame import ACROSS, UP, about_up, translation
from part_core.modular.panels import Panel
from part_core.modular.sheets import Sheet

UNSCALED = 1e-4  # of a module's size: a smaller misfit is rounding, and nothing is scaled for it
FACING_PROBE = 0.25  # of a piece's length: how far to each side of it a floor is looked for


@dataclass(frozen=True, eq=False)
class Piece:
    panel: Panel
    sheet: int
    axis: int  # of its normal
    turns: int  # quarter turns about the up axis, from lying along its sheet
    box: np.ndarray  # (2, 3), flat: a wall's middle plane or a floor's top

    def matrix(self, may_stretch: bool) -> np.ndarray:
        """From the part's coordinates."""
        size = self.panel.size[::-1] if self.turns % 2 else self.panel.size
        factors, scale = np.ptp(self.box, axis=0)[ACROSS[self.axis]] / size, np.ones(4)
        if may_stretch:
            scale[ACROSS[self.axis]] = np.where(np.abs(factors - 1) > UNSCALED, factors, 1)
        turn = about_up(np.pi / 2 * (self.turns + (self.axis == 0)))
        return translation(self.box.mean(0)) @ np.diag(scale) @ turn @ self.panel.to_own


def facing(sheet: Sheet, box: np.ndarray, floors: list[Sheet]) -> int:
    """The turns that show a wall's front to the room: to the side that has a floor, if only one has."""
    front = (
        np.array([1.0, 0] if sheet.axis == 0 else [0, -1.0])
        * FACING_PROBE
        * np.ptp(box[:, :UP], axis=0).max()
    )
    us, vs = (box.mean(0)[:UP] + np.array([front, -front])).T
    has_floor = np.zeros(2, bool)
    for floor in floors:
        if floor.line < box[:, UP].mean():
            has_floor |= floor.region.at(us, vs)
    return 2 if has_floor[1] and not has_floor[0] else 0
