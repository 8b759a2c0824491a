"""What the chosen parts show of the sensor: where it was."""

import numpy as np

from part_core.geometry import poses
from part_core.kernels.interface import NORMAL, POINT, RADIUS
from part_core.search.context import SearchContext
from part_core.search.solution import Solution
from part_core.target.surface import Surface

SAMPLES = 128  # of each part
MOVED = 0.15  # by which the views' weights must change, over their sum, for free space to be found again


def updated(context: SearchContext, solution: Solution) -> SearchContext:
    """The same context, if they show nothing new."""
    surface, chosen, before = context.surface, solution.chosen, context.surface.sight
    if before.axes is None or not len(chosen):
        return context
    places = poses.apply(chosen.pose, context.library.table.samples[chosen.part, :SAMPLES]).reshape(-1, 3)
    is_unseen = gaps(surface, places) > surface.field.slack
    shares = np.repeat(context.shares(chosen) / SAMPLES, SAMPLES)
    sight = before.given(places[is_unseen], shares[is_unseen], surface.noisiness)
    if np.abs(sight.weights - before.weights).sum() < MOVED * sight.weights.sum():
        return context
    return context.on(surface.seen_by(sight))


def gaps(surface: Surface, places: np.ndarray) -> np.ndarray:
    """From (N, 3) places to the nearest surfel."""
    surfels = surface.field.surfels[surface.nearest(places)]
    offsets = places - surfels[:, POINT : POINT + 3]
    heights = (offsets * surfels[:, NORMAL : NORMAL + 3]).sum(1)
    aside = np.sqrt(np.maximum((offsets**2).sum(1) - heights**2, 0))
    return np.hypot(heights, np.maximum(aside - surfels[:, RADIUS], 0))
