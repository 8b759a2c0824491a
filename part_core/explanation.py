"""What candidates explain and what they cost. Both are shares of the target's surface."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from part_core.candidates import Candidates
from part_core.geometry import poses
from part_core.part import SAMPLES
from part_core.scene import Scene
from part_core.selection import PERFECT, Problem, gains_over, select
from part_core.surface import Surface

INSTANCE_PRICE = 0.0016  # a placement must explain this much that nothing else does
PART_PRICE = 0.0006  # and the first use of a part this much more
AREA_PRICE = 0.08  # for each unit of a part's area: against overlaps and needless buried bulk
UNSEEN_REBATE = 0.9  # of that price, for area off a noisy surface, since scanners miss most of a true part
MISFIT_PRICE = 1.0  # for each unit of a part's area that stands in empty space
SCALE_PRICE = 0.02  # for each unit of area and of the scales' logarithms: their size and their spread
MIRROR_PRICE = 0.02  # for each unit of area, so that only a part that needs it is mirrored
LOOSE_OVERHANG = (0.6, 1.2)  # tolerances by which a part may then stick out, and over which its misfit grows
LOOSE_TWIST = 0.5  # and TWIST then
CLOSE_SHARE = 0.1  # of a point's quality then, for lying within TIGHT
# Factors on the prices of placements and parts without the true ones: for rigid parts, and for scaled ones.
LOOSE_THRIFT, SCALED_THRIFT = 10.5, 6.5
EXACT, TIGHT, LOOSE = 0.15, 0.8, 3.0  # tolerances at which the three terms of a point's quality run out
NOISE_REACH = 2.5  # standard deviations of the noise within which a point is on a part
EXACT_SHARE = 0.35  # on a target without noise; it tells a thin part from the neighbour that it lies on
TWIST = 1.0  # tolerances added to the distance of a point whose normal disagrees
MUST_PLACE = 3.0  # taken off the cost of each placement under `use_all`; more than any misfit costs
RUNNERS_UP = 120  # candidates carried into the next round beside the chosen


def _clarity(surface: Surface) -> float:
    """1 without noise, and 0 where it hides whether a fit is exact."""
    return max(1 - surface.noise / (EXACT * surface.tolerance), 0)


def exact_reach(surface: Surface) -> float:
    """Within which a point lies on its true part."""
    return max(EXACT * surface.tolerance, NOISE_REACH * surface.noise)


def qualities(scene: Scene) -> np.ndarray:
    """A point's quality at 256 distances, up to LOOSE tolerances."""
    steps = np.linspace(0, LOOSE, 256)
    exact, tight, loose = (np.maximum(1 - (steps / reach) ** 2, 0) ** 2 for reach in (EXACT, TIGHT, LOOSE))
    if scene.is_loose:  # nearly flat at first, so that no part is added only to bring another's points closer
        return np.rint(
            PERFECT * (CLOSE_SHARE * tight + (1 - CLOSE_SHARE) * (1 - (steps / LOOSE) ** 4) ** 2)
        ).astype(np.uint8)
    share = EXACT_SHARE * _clarity(scene.surface)
    return np.rint(PERFECT * (share * exact + (1 - share) * (tight + loose) / 2)).astype(np.uint8)


def quality_at(scene: Scene, candidates: Candidates, points: np.ndarray) -> np.ndarray:
    """(C, P) uint8 at the (P,) numbered evidence points."""
    tolerance = scene.surface.tolerance
    distances = scene.kernels.cover(
        candidates.part,
        candidates.pose,
        points,
        LOOSE * tolerance,
        (LOOSE_TWIST if scene.is_loose else TWIST) * tolerance,
    )
    distances *= 255.5 / (LOOSE * tolerance)
    return qualities(scene).take(distances.astype(np.uint8))


def misfit(scene: Scene, distance: np.ndarray, emptiness: np.ndarray) -> np.ndarray:
    """For each part sample, how surely it stands in empty space, 0 to 1."""
    start, width = LOOSE_OVERHANG if scene.is_loose else (0, 1)
    return emptiness * np.clip(
        ((distance - scene.surface.field.slack) / scene.surface.tolerance - start) / width, 0, 1
    )


