"""The search on one plot: rounds of propose, refine and select.

torch takes over a second to import, so the modules that need it are imported where they are used.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from part_core.candidates import Candidates
from part_core.explanation import EXACT, Explanation
from part_core.geometry.threads import side_by_side
from part_core.progress import Progress, within
from part_core.propose import geometric, regions, relatives, standing
from part_core.refine import fast
from part_core.scene import Scene
from part_core.settings import Settings
from part_core.tidy import joining, symmetry

Proposer = Callable[[Scene, Explanation, int], Candidates]  # the number is the round's

STALL = 0.002  # a round that gains less than this share of the target's surface gains nothing real
MESH_SEAMS, CLOUD_SEAMS = 0.038, 0.065  # shares of links between neighbours; a cloud has buried faces too
MISS = 0.25  # a point that lies off every part, against a link across a seam
FAIR_TRY, HOPELESS = 2, 2.0  # rounds after the first, and the patchiness at which the true parts are given up
LOOSE_TOLERANCE = 0.02  # of the radius
SEEN, HELD = 0.15, 0.6  # of a piece of furniture must be in the scan, and of the points in its box on it


def solve(scene: Scene, settings: Settings, device: str, progress: Progress) -> tuple[Scene, Candidates]:
    """The parts, and the scene by which they were judged in the end."""
    if settings.method == "paper":
        return scene, _published(scene, settings, device, progress)
    if scene.leeway.floor is not None:
        return scene, _furniture(scene, search(scene, [_every_round(standing.propose)], progress))
    plain = scene if scene.stock.use_all else replace(scene, leeway=replace(scene.leeway, scales=0))
    with proposers(plain, settings, device, progress) as steps:
        found = search(plain, steps, within(progress, 0, 0.6))
    if scene.stock.use_all or patchiness(plain, found) < 1:
        chosen = found.completed(scene)
    else:
        scene = loosened(scene, settings)
        chosen = _approximation(scene, found.pool, settings, device, within(progress, 0.6, 0.4))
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
        if (
            done >= FAIR_TRY
            and not (scene.is_loose or scene.stock.use_all)
            and patchiness(scene, explanation) > HOPELESS
        ):
            break
    return explanation


@contextmanager
def proposers(scene: Scene, settings: Settings, device: str, progress: Progress) -> Iterator[list[Proposer]]:
    steps = [geometric.propose, relatives.propose, geometric.wholes, geometric.trimmed]
    steps += [geometric.scaled] * bool(scene.leeway.scales)
    found = [_every_round(step) for step in steps if settings.uses("geometric")]
    if not settings.uses("learned"):
        yield found
        return
    progress("Loading the network", 0)
    from part_core.network.inference import one_thread
    from part_core.propose import learned

    network = learned.Proposer.of(
        learned.predictor(scene.library, settings.weights, device, progress), scene.surface
    )
    with one_thread():
        yield [network.widely, network.closely, *found]


def judged(scene: Scene, steps: Sequence[Proposer], explanation: Explanation, done: int) -> list[Explanation]:
    """Each has random numbers of its own, so that the result does not depend on which runs first."""

    def run(proposer: Proposer, rng: np.random.Generator) -> Explanation:
        return Explanation.judge(scene, proposer(replace(scene, rng=rng), explanation, done))

    return side_by_side(partial(run, proposer, scene.rng.spawn(1)[0]) for proposer in steps)


def patchiness(scene: Scene, explanation: Explanation) -> float:
    """Over 1 if these are not the target's own parts: they miss its surface, or meet within flat faces."""
    surface, chosen, owner = scene.surface, explanation.chosen, explanation.owner
    reach = max(EXACT * surface.tolerance, regions.NOISE_REACH * surface.noise)
    is_on = (
        scene.kernels.cover(chosen.part, chosen.pose, np.arange(surface.count), 2 * reach, 0) <= reach
    ).any(0)
    point, link = np.nonzero((owner[surface.neighbours[:, 1:7]] != owner[:, None]) & (owner[:, None] >= 0))
    other, normal = surface.neighbours[point, 1 + link], surface.normals[point]
    step = np.abs((normal * (surface.points[other] - surface.points[point])).sum(1))
    is_seam = (
        (np.abs((normal * surface.normals[other]).sum(1)) > 0.95)
        & (step < 0.3 * surface.tolerance)
        & (owner[other] >= 0)
    )
    limit = CLOUD_SEAMS if surface.is_cloud else MESH_SEAMS
    return float(is_seam.sum() / (6 * surface.count) + MISS * (1 - is_on.mean())) / limit


def loosened(scene: Scene, settings: Settings) -> Scene:
    """For a kit that lacks the true parts."""
    tolerance = settings.tolerance or max(scene.surface.tolerance, LOOSE_TOLERANCE * scene.surface.radius)
    surface = replace(scene.surface.by_extent(scene.rng), tolerance=tolerance)
    return replace(scene, surface=surface, kernels=scene.kernels.on(surface.field), is_loose=True)


def _approximation(
    scene: Scene, start: Candidates, settings: Settings, device: str, progress: Progress
) -> Candidates:
    known = Explanation.judge(scene, Candidates.none()).merged(scene, [Explanation.judge(scene, start)])
    with proposers(scene, settings, device, progress) as steps:
        found = joining.unburied(scene, search(scene, steps, progress, known))
    return joining.joined(scene, found.chosen if settings.inventory else symmetry.symmetric(scene, found))


def _every_round(propose: Callable[[Scene, Explanation], Candidates]) -> Proposer:
    return lambda scene, explanation, _: propose(scene, explanation)


def _furniture(scene: Scene, explanation: Explanation) -> Candidates:
    """Without the pieces that only graze clutter."""
    chosen, surface = explanation.chosen, scene.surface
    seen = (scene.kernels.probe(chosen.part, chosen.pose, 256)[1] < 2 * surface.tolerance).mean(1)
    local = (surface.points - chosen.pose[:, None, :, 3]) @ np.linalg.inv(chosen.pose[..., :3]).swapaxes(1, 2)
    is_inside = (np.abs(local) < scene.library.table.half[chosen.part, None] + 2 * surface.tolerance).all(2)
    held = (is_inside & (explanation.held > 0.2)).sum(1) / np.maximum(is_inside.sum(1), 1)
    return chosen[(seen >= SEEN) & (held >= HELD)]


def _published(scene: Scene, settings: Settings, device: str, progress: Progress) -> Candidates:
    from part_core import published
    from part_core.propose import learned

    network = learned.Proposer.of(
        learned.predictor(scene.library, settings.weights, device, progress), scene.surface
    )
    return published.assemble(scene, network.whole(scene.surface), settings.optimiser, device, progress)
