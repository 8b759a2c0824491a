"""How many of each part may, or must, be placed."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from part_core.errors import InputError
from part_core.inventory import MAX_STOCK, counts_of
from part_core.library.index import Library
from part_core.settings import Settings
from part_core.shape import Up

MAX_FORCED = 500  # instances that `use_all` can place by search


@dataclass(frozen=True, eq=False)
class Stock:
    counts: np.ndarray  # (M,) for each part of the library
    use_all: bool = False

    @classmethod
    def unlimited(cls, library: Library) -> "Stock":
        return cls(np.full(len(library.parts), MAX_STOCK))

    def less(self, placed: np.ndarray) -> "Stock":
        """What is left once each of the `placed` parts is taken."""
        return replace(self, counts=self.counts - np.bincount(placed, minlength=len(self.counts)))


def stocked(library: Library, settings: Settings) -> tuple[Library, Stock]:
    """The part of the library that is in stock, and its stock."""
    if settings.library_up != "auto":
        library = _upright(library, settings.library_up)
    if settings.inventory is None:
        return library, Stock.unlimited(library)
    counts = np.array(counts_of([shape.name for shape in library.shapes], settings.inventory))
    if settings.use_all and counts.sum() > MAX_FORCED:
        raise InputError(
            f"use all: the inventory holds {counts.sum():,} parts, and the limit is {MAX_FORCED}"
        )
    return _in_stock(library, tuple(np.flatnonzero(counts))), Stock(counts[counts > 0], settings.use_all)


@lru_cache(maxsize=1)  # so that the next target, or the next press, finds its tables ready
def _in_stock(library: Library, indices: tuple[int, ...]) -> Library:
    return library.only(np.array(indices))


@lru_cache(maxsize=1)
def _upright(library: Library, up: Up) -> Library:
    return library.upright(up)
