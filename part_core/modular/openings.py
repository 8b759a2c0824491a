"""Whether a piece has its doors and windows where a wall has them."""

import numpy as np

from part_core.modular.lattice import HEADROOM

GRAZE = 0.1  # of an opening's width or height: a piece may reach this far into it
ALIGNED = 0.7  # share of the narrower of two openings that lies within the other
SIMILAR = 0.25  # least ratio of the intersection of two openings to their union


def touched(rectangles: np.ndarray, openings: np.ndarray) -> np.ndarray:
    """(N, K) whether each of (N, 2, 2) rectangles reaches into each of (K, 2, 2) openings."""
    return (_shared(rectangles[:, None], openings) > GRAZE * np.ptp(openings, axis=1)).all(2)


def likeness(rectangle: np.ndarray, own: np.ndarray, wanted: np.ndarray) -> float:
    """From 0, if a piece with its `own` openings cannot stand in front of the `wanted` ones, to 1."""
    if len(own) != len(wanted):
        return 0.0
    size, found = np.ptp(rectangle, axis=0), []
    for hole, opening in zip(own, wanted[np.argsort(wanted[:, 0, 0])], strict=True):
        is_door = hole[0, 1] - rectangle[0, 1] <= HEADROOM * size[1] / 2
        wants_door = opening[0, 1] - rectangle[0, 1] <= HEADROOM * size[1]
        inside, width = opening.clip(*rectangle), np.ptp(opening[:, 0])
        is_ribbon = not wants_door and width > size[0]  # a long window takes several pieces
        if is_door != wants_door or not (is_ribbon or np.ptp(inside[:, 0]) >= (1 - GRAZE) * width):
            return 0.0
        shared, sizes = _shared(hole, inside).clip(0), np.ptp([hole, inside], axis=1)
        found.append(shared.prod() / (sizes.prod(1).sum() - shared.prod()))
        if shared[0] < ALIGNED * sizes[:, 0].min() or found[-1] < SIMILAR:
            return 0.0
    return float(np.mean(found))


def _shared(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.minimum(first[..., 1, :], second[..., 1, :]) - np.maximum(first[..., 0, :], second[..., 0, :])
