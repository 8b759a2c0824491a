"""The search on one tile: rounds of propose, refine and select.

torch takes over a second to import, so the modules that need it are imported where they are used.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from part_core.geometry.threads import side_by_side
from part_core.progress import Progress, within
from part_core.search import confidence, sensing
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.search.effort import Effort
from part_core.search.evidence import resembling
from part_core.search.propose import geometric, regions, relatives
from part_core.search.refine import centring, fast
from part_core.search.solution import Solution
from part_core.search.tidy import joining, symmetry
from part_core.settings import Settings

Proposer = Callable[[SearchContext, Solution, int], Candidates]  # the number is the round's

STALL = 0.002  # a round that gains less than this share of the target's surface gains nothing real
NOISY = 0.1  # of a noisy target counts as unexplained whatever is found
FAIR_TRY, HOPELESS = 2, 0.25  # rounds after the first, and the own share under which true parts are given up
LIKELY = 0.08  # the least confidence of a part that is placed as the true one
COMPLETE, MOSTLY = 0.85, 0.5  # own shares: under which others stand in, and from which true parts stay then
GROWTH = 0.02  # of the own share, without which the search of one thing of many ends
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
    plain = (
        context
        if context.stock.use_all
        else replace(context, constraints=replace(context.constraints, scales=0))
    )
    plain, found = true_parts(plain, settings, within(progress, 0, 0.6))
    if context.constraints.scales and not context.stock.use_all:
        plain, found = _at_any_size(plain, found, settings, within(progress, 0.6, 0))
    context, (found, support) = context.on(plain.surface), confidence.supported(plain, found)
    share, true = confidence.own_share(found, support), np.flatnonzero(support > confidence.SUPPORTED)
    # What is missing from a partial scan may as well be hidden, or something else that stood there.
    least = COMPLETE if context.constraints.scales or context.surface.sight.blindness < 0.5 else HOPELESS
    if context.stock.use_all:
        answer = _rated(context, _completed(context, centring.centred(plain, found.chosen)), found)
    elif share < least and (context.is_wanted or context.constraints.scales):
        true = true[: len(true) * (share > MOSTLY or not context.is_wanted)]
        loose = loosened(context, settings)
        chosen = approximation(loose, found, true, settings, within(progress, 0.6, 0.4))
        answer = _rated(context, chosen, found)._replace(context=loose, is_approximation=not len(true))
    elif len(true):
        answer = _rated(context, centring.centred(plain, found.chosen), found)
        kept = true[answer.confidence[true] > LIKELY]
        answer = answer._replace(chosen=answer.chosen[kept], confidence=answer.confidence[kept])
    else:
        answer = _rated(context, Candidates.none())
    if settings.optimiser == "paper" and len(answer.chosen):
        from part_core.search import published

        return answer._replace(chosen=published.refine(answer.context, answer.chosen, progress))
    return answer


def true_parts(
    context: SearchContext, settings: Settings, progress: Progress
) -> tuple[SearchContext, Solution]:
    """The search, for as long as there is hope of the library's own parts."""
    owns = [0.0]

    def is_hopeless(context: SearchContext, solution: Solution, done: int) -> bool:
        if context.is_wanted:
            return done >= FAIR_TRY and not context.stock.use_all and _own_share(context, solution) < HOPELESS
        owns.append(_own_share(context, solution))
        return done > 0 and not max(owns[:-1]) + GROWTH < owns[-1] < COMPLETE

    with proposers(context, settings, progress) as steps:
        return search(context, steps, progress, is_hopeless=is_hopeless)


def _at_any_size(
    context: SearchContext, found: Solution, settings: Settings, progress: Progress
) -> tuple[SearchContext, Solution]:
    """The true parts, each scaled evenly, if that explains the whole better than those `found` unscaled."""
    free = replace(context, constraints=replace(context.constraints, scales=1), effort=SCALED)
    with proposers(free, replace(settings, proposers=("geometric",)), progress) as steps:
        free, scaled = search(free, steps, progress, found)
    is_better = scaled.value > found.again(free).value + STALL and _own_share(free, scaled) > COMPLETE
    return (free, scaled) if is_better else (context, found)


def _own_share(context: SearchContext, solution: Solution) -> float:
    return confidence.own_share(*confidence.supported(context, solution))


def _rated(context: SearchContext, chosen: Candidates, found: Solution | None = None) -> Answer:
    """Against the runners-up that were `found`."""
    rivals = None if found is None else found.pool[np.arange(found.size, len(found.pool))]
    return Answer(
        chosen, confidence.confidence(context, Solution.of(context, chosen, rivals)), context, context
    )


