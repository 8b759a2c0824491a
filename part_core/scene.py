"""One target and one library, as every step of the search needs them."""

from dataclasses import dataclass, field

import numpy as np

from part_core.candidates import Candidates
from part_core.effort import EFFORTS, Effort
from part_core.geometry import poses
from part_core.kernels import bind
from part_core.kernels.interface import Kernels
from part_core.leeway import Leeway
from part_core.library import Library
from part_core.settings import Settings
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
    leeway: Leeway = field(default_factory=Leeway)
    is_loose: bool = (
        False  # the library lacks the true parts, so few and large ones count for more than a fit
    )

    @classmethod
    def of(
        cls,
        surface: Surface,
        library: Library,
        stock: Stock,
        settings: Settings,
        rng: np.random.Generator,
        device: str,
        floor: float | None = None,
        heading: float | None = None,
    ) -> "Scene":
        bound, leeway = (
            bind(surface.field, library.table, device),
            Leeway.of(settings, surface, floor, heading),
        )
        return cls(surface, library, bound, rng, stock, effort=EFFORTS[settings.effort], leeway=leeway)

    def shares(self, candidates: Candidates) -> np.ndarray:
        """Each one's area over the target's."""
        area = self.library.table.area[candidates.part]
        if self.leeway.scales:
            scales = poses.scales(candidates.pose)
            area = area * scales.prod(1) * (self.library.facing[candidates.part] / scales).sum(1)
        return area / self.surface.field.area
