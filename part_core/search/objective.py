"""What candidates explain and what they cost. Both are shares of the target's surface.

Together they are a description length. A point's quality is what a part saves on it: the log-likelihood of
its distance under Student's t, over that of a point that nothing explains. The penalties are fitted.
"""

import numpy as np

from part_core.geometry import poses
from part_core.geometry.vectors import single
from part_core.kernels.bound import NO_WORTH, Probed
from part_core.kernels.interface import Grading, Reaches
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.search.selection import PERFECT
from part_core.target.surface import Surface

INSTANCE_PENALTY = 0.0016  # a placement must explain this much that nothing else does
PART_PENALTY = 0.0006  # and the first use of a part this much more
AREA_PENALTY = 0.06  # for each unit of a part's area: against overlaps and needless buried bulk
UNSEEN_REBATE = 0.98  # of that penalty, for area without points where the sensor was blind
MISFIT_PENALTY = 1.0, 0.25  # for each unit of its area in free space: if that is known, and if estimated
CHANCE_PENALTY = 0.03  # for each unit of area amid unknown things, in which a part could hide
SCALE_PENALTY = 0.02  # for each unit of area and of the scales' logarithms: their size and their spread
MIRROR_PENALTY = 0.02  # for each unit of area, so that only a part that needs it is mirrored
LOOSE_OVERHANG = (0.6, 1.2)  # tolerances by which a part may then stick out, and over which its misfit grows
CLOSE_SHARE, CLOSE = 0.1, 0.8  # of a point's quality then, for lying within so many tolerances
# Factors on the first two penalties if the kit lacks the true parts: for rigid parts, and for scaled ones.
LOOSE_PENALTY, SCALED_PENALTY = 10.5, 6.5
EXACT, REACH = 0.15, 3.0  # tolerances within which a clean point is on its true part, and on any part
FURTHEST = 0.03, 1.25  # the latter is at most this share of the radius, or so many tolerances if that is more
NOISE_REACH = 2.5  # the first of these, in standard deviations of the noise
TWIST = 0.2  # of that reach, added to the distance of a point whose normal disagrees


def exact_reach(surface: Surface) -> float:
    """Within which a point lies on its true part."""
    return max(EXACT * surface.tolerance, NOISE_REACH * surface.noise)


def reach(context: SearchContext) -> float:
    """Beyond which a point is better left unexplained."""
    tolerance, furthest = context.surface.tolerance, FURTHEST[0] * context.surface.radius
    return (
        REACH * tolerance
        if context.is_loose
        else min(REACH * tolerance, max(furthest, FURTHEST[1] * tolerance))
    )


def qualities(context: SearchContext) -> np.ndarray:
    """A point's quality at 256 distances, up to its `reach`."""
    steps = np.linspace(0, reach(context), 256) / context.surface.tolerance
    if context.is_loose:
        # Nearly flat at first, so that no part is added only to bring another's points closer.
        close = np.maximum(1 - (steps / CLOSE) ** 2, 0) ** 2
        quality = CLOSE_SHARE * close + (1 - CLOSE_SHARE) * (1 - (steps / REACH) ** 4) ** 2
    else:
        surprise = np.log1p((2 * steps * context.surface.tolerance / exact_reach(context.surface)) ** 2)
        quality = 1 - surprise / surprise[-1]
    return np.rint(PERFECT * quality).astype(np.uint8)


def grading(context: SearchContext) -> Grading:
    return Grading(single(reach(context)), single(TWIST * reach(context)), qualities(context))


def quality_at(context: SearchContext, candidates: Candidates, points: np.ndarray) -> np.ndarray:
    """(C, P) uint8 at the (P,) numbered evidence points."""
    kernels = context.kernels
    return kernels.device.get(kernels.grade(candidates.part, candidates.pose, points, grading(context)))


def probed(
    context: SearchContext,
    candidates: Candidates,
    probes: int,
    within: float = 0,
    worth: np.ndarray = NO_WORTH,
) -> Probed:
    """A sample is on the target `within` this, or within the field's own error if that is more."""
    tolerance, slack = context.surface.tolerance, context.surface.field.slack
    start, width = LOOSE_OVERHANG if context.is_loose else (0, 1)
    reaches = max(within, slack), tolerance + slack, slack + start * tolerance, width * tolerance
    return context.kernels.probe(
        candidates.part, candidates.pose, probes, Reaches(*map(single, reaches)), worth
    )


def costs(context: SearchContext, candidates: Candidates, samples: Probed) -> np.ndarray:
    surface = context.surface
    unseen = (1 - samples.on.astype(np.float64)) * surface.sight.blindness
    price = np.interp(0 if context.is_loose else surface.sight.blindness, (0, 1), MISFIT_PENALTY)
    misfit = price * samples.misfit
    rate = AREA_PENALTY * (1 - UNSEEN_REBATE * unseen) + misfit + CHANCE_PENALTY * (not context.is_wanted)
    if context.constraints.scales:
        logs = np.log(poses.scales(candidates.pose))
        rate = rate + SCALE_PENALTY * (np.abs(logs).mean(1) + np.ptp(logs, axis=1))
    if context.constraints.may_mirror:
        rate = rate + MIRROR_PENALTY * (np.linalg.det(candidates.pose[..., :3]) < 0)
    return INSTANCE_PENALTY * context.whole * _penalty_factor(context) + context.shares(candidates) * rate


def part_penalty(context: SearchContext) -> float:
    return PART_PENALTY * _penalty_factor(context)


def _penalty_factor(context: SearchContext) -> float:
    """Parts that cannot be scaled make mosaics sooner, so they must be dearer."""
    return (SCALED_PENALTY if context.constraints.scales else LOOSE_PENALTY) if context.is_loose else 1
