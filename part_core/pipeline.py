"""The whole algorithm: exact copies first, then rounds of propose, refine and select on the rest.

torch takes over a second to import, so the modules that need it are imported where they are used.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from part_core import kernels, plots, report
from part_core.assembly import Assembly
from part_core.candidates import Candidates
from part_core.effort import EFFORTS
from part_core.explanation import Explanation
from part_core.geometry.threads import one_blas_thread, side_by_side
from part_core.kernels import devices
from part_core.library import Library
from part_core.progress import Progress, silent, within
from part_core.propose import exact, geometric, regions, relatives
from part_core.refine import fast
from part_core.scene import Scene
from part_core.settings import Settings
from part_core.shape import Shape, Up
from part_core.stock import stocked
from part_core.surface import Surface

Proposer = Callable[[Scene, Explanation, int], Candidates]  # the number is the round's

STALL = 0.002  # a round that gains less than this share of the target's surface gains nothing real
NEGLIGIBLE = 1e-4  # share of the target's area that is not worth a search
PARTS_AN_OBJECT = 10  # a remainder is priced as part of an object of this many copies, not of a whole level


@one_blas_thread()
def assemble(target: Shape, library: Library, settings: Settings, progress: Progress = silent) -> Assembly:
    """Rebuild `target` from library parts."""
    device, target = prepare(settings), replace(target, up=up_of(target, settings))
    library, stock = stocked(library, settings)
    sizes = np.ones(len(target.vertices)) if target.is_cloud else target.areas()
    placements, left, placed = [], np.ones(len(sizes), bool), np.zeros(0, int)
    if settings.uses("exact") and not target.is_cloud:
        copies = exact.propose(target, library, stock, settings, progress)
        is_done = sizes[copies.left].sum() <= NEGLIGIBLE * sizes.sum()
        if not (is_done and stock.use_all and stock.less(copies.part).counts.any()):
            placements, left, placed = copies.placements, copies.left, copies.part
    stock = stock.less(placed)
    if (settings.uses("learned") or settings.uses("geometric")) and sizes[
        left
    ].sum() > NEGLIGIBLE * sizes.sum():
        rng, copied = (
            np.random.default_rng(settings.seed),
            sizes[~left].sum() / max(len(placed), PARTS_AN_OBJECT),
        )
        found = plots.of(target, left, sizes, library, placed, stock)
        for number, plot in enumerate(found):
            if stock.counts.any():
                steps = within(progress, number / len(found), 1 / len(found))
                steps("Sampling the target", 0)
                surface = Surface.sample(plot.shape, settings.tolerance, rng, target.up)
                context = 1 + PARTS_AN_OBJECT * copied / sizes[plot.members].sum()
                bound = kernels.bind(surface.field, library.table, device)
                scene = Scene(surface, library, bound, rng, stock, context, EFFORTS[settings.effort])
                chosen = solve(scene, settings, device, steps)
                chosen = chosen[plot.holds(chosen.pose[:, :, 3] + surface.centre)]
                placements += report.placements(library, chosen, report.fits(scene, chosen), surface.centre)
                left[plot.members[report.explained(scene, chosen, plot.shape)]] = False
                stock = stock.less(chosen.part)
    return Assembly(tuple(placements), 1 - float(sizes[left].sum() / sizes.sum()), np.flatnonzero(left))


def up_of(target: Shape, settings: Settings) -> Up:
    return target.up if settings.up == "auto" else cast(Up, settings.up)


def prepare(settings: Settings) -> str:
    """The device. Raises InputError if it or the chosen weights cannot be used."""
    device = devices.resolve(settings.device)
    if settings.weights:
        from part_core.network import weights

        weights.load(settings.weights, device)  # a wrong file is an error even if exact copies are enough
    return device


def solve(scene: Scene, settings: Settings, device: str, progress: Progress) -> Candidates:
    steps = (geometric.propose, relatives.propose, geometric.wholes, geometric.trimmed)
    proposers = [_every_round(step) for step in steps if settings.uses("geometric")]
    threads: AbstractContextManager = nullcontext()
    if settings.uses("learned"):
        progress("Loading the network", 0)
        from part_core.network.inference import one_thread
        from part_core.propose import learned

        predictor = learned.predictor(scene.library, settings.weights, device, progress)
        network = learned.Proposer.of(predictor, scene.surface)
        if settings.method == "paper":
            from part_core import published

            prediction = network.whole(scene.surface)
            return published.assemble(scene, prediction, settings.optimiser, device, progress)
        proposers, threads = [network.widely, network.closely, *proposers], one_thread()
    with threads:
        chosen = search(scene, proposers, progress).completed(scene)
    if settings.optimiser == "paper" and len(chosen):
        from part_core.refine import paper

        chosen = paper.refine(scene, chosen, device, progress)
    return chosen


def search(scene: Scene, proposers: list[Proposer], progress: Progress) -> Explanation:
    """Propose, refine and select, each round aimed at what is still unexplained."""
    explanation, effort = Explanation.judge(scene, Candidates.none()), scene.effort
    refiners = [_every_round(fast.fit_together), _every_round(fast.polish)]
    stalls, left = 0, 1.0
    for done in range(effort.rounds):
        progress("Searching for parts", done / effort.rounds)
        scene, before = replace(scene, effort=effort.for_remainder(left)), explanation
        explanation = explanation.merged(scene, _judged(scene, proposers, explanation, done))
        explanation = explanation.merged(scene, _judged(scene, refiners, explanation, done))
        is_fuller = scene.stock.use_all and explanation.size > before.size
        stalls = 0 if is_fuller or explanation.value >= before.value + STALL else stalls + 1
        left = len(regions.remainder(scene, explanation.chosen)) / scene.surface.count
        if stalls >= effort.for_remainder(left).patience:
            break
    return explanation


def _every_round(propose: Callable[[Scene, Explanation], Candidates]) -> Proposer:
    return lambda scene, explanation, _: propose(scene, explanation)


def _judged(
    scene: Scene, proposers: Sequence[Proposer], explanation: Explanation, done: int
) -> list[Explanation]:
    """Each has random numbers of its own, so that the result does not depend on which runs first."""

    def run(proposer: Proposer, rng: np.random.Generator) -> Explanation:
        return Explanation.judge(scene, proposer(replace(scene, rng=rng), explanation, done))

    return side_by_side(partial(run, proposer, scene.rng.spawn(1)[0]) for proposer in proposers)