def search(
    context: SearchContext,
    steps: Sequence[Proposer],
    progress: Progress,
    start: Solution | None = None,
    is_hopeless: Callable[[SearchContext, Solution, int], bool] = lambda *_: False,
) -> tuple[SearchContext, Solution]:
    """Propose, refine and select, each round aimed at what is still unexplained."""
    solution, effort = start or Solution.judge(context, Candidates.none()), context.effort
    refiners = [_every_round(fast.fit_together), _every_round(fast.polish)]
    stalls, left = 0, 1.0
    # Within the noise, a wrong part explains its points too.
    doubt = NOISY * min(4 * context.surface.noise / context.surface.tolerance, 1)
    for done in range(effort.rounds):
        progress("Searching for parts", done / effort.rounds)
        context, before = replace(context, effort=effort.for_remainder(left)), solution
        solution = solution.merged(context, [judged(context, steps, solution, done)])
        if not context.is_loose and (wiser := sensing.updated(context, solution)) is not context:
            context, solution, before = wiser, solution.again(wiser), before.again(wiser)
        solution = solution.merged(context, [judged(context, refiners, solution, done)])
        is_fuller = context.stock.use_all and solution.size > before.size
        stalls = 0 if is_fuller or solution.value >= before.value + STALL else stalls + 1
        left = len(regions.remainder(context, solution.chosen)) / context.surface.count + doubt
        if stalls >= (effort if context.is_loose else effort.for_remainder(left)).patience:
            break
        if is_hopeless(context, solution, done):
            break
    return replace(context, effort=effort), solution


@contextmanager
def proposers(context: SearchContext, settings: Settings, progress: Progress) -> Iterator[list[Proposer]]:
    """One thing of many gets only the quickest."""
    steps = [geometric.propose, relatives.propose]
    if context.is_wanted:
        steps += [
            relatives.alternatives,
            geometric.one_per_region,
            geometric.one_per_mosaic,
            geometric.trimmed,
        ]
    if context.constraints.scales:
        steps.append(geometric.scaled)
    if context.constraints.scales or not context.is_wanted:
        steps.append(geometric.standing)
    found = [_every_round(step) for step in steps if settings.uses("geometric")]
    if not settings.uses("learned") or (found and not context.is_wanted):
        yield found
        return
    progress("Loading the network", 0)
    from part_core.paper.network.inference import one_thread
    from part_core.search.propose import learned

    network = learned.Proposer.of(context, settings.weights, progress)
    with one_thread():
        yield [network.widely, network.closely, *found]


def judged(context: SearchContext, steps: Sequence[Proposer], solution: Solution, done: int) -> Solution:
    """All their candidates as one batch. Each has random numbers of its own, so any may run first."""
    own = (replace(context, rng=rng) for rng in context.rng.spawn(len(steps)))
    found = side_by_side(partial(step, each, solution, done) for step, each in zip(steps, own, strict=True))
    return Solution.judge(context, Candidates.join([Candidates.none(), *found]))


def loosened(context: SearchContext, settings: Settings) -> SearchContext:
    """For a kit that lacks the true parts."""
    tolerance = settings.tolerance or max(context.surface.tolerance, LOOSE_TOLERANCE * context.surface.radius)
    surface = replace(context.surface.by_extent(context.rng), tolerance=tolerance)
    return replace(context.on(surface), is_loose=True)


def _completed(context: SearchContext, chosen: Candidates) -> Candidates:
    """Under `use_all`, with the parts for which no place was found, at the target's centre."""
    left = context.stock.less(chosen.part).counts * context.stock.use_all
    part = np.repeat(np.arange(len(left)), left)
    return Candidates.join(
        [chosen, Candidates.of(part, np.tile(np.eye(3, 4), (len(part), 1, 1)), "inventory")]
    )


def approximation(
    context: SearchContext, found: Solution, true: np.ndarray, settings: Settings, progress: Progress
) -> Candidates:
    """The `true` ones of the parts that were `found` stay as they are, and only the rest is approximated."""
    known = Solution.judge(context, found.pool)
    known.cost[true] = -KEPT_REBATE
    start = Solution.judge(context, Candidates.none()).merged(context, [known])
    with proposers(context, settings, progress) as steps:
        context, found = search(
            context, steps, progress, start, lambda *at: not context.is_wanted and at[2] > 0
        )
    if not context.is_wanted:
        return found.chosen[(found.cost[: found.size] < 0) | resembling(context, found)]
    if len(true):
        return found.chosen
    return joining.joined(context, symmetry.symmetric(context, joining.unburied(context, found)))


def _every_round(propose: Callable[[SearchContext, Solution], Candidates]) -> Proposer:
    return lambda context, solution, _: propose(context, solution)


def _published(context: SearchContext, settings: Settings, progress: Progress) -> Candidates:
    from part_core.search import published
    from part_core.search.propose import learned

    prediction = learned.Proposer.of(context, settings.weights, progress).whole(context.surface)
    return published.assemble(context, prediction, settings.optimiser, progress)
