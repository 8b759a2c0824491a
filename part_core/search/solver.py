"""The answer for one tile: the library's own parts where the evidence supports them, or else stand-ins."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from part_core.progress import Progress, within
from part_core.search import confidence, evidence
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.search.effort import Effort
from part_core.search.loop import STALL, proposers, search
from part_core.search.propose import geometric
from part_core.search.refine import centring
from part_core.search.solution import Solution
from part_core.search.tidy import joining, symmetry
from part_core.settings import Settings

# Shares of the tile on supported parts: under which they are given up, from which they stay beside stand-ins,
# and from which nothing stands in.
HOPELESS, MOSTLY, COMPLETE = 0.25, 0.5, 0.85
FAIR_TRY = 2  # rounds after the first, before they are given up
GROWTH = 0.02  # of that share in a round, without which the search of one thing of many ends
LIKELY = 0.08, 0.3  # the least confidence of a part that is placed as the true one: if supported, and if not
LIKELY_AMID_OTHERS = 0.5  # for one thing of many; it gives the best F1 on held-out training scenes
SCALED = Effort(2, 1, 0.6)  # for true parts at another size
KEPT_REBATE = 0.001  # in place of a true part's cost, so that it stays even if another covers it
LOOSE_TOLERANCE = 0.02  # of the radius


class Answer(NamedTuple):
    chosen: Candidates
    confidence: np.ndarray
    strict: SearchContext  # the target as it was understood in the end, and
    context: SearchContext  # by which they were chosen: the same, or loosened
    is_approximation: bool = False  # the kit seems to have few or none of the true parts


def solve(context: SearchContext, settings: Settings, progress: Progress) -> Answer:
    if settings.method == "paper":
        return _rated(context, _published(context, settings, progress))
    if context.stock.use_all:
        context, found = true_parts(context, settings, progress)
        answer = _rated(context, _completed(context, centring.centred(context, found.chosen)), found)
    else:
        answer = _supported(context, settings, progress)
    if settings.optimiser == "paper" and len(answer.chosen):
        from part_core.search import published

        return answer._replace(chosen=published.refine(answer.context, answer.chosen, progress))
    return answer


def _supported(context: SearchContext, settings: Settings, progress: Progress) -> Answer:
    may_scale = context.constraints.scales > 0
    plain, found = own_parts(context, settings, within(progress, 0, 0.6))
    context = context.on(plain.surface)
    found, support = confidence.supported(plain, found)
    share, true = confidence.own_share(found, support), np.flatnonzero(support > confidence.SUPPORTED)
    # What a partial scan leaves unexplained may as well be half hidden, or something else that stood there.
    is_lacking = share < (HOPELESS if context.surface.sight.is_partial and not may_scale else COMPLETE)
    if is_lacking and (context.is_wanted or may_scale):
        loose = loosened(context, settings)
        true = true if share > MOSTLY or not context.is_wanted else true[:0]
        chosen = approximation(loose, found, true, settings, within(progress, 0.6, 0.4))
        return _rated(context, chosen, found)._replace(context=loose, is_approximation=not len(true))
    if not len(true):
        return _rated(context, Candidates.none())
    answer = _rated(context, centring.centred(plain, found.chosen), found)
    least = np.where(support > confidence.SUPPORTED, *LIKELY) if context.is_wanted else LIKELY_AMID_OTHERS
    kept = answer.confidence > least
    return answer._replace(chosen=answer.chosen[kept], confidence=answer.confidence[kept])


def true_parts(
    context: SearchContext, settings: Settings, progress: Progress
) -> tuple[SearchContext, Solution]:
    """The search, for as long as there is hope of more of the library's own parts."""
    shares = [0.0]

    def is_over(context: SearchContext, solution: Solution, done: int) -> bool:
        if context.is_wanted:
            return done >= FAIR_TRY and not context.stock.use_all and _own_share(context, solution) < HOPELESS
        shares.append(_own_share(context, solution))
        return done > 0 and not max(shares[:-1]) + GROWTH < shares[-1] < COMPLETE

    with proposers(context, settings, progress) as steps:
        return search(context, steps, progress, is_over=is_over)


def own_parts(
    context: SearchContext, settings: Settings, progress: Progress
) -> tuple[SearchContext, Solution]:
    """The true parts unscaled; or each scaled evenly, if they may be and that explains the whole better."""
    may_scale = context.constraints.scales and settings.uses("geometric")
    context, found = true_parts(context.scaling(0), settings, progress)
    if not may_scale:
        return context, found
    free = replace(context.scaling(1), effort=SCALED)
    with proposers(free, replace(settings, proposers=("geometric",)), progress) as steps:
        free, scaled = search(free, steps, within(progress, 1, 0))
    grow = [lambda context, solution, _: geometric.enlarged(context, solution)]
    free, scaled = search(replace(free, effort=context.effort), grow, within(progress, 1, 0), scaled)
    is_better = scaled.value > found.again(free).value + STALL and _own_share(free, scaled) > COMPLETE
    return (free, scaled) if is_better else (context, found)


def loosened(context: SearchContext, settings: Settings) -> SearchContext:
    """For a kit that lacks the true parts."""
    tolerance = settings.tolerance or max(context.surface.tolerance, LOOSE_TOLERANCE * context.surface.radius)
    surface = replace(context.surface.by_extent(context.rng), tolerance=tolerance)
    return replace(context.on(surface), is_loose=True)


def approximation(
    context: SearchContext, found: Solution, true: np.ndarray, settings: Settings, progress: Progress
) -> Candidates:
    """The `true` ones of the parts that were `found` stay as they are, and only the rest is approximated.

    One thing of many gets a stand-in only if that resembles the whole of it.
    """
    known = Solution.judge(context, found.pool)
    known.cost[true] = -KEPT_REBATE
    start = Solution.judge(context, Candidates.none()).merged(context, [known])
    context = context if context.is_wanted else replace(context, effort=SCALED)
    with proposers(context, settings, progress) as steps:
        context, found = search(context, steps, progress, start)
    if not context.is_wanted:
        return found.chosen[(found.cost[: found.size] < 0) | evidence.resembling(context, found)]
    if len(true):
        return found.chosen
    return joining.joined(context, symmetry.symmetric(context, joining.unburied(context, found)))


def _own_share(context: SearchContext, solution: Solution) -> float:
    return confidence.own_share(*confidence.supported(context, solution))


def _rated(context: SearchContext, chosen: Candidates, found: Solution | None = None) -> Answer:
    """Against the runners-up that were `found`."""
    rivals = None if found is None or not len(chosen) else found.pool[np.arange(found.size, len(found.pool))]
    chances = confidence.confidence(context, Solution.of(context, chosen, rivals))
    return Answer(chosen, chances, context, context)


def _completed(context: SearchContext, chosen: Candidates) -> Candidates:
    """With the parts of the stock for which no place was found, at the target's centre."""
    left = context.stock.less(chosen.part).counts
    part = np.repeat(np.arange(len(left)), left)
    return Candidates.join(
        [chosen, Candidates.of(part, np.tile(np.eye(3, 4), (len(part), 1, 1)), "inventory")]
    )


def _published(context: SearchContext, settings: Settings, progress: Progress) -> Candidates:
    from part_core.search import published
    from part_core.search.propose import learned

    prediction = learned.Proposer.of(context, settings.weights, progress).whole(context.surface)
    return published.assemble(context, prediction, settings.optimiser, progress)
