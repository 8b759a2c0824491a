"""The cheapest solution: which candidates to keep.

This is facility location. Each target point earns the best quality that any chosen candidate gives it,
each candidate has a cost, and each distinct part has a penalty of its own, so that parts tend to repeat.
A choice is a (C,) mask.
"""

from typing import NamedTuple

import numpy as np

from part_core.geometry.compiled import compiled, inlined

PERFECT = 255  # the quality of a point that lies exactly on a part
FLOORS = (0, 130, 210)  # greedy passes count only quality above one of these: from eager to choosy
TRIED_ADDITIONS = 12
MAX_SWEEPS = 8


class Problem(NamedTuple):
    """Costs are in the units of summed quality."""

    quality: np.ndarray  # (C, N) uint8
    cost: np.ndarray  # (C,) float64
    part: np.ndarray  # (C,) int64, numbered from 0 to less than C
    part_penalty: float
    stock: np.ndarray  # (C,) int64, how many of each candidate's part may be chosen

    def mask(self, rows: list[int]) -> np.ndarray:
        return np.isin(np.arange(len(self.cost)), rows)

    def value(self, rows: list[int]) -> float:
        return _value(self, self.mask(rows))


def select(problem: Problem, start: list[int]) -> tuple[list[int], np.ndarray]:
    """The best choice found, never worse than `start`, and how near each candidate came to improving it."""
    nothing = problem.mask([])
    options = [problem.mask(start), *(_filled(problem, nothing, ~nothing, floor) for floor in FLOORS)]
    chosen = max((_pruned(problem, option, -1) for option in options), key=lambda c: _value(problem, c))
    for _ in range(MAX_SWEEPS):
        before = chosen
        chosen, promise = _sweep(problem, chosen)
        if chosen is before:
            break
    return np.flatnonzero(chosen).tolist(), promise


