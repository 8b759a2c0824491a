"""SCD, PA, CA, SR and SmIoU (sections 4.3 and 4.5), as the part assembly literature computes them.

Lengths are in units of the longest side of the largest true part's box. Thresholds are on squared ones.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, product
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from part_core.geometry import poses
from part_core.geometry.sampling import sample_triangles
from part_core.library.part import Part
from part_core.shape import Shape
from part_core.training.truth import Truth

PART_POINTS = 1000
TARGET_POINTS = 10_000
RIGHT_PART = 0.01  # Chamfer distance under which a part is in its place
TOUCHING = 0.001  # two true parts are in contact if their nearest points are closer
CONTACT_KEPT = 0.01
PROBES = 100  # leading points of a part, enough to rule out a match
OUTLINE = 32  # spread points, corners first, that tell whether a turn lays a part on another
TURN_SLACK = 0.02  # not squared; a turn that fits this nearly as well as the best is a symmetry
SPIN_STEP = 10  # degrees; misses a point on the rim of the largest disc by under half of a kept contact's gap

FLIPS = np.array(list(product((1, -1), repeat=3)))  # (8, 3)
_SPINS = [np.zeros(3), *(axis * angle for axis in np.eye(3) for angle in range(SPIN_STEP, 90, SPIN_STEP))]
TURNS = (Rotation.from_rotvec(_SPINS, degrees=True).as_matrix()[:, None] @ poses.TURNS).reshape(-1, 3, 3)


@dataclass(frozen=True)
class Scores:
    """In the units of the paper's tables: Chamfer distances times 1,000, shares in percent."""

    scd: float  # to the target's points, as the benchmark has it; sampling alone keeps it above zero
    part_scd: float  # to the true parts' points, as fixed-part methods have it; zero for the truth itself
    pa: float
    sr: float
    contacts: int
    contacts_kept: int

    @property
    def ca(self) -> float:
        """NaN if no true parts touch."""
        return 100 * self.contacts_kept / self.contacts if self.contacts else float("nan")

    @classmethod
    def over(cls, shapes: Sequence["Scores"]) -> "Scores":
        """A table's row: means over shapes, except that CA counts the contacts of all shapes together."""
        return cls(
            scd=fmean(shape.scd for shape in shapes),
            part_scd=fmean(shape.part_scd for shape in shapes),
            pa=fmean(shape.pa for shape in shapes),
            sr=fmean(shape.sr for shape in shapes),
            contacts=sum(shape.contacts for shape in shapes),
            contacts_kept=sum(shape.contacts_kept for shape in shapes),
        )


@dataclass(frozen=True, eq=False)
class _Cloud:
    """A part in the frame of its box. A shape gets the same points wherever it stands."""

    points: np.ndarray  # (PART_POINTS, 3) in random order
    outline: np.ndarray  # (OUTLINE, 3)
    dense: cKDTree  # of TARGET_POINTS
    centroid: np.ndarray  # (3,); every symmetry leaves it in place, unlike the box's centre

    @classmethod
    def of(cls, shape: Shape, part: Part, unit: float) -> "_Cloud":
        to_box = poses.invert(part.to_file)
        points, dense = (poses.apply(to_box, _sample(shape, n)) / unit for n in (PART_POINTS, TARGET_POINTS))
        return cls(points, part.samples[:OUTLINE] / unit, _tree(dense), dense.mean(0))


class _Instance(NamedTuple):
    cloud: _Cloud
    pose: np.ndarray  # (3, 4) box to assembly

    @property
    def points(self) -> np.ndarray:
        return poses.apply(self.pose, self.cloud.points)


def score(
    truth: Truth, result: Sequence[tuple[Shape, np.ndarray]], target: np.ndarray | None = None
) -> Scores:
    """Judge parts and their (3, 4) poses by geometry alone: any part that looks the same counts.

    Poses and the `target` points (N, 3) are in the truth's frame; by default the target is sampled from it.
    An empty result is scored as one point at the target's centre.
    """
    placed = [(truth.parts[part], pose) for part, pose in zip(truth.part, truth.pose, strict=True)]
    parts = {shape: Part.analyse(shape) for shape in {shape for shape, _ in (*placed, *result)}}
    unit = 2 * max(float(parts[shape].half[0]) for shape, _ in placed)
    clouds = {shape: _Cloud.of(shape, part, unit) for shape, part in parts.items()}

    def instance(shape: Shape, pose: np.ndarray) -> _Instance:
        return _Instance(clouds[shape], poses.compose(pose, parts[shape].to_file) / [1, 1, 1, unit])

    true, found = [instance(*each) for each in placed], [instance(*each) for each in result]
    target = (_surface_points(placed) if target is None else target) / unit
    built = np.vstack([each.points for each in found]) if found else target.mean(0, keepdims=True)
    partners, right = _match(true, found)
    kept = list(_contacts_kept(true, partners))
    return Scores(
        scd=1000 * chamfer(built, target),
        part_scd=1000 * chamfer(built, np.vstack([each.points for each in true])),
        pa=100 * right / len(true),
        sr=100.0 * (right == len(true)),
        contacts=len(kept),
        contacts_kept=sum(kept),
    )


def chamfer(a: np.ndarray, b: np.ndarray) -> float:
    """The mean squared distance to the other cloud, summed over both directions."""
    return float(_squared_gaps(a, b).mean() + _squared_gaps(b, a).mean())


