"""The cheapest explanation: which candidates to keep.

This is facility location. Each target point earns the best quality that any chosen candidate gives it,
each candidate has a cost, and each distinct part has a price of its own, so that parts tend to repeat.
"""

from dataclasses import dataclass

import numpy as np

from part_core.geometry.compiled import compiled

PERFECT = 255  # the quality of a point that lies exactly on a part
FLOORS = (0, 130, 210)  # greedy passes count only quality above one of these: from eager to choosy
TRIED_ADDITIONS = 12
MAX_SWEEPS = 8


@dataclass(frozen=True, eq=False)
class Problem:
    """Costs are in the units of summed quality."""

    quality: np.ndarray  # (C, N) uint8
    cost: np.ndarray  # (C,)
    part: np.ndarray  # (C,)
    part_price: float
    stock: np.ndarray  # (C,) how many of each candidate's part may be chosen

    def held(self, chosen: list[int]) -> np.ndarray:
        return self.quality[chosen].max(0, initial=0)

    def value(self, chosen: list[int]) -> float:
        prices = self.cost[chosen].sum() + self.part_price * len(set(self.part[chosen]))
        return float(self.held(chosen).sum(dtype=np.int64) - prices)

    def gains(self, rows: np.ndarray, held: np.ndarray) -> np.ndarray:
        return _gains(self.quality, rows, held)

    def prices(self, rows: np.ndarray, chosen: list[int]) -> np.ndarray:
        """What it costs to add each of `rows`, whatever the stock."""
        return self.cost[rows] + self.part_price * (self.taken(rows, chosen) == 0)

    def taken(self, rows: np.ndarray, chosen: list[int]) -> np.ndarray:
        """How many of the part of each of `rows` are chosen."""
        return (self.part[rows, None] == self.part[chosen]).sum(1)


def select(problem: Problem, start: list[int]) -> tuple[list[int], np.ndarray]:
    """The best choice found, never worse than `start`, and how near each candidate came to improving it."""
    everything = np.arange(len(problem.cost))
    fresh = [_fill(problem, [], everything, floor) for floor in FLOORS]
    chosen = max([_prune(problem, option) for option in (start, *fresh)], key=problem.value)
    for _ in range(MAX_SWEEPS):
        before = chosen
        chosen, promise = _sweep(problem, chosen)
        if chosen is before:
            break
    return chosen, promise


def _fill(problem: Problem, chosen: list[int], rows: np.ndarray, floor: int) -> list[int]:
    """Add the best of `rows` while any pays, at first counting only quality above `floor`."""
    chosen, held = list(chosen), problem.held(chosen)
    for level in dict.fromkeys((floor, 0)):
        left = rows
        while len(left):
            profit = problem.gains(left, np.maximum(held, level)) * (PERFECT / (PERFECT - level))
            profit -= problem.prices(left, chosen)
            profit[(problem.taken(left, chosen) >= problem.stock[left]) | np.isin(left, chosen)] = -np.inf
            if profit.max() <= 0:
                break
            chosen.append(int(left[profit.argmax()]))
            held = np.maximum(held, problem.quality[chosen[-1]])
            left = left[profit > -problem.part_price]  # gains only fall
    return chosen


def _losses(problem: Problem, chosen: list[int]) -> np.ndarray:
    """What dropping each chosen candidate would lose, less what it would save."""
    parts = problem.part[chosen]
    alone = (parts[:, None] == parts).sum(1) == 1
    return (
        _margins(problem.quality, np.array(chosen, np.int64))
        - problem.cost[chosen]
        - problem.part_price * alone
    )


def _prune(problem: Problem, chosen: list[int], spared: int = -1) -> list[int]:
    """Make room in the stock for `spared`, and drop candidates that no longer pay, `spared` last."""
    chosen = list(chosen)
    if spared >= 0 and (problem.part[chosen] == problem.part[spared]).sum() > problem.stock[spared]:
        alike = (problem.part[chosen] == problem.part[spared]) & (np.array(chosen) != spared)
        del chosen[np.where(alike, _losses(problem, chosen), np.inf).argmin()]
    while chosen and (losses := _losses(problem, chosen)).min() < 0:
        others = np.where(np.array(chosen) == spared, 0, losses)
        del chosen[(others if others.min() < 0 else losses).argmin()]
    return chosen


def _sweep(problem: Problem, chosen: list[int]) -> tuple[list[int], np.ndarray]:
    """Try each addition that would make others needless, then each removal that others would make good."""
    everything = np.arange(len(problem.cost))
    gains, prices = problem.gains(everything, problem.held(chosen)), problem.prices(everything, chosen)
    without = [problem.gains(everything, problem.held([c for c in chosen if c != k])) for k in chosen]
    promise, room = gains - prices, np.where(problem.taken(everything, chosen) < problem.stock, 0, -np.inf)
    for other, relieved, loss in zip(chosen, without, _losses(problem, chosen), strict=True):
        saved = relieved - gains - loss
        promise += np.maximum(saved, 0)
        room = np.where(problem.part == problem.part[other], np.maximum(room, np.minimum(saved, 0)), room)
    promise += room  # out of stock, a candidate must take the place of one of its kind

    best, value = chosen, problem.value(chosen)

    def offer(option: list[int]) -> None:
        nonlocal best, value
        if (worth := problem.value(option)) > value + 1:
            best, value = option, worth

    for added in np.argsort(-promise, kind="stable")[:TRIED_ADDITIONS].tolist():
        if added not in best and problem.stock[added]:
            offer(_prune(problem, [*best, added], added))
    for dropped, relieved in zip(chosen, without, strict=True):
        rows = np.flatnonzero((relieved > problem.cost) & (everything != dropped))
        for floor in FLOORS:
            if dropped in best:
                offer(_prune(problem, _fill(problem, [c for c in best if c != dropped], rows, floor)))
    return best, promise


@compiled
def _gains(quality: np.ndarray, rows: np.ndarray, held: np.ndarray) -> np.ndarray:
    gains = np.empty(len(rows))
    for index in range(len(rows)):
        row, total = quality[rows[index]], np.uint32(0)
        for point in range(len(held)):
            total = np.uint32(total + np.uint8(max(row[point], held[point]) - held[point]))
        gains[index] = total
    return gains


@compiled
def _margins(quality: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each row, its summed lead over all the other rows."""
    first, second = np.zeros(quality.shape[1], np.uint8), np.zeros(quality.shape[1], np.uint8)
    for index in rows:
        row = quality[index]
        for point in range(len(row)):
            second[point] = max(second[point], min(first[point], row[point]))
            first[point] = max(first[point], row[point])
    return _gains(quality, rows, second)
