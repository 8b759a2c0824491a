"""Whether chosen parts are the target's own. Others miss its surface, or meet within its flat faces."""

from dataclasses import dataclass

import numpy as np

from part_core.search.context import SearchContext
from part_core.search.objective import exact_reach
from part_core.search.solution import Solution
NOISY=.001

# The most that true parts have. A cloud without noise is no scan, and has seams between buried faces too.
MESH_FLAWS, SCAN_FLAWS, CLOUD_FLAWS = 0.038, 0.055, 0.09
MISS = 0.25  # the flaw of a point that lies off every part; that of one amid a seam is 1
LINKS = 6  # nearest neighbours, between which seams are counted
FLAT_COSINE, FLAT_STEP = 0.95, 0.3  # between neighbours on one face; the step is in tolerances
FRAGMENT, TRUE = 0.3, 0.7  # a part's mean flaw: over which it may be a fragment, and under which true
OWN = 0.5  # of the target must lie on flawless parts, for them to be more than luck


@dataclass(frozen=True, eq=False)
class Flaws:
    amount: np.ndarray  # (E,) at each evidence point, over the most that true parts have on average
    solution: Solution

    @classmethod
    def of(cls, context: SearchContext, solution: Solution) -> "Flaws":
        surface, chosen, owner = context.surface, solution.chosen, solution.owner
        reach = exact_reach(surface)
        gaps = context.kernels.cover(chosen.part, chosen.pose, np.arange(surface.count), 2 * reach)
        near = surface.neighbours[:, 1 : 1 + LINKS]
        point, link = np.nonzero((owner[near] != owner[:, None]) & (owner[:, None] >= 0) & (owner[near] >= 0))
        other, normal = near[point, link], surface.normals[point]
        step = np.abs((normal * (surface.points[other] - surface.points[point])).sum(1))
        cosine = np.abs((normal * surface.normals[other]).sum(1))
        seams = np.bincount(
            point, (cosine > FLAT_COSINE) & (step < FLAT_STEP * surface.tolerance), len(owner)
        )
        amount = seams / LINKS + MISS * (gaps > reach).all(0)
        of_points = SCAN_FLAWS if surface.noise > NOISY * surface.radius else CLOUD_FLAWS
        return cls(amount / (of_points if surface.is_cloud else MESH_FLAWS), solution)

    @property
    def patchiness(self) -> float:
        """Over 1 if the kit lacks some of the true parts."""
        return float(self.amount.mean())

    def true_parts(self) -> np.ndarray:
        """The chosen candidates that are the target's own all the same."""
        is_true = self._of_parts()[1:] < TRUE
        return np.flatnonzero(is_true & (np.append(False, is_true)[self.solution.owner + 1].mean() > OWN))

    def fragmented(self) -> np.ndarray:
        """Whether each evidence point lies on no part, or on one that may be a fragment of a true one."""
        return (self._of_parts() > FRAGMENT)[self.solution.owner + 1]

    def _of_parts(self) -> np.ndarray:
        """The mean on no part, and on each chosen one."""
        owner, count = self.solution.owner + 1, self.solution.size + 1
        return np.bincount(owner, self.amount, count) / np.maximum(np.bincount(owner, minlength=count), 1)
