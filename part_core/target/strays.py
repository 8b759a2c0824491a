"""Points and vertices that lie far from the rest. One of them would set the size of everything."""

import numpy as np

from part_core.geometry.sampling import heights_of, sides_of
from part_core.shape import Shape

JURY = 6000  # points by which the bulk is found
NEEDLE = 0.01  # a spike's faces are at most this wide for their length


def without_far_strays(cloud: Shape) -> Shape:
    is_near = _is_near(cloud.vertices)
    return cloud if is_near.all() else cloud.only(np.flatnonzero(is_near))


def bulk_radius(target: Shape) -> float:
    """Half the diagonal of its box, without far strays."""
    return float(np.linalg.norm(np.ptp(target.vertices[_is_near(target.vertices)], axis=0))) / 2


def spikes(mesh: Shape) -> np.ndarray:
    """Whether each face leads to a lone vertex that was thrown far off. A pole's far end has several."""
    is_far, found = ~_is_near(mesh.vertices), np.zeros(len(mesh.faces), bool)
    if is_far.any():
        suspects = np.flatnonzero(is_far[mesh.faces].any(1))
        faces = mesh.faces[suspects]
        corners = mesh.vertices[faces]
        is_needle = (is_far[faces].sum(1) == 1) & (heights_of(corners) < NEEDLE * sides_of(corners)[:, 2])
        is_far[faces[~is_needle]] = False
        found[suspects] = is_far[faces].any(1)
    return found


def _is_near(points: np.ndarray) -> np.ndarray:
    low, high = np.quantile(points[:: 1 + len(points) // JURY], [0.02, 0.98], axis=0)
    margin = np.linalg.norm(high - low) or np.inf
    return ((points >= low - margin) & (points <= high + margin)).all(1)
