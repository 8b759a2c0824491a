"""Where along its length a part lies, if the target hardly tells.

A rail with both ends buried can slide until one of them shows. A descent stops anywhere within that play, as
noise or rounding decides. The mean of the likely positions does not, and is at most half the play off.
"""

import numpy as np

from part_core.geometry import poses
from part_core.library.part import SAMPLES
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.search.objective import NOISE_REACH, exact_reach, probed

SHIFTS = np.linspace(-4, 4, 33)  # tolerances
OUTLIER = 3.0  # standard deviations, beyond which a point is as unlikely as a stray
POINTS = 10_000  # leading surfels that are asked
TEMPERATURE = 3.0  # neighbouring points share the errors of the rest of the pose, so they count for less


def centred(context: SearchContext, chosen: Candidates) -> Candidates:
    """Each at its posterior mean along its longest side, given where the others are."""
    surface, pose = context.surface, chosen.pose.copy()
    deviation, surfels = exact_reach(surface) / NOISE_REACH, np.arange(min(len(surface.proxy), POINTS))
    reach = OUTLIER * deviation
    is_on = context.kernels.cover(chosen.part, pose, surfels, 2 * reach) < reach
    for index in range(len(chosen)):
        steps = np.outer(SHIFTS * surface.tolerance, poses.unit(pose[index, :, 0]))
        slid = chosen[np.full(len(SHIFTS), index)]
        slid.pose[..., 3] += steps
        # Noise favours any second surface near a point, so the points on other parts have no say.
        own = surfels[is_on.sum(0) == is_on[index]]
        gaps = context.kernels.cover(slid.part, slid.pose, own, reach)
        missing = probed(context, slid, SAMPLES).misfit * context.shares(slid) * len(surfels)
        surprise = (((gaps / deviation) ** 2).sum(1) + OUTLIER**2 * missing) / 2
        pose[index, :, 3] += np.average(
            steps, axis=0, weights=np.exp((surprise.min() - surprise) / TEMPERATURE)
        )
    return chosen.posed(pose)