def costs(scene: Scene, candidates: Candidates, distance: np.ndarray, emptiness: np.ndarray) -> np.ndarray:
    surface = scene.surface
    unseen = (distance > surface.field.slack).mean(1) * (1 if surface.is_partial else 1 - _clarity(surface))
    rate = AREA_PRICE * (1 - UNSEEN_REBATE * unseen) + MISFIT_PRICE * misfit(scene, distance, emptiness).mean(
        1
    )
    if scene.leeway.scales:
        logs = np.log(poses.scales(candidates.pose))
        rate = rate + SCALE_PRICE * (np.abs(logs).mean(1) + np.ptp(logs, axis=1))
    if scene.leeway.may_mirror:
        rate = rate + MIRROR_PRICE * (np.linalg.det(candidates.pose[..., :3]) < 0)
    return INSTANCE_PRICE * scene.context * _thrift(scene) + scene.shares(candidates) * rate


def part_price(scene: Scene) -> float:
    return PART_PRICE * _thrift(scene)


def _thrift(scene: Scene) -> float:
    """Parts that cannot be scaled are tiled sooner, so they must be dearer."""
    return (SCALED_THRIFT if scene.leeway.scales else LOOSE_THRIFT) if scene.is_loose else 1


@dataclass(frozen=True, eq=False)
class Explanation:
    """Judged candidates, the first `size` of which are chosen."""

    pool: Candidates
    quality: np.ndarray  # (C, E) uint8, for each evidence point
    cost: np.ndarray  # (C,)
    size: int = 0
    part_price: float = PART_PRICE

    @classmethod
    def judge(cls, scene: Scene, candidates: Candidates) -> "Explanation":
        _, distance, _, emptiness = scene.kernels.probe(candidates.part, candidates.pose, SAMPLES)
        return cls(
            candidates,
            quality_at(scene, candidates, np.arange(scene.surface.count)),
            costs(scene, candidates, distance, emptiness),
        )

    def merged(self, scene: Scene, others: Sequence["Explanation"]) -> "Explanation":
        """The cheapest explanation by the candidates held so far and those of `others`."""
        both = [self, *others]
        pool = Candidates.join([each.pool for each in both])
        quality, cost = np.concatenate([e.quality for e in both]), np.concatenate([e.cost for e in both])
        whole, stock = PERFECT * scene.surface.count, scene.stock
        prices = whole * (cost.astype(np.float64) - MUST_PLACE * stock.use_all)
        kind = np.unique(pool.part, return_inverse=True)[1]
        problem = Problem(quality, prices, kind, part_price(scene) * whole, stock.counts[pool.part])
        chosen, promise = select(problem, list(range(self.size)))
        # Slats that replace a panel only together would each look hopeless but for their share of its cost.
        worth = Explanation(pool[np.array(chosen, int)], quality[chosen], cost[chosen], len(chosen)).worth
        promise = np.maximum(
            promise, gains_over(quality, (PERFECT * (1 - worth)).astype(np.uint8)) - whole * cost
        )
        promise[chosen] = np.inf
        keep = np.argsort(-promise, kind="stable")[: len(chosen) + RUNNERS_UP]
        return Explanation(pool[keep], quality[keep], cost[keep], len(chosen), part_price(scene))

    @property
    def chosen(self) -> Candidates:
        return self.pool[np.arange(self.size)]

    def completed(self, scene: Scene) -> Candidates:
        """The chosen, and under `use_all` the parts for which no place was found, at the target's centre."""
        left = scene.stock.less(self.chosen.part).counts * scene.stock.use_all
        part = np.repeat(np.arange(len(left)), left)
        return Candidates.join(
            [self.chosen, Candidates.of(part, np.tile(np.eye(3, 4), (len(part), 1, 1)), "inventory")]
        )

    @cached_property
    def held(self) -> np.ndarray:
        """(E,) each evidence point's quality, 0 to 1."""
        return self.quality[: self.size].max(0, initial=0) / np.float32(PERFECT)

    @cached_property
    def owner(self) -> np.ndarray:
        """(E,) the chosen candidate that explains each evidence point best, or -1."""
        nothing = np.zeros((1, self.quality.shape[1]), np.uint8)
        return (np.concatenate([nothing, self.quality[: self.size]]).argmax(0) - 1).astype(np.int32)

    @property
    def value(self) -> float:
        kinds = len(set(self.pool.part[: self.size]))
        return float(self.held.mean() - self.cost[: self.size].sum() - self.part_price * kinds)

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
