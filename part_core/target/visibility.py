"""How surely each node of a grid around a target lies in empty space: it does if it could be seen."""

from itertools import product

import numpy as np

from part_core.geometry.compiled import compiled
from part_core.geometry.threads import threaded_map

VIEWS = np.array([view for view in product((-1, 0, 1), repeat=3) if any(view)])  # (26, 3)
SURE_VIEWS = 4  # from which a node must be seen to be surely empty
# Shares of a target's points that are hidden from above: a scan has few, and a whole surface many.
SCANNED, WHOLE = 0.08, 0.18


def free_space(clear: np.ndarray, beside: np.ndarray, up: int, allowance: float) -> np.ndarray:
    """0 to 1 at each node, given which are `clear` of the surface, and (K, N, 3) nodes `beside` N points.

    A scan shows only what cameras above the horizon saw, so the space beneath its surfaces is unknown.
    The `allowance` is added to the share of hidden points that a scan may have.
    """
    is_above = (VIEWS[:, up] > 0) & (np.abs(VIEWS).sum(1) > 1)
    above = count_views(clear, VIEWS[is_above])
    hidden = (above[tuple(beside.T)].max(1) == 0).mean()
    trust = np.float32(np.clip((hidden - SCANNED - allowance) / (WHOLE - SCANNED), 0, 1))
    around = above + count_views(clear, VIEWS[~is_above]) if trust else above
    views = np.maximum(np.minimum(above, SURE_VIEWS), trust * np.minimum(around, SURE_VIEWS))
    return views * np.float32(1 / SURE_VIEWS)


def count_views(clear: np.ndarray, views: np.ndarray) -> np.ndarray:
    """From how many of `views` (steps towards the viewer) each node is reached through clear nodes."""
    steps = np.ascontiguousarray(clear).view(np.uint8)
    return sum(threaded_map(lambda view: _lit(steps, *view), views), np.zeros(clear.shape, np.uint8))


@compiled
def _lit(clear: np.ndarray, di: int, dj: int, dk: int) -> np.ndarray:
    """The outermost nodes are taken to be lit."""
    nx, ny, nz = clear.shape
    lit = np.ones((nx, ny, nz), np.uint8)
    for a in range(1, nx - 1):
        i = nx - 1 - a if di > 0 else a
        for b in range(1, ny - 1):
            j = ny - 1 - b if dj > 0 else b
            row, open_row, source = lit[i, j, 1:-1], clear[i, j, 1:-1], lit[i + di, j + dj, 1 + dk :]
            if di == 0 and dj == 0 and dk > 0:
                for k in range(nz - 3, -1, -1):
                    row[k] = open_row[k] & source[k]
            else:
                for k in range(nz - 2):
                    row[k] = open_row[k] & source[k]
    return lit
