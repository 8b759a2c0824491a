"""Candidates from geometry alone, aimed at what is still unexplained."""

import numpy as np

from part_core.candidates import Candidates
from part_core.explanation import Explanation
from part_core.propose import regions, screening, sites
from part_core.propose.masks import Masks
from part_core.refine import fast
from part_core.scene import Scene

REFINED, KEPT = 130, 45  # candidates a round
PIECES = 5


def propose(scene: Scene, explanation: Explanation) -> Candidates:
    aim = sites.aim(scene, explanation)
    areas = [
        *regions.patches(scene.surface),
        *regions.masks_and_unions(scene.surface, explanation),
        *regions.mosaics(scene.surface, explanation),
    ]
    sources = [
        (sites.creases(scene, aim), 3),
        (sites.pairs(scene, aim), 2),
        (sites.corners(scene, aim, areas), 4),
    ]
    rough, group = screening.screened(scene, sources, explanation, REFINED)
    fitted = fast.fit(scene, rough)
    return fitted[screening.promising(scene, fitted, group, explanation, KEPT)]


def wholes(scene: Scene, explanation: Explanation) -> Candidates:
    """One part for each of the largest pieces of what is poorly explained, and one for them all."""
    pieces = sorted(regions.mosaics(scene.surface, explanation), key=len, reverse=True)[:PIECES]
    owner = np.full(scene.surface.count, -1)
    for number, piece in enumerate(pieces):
        owner[piece] = number
    found = [Candidates.none()]
    for owners in (owner, np.minimum(owner, 0))[: len(pieces)]:
        if masks := Masks.of(scene, owners):
            offered = np.tile(np.arange(len(scene.library.parts)), (len(masks.label), 1))
            rough, label = masks.filled(scene, offered, "geometric")
            fitted = fast.fit_each_to_mask(scene, rough, label, owners)
            found.append(fitted[screening.promising(scene, fitted, label, explanation, 2 * len(masks.label))])
    return Candidates.join(found)
