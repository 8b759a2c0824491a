"""One target and one library, as every step of the search needs them."""

from dataclasses import dataclass

import numpy as np

from part_core.effort import EFFORTS, Effort
from part_core.kernels.interface import Kernels
from part_core.library import Library
from part_core.stock import Stock
from part_core.surface import Surface


@dataclass(frozen=True, eq=False)
class Scene:
    surface: Surface
    library: Library
    kernels: Kernels
    rng: np.random.Generator
    stock: Stock
    context: float = 1.0  # area of the object that the surface is a remainder of, over its own
    effort: Effort = EFFORTS["normal"]

    def shares(self, part: np.ndarray) -> np.ndarray:
        """Each part's area over the target's."""
        return self.library.table.area[part] / self.surface.field.area
