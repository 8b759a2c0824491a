"""An assembly whose parts and poses are known: what every source of training data yields."""

from dataclasses import dataclass

import numpy as np

from part_core.shape import Shape


@dataclass(frozen=True, eq=False)
class Truth:
    """Z is up, in any unit and at any position. Equal parts stand once in `parts`, each in any frame."""

    name: str
    parts: tuple[Shape, ...]
    part: np.ndarray  # (K,) each instance's index into `parts`
    pose: np.ndarray  # (K, 3, 4) rigid, never scaled or mirrored: part to assembly
