"""The search on one plot: rounds of propose, refine and select.

torch takes over a second to import, so the modules that need it are imported where they are used.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from part_core.candidates import Candidates
from part_core.explanation import Explanation
from part_core.geometry.threads import side_by_side
from part_core.mosaic import Flaws
from part_core.progress import Progress, within
from part_core.propose import geometric, regions, relatives, standing
from part_core.refine import fast
from part_core.scene import Scene
from part_core.settings import Settings
from part_core.tidy import joining, symmetry

Proposer = Callable[[Scene, Explanation, int], Candidates]  # the number is the round's

STALL = 0.002  # a round that gains less than this share of the target's surface gains nothing real
FAIR_TRY, HOPELESS = 2, 2.0  # rounds after the first, and the patchiness at which the true parts are given up
KEPT_REBATE = 0.001  # in place of a true part's cost, so that it stays even if another covers it
LOOSE_TOLERANCE = 0.02  # of the radius


def solve(scene: Scene, settings: Settings, device: str, progress: Progress) -> tuple[Scene, Candidates]:
    """The parts, and the scene by which they were judged in the end."""
    if settings.method == "paper":
        return scene, _published(scene, settings, device, progress)
    if scene.leeway.floor is not None:
        return scene, standing.furniture(scene, search(scene, [_every_round(standing.propose)], progress))
    plain = scene if scene.stock.use_all else replace(scene, leeway=replace(scene.leeway, scales=0))
    with proposers(plain, settings, device, progress) as steps:
        found = search(plain, steps, within(progress, 0, 0.6))
    if scene.stock.use_all or (flaws := Flaws.of(plain, found)).patchiness < 1:
        chosen = found.completed(scene)
    else:
        scene = loosened(scene, settings)
        chosen = _approximation(scene, flaws, settings, device, within(progress, 0.6, 0.4))
    if settings.optimiser == "paper" and len(chosen):
        from part_core.refine import paper

        chosen = paper.refine(scene, chosen, device, progress)
    return scene, chosen


def search(
    scene: Scene, steps: Sequence[Proposer], progress: Progress, start: Explanation | None = None
) -> Explanation:
    """Propose, refine and select, each round aimed at what is still unexplained."""
    explanation, effort = start or Explanation.judge(scene, Candidates.none()), scene.effort
    refiners = [_every_round(fast.fit_together), _every_round(fast.polish)]
    stalls, left = 0, 1.0
    for done in range(effort.rounds):
        progress("Searching for parts", done / effort.rounds)
        scene, before = replace(scene, effort=effort.for_remainder(left)), explanation
        explanation = explanation.merged(scene, judged(scene, steps, explanation, done))
        explanation = explanation.merged(scene, judged(scene, refiners, explanation, done))
        is_fuller = scene.stock.use_all and explanation.size > before.size
        stalls = 0 if is_fuller or explanation.value >= before.value + STALL else stalls + 1
        left = len(regions.remainder(scene, explanation.chosen)) / scene.surface.count
        if stalls >= (effort if scene.is_loose else effort.for_remainder(left)).patience:
            break
        may_give_up = done >= FAIR_TRY and not (scene.is_loose or scene.stock.use_all)
        if may_give_up and Flaws.of(scene, explanation).patchiness > HOPELESS:
            break
    return explanation


@contextmanager
def proposers(scene: Scene, settings: Settings, device: str, progress: Progress) -> Iterator[list[Proposer]]:
    steps = [geometric.propose, relatives.propose, geometric.wholes, geometric.untiled, geometric.trimmed]
    steps += [geometric.scaled] * bool(scene.leeway.scales)
    found = [_every_round(step) for step in steps if settings.uses("geometric")]
    if not settings.uses("learned"):
        yield found
        return
    progress("Loading the network", 0)
    from part_core.network.inference import one_thread
    from part_core.propose import learned

    network = learned.Proposer.of(scene, settings.weights, device, progress)
    with one_thread():
        yield [network.widely, network.closely, *found]


def judged(scene: Scene, steps: Sequence[Proposer], explanation: Explanation, done: int) -> list[Explanation]:
    """Each has random numbers of its own, so that the result does not depend on which runs first."""

    def run(proposer: Proposer, rng: np.random.Generator) -> Explanation:
        return Explanation.judge(scene, proposer(replace(scene, rng=rng), explanation, done))

    return side_by_side(partial(run, proposer, scene.rng.spawn(1)[0]) for proposer in steps)


def loosened(scene: Scene, settings: Settings) -> Scene:
    """For a kit that lacks the true parts."""
    tolerance = settings.tolerance or max(scene.surface.tolerance, LOOSE_TOLERANCE * scene.surface.radius)
    surface = replace(scene.surface.by_extent(scene.rng), tolerance=tolerance)
    return replace(scene, surface=surface, kernels=scene.kernels.on(surface.field), is_loose=True)


def _approximation(
    scene: Scene, flaws: Flaws, settings: Settings, device: str, progress: Progress
) -> Candidates:
    """If most parts are the true ones, they stay as they are, and only the rest is approximated."""
    known, true = Explanation.judge(scene, flaws.explanation.pool), flaws.true_parts()
    known.cost[true] = -KEPT_REBATE
    with proposers(scene, settings, device, progress) as steps:
        found = search(
            scene, steps, progress, Explanation.judge(scene, Candidates.none()).merged(scene, [known])
        )
    if len(true):
        return found.chosen
    found = joining.unburied(scene, found)
    return joining.joined(scene, found.chosen if settings.inventory else symmetry.symmetric(scene, found))


def _every_round(propose: Callable[[Scene, Explanation], Candidates]) -> Proposer:
    return lambda scene, explanation, _: propose(scene, explanation)


def _published(scene: Scene, settings: Settings, device: str, progress: Progress) -> Candidates:
    from part_core import published
    from part_core.propose import learned

    prediction = learned.Proposer.of(scene, settings.weights, device, progress).whole(scene.surface)
    return published.assemble(scene, prediction, settings.optimiser, device, progress)
