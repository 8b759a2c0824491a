from itertools import combinations

import numpy as np

from part_core.search.selection import PERFECT, Problem, select


def problem(spans, cost, parts=None, part_penalty=0.0, stock=99):
    quality = np.zeros((len(spans), 100), np.uint8)
    for row, (start, stop, level) in zip(quality, spans, strict=True):
        row[start:stop] = level
    parts = np.arange(len(spans)) if parts is None else np.array(parts)
    return Problem(
        quality,
        np.full(len(spans), cost * PERFECT, float),
        parts,
        float(part_penalty * PERFECT),
        np.full(len(spans), stock),
    )


def test_one_large_part_replaces_a_mosaic():
    tiles = [(k, k + 20, PERFECT) for k in range(0, 100, 20)]
    assert select(problem([*tiles, (0, 100, PERFECT)], 1), [0, 1, 2, 3, 4])[0] == [5]


def test_parts_that_fit_replace_a_large_one_that_nearly_does():
    spans = [(0, 100, 230), (0, 30, PERFECT), (30, 70, PERFECT), (70, 100, PERFECT)]
    assert sorted(select(problem(spans, 2), [0])[0]) == [1, 2, 3]


def test_a_repeat_wins_a_near_tie():
    spans = [(0, 50, PERFECT), (50, 100, PERFECT), (50, 100, 254)]
    assert sorted(select(problem(spans, 1, [0, 1, 0], 1), [])[0]) == [0, 2]


def test_nothing_is_chosen_if_nothing_pays():
    assert select(problem([(0, 3, PERFECT)], 5), [])[0] == []


def test_random_problems_come_close_to_their_optimum():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        spans = [(*np.sort(rng.integers(0, 101, 2)), rng.integers(120, 256)) for _ in range(9)]
        task = problem(spans, 3, rng.integers(0, 4, 9), 2)
        best = max(task.value(list(rows)) for size in range(10) for rows in combinations(range(9), size))
        assert task.value(select(task, [])[0]) >= 0.99 * best


def test_the_stock_goes_where_it_explains_most():
    spans = [(0, 10, PERFECT), (10, 40, PERFECT), (40, 90, PERFECT), (0, 10, 100)]
    assert sorted(select(problem(spans, 1, [0, 0, 0, 1], stock=2), [0, 1])[0]) == [1, 2, 3]


def test_random_problems_keep_to_their_stock():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        spans = [(*np.sort(rng.integers(0, 101, 2)), rng.integers(120, 256)) for _ in range(12)]
        task = problem(spans, rng.choice([1, -200]), rng.integers(0, 3, 12), 2, stock=seed % 3)
        chosen = select(task, [])[0]
        assert len(set(chosen)) == len(chosen)
        assert np.bincount(task.part[chosen], minlength=1).max() <= seed % 3
