"""The search on one tile: rounds of propose, refine and select.

torch takes over a second to import, so the modules that need it are imported where they are used.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from part_core.geometry.threads import side_by_side
from part_core.progress import Progress
from part_core.search import sensing
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.search.propose import geometric, regions, relatives
from part_core.search.refine import fast
from part_core.search.solution import Solution
from part_core.settings import Settings

Proposer = Callable[[SearchContext, Solution, int], Candidates]  # the number is the round's

STALL = 0.002  # a round that gains less than this share of the target's surface gains nothing real
NOISY = 0.1  # of a noisy target counts as unexplained, since a wrong part is within the noise too


def search(
    context: SearchContext,
    steps: Sequence[Proposer],
    progress: Progress,
    start: Solution | None = None,
    is_over: Callable[[SearchContext, Solution, int], bool] = lambda *_: False,
) -> tuple[SearchContext, Solution]:
    """Propose, refine and select, each round aimed at what is still unexplained.

    The context that is returned has the free space that the parts bear out.
    """
    solution, effort = start or Solution.judge(context, Candidates.none()), context.effort
    refiners = [_every_round(fast.fit_together), _every_round(fast.polish)]
    stalls, left = 0, 1.0
    for done in range(effort.rounds):
        progress("Searching for parts", done / effort.rounds)
        context, before = replace(context, effort=effort.for_remainder(left)), solution
        solution = solution.merged(context, [judged(context, steps, solution, done)])
        if not context.is_loose and (wiser := sensing.updated(context, solution)) is not context:
            context, solution, before = wiser, solution.again(wiser), before.again(wiser)
        solution = solution.merged(context, [judged(context, refiners, solution, done)])
        is_fuller = context.stock.use_all and solution.size > before.size
        stalls = 0 if is_fuller or solution.value >= before.value + STALL else stalls + 1
        left = len(regions.remainder(context, solution.chosen)) / context.surface.count
        left += NOISY * context.surface.noisiness
        patience = (effort if context.is_loose else effort.for_remainder(left)).patience
        if stalls >= patience or is_over(context, solution, done):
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


def _every_round(propose: Callable[[SearchContext, Solution], Candidates]) -> Proposer:
    return lambda context, solution, _: propose(context, solution)
