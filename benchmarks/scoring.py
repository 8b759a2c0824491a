"""The right part in the right place, by geometry alone. Lengths are in radii of the target."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from part_core.assembly import Assembly
from part_core.geometry import poses
from part_core.geometry.sampling import sample_triangles
from part_core.library.part import Part
from part_core.shape import Shape
from part_core.training.truth import Truth

# Two parts are one if this share of each lies within the tolerance of the other
TOLERANCE, SHARE = 0.02, 0.95
LEAST_SEEN = 0.003  # a true part with less of the target's surface is optional
PART_POINTS, TARGET_POINTS = 400, 4000

Placed = Sequence[tuple[Shape, np.ndarray]]  # parts and their (3, 4) poses


class Verdict(NamedTuple):
    f1: float  # percent
    wrong: np.ndarray  # for each placement


def true_parts(truth: Truth) -> Placed:
    return [(truth.parts[part], pose) for part, pose in zip(truth.part, truth.pose, strict=True)]


def found_parts(assembly: Assembly, kit: Mapping[str, Shape]) -> Placed:
    return [(kit[placement.part], placement.matrix[:3]) for placement in assembly.placements]


def mean_f1(
    truths: Sequence[Truth], targets: Sequence[Shape], results: Sequence[Assembly], kit: Sequence[Shape]
) -> float:
    named = {shape.name: shape for shape in kit}
    return fmean(
        judge(true_parts(truth), found_parts(result, named), target).f1
        for truth, target, result in zip(truths, targets, results, strict=True)
    )


def distances(placed: Placed, points: np.ndarray) -> np.ndarray:
    """(C, N) from each placed part."""
    parts = [(_analysed(shape), pose) for shape, pose in placed]
    gaps = [part.distances(poses.compose(pose, part.to_file), points) for part, pose in parts]
    return np.array(gaps).reshape(len(placed), len(points))


def same(true: Placed, found: Placed, tolerance: float = TOLERANCE) -> np.ndarray:
    """(T, F) whether each lies on the other."""

    def lies_on(placed: Placed, others: Placed) -> np.ndarray:
        near = np.zeros((len(placed), len(others)), bool)
        for row, (shape, pose) in zip(near, placed, strict=True):
            cloud = poses.apply(pose, _points(shape, PART_POINTS))
            close = np.flatnonzero(np.median(distances(others, cloud[:3]), axis=1) < tolerance)
            row[close] = (distances([others[index] for index in close], cloud) < tolerance).mean(1) >= SHARE
        return near

    return lies_on(true, found) & lies_on(found, true).T


def judge(true: Placed, found: Placed, target: Shape, tolerance: float = TOLERANCE) -> Verdict:
    seen = _points(target, TARGET_POINTS)
    gaps = distances(true, seen)
    owned = np.bincount(gaps.argmin(0)[gaps.min(0) < TOLERANCE], minlength=len(true))
    required, is_same = owned >= LEAST_SEEN * len(seen), same(true, found, tolerance)
    rows, columns = linear_sum_assignment(is_same * (1.0 + required[:, None]), maximize=True)
    hit = is_same[rows, columns]
    recall, precision = required[rows[hit]].sum() / required.sum(), hit.sum() / max(len(found), 1)
    f1 = 200 * recall * precision / max(recall + precision, 1e-9)
    return Verdict(float(f1), ~np.isin(range(len(found)), columns[hit]))


_analysed = lru_cache(maxsize=500)(Part.analyse)


def _points(shape: Shape, count: int) -> np.ndarray:
    if shape.is_cloud:
        return shape.vertices[:: 1 + len(shape.vertices) // count]
    return sample_triangles(shape.triangles(), count, np.random.default_rng(0))[0]
