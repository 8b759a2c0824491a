"""Candidates from geometry alone, aimed at what is still unexplained."""

import numpy as np

from part_core.candidates import Candidates
from part_core.explanation import Explanation
from part_core.geometry import poses
from part_core.geometry.boxes import Boxes
from part_core.mosaic import Flaws
from part_core.propose import regions, screening, sites, variants
from part_core.propose.masks import Masks
from part_core.refine import fast
from part_core.scene import Scene

REFINED, KEPT = 130, 45  # candidates a round
PIECES, A_PIECE = 6, 4  # sets of points that are tried as one part each, and candidates kept for each
SCALED = 40  # parts that are scaled to each box
PATCHY = 0.25  # under this patchiness, nothing is tiled
OVERHANG = 1.5  # tolerances at each end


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


def scaled(scene: Scene, explanation: Explanation) -> Candidates:
    """Parts scaled to the boxes of regions, and to those of the chosen parts."""
    surface, chosen = scene.surface, explanation.chosen
    areas = [*regions.masks_and_unions(surface, explanation), *regions.mosaics(surface, explanation)]
    boxes = sites.region_boxes(scene, sites.aim(scene, explanation), [*areas, *regions.patches(surface)])
    scales = poses.scales(chosen.pose)
    own = poses.join(chosen.pose[..., :3] / scales[:, None], chosen.pose[..., 3])
    boxes = Boxes(
        np.concatenate([boxes.pose, own]),
        np.concatenate([boxes.half, scales * scene.library.table.half[chosen.part]]),
    )
    rough, box = variants.scaled_to(scene, boxes, scene.effort.scaled(SCALED), "geometric")
    rough = scene.leeway.nearest(scene.library, rough)
    listed = screening.shortlist(scene, rough, box, explanation, 2 * REFINED)
    fitted = fast.fit(scene, rough[listed])
    return fitted[screening.promising(scene, fitted, box[listed], explanation, 2 * KEPT)]


def wholes(scene: Scene, explanation: Explanation) -> Candidates:
    """One part for each of the largest pieces of what is poorly explained, and one for them all."""
    return _one_a_piece(scene, regions.mosaics(scene.surface, explanation), explanation)


def untiled(scene: Scene, explanation: Explanation) -> Candidates:
    """The same for parts that fit well but meet in many seams, as rods do along a bent frame."""
    flaws = Flaws.of(scene, explanation)
    if not explanation.size or flaws.patchiness < PATCHY or scene.is_loose:
        return Candidates.none()
    return _one_a_piece(scene, regions.pieces(scene.surface, flaws.tiled()), explanation)


def trimmed(scene: Scene, explanation: Explanation) -> Candidates:
    """For chosen parts that reach far beyond the points that they explain, parts of those points' size."""
    masks = Masks.of(scene, explanation.owner)
    if not masks:
        return Candidates.none()
    half = scene.library.table.half[explanation.chosen.part[masks.label]] * poses.scales(
        explanation.chosen.pose[masks.label]
    )
    overhang = (half - masks.boxes.half).max(1) / scene.surface.tolerance
    worst = np.argsort(-overhang, kind="stable")[:PIECES]
    is_tried = np.isin(explanation.owner, masks.label[worst[overhang[worst] > OVERHANG]])
    return _one_each(scene, np.where(is_tried, explanation.owner, -1), explanation)


def _one_each(scene: Scene, owner: np.ndarray, explanation: Explanation) -> Candidates:
    masks = Masks.of(scene, owner)
    if not masks:
        return Candidates.none()
    offered = np.tile(np.arange(len(scene.library.parts)), (len(masks.label), 1))
    rough, label = masks.filled(scene, offered, "geometric")
    fitted = fast.fit_each_to_mask(scene, rough, label, owner)
    return fitted[screening.promising(scene, fitted, label, explanation, A_PIECE * len(masks.label))]


def _one_a_piece(scene: Scene, pieces: list[np.ndarray], explanation: Explanation) -> Candidates:
    owner = np.full(scene.surface.count, -1)
    for number, piece in enumerate(sorted(pieces, key=len, reverse=True)[:PIECES]):
        owner[piece] = number
    partitions = (owner, np.minimum(owner, 0))[: len(pieces)]
    return Candidates.join([Candidates.none(), *(_one_each(scene, each, explanation) for each in partitions)])
