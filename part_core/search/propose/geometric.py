"""Candidates from geometry alone, aimed at what is still unexplained."""

import numpy as np

from part_core.geometry import poses
from part_core.geometry.boxes import Boxes
from part_core.geometry.heading import heading
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.search.propose import regions, screening, sites, variants
from part_core.search.propose.masks import Masks
from part_core.search.refine import fast
from part_core.search.solution import Solution

REFINED, KEPT = 130, 45  # candidates a round
PIECES, A_PIECE = 6, 4  # sets of points that are tried as one part each, and candidates kept for each
SCALED = 40  # parts that are scaled to each box
LARGER = np.array([1.03, 1.06, 1.12, 1.25], np.float32)
STOOD = 100  # parts that are stood in each box, four ways
OVERHANG = 1.5  # tolerances at each end
NOISY_LEAD = 0.4  # of a point's quality, that noise can give to a part that only runs through its true one


def propose(context: SearchContext, solution: Solution) -> Candidates:
    aim = sites.aim(context, solution)
    areas = [
        *regions.patches(context.surface),
        *regions.masks_and_unions(context.surface, solution),
        *regions.mosaics(context.surface, solution),
    ]
    sources = [
        (sites.creases(context, aim), 3),
        (sites.pairs(context, aim), 2),
        (sites.corners(context, aim, areas), 4),
    ]
    rough, group = screening.screened(context, sources, solution, REFINED)
    fitted = fast.fit(context, rough)
    return fitted[screening.promising(context, fitted, group, solution, KEPT)]


def scaled(context: SearchContext, solution: Solution) -> Candidates:
    """Parts scaled to the boxes of regions, and to those of the chosen parts."""
    surface, chosen = context.surface, solution.chosen
    areas = [*regions.masks_and_unions(surface, solution), *regions.mosaics(surface, solution)]
    boxes = sites.region_boxes(context, sites.aim(context, solution), [*areas, *regions.patches(surface)])
    scales = poses.scales(chosen.pose)
    own = poses.join(chosen.pose[..., :3] / scales[:, None], chosen.pose[..., 3])
    boxes = Boxes(
        np.concatenate([boxes.pose, own]),
        np.concatenate([boxes.half, scales * context.library.table.half[chosen.part]]),
    )
    rough, box = variants.scaled_to(context, boxes, context.effort.scaled(SCALED), "geometric")
    rough = context.constraints.nearest(context.library, rough)
    listed = screening.shortlist(context, rough, box, solution, 2 * REFINED)
    fitted = fast.fit(context, rough[listed])
    return fitted[screening.promising(context, fitted, box[listed], solution, 2 * KEPT)]


def enlarged(context: SearchContext, solution: Solution) -> Candidates:
    """The chosen parts, larger. A fit shrinks a part out of free space more surely than it grows one."""
    larger = solution.chosen[np.repeat(np.arange(solution.size), len(LARGER))]
    larger.pose[..., :3] *= np.resize(LARGER, len(larger))[:, None, None]
    return fast.fit(context, larger)


def standing(context: SearchContext, solution: Solution) -> Candidates:
    """Parts upright on the ground, in the box of the whole or of a large piece of what is unexplained."""
    surface, library, ground = context.surface, context.library, context.surface.sight.surroundings.ground
    if ground is None:
        return Candidates.none()
    world, found = poses.stood(ground[:3]), []
    part = np.repeat(context.rng.permutation(len(library.parts))[:STOOD], 4)
    own, back = poses.apply(library.stands[part], library.table.samples[part]), library.stands[part, :, :3]
    for region in [np.arange(surface.count), *sorted(regions.leftovers(surface, solution), key=len)[-2:]]:
        frame = poses.about_z(heading(surface.points[region] @ world.T)) @ world
        turns = poses.about_z(np.arange(len(part)) * np.pi / 2) @ frame
        local = surface.points[region] @ turns.swapaxes(1, 2)
        low, high = local.min(1), local.max(1)
        low[:, 2] = ground[3]
        wanted = np.maximum(high - low, surface.tolerance) / np.maximum(
            np.ptp(own, axis=1), surface.tolerance
        )
        scales = context.constraints.fitting(np.ones(3), np.einsum("cij,ci->cj", back**2, wanted))
        linear = turns.swapaxes(1, 2) @ back * scales[:, None]
        found.append(poses.join(linear, np.einsum("cji,cj->ci", turns, (low + high) / 2)))
    rough = Candidates.of(np.tile(part, len(found)), np.concatenate(found), "geometric")
    rough = fast.snap(context, rough)
    fitted = fast.fit(context, rough[screening.shortlist(context, rough, rough.part, solution, KEPT)])
    return fitted[screening.promising(context, fitted, fitted.part, solution, KEPT // 3)]


def one_per_region(context: SearchContext, solution: Solution) -> Candidates:
    """One part for each of the largest pieces of what is poorly explained, and one for them all."""
    return _one_a_piece(context, regions.mosaics(context.surface, solution), solution)


def one_per_mosaic(context: SearchContext, solution: Solution) -> Candidates:
    """The same for parts that fit well but meet in many seams, as rods do along a bent frame."""
    if not solution.size or context.is_loose:
        return Candidates.none()
    return _one_a_piece(context, regions.fragments(context.surface, solution), solution)


def trimmed(context: SearchContext, solution: Solution) -> Candidates:
    """For chosen parts that reach far beyond the points that they alone explain, parts of that size."""
    lead = NOISY_LEAD * context.surface.noisiness
    owner, chosen = np.where(solution.lead >= lead, solution.owner, -1), solution.chosen
    masks = Masks.of(context, owner)
    if not masks:
        return Candidates.none()
    half = context.library.table.half[chosen.part[masks.label]] * poses.scales(chosen.pose[masks.label])
    overhang = (half - masks.boxes.half).max(1) / context.surface.tolerance
    worst = np.argsort(-overhang, kind="stable")[:PIECES]
    is_tried = np.isin(owner, masks.label[worst[overhang[worst] > OVERHANG]])
    return _one_each(context, np.where(is_tried, owner, -1), solution)


def _one_each(context: SearchContext, owner: np.ndarray, solution: Solution) -> Candidates:
    masks = Masks.of(context, owner)
    if not masks:
        return Candidates.none()
    offered = np.tile(np.arange(len(context.library.parts)), (len(masks.label), 1))
    rough, label = masks.filled(context, offered, "geometric")
    fitted = fast.fit_each_to_mask(context, rough, label, owner)
    return fitted[screening.promising(context, fitted, label, solution, A_PIECE * len(masks.label))]


def _one_a_piece(context: SearchContext, pieces: list[np.ndarray], solution: Solution) -> Candidates:
    owner = np.full(context.surface.count, -1)
    for number, piece in enumerate(sorted(pieces, key=len, reverse=True)[:PIECES]):
        owner[piece] = number
    partitions = (owner, np.minimum(owner, 0))[: len(pieces)]
    return Candidates.join([Candidates.none(), *(_one_each(context, each, solution) for each in partitions)])
