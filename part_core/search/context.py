"""One target and one library, as every step of the search needs them."""

from dataclasses import dataclass, replace

import numpy as np

from part_core.geometry import poses
from part_core.kernels.block import Device
from part_core.kernels.bound import Kernels
from part_core.library import Library
from part_core.library.stock import Stock
from part_core.search.candidates import Candidates
from part_core.search.constraints import FREE, PoseConstraints
from part_core.search.effort import EFFORTS, NARROWEST, Effort
from part_core.settings import Settings
from part_core.target.surface import Surface


@dataclass(frozen=True, eq=False)
class SearchContext:
    surface: Surface
    library: Library
    kernels: Kernels
    rng: np.random.Generator
    stock: Stock
    whole: float = 1.0  # area of the object that the surface is a remainder of, over its own
    effort: Effort = EFFORTS["normal"]
    constraints: PoseConstraints = FREE
    is_wanted: bool = True  # or else one thing of many, which gets parts only if they are its own
    is_loose: bool = False  # the kit lacks the true parts, so few and large ones count for more than a fit

    @classmethod
    def of(
        cls,
        surface: Surface,
        library: Library,
        stock: Stock,
        settings: Settings,
        rng: np.random.Generator,
        device: Device,
        constraints: PoseConstraints = FREE,
    ) -> "SearchContext":
        bound = Kernels(surface.field, library.table, device)
        return cls(
            surface, library, bound, rng, stock, effort=EFFORTS[settings.effort], constraints=constraints
        )

    def amid_others(self) -> "SearchContext":
        """For one thing of many. The search is narrower if it has less than a usual part's area."""
        breadth = np.clip(self.surface.field.area / np.median(self.library.table.area), NARROWEST, 1)
        return replace(
            self, effort=replace(self.effort, breadth=self.effort.breadth * breadth), is_wanted=False
        )

    def scaling(self, scales: int) -> "SearchContext":
        """With so many scales for each part."""
        return replace(self, constraints=replace(self.constraints, scales=scales))

    def on(self, surface: Surface) -> "SearchContext":
        """For the same target, as it is now understood."""
        return replace(self, surface=surface, kernels=self.kernels.on(surface.field))

    def shares(self, candidates: Candidates) -> np.ndarray:
        """Each one's area over the target's."""
        area = self.library.table.area[candidates.part]
        if self.constraints.scales:
            scales = poses.scales(candidates.pose)
            area = area * scales.prod(1) * (self.library.facing[candidates.part] / scales).sum(1)
        return area / self.surface.field.area
