"""Candidates from geometry alone, aimed at what is still unexplained."""

import numpy as np

from part_core.candidates import Candidates
from part_core.explanation import Explanation
from part_core.propose import regions, screening, sites
from part_core.refine import fast
from part_core.scene import Scene

NEIGHBOURHOOD = 0.15  # of the radius; each such cell of space gets its turn on the shortlist


def propose(scene: Scene, explanation: Explanation) -> Candidates:
    surface = scene.surface
    worth = explanation.worth
    # A lone poor point is noise on an edge; a poor neighbourhood is a missing part.
    aim = (worth[surface.neighbours[:, :6]].mean(1).astype(np.float64) ** 2) + 1e-6
    aim /= aim.sum()
    areas = regions.patches(surface) + regions.masks_and_unions(surface, explanation)
    sources = [
        (sites.creases(scene, aim), 3),
        (sites.pairs(scene, aim), 2),
        (sites.corners(scene, aim, areas), 4),
    ]
    rough, where = [], []
    for (anchors, at), keep in sources:
        found, site = screening.matches(scene, anchors, at, worth[surface.proxy], keep, "geometric")
        rough.append(found)
        where.append(at.pose[site, :, 3])
    snapped = fast.snap(scene, Candidates.join(rough))
    cell = screening.hashed(np.concatenate(where) / (NEIGHBOURHOOD * surface.radius))
    return fast.fit(scene, snapped[screening.shortlist(scene, snapped, cell, explanation)])
