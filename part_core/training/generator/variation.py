"""New assemblies from a real one."""

from collections.abc import Sequence

import numpy as np

from part_core.shape import Shape
from part_core.training.truth import Truth

from .components import Component, Components, X, Y, bounds, mirror
from .copies import collect
from .dice import Dice
from .donors import swap
from .splitting import components, join, touching

STRETCH = 1.45  # the largest factor along an axis, either way
MINOR = 0.55  # share of the assembly's diagonal up to which an instance may be dropped


def vary(truth: Truth, rng: np.random.Generator, donors: Sequence[Shape] = ()) -> Truth:
    """Stretch `truth`, and at random mirror it, drop or fuse a few instances, and swap parts for donors.

    The result has no more instances than `truth`.
    """
    dice = Dice(rng)
    pieces = [
        Component(truth.parts[index].vertices @ pose[:, :3].T + pose[:, 3], truth.parts[index].faces)
        for index, pose in zip(truth.part, truth.pose, strict=True)
    ]
    if dice.chance(0.2):
        pieces = _fused(pieces, truth.part, dice)
    elif dice.chance(0.35):
        pieces = _thinned(pieces, dice)
    if dice.chance(0.35):
        pieces = _lengthened(pieces, dice)
    factors = np.array([dice.size(1 / STRETCH, STRETCH) for _ in range(3)])
    if dice.chance(0.4):
        factors[Y] = factors[X]  # round things stay round, and radial copies stay one part
    pieces = [Component(vertices * factors, faces) for vertices, faces, _ in pieces]
    varied = collect(truth.name, mirror(pieces, X) if dice.chance(0.5) else pieces)
    return swap(varied, dice, donors, dice(0.1, 0.5)) if donors and dice.chance(0.4) else varied


def _thinned(pieces: Components, dice: Dice) -> Components:
    """Without a few minor instances that nothing else hangs on."""
    contacts, kept = touching(pieces), np.ones(len(pieces), bool)
    islands = len(set(components(contacts)))
    sizes = np.array([np.linalg.norm(np.ptp(piece.vertices, axis=0)) for piece in pieces])
    minor = np.flatnonzero(sizes < MINOR * np.linalg.norm(np.ptp(bounds(pieces), axis=0)))
    for k in dice.rng.permutation(minor)[: min(dice.count(1, 4), len(pieces) // 3)]:
        kept[k] = False
        kept[k] = len(set(components(contacts[kept][:, kept]))) > islands
    return [piece for piece, keep in zip(pieces, kept, strict=True) if keep]


def _fused(pieces: Components, part: np.ndarray, dice: Dice) -> Components:
    """With the touching instances of a few neighbouring parts pre-assembled."""
    contacts = touching(pieces)
    chosen = part == dice.pick(*part)
    for _ in range(dice.count(1, 2)):
        neighbours = part[contacts[chosen].any(0) & ~chosen]
        if len(neighbours):
            chosen |= part == dice.pick(*neighbours)
    fused = join(pieces, components(contacts & chosen & chosen[:, None] | np.eye(len(part), dtype=bool)))
    return fused if len(fused) > 1 else pieces


def _lengthened(pieces: Components, dice: Dice) -> Components:
    """With a central band stretched along one axis: members outside it keep their thickness."""
    axis = dice.count(0, 2)
    low, high = bounds(pieces)[:, axis]
    middle, reach, gain = (low + high) / 2, (high - low) * dice(0.15, 0.4), dice.size(0.6, 2) - 1
    direction = np.eye(3)[axis]
    return [
        Component(vertices + gain * (vertices[:, [axis]] - middle).clip(-reach, reach) * direction, faces)
        for vertices, faces, _ in pieces
    ]
