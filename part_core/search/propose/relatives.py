"""Candidates from what is true of made objects: parts repeat, mirror each other, and have twins."""

import numpy as np
from scipy.spatial.transform import Rotation

from part_core.geometry import poses
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.search.propose import screening, sites, variants
from part_core.search.refine import fast
from part_core.search.solution import Solution

TWINS, TWIN_STARTS = 3, 24  # parts of nearly a chosen part's box, itself among them, and poses of them all
PLACES = 40  # chosen parts whose relatives are tried in one round
HOPEFULS = 4  # parts that are not chosen, but may pay in a row
REPEATS = 50  # that are refined
KEPT = 40
KIN = 10  # parts that are tried on a chosen one's faces
OTHER_SIDE = 0.2  # the weight of the side in which they differ most
ROUND, SPINS = 0.04, 24  # a box with two sides this near in length may hold a round part; turns of that one
SAME_PLACE = 1.5  # tolerances


def propose(context: SearchContext, solution: Solution) -> Candidates:
    if not solution.size:
        return Candidates.none()
    some = solution.chosen[context.rng.permutation(solution.size)[:PLACES]]
    # In place, a variant is as precise as the chosen part. Elsewhere it needs fitting before it is judged.
    here = Candidates.join([_twins(context, some), _spun(context, some)])
    elsewhere = Candidates.join(
        [_twins(context, _images(context, some, solution.chosen)), _repeats(context, solution)]
    )
    found = Candidates.join([here, fast.fit(context, elsewhere)])
    group = screening.groups(context, found, found.pose[:, :, 3])
    return fast.fit(
        context, found[screening.promising(context, found, group, solution, KEPT)], fast.POLISH_SCALES
    )


def alternatives(context: SearchContext, solution: Solution) -> Candidates:
    """For each chosen part, others that share two of its sides and a face of its box.

    One end, or the side that no sensor saw, is all that tells them apart.
    """
    if not (solution.size and context.surface.sight.is_partial):
        return Candidates.none()
    some = solution.chosen[context.rng.permutation(solution.size)[:PLACES]]
    half, blur = context.library.table.half, context.surface.tolerance / 2
    scales = poses.scales(some.pose)
    own = half[some.part] * scales
    errors = np.abs(np.log(half + blur) - np.log(own[:, None] + blur))  # (P, M, 3)
    unlikeness = errors.sum(2) - (1 - OTHER_SIDE) * errors.max(2)
    ranked = (unlikeness + context.rng.uniform(0, 0.1, unlikeness.shape)).argsort(1, kind="stable")[:, :KIN]
    flips = variants.handed(context, variants.FLIPS)
    place, rank, flip, end = np.indices((*ranked.shape, len(flips), 2)).reshape(4, -1)
    part, axes = ranked[place, rank], (some.pose[..., :3] / scales[:, None])[place]
    corner = context.rng.choice([-1, 1], (*ranked.shape, len(flips), 3))[place, rank, flip]
    shift = (own[place] - half[part]) * corner * (2 * end[:, None] - 1)  # to a corner, or the opposite one
    centre = some.pose[place, :, 3] + (axes @ shift[..., None])[..., 0]
    rough = Candidates.of(part, poses.join(axes @ flips[flip], centre), "geometric")
    listed = screening.shortlist(context, rough, place, solution, 4 * REPEATS)
    fitted = fast.fit(context, rough[listed], fast.FIT_SCALES[1:])
    return fast.finely(context, fitted[screening.promising(context, fitted, place[listed], solution, KEPT)])


def _twins(context: SearchContext, places: Candidates) -> Candidates:
    half, (kinds, kind) = context.library.table.half, np.unique(places.part, return_inverse=True)
    unlikeness = variants.unlikeness(context, half[kinds], half)
    unlikeness[np.arange(len(kinds)), kinds] = -1
    ranked = unlikeness.argsort(1, kind="stable")[kind, :TWINS]
    return variants.in_same_box(context, places, ranked, "geometric", TWIN_STARTS)[0]


def _spun(context: SearchContext, chosen: Candidates) -> Candidates:
    """Wheels and plates about their axes, since little on the rim of one shows how it is turned."""
    half = context.library.table.half[chosen.part]
    wheels = chosen[np.repeat(np.flatnonzero(half[:, 1] > (1 - ROUND) * half[:, 0]), SPINS)]
    spins = Rotation.from_rotvec(np.outer(np.arange(SPINS), [0, 0, 2 * np.pi / SPINS])).as_matrix()
    scales = poses.scales(wheels.pose)[:, None]
    rotation = (wheels.pose[..., :3] / scales) @ np.resize(spins, (len(wheels), 3, 3)) * scales
    return Candidates.of(wheels.part, poses.join(rotation, wheels.pose[..., 3]), "geometric")


def _images(context: SearchContext, some: Candidates, chosen: Candidates) -> Candidates:
    """The boxes of `some` parts in the target's mirrors, where none of that kind is `chosen` yet."""
    pose = poses.compose(context.surface.mirrors[:, None], some.pose).reshape(-1, 3, 4)
    pose[:, :, 2] *= -1  # right-handed again
    part = np.resize(some.part, len(pose))
    gaps = np.linalg.norm(pose[:, None, :, 3] - chosen.pose[:, :, 3], axis=2)
    is_taken = ((gaps < SAME_PLACE * context.surface.tolerance) & (part[:, None] == chosen.part)).any(1)
    return Candidates.of(part[~is_taken], pose[~is_taken], "geometric")


def _repeats(context: SearchContext, solution: Solution) -> Candidates:
    """The chosen parts and the most hopeful others again, shifted or turned, aimed at what is unexplained."""
    aim, pool = sites.aim(context, solution), solution.pool
    first = np.sort(np.unique(pool.part, return_index=True)[1])
    known = pool[np.r_[: solution.size, first[first >= solution.size][:HOPEFULS]]]
    sources = [
        (sites.shifts(context, aim, known), 3),
        (sites.creases(context, aim, np.unique(known.part)), 2),
    ]
    if context.stock.use_all and len(owed := np.flatnonzero(context.stock.less(solution.chosen.part).counts)):
        sources.append((sites.creases(context, aim, owed), 3))
    return screening.screened(context, sources, solution, REPEATS)[0]
