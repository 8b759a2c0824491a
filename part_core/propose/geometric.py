"""Candidates from geometry alone, aimed at what is still unexplained."""

from part_core.candidates import Candidates
from part_core.explanation import Explanation
from part_core.propose import regions, screening, sites
from part_core.refine import fast
from part_core.scene import Scene

REFINED, KEPT = 130, 45  # candidates a round


def propose(scene: Scene, explanation: Explanation) -> Candidates:
    aim = sites.aim(scene, explanation)
    areas = regions.patches(scene.surface) + regions.masks_and_unions(scene.surface, explanation)
    sources = [
        (sites.creases(scene, aim), 3),
        (sites.pairs(scene, aim), 2),
        (sites.corners(scene, aim, areas), 4),
    ]
    rough, cell = screening.screened(scene, sources, explanation, REFINED)
    fitted = fast.fit(scene, rough)
    return fitted[screening.promising(scene, fitted, cell, explanation, KEPT)]
