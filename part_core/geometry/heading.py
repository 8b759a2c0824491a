"""Which way an upright shape faces."""

import numpy as np

HEADING_POINTS = 3000
# Degrees to either side, their step, and the bin in radii: a coarse search, then a fine one.
HEADING_SEARCH = ((45, 1.5, 0.03), (1.5, 0.15, 0.008))


def heading(points: np.ndarray) -> float:
    """The turn about z after which the points crowd most on lines along x and y. It needs no normals."""
    flat = points[:HEADING_POINTS, 0] + 1j * points[:HEADING_POINTS, 1]
    flat = flat - flat.mean()
    flat /= np.abs(flat).max() or 1
    best = 0.0
    for reach, step, width in HEADING_SEARCH:
        angles = best + np.radians(np.arange(-reach, reach, step))
        turned = np.exp(1j * angles)[:, None] * flat
        bins = ((np.stack([turned.real, turned.imag], 1) + 1) / width).astype(np.int64)
        best = angles[np.argmax([sum((np.bincount(along) ** 2).sum() for along in both) for both in bins])]
    return best