def _sweep(problem: Problem, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Try each addition that would make others needless, then each removal that others would make good."""
    rows, every = np.flatnonzero(chosen), np.arange(len(chosen))
    gains, taken = _gains(problem, chosen), _taken(problem, chosen)[problem.part]
    relieved = np.array([_gains(problem, chosen & (every != row)) for row in rows]).reshape(
        len(rows), len(every)
    )
    saved = relieved - gains - _losses(problem, chosen)[rows, None]
    # Out of stock, a candidate must take the place of one of its kind.
    swapped = np.where(problem.part[rows, None] == problem.part, np.minimum(saved, 0), -np.inf)
    room = np.where(taken < problem.stock, 0, swapped.max(0, initial=-np.inf))
    promise = gains - problem.cost - problem.part_penalty * (taken == 0) + np.maximum(saved, 0).sum(0) + room

    best, value = chosen, _value(problem, chosen)

    def offer(option: np.ndarray, spared: int) -> None:
        nonlocal best, value
        option = _pruned(problem, option, spared)
        if (worth := _value(problem, option)) > value + 1:
            best, value = option, worth

    for added in np.argsort(np.where(chosen, np.inf, -promise), kind="stable")[:TRIED_ADDITIONS].tolist():
        if not best[added] and problem.stock[added]:
            offer(best | (every == added), added)
    for dropped, relief in zip(rows.tolist(), relieved, strict=True):
        others = every != dropped
        for floor in FLOORS:
            if best[dropped]:
                offer(_filled(problem, best & others, (relief > problem.cost) & others, floor), -1)
    return best, promise


def _gains(problem: Problem, chosen: np.ndarray) -> np.ndarray:
    return gains_over(problem.quality, _best_two(problem, chosen, 0)[0])


@compiled
def _filled(problem: Problem, chosen: np.ndarray, offered: np.ndarray, floor: int) -> np.ndarray:
    """With the best of `offered` added while any pays, at first counting only quality above `floor`."""
    chosen = chosen.copy()
    for level in (floor, 0):
        held, taken = _best_two(problem, chosen, level)[0], _taken(problem, chosen)
        bound = np.full(len(chosen), np.inf)  # on each profit, since gains only fall
        while True:
            best, most = -1, 0.0
            for row in range(len(chosen)):
                count = taken[problem.part[row]]
                if bound[row] > most and offered[row] and not chosen[row] and count < problem.stock[row]:
                    gain = _gain(problem.quality[row], held) * (PERFECT / (PERFECT - level))
                    bound[row] = gain - problem.cost[row]
                    profit = bound[row] - problem.part_penalty * (count == 0)
                    if profit > most:
                        best, most = row, profit
            if best < 0:
                break
            chosen[best] = True
            taken[problem.part[best]] += 1
            held = _best_two(problem, chosen, level)[0]
    return chosen


@compiled
def _pruned(problem: Problem, chosen: np.ndarray, spared: int) -> np.ndarray:
    """With room in the stock for `spared`, and without candidates that no longer pay, `spared` last."""
    chosen = chosen.copy()
    while True:
        losses = _losses(problem, chosen)
        is_over = spared >= 0 and _taken(problem, chosen)[problem.part[spared]] > problem.stock[spared]
        worst, least = -1, np.inf if is_over else 0.0
        for row in range(len(chosen)):
            if (
                losses[row] < least
                and row != spared
                and not (is_over and problem.part[row] != problem.part[spared])
            ):
                worst, least = row, losses[row]
        if worst < 0 and (spared < 0 or losses[spared] >= 0):
            return chosen
        chosen[worst if worst >= 0 else spared] = False


@compiled
def _losses(problem: Problem, chosen: np.ndarray) -> np.ndarray:
    """What dropping each chosen candidate would lose, less what it would save. Infinite for the others."""
    second, taken = _best_two(problem, chosen, 0)[1], _taken(problem, chosen)
    losses = np.full(len(chosen), np.inf)
    for row in range(len(chosen)):
        if chosen[row]:
            penalty = problem.cost[row] + problem.part_penalty * (taken[problem.part[row]] == 1)
            losses[row] = _gain(problem.quality[row], second) - penalty
    return losses


@compiled
def gains_over(quality: np.ndarray, held: np.ndarray) -> np.ndarray:
    """The quality that each candidate would add to the (N,) uint8 that is `held`."""
    gains = np.empty(len(quality))
    for row in range(len(quality)):
        gains[row] = _gain(quality[row], held)
    return gains


@compiled
def _value(problem: Problem, chosen: np.ndarray) -> float:
    held, taken = _best_two(problem, chosen, 0)[0], _taken(problem, chosen)
    value = float(_gain(held, np.zeros(len(held), np.uint8)))
    for row in range(len(chosen)):
        if chosen[row]:
            value -= problem.cost[row] + problem.part_penalty / taken[problem.part[row]]
    return value


@compiled
def _best_two(problem: Problem, chosen: np.ndarray, floor: int) -> tuple[np.ndarray, np.ndarray]:
    """Each point's best and second best quality, if `floor` is always to be had."""
    count = problem.quality.shape[1]
    first, second = np.full(count, np.uint8(floor)), np.zeros(count, np.uint8)
    for index in range(len(chosen)):
        if chosen[index]:
            row = problem.quality[index]
            for point in range(count):
                second[point] = max(second[point], min(first[point], row[point]))
                first[point] = max(first[point], row[point])
    return first, second


@compiled
def _taken(problem: Problem, chosen: np.ndarray) -> np.ndarray:
    """How many of each part are chosen."""
    taken = np.zeros(len(chosen), np.int64)
    for row in range(len(chosen)):
        taken[problem.part[row]] += chosen[row]
    return taken


@inlined
def _gain(row: np.ndarray, held: np.ndarray) -> int:
    total = np.uint32(0)
    for point in range(len(held)):
        total = np.uint32(total + np.uint8(max(row[point], held[point]) - held[point]))
    return int(total)
