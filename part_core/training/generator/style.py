"""Random choices of stock and finish. A few are made once an assembly, so that its members match."""

import numpy as np

from .components import Components, Point
from .curves import ellipse, rectangle, squircle, steps
from .dice import Dice
from .solids import STRAIGHT, Profile, box, cushion


class Style(Dice):
    def __init__(self, rng: np.random.Generator, flat_pack: bool) -> None:
        super().__init__(rng)
        self.bevel = self.maybe(0.15 if flat_pack else 0.35, 0.001, 0.008)
        self.round = self.chance(0.25 if flat_pack else 0.4)
        self.sides = self.pick(8, 8, 12, 12, 16)
        self.sink = self.maybe(0.15 if flat_pack else 0.5, 0.2, 1)  # how far a rail runs into a post
        self._softness = self(0.12, 0.6), self(0.2, 0.8)

    def board(self, x: Point, y: Point, z: Point) -> Components:
        return box(x, y, z, self.bevel)

    def pad(self, x: Point, y: Point, z: Point) -> Components:
        return cushion(x, y, z, *self._softness)

    def rod(self, diameter: float) -> np.ndarray:
        return ellipse(diameter, diameter, min(self.sides, 12))

    def stock(self, width: float, depth: float) -> np.ndarray:
        """The section of a leg or a rail."""
        return self.rod(min(width, depth)) if self.round else rectangle(width, depth, self.bevel)

    def tube(self, diameter: float) -> np.ndarray:
        """The section of something bent: round, square or flat."""
        if self.chance(0.6):
            return ellipse(diameter, diameter, 8)
        return rectangle(diameter * (1 + self.maybe(0.5, 0.3, 1.6)), diameter * self.pick(1, 1, 0.6))

    def outline(self, width: float, depth: float, oval: float = 0.15, corner: float = np.inf) -> np.ndarray:
        """The plan of a top or a seat.

        `oval` is the chance of an ellipse. `corner` limits the rounding, so that legs stay covered.
        """
        if self.chance(oval):
            return ellipse(width, depth, self.pick(8, 16, 24, 24, 32))
        if corner > 0.2 * max(width, depth) and self.chance(0.1):
            return squircle(width, depth, self(0.2, 0.7), 24)
        radius = self.maybe(0.3, 0.02, 0.25) * min(width, depth)
        return rectangle(width, depth, min(radius, corner), self.pick(1, 3, 3))

    def leg_profile(self) -> Profile:
        """From foot to head: straight, tapered or turned."""
        if self.chance(0.55):
            return STRAIGHT
        if self.round and self.chance(0.35):
            return self.turned()
        return [(self(0.45, 0.85), 0), (1, self(0.5, 0.85)), (1, 1)]

    def turned(self) -> np.ndarray:
        """Beads and coves, with scales up to 1."""
        count = self.count(5, 10)
        heights = np.sort(self.rng.random(count))
        heights[[0, -1]] = 0, 1
        scales = self.rng.uniform(0.45, 1, count)
        scales[-2:] = 1
        return np.stack([scales, heights], 1)

    def vase(self, radius: float, bottom: float, top: float) -> np.ndarray:
        """A smooth (radius, height) profile whose widest point is `radius`."""
        t = steps(9)
        wave = np.exp(self(0.1, 0.7) * np.sin(self(2, 8) * t + self(-1.5, 1.5)) + self(-0.9, 0.4) * t)
        return np.stack([radius * wave / wave.max(), bottom + (top - bottom) * t], 1)