def shape_miou(true_labels: np.ndarray, predicted_labels: np.ndarray) -> float:
    """Mean IoU, from 0 to 1, of the true instances that have points, each with its own predicted one.

    Labels are (N,) integers; a negative one is no instance. NaN if there is no true instance.
    """
    true, row = np.unique(true_labels, return_inverse=True)
    predicted, column = np.unique(predicted_labels, return_inverse=True)
    shared = np.zeros((len(true), len(predicted)))
    np.add.at(shared, (row, column), 1)
    iou = shared / (shared.sum(1, keepdims=True) + shared.sum(0) - shared)
    iou = iou[true >= 0][:, predicted >= 0]
    return float(iou[linear_sum_assignment(iou, maximize=True)].sum() / len(iou)) if len(iou) else np.nan


def _tree(points: np.ndarray) -> cKDTree:
    """Cells that are split in the middle and not shrunk answer far faster for points off a surface."""
    return cKDTree(points, leafsize=32, balanced_tree=False, compact_nodes=False)


def _squared_gaps(points: np.ndarray, cloud: np.ndarray) -> np.ndarray:
    return _tree(cloud).query(points)[0] ** 2


def _sample(shape: Shape, count: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    if shape.is_cloud:
        return np.resize(rng.permutation(shape.vertices), (count, 3))
    return sample_triangles(shape.triangles(), count, rng)[0]


def _surface_points(placed: Sequence[tuple[Shape, np.ndarray]]) -> np.ndarray:
    """Evenly by area, buried faces included."""
    triangles = np.concatenate([poses.apply(pose, shape.triangles()) for shape, pose in placed])
    return sample_triangles(triangles, TARGET_POINTS, np.random.default_rng(1))[0]


def _match(true: list[_Instance], found: list[_Instance]) -> tuple[dict[int, _Instance], int]:
    """The partner of each true instance that gets one, and how many are right.

    One to one: as many right as can be, then as many with the very same part, then the least distance.
    """
    if not found:
        return {}, 0
    distance = _chamfers([each.points for each in true], [each.points for each in found])
    wrong = distance >= RIGHT_PART
    other_part = np.array([[a.cloud is not b.cloud for b in found] for a in true])
    step = len(true) + 1  # outweighs the sum of any costs of at most 1
    cost = (wrong * step + other_part) * step + distance / (distance.max() or 1)
    rows, columns = linear_sum_assignment(cost)
    partners = {row: found[column] for row, column in zip(rows, columns, strict=True)}
    return partners, int((~wrong[rows, columns]).sum())


def _chamfers(first: list[np.ndarray], second: list[np.ndarray]) -> np.ndarray:
    """(A, B) distances: exact where one could be under RIGHT_PART, elsewhere estimated from the probes."""

    def probed(sources: list[np.ndarray], clouds: list[np.ndarray]) -> np.ndarray:
        probes = np.array([points[:PROBES] for points in sources])
        return np.array([_squared_gaps(probes, cloud).mean(1) for cloud in clouds]).T

    distance = probed(first, second) + probed(second, first).T
    for i, j in np.argwhere(distance * PROBES / PART_POINTS < RIGHT_PART):
        distance[i, j] = chamfer(first[i], second[j])
    return distance


def _contacts_kept(true: list[_Instance], partners: dict[int, _Instance]) -> Iterator[bool]:
    """For each pair of true parts that touch, whether their partners still meet at the same points."""
    fitting_turns = cache(_fitting_turns)

    def images(index: int, point: int) -> np.ndarray:
        """Every place in the result where a true part's point may be said to lie."""
        source, (cloud, pose) = true[index].cloud, partners[index]
        carried = fitting_turns(source, cloud) @ (source.points[point] - source.centroid) + cloud.centroid
        on_partner = cloud.points[cdist(carried, cloud.points).argmin(1)]
        # The published code (Zhan et al. 2020) allows all eight mirror images in the box, to any part.
        return poses.apply(pose, (on_partner[:, None] * FLIPS).reshape(-1, 3))

    trees = [_tree(each.points) for each in true]
    for a, b in combinations(range(len(true)), 2):
        gaps, nearest = trees[b].query(trees[a].data, distance_upper_bound=np.sqrt(TOUCHING))
        if np.isfinite(gaps[point := gaps.argmin()]):
            yield {a, b} <= partners.keys() and bool(
                _squared_gaps(images(a, point), images(b, nearest[point])).min() < CONTACT_KEPT
            )


def _fitting_turns(true: _Cloud, found: _Cloud) -> np.ndarray:
    """The turns (T, 3, 3) about the centroid that lay one part on the other best.

    For equal parts these are the symmetries, which a pose cannot be blamed for.
    """

    def misfit(turns: np.ndarray, count: int) -> np.ndarray:
        there = (true.outline[:count] - true.centroid) @ turns.swapaxes(1, 2) + found.centroid
        back = (found.outline[:count] - found.centroid) @ turns + true.centroid
        return np.maximum(found.dense.query(there)[0], true.dense.query(back)[0]).max(1)

    # Two corners bound a turn's misfit from below, which rules out most turns cheaply.
    at_least = misfit(TURNS, 2)
    turns = TURNS[at_least <= misfit(TURNS[at_least.argsort()[:8]], OUTLINE).min() + TURN_SLACK]
    gaps = misfit(turns, OUTLINE)
    return turns[gaps <= gaps.min() + TURN_SLACK]
