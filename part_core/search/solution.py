"""Candidates judged by the objective, and the choice among them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from part_core.library.part import SAMPLES
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.search.objective import PART_PENALTY, costs, part_penalty, probed, quality_at
from part_core.search.selection import PERFECT, Problem, gains_over, select

MUST_PLACE = 3.0  # taken off the cost of each placement under `use_all`; more than any misfit costs
RUNNERS_UP = 120  # candidates carried into the next round beside the chosen


@dataclass(frozen=True, eq=False)
class Solution:
    """Judged candidates, the first `size` of which are chosen."""

    pool: Candidates
    quality: np.ndarray  # (C, E) uint8, for each evidence point
    cost: np.ndarray  # (C,)
    size: int = 0
    part_penalty: float = PART_PENALTY

    @classmethod
    def judge(cls, context: SearchContext, candidates: Candidates) -> "Solution":
        return cls(
            candidates,
            quality_at(context, candidates, np.arange(context.surface.count)),
            costs(context, candidates, probed(context, candidates, SAMPLES)),
        )

    @classmethod
    def of(cls, context: SearchContext, chosen: Candidates, others: Candidates | None = None) -> "Solution":
        """With these chosen, whether they pay or not."""
        pool = chosen if others is None else Candidates.join([chosen, others])
        return replace(cls.judge(context, pool), size=len(chosen))

    def again(self, context: SearchContext) -> "Solution":
        """The same choice, at the costs that other free space gives it."""
        return replace(self, cost=costs(context, self.pool, probed(context, self.pool, SAMPLES)))

    def keeping(self, is_kept: np.ndarray) -> "Solution":
        """With the other chosen candidates among the runners-up."""
        order = np.r_[np.argsort(~is_kept, kind="stable"), self.size : len(self.pool)]
        return Solution(
            self.pool[order], self.quality[order], self.cost[order], int(is_kept.sum()), self.part_penalty
        )

    def merged(self, context: SearchContext, others: Sequence["Solution"]) -> "Solution":
        """The cheapest solution by the candidates held so far and those of `others`."""
        both = [self, *others]
        pool = Candidates.join([each.pool for each in both])
        quality, cost = np.concatenate([e.quality for e in both]), np.concatenate([e.cost for e in both])
        whole, stock = PERFECT * context.surface.count, context.stock
        penalties = whole * (cost.astype(np.float64) - MUST_PLACE * stock.use_all)
        kind = np.unique(pool.part, return_inverse=True)[1]
        problem = Problem(quality, penalties, kind, part_penalty(context) * whole, stock.counts[pool.part])
        chosen, promise = select(problem, list(range(self.size)))
        # Slats that replace a panel only together would each look hopeless but for their share of its cost.
        worth = Solution(pool[np.array(chosen, int)], quality[chosen], cost[chosen], len(chosen)).worth
        promise = np.maximum(
            promise, gains_over(quality, (PERFECT * (1 - worth)).astype(np.uint8)) - whole * cost
        )
        promise[chosen] = np.inf
        keep = np.argsort(-promise, kind="stable")[: len(chosen) + RUNNERS_UP]
        return Solution(pool[keep], quality[keep], cost[keep], len(chosen), part_penalty(context))

    @property
    def chosen(self) -> Candidates:
        return self.pool[np.arange(self.size)]

    @cached_property
    def held(self) -> np.ndarray:
        """(E,) each evidence point's quality, 0 to 1."""
        return self.quality[: self.size].max(0, initial=0) / np.float32(PERFECT)

    @cached_property
    def owner(self) -> np.ndarray:
        """(E,) the chosen candidate that explains each evidence point best, or -1."""
        nothing = np.zeros((1, self.quality.shape[1]), np.uint8)
        return (np.concatenate([nothing, self.quality[: self.size]]).argmax(0) - 1).astype(np.int32)

    @cached_property
    def lead(self) -> np.ndarray:
        """(E,) by how much each evidence point's quality is above the next best, 0 to 1."""
        ranked = np.sort(np.pad(self.quality[: self.size], ((2, 0), (0, 0))), axis=0)
        return (ranked[-1] - ranked[-2]) / np.float32(PERFECT)

    @property
    def value(self) -> float:
        kinds = len(set(self.pool.part[: self.size]))
        return float(self.held.mean() - self.cost[: self.size].sum() - self.part_penalty * kinds)

    def doubts(self) -> np.ndarray:
        """For each chosen candidate, how much more is to be earned at its points than at most points."""
        owned = np.bincount(self.owner + 1, minlength=self.size + 1)[1:]
        excess = np.bincount(self.owner + 1, self.worth - np.median(self.worth), self.size + 1)[1:]
        return excess / np.sqrt(np.maximum(owned, 1))

    @cached_property
    def worth(self) -> np.ndarray:
        """(E,) what a newcomer could earn at each point: the missing quality and the owner's cost."""
        owned = np.bincount(self.owner + 1, minlength=self.size + 1)[1:] / len(self.owner)
        rent = np.append(self.cost[: self.size] / np.maximum(owned, 1e-9), 0)
        return np.minimum(1 - self.held + rent[self.owner], 1).astype(np.float32)
