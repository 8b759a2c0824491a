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
from part_core.search import sensing
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.search.mosaic import Flaws
from part_core.search.propose import geometric, regions, relatives
from part_core.search.refine import centring, fast
from part_core.search.solution import Solution
from part_core.search.tidy import joining, symmetry
from part_core.settings import Settings

Proposer = Callable[[SearchContext, Solution, int], Candidates]  # the number is the round's

STRICT=True
ALT=1
STALL = 0.002  # a round that gains less than this share of the target's surface gains nothing real
FAIR_TRY, HOPELESS = 2, 2.0  # rounds after the first, and the patchiness at which the true parts are given up
KEPT_REBATE = 0.001  # in place of a true part's cost, so that it stays even if another covers it
LOOSE_TOLERANCE = 0.02  # of the radius


class Answer(NamedTuple):
    chosen: Candidates
    context: SearchContext  # by which they were judged in the end
    is_approximation: bool = False  # the kit seems to have few or none of the true parts


def solve(context: SearchContext, settings: Settings, progress: Progress) -> Answer:
    if settings.method == "paper":
        return Answer(_published(context, settings, progress), context)
    plain = (
        context
        if context.stock.use_all
        else replace(context, constraints=replace(context.constraints, scales=0))
    )
    with proposers(plain, settings, progress) as steps:
        plain, found = search(plain, steps, within(progress, 0, 0.6))
    context = context.on(plain.surface)
    if context.stock.use_all or (flaws := Flaws.of(plain, found)).patchiness < 1 or STRICT:
        answer = Answer(_completed(context, centring.centred(plain, found.chosen)), context)
    else:
        answer = _approximation(loosened(context, settings), flaws, settings, within(progress, 0.6, 0.4))
    if settings.optimiser == "paper" and len(answer.chosen):
        from part_core.search import published

        return answer._replace(chosen=published.refine(answer.context, answer.chosen, progress))
    return answer


def search(
    context: SearchContext, steps: Sequence[Proposer], progress: Progress, start: Solution | None = None
) -> tuple[SearchContext, Solution]:
    """Propose, refine and select, each round aimed at what is still unexplained."""
    solution, effort = start or Solution.judge(context, Candidates.none()), context.effort
    refiners = [_every_round(fast.fit_together), _every_round(fast.polish)]
    stalls, left = 0, 1.0
    for done in range(effort.rounds):
        progress("Searching for parts", done / effort.rounds)
        context, before = replace(context, effort=effort.for_remainder(left)), solution
        solution = solution.merged(context, [judged(context, steps, solution, done)])
        if (wiser := sensing.updated(context, solution)) is not context:
            context, solution, before = wiser, solution.again(wiser), before.again(wiser)
        solution = solution.merged(context, [judged(context, refiners, solution, done)])
        is_fuller = context.stock.use_all and solution.size > before.size
        stalls = 0 if is_fuller or solution.value >= before.value + STALL else stalls + 1
        left = len(regions.remainder(context, solution.chosen)) / context.surface.count
        if stalls >= (effort if context.is_loose else effort.for_remainder(left)).patience:
            break
        may_give_up = done >= FAIR_TRY and not (context.is_loose or context.stock.use_all)
        if may_give_up and Flaws.of(context, solution).patchiness > HOPELESS and not STRICT:
            break
    return replace(context, effort=effort), solution


@contextmanager
def proposers(context: SearchContext, settings: Settings, progress: Progress) -> Iterator[list[Proposer]]:
    steps = [
        geometric.propose,
        relatives.propose,
        geometric.one_per_region,
        geometric.one_per_mosaic,
        geometric.trimmed,
        *[relatives.alternatives]*ALT,
    ]
    if context.constraints.scales:
        steps.append(geometric.scaled)
    found = [_every_round(step) for step in steps if settings.uses("geometric")]
    if not settings.uses("learned"):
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


def _approximation(context: SearchContext, flaws: Flaws, settings: Settings, progress: Progress) -> Answer:
    """If most parts are the true ones, they stay as they are, and only the rest is approximated."""
    known, true = Solution.judge(context, flaws.solution.pool), flaws.true_parts()
    known.cost[true] = -KEPT_REBATE
    with proposers(context, settings, progress) as steps:
        context, found = search(
            context, steps, progress, Solution.judge(context, Candidates.none()).merged(context, [known])
        )
    if len(true):
        return Answer(found.chosen, context)
    chosen = joining.joined(context, symmetry.symmetric(context, joining.unburied(context, found)))
    return Answer(chosen, context, is_approximation=True)


def _every_round(propose: Callable[[SearchContext, Solution], Candidates]) -> Proposer:
    return lambda context, solution, _: propose(context, solution)


def _published(context: SearchContext, settings: Settings, progress: Progress) -> Candidates:
    from part_core.search import published
    from part_core.search.propose import learned

    prediction = learned.Proposer.of(context, settings.weights, progress).whole(context.surface)
    return published.assemble(context, prediction, settings.optimiser, progress)
