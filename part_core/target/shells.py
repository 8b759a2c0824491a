"""What a closed mesh holds: second skins, which generators and remeshers leave behind, and real contents."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from part_core.geometry import poses, topology
from part_core.geometry.sampling import sample_triangles
from part_core.shape import Shape

CELLS = 96  # along the longest side
POINTS_A_CELL, MAX_POINTS = 8, 1_500_000
MAX_ISLANDS = 64  # with more, it is a heap of parts and no skin
SEEN, BARE = 0.02, 0.5  # of an enclosed island: what may show, and lie against the outside, at most
JURY = 500  # points by which an enclosed island is judged
EVEN = 2.0  # a second skin's greatest depth over its least
ONE_SIDED = 0.5  # the length of the mean direction from an island to the outside; 0 if it is lined all round


class Enclosed(NamedTuple):
    """Each is (F,) bool."""

    shells: np.ndarray  # islands that line what encloses them
    contents: np.ndarray  # the others, such as the furniture of a closed room


def enclosed(shape: Shape) -> Enclosed:
    """The faces of the islands that others enclose."""
    points, faces = topology.welded(shape.vertices, shape.faces)
    island, rng = np.unique(topology.islands(faces), return_inverse=True)[1], np.random.default_rng(0)
    if not 0 < island.max() < MAX_ISLANDS:
        return Enclosed(*np.zeros((2, len(faces)), bool))
    cell = np.ptp(points, axis=0).max() / CELLS
    corners = ((points - points.min(0)) / cell + 3).astype(np.float32)[faces]
    areas, samples = np.bincount(island, shape.areas()) / cell**2, []
    density = min(POINTS_A_CELL, MAX_POINTS / areas.sum())
    # The lowest and the highest island in each cell.
    lowest, highest = (
        np.full(corners.max((0, 1)).astype(int) + 4, fill, np.int8) for fill in (MAX_ISLANDS, -1)
    )
    for each, area in enumerate(areas):
        samples.append(
            sample_triangles(corners[island == each], int(density * area) + JURY, rng)[0].astype(int)
        )
        cells = tuple(samples[each].T)
        lowest[cells], highest[cells] = np.minimum(lowest[cells], each), each
    space = ndimage.label(highest < 0)[0]
    is_outside = space == space[0, 0, 0]
    is_bare = ndimage.binary_dilation(is_outside, iterations=2)
    # A foot on a room's floor is near the outside too, but only through another island.
    is_seen = is_bare & (ndimage.minimum_filter(lowest, 5) == ndimage.maximum_filter(highest, 5))
    is_enclosed = np.array([is_seen[*at.T].mean() < SEEN and is_bare[*at.T].mean() < BARE for at in samples])
    is_shell = is_enclosed.copy()
    if is_enclosed.any():
        exits = ndimage.distance_transform_edt(~is_outside, return_distances=False, return_indices=True)
        for each in np.flatnonzero(is_enclosed):
            cells = samples[each][:JURY]
            is_shell[each] = _is_lining(cells, exits[:, *cells.T].T - cells)
    return Enclosed(is_shell[island], (is_enclosed & ~is_shell)[island])


def _is_lining(cells: np.ndarray, ways_out: np.ndarray) -> bool:
    """A second skin lies about equally deep all round. A thing in a room is near its floor, or one wall."""
    shallow, deep = np.quantile(np.linalg.norm(ways_out, axis=1), [0.1, 0.9])
    is_even = deep <= min(EVEN * shallow, np.ptp(cells, axis=0).max()) + 1
    return bool(is_even and np.linalg.norm(poses.unit(ways_out.astype(float)).mean(0)) < ONE_SIDED)
