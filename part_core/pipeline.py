"""The whole algorithm: exact copies first, then rounds of propose, refine and select on the rest."""

import numpy as np

from part_core import kernels, report
from part_core.assembly import Assembly
from part_core.candidates import Candidates
from part_core.explanation import Explanation
from part_core.kernels import devices
from part_core.library import Library
from part_core.progress import Progress, silent
from part_core.propose import exact, geometric
from part_core.refine import fast
from part_core.scene import Scene
from part_core.settings import Settings
from part_core.shape import Shape
from part_core.surface import Surface

ROUNDS = 8
PATIENCE, STALL = 2, 0.001  # stop after this many rounds in a row that each gain under this share
NEGLIGIBLE = 1e-4  # share of the target's area that is not worth a search
PARTS_AN_OBJECT = 10  # a remainder is priced as part of an object of this many copies, not of a whole level


def assemble(target: Shape, library: Library, settings: Settings, progress: Progress = silent) -> Assembly:
    """Rebuild `target` from library parts."""
    device = devices.resolve(settings.device)
    placements, copied = [], 0.0
    if settings.uses("exact") and not target.is_cloud:
        copies = exact.propose(target, library, progress)
        placements += report.placements(library, copies.found, np.ones(len(copies.found)), np.zeros(3))
        copied = float(np.average(~copies.left, weights=target.areas()))
        if copied < 1 - NEGLIGIBLE:
            target = Shape(target.name, target.vertices, target.faces[copies.left], target.up)
    if copied >= 1 - NEGLIGIBLE or not settings.uses("geometric"):
        return Assembly(tuple(placements), copied)

    progress("Sampling the target", 0)
    rng = np.random.default_rng(settings.seed)
    surface = Surface.sample(target, settings.tolerance, rng)
    context = 1 + copied / (1 - copied) * PARTS_AN_OBJECT / max(len(placements), PARTS_AN_OBJECT)
    scene = Scene(surface, library, kernels.bind(surface.field, library.table, device), rng, context)
    chosen = search(scene, progress).chosen
    if settings.optimiser == "paper" and len(chosen):
        from part_core.refine import paper  # torch takes over a second to import

        chosen = paper.refine(scene, chosen, device, progress)
    placements += report.placements(library, chosen, report.fits(scene, chosen), surface.centre)
    return Assembly(tuple(placements), copied + (1 - copied) * report.coverage(scene, chosen))


def search(scene: Scene, progress: Progress) -> Explanation:
    """Propose, refine and select, each round aimed at what is still unexplained."""
    explanation, stalls = Explanation.judge(scene, Candidates.none()), 0
    for done in range(ROUNDS):
        progress("Searching for parts", done / ROUNDS)
        before = explanation.value
        explanation = explanation.reconsidered(scene, fast.fit(scene, geometric.propose(scene, explanation)))
        explanation = explanation.reconsidered(scene, fast.fit_together(scene, explanation))
        stalls = stalls + 1 if explanation.value < before + STALL else 0
        if stalls == PATIENCE:
            break
    return explanation
