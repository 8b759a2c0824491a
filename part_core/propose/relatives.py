"""Candidates from what is true of made objects: parts repeat, mirror each other, and have twins."""

import numpy as np
from scipy.spatial.transform import Rotation

from part_core.candidates import Candidates
from part_core.explanation import Explanation
from part_core.geometry import poses
from part_core.propose import screening, sites, variants
from part_core.refine import fast
from part_core.scene import Scene

TWINS, TWIN_STARTS = 3, 24  # parts of nearly a chosen part's box, itself among them, and poses of them all
PLACES = 40  # chosen parts whose relatives are tried in one round
HOPEFULS = 4  # parts that are not chosen, but may pay in a row
REPEATS = 50  # that are refined
KEPT = 40
ROUND, SPINS = 0.04, 24  # a box with two sides this near in length may hold a round part; turns of that one
SAME_PLACE = 1.5  # tolerances


def propose(scene: Scene, explanation: Explanation) -> Candidates:
    if not explanation.size:
        return Candidates.none()
    some = explanation.chosen[scene.rng.permutation(explanation.size)[:PLACES]]
    # In place, a variant is as precise as the chosen part. Elsewhere it needs fitting before it is judged.
    here = Candidates.join([_twins(scene, some), _spun(scene, some)])
    elsewhere = Candidates.join(
        [_twins(scene, _images(scene, some, explanation.chosen)), _repeats(scene, explanation)]
    )
    found = Candidates.join([here, fast.fit(scene, elsewhere)])
    group = screening.groups(scene, found, found.pose[:, :, 3])
    return fast.fit(
        scene, found[screening.promising(scene, found, group, explanation, KEPT)], fast.POLISH_SCALES
    )


def _twins(scene: Scene, places: Candidates) -> Candidates:
    half, (kinds, kind) = scene.library.table.half, np.unique(places.part, return_inverse=True)
    unlikeness = variants.unlikeness(scene, half[kinds], half)
    unlikeness[np.arange(len(kinds)), kinds] = -1
    ranked = unlikeness.argsort(1, kind="stable")[kind, :TWINS]
    return variants.in_same_box(scene, places, ranked, "geometric", TWIN_STARTS)[0]


def _spun(scene: Scene, chosen: Candidates) -> Candidates:
    """Wheels and discs about their axes, since little on the rim of one shows how it is turned."""
    half = scene.library.table.half[chosen.part]
    wheels = chosen[np.repeat(np.flatnonzero(half[:, 1] > (1 - ROUND) * half[:, 0]), SPINS)]
    spins = Rotation.from_rotvec(np.outer(np.arange(SPINS), [0, 0, 2 * np.pi / SPINS])).as_matrix()
    scales = poses.scales(wheels.pose)[:, None]
    rotation = (wheels.pose[..., :3] / scales) @ np.resize(spins, (len(wheels), 3, 3)) * scales
    return Candidates.of(wheels.part, poses.join(rotation, wheels.pose[..., 3]), "geometric")


def _images(scene: Scene, some: Candidates, chosen: Candidates) -> Candidates:
    """The boxes of `some` parts in the target's mirrors, where none of that kind is `chosen` yet."""
    pose = poses.compose(scene.surface.mirrors[:, None], some.pose).reshape(-1, 3, 4)
    pose[:, :, 2] *= -1  # right-handed again
    part = np.resize(some.part, len(pose))
    gaps = np.linalg.norm(pose[:, None, :, 3] - chosen.pose[:, :, 3], axis=2)
    is_taken = ((gaps < SAME_PLACE * scene.surface.tolerance) & (part[:, None] == chosen.part)).any(1)
    return Candidates.of(part[~is_taken], pose[~is_taken], "geometric")


def _repeats(scene: Scene, explanation: Explanation) -> Candidates:
    """The chosen parts and the most hopeful others again, shifted or turned, aimed at what is unexplained."""
    aim, pool = sites.aim(scene, explanation), explanation.pool
    first = np.sort(np.unique(pool.part, return_index=True)[1])
    known = pool[np.r_[: explanation.size, first[first >= explanation.size][:HOPEFULS]]]
    sources = [(sites.shifts(scene, aim, known), 3), (sites.creases(scene, aim, np.unique(known.part)), 2)]
    if scene.stock.use_all and len(owed := np.flatnonzero(scene.stock.less(explanation.chosen.part).counts)):
        sources.append((sites.creases(scene, aim, owed), 3))
    return screening.screened(scene, sources, explanation, REPEATS)[0]
