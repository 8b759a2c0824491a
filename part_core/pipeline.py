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

    rng = np.random.default_rng(settings.seed)
    surface = Surface.sample(target, settings.tolerance, rng)
    scene = Scene(surface, library, kernels.bind(surface.field, library.table, device), rng)
    chosen = search(scene, progress).chosen
    placements += report.placements(library, chosen, report.fits(scene, chosen), surface.centre)
    return Assembly(tuple(placements), copied + (1 - copied) * report.coverage(scene, chosen))


def search(scene: Scene, progress: Progress) -> Explanation:
    explanation = Explanation.judge(scene, Candidates.none())
    stalls = 0
    for done in range(ROUNDS):
        progress("Searching for parts", done / ROUNDS)
        candidates = fast.fit(scene, geometric.propose(scene, explanation))
        before, explanation = explanation.value, explanation.reconsidered(scene, candidates)
        explanation = explanation.reconsidered(scene, fast.fit_together(scene, explanation))
        stalls = stalls + 1 if explanation.value < before + STALL else 0
        if stalls == PATIENCE:
            break
    return explanation
