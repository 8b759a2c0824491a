"""Swap parts for real ones of similar proportions, stretched to the same box."""

from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from part_core.shape import Shape
from part_core.training.truth import Truth

from .dice import Dice

AUDITIONS = 48  # donors looked at for an assembly, so that the cost does not grow with their number
MOST_FACES = 3000  # one donor must not outweigh the rest of the assembly
MISMATCH = 0.8  # the summed differences of log proportions and log fill beyond which a donor looks wrong
BULKY = 0.2  # share of the assembly's box beyond which a part's donor would swallow its neighbours
FLAT = 1e-4  # share of the longest side below which a side has no thickness to stretch

_measured: WeakKeyDictionary[Shape, np.ndarray] = WeakKeyDictionary()


def swap(truth: Truth, dice: Dice, donors: Sequence[Shape], share: float) -> Truth:
    """Offer a donor to about `share` of the parts."""
    drawn = [donors[k] for k in dice.rng.permutation(len(donors))[:AUDITIONS]]
    drawn = [donor for donor in drawn if 0 < len(donor.faces) <= MOST_FACES]
    if not drawn:
        return truth
    for donor in drawn:
        if donor not in _measured:
            _measured[donor] = _build(donor, np.ptp(donor.vertices, axis=0))
    builds = np.array([_measured[donor] for donor in drawn])
    parts = list(truth.parts)
    posed = [
        parts[k].vertices @ pose[:, :3].T + pose[:, 3] for k, pose in zip(truth.part, truth.pose, strict=True)
    ]
    room = np.ptp(np.concatenate(posed), axis=0).prod()
    for index, part in enumerate(parts):
        if dice.chance(share):
            axes, centre, sides = _box(part.vertices)
            if sides.prod() > BULKY * room:
                continue
            mismatch = np.abs(builds - _build(part, sides)).sum(1)
            best = mismatch.argmin()
            if mismatch[best] < MISMATCH and sides[2] > FLAT * sides[0]:
                parts[index] = _fitted(drawn[best], axes, centre, sides, dice)
                builds[best] = np.inf  # two parts from one donor could be nearly equal
    return replace(truth, parts=tuple(parts))


def _build(shape: Shape, sides: np.ndarray) -> np.ndarray:
    """Logarithms of two proportions, and of the area as a share of the box's: low for a frame."""
    a, b, c = np.sort(np.maximum(sides, FLAT * sides.max()))[::-1]
    return np.log([b / a, c / a, shape.areas().sum() / (2 * (a * b + b * c + a * c))]) * (0.7, 0.5, 1.2)


def _box(vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Axes as rows, centre and sides, longest first, of the aligned or else the principal box."""
    centred = vertices - vertices.mean(0)
    principal = np.linalg.eigh(centred.T @ centred)[1].T
    smaller = np.ptp(vertices @ principal.T, axis=0).prod() < 0.8 * np.ptp(vertices, axis=0).prod()
    axes = principal if smaller else np.eye(3)
    local = vertices @ axes.T
    low, high = local.min(0), local.max(0)
    order = np.argsort(low - high)
    return axes[order], (low + high) / 2 @ axes, (high - low)[order]


def _fitted(donor: Shape, axes: np.ndarray, centre: np.ndarray, sides: np.ndarray, dice: Dice) -> Shape:
    low, high = donor.vertices.min(0), donor.vertices.max(0)
    unit = (donor.vertices - (low + high) / 2) / np.maximum(high - low, FLAT * (high - low).max())
    order = np.argsort(low - high)
    matrix = np.eye(3)[:, order] @ (axes * (sides * [dice.pick(1, -1) for _ in range(3)])[:, None])
    faces = donor.faces if np.linalg.det(matrix) > 0 else donor.faces[:, ::-1]
    return Shape(donor.name, unit @ matrix + centre, faces)
