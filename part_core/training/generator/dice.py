"""Scalar random draws, short enough to stand inside a dimension."""

from typing import TypeVar

import numpy as np

T = TypeVar("T")


class Dice:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng

    def __call__(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def size(self, low: float, high: float) -> float:
        """A length that is uniform in its logarithm."""
        return low * (high / low) ** self.rng.random()

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def maybe(self, probability: float, low: float, high: float) -> float:
        """Zero, or with `probability` a uniform draw: flush joints and upright legs must be common."""
        return self(low, high) if self.chance(probability) else 0.0

    def count(self, low: int, high: int) -> int:
        """Both ends are included."""
        return low + int((high - low + 1) * self.rng.random())

    def pick(self, *options: T) -> T:
        return options[self.count(0, len(options) - 1)]

    def weighted(self, weights: dict[T, float]) -> T:
        rest = self(0, sum(weights.values()))
        for option, weight in weights.items():
            rest -= weight
            if rest < 0:
                return option
        return option
