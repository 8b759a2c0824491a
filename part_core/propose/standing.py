"""Whole pieces of furniture on a floor. Their height is known, so only a heading and a place are sought."""

import numpy as np

from part_core.candidates import Candidates
from part_core.explanation import Explanation
from part_core.geometry import poses
from part_core.geometry.heading import heading
from part_core.kernels.interface import Anchors, Sites
from part_core.propose import regions, screening, sites
from part_core.refine import fast
from part_core.scene import Scene
from part_core.shape import rotation_between

SITES, RUN = 150, 1500  # a round, and anchors tried at each
SAME_HEIGHT = 0.04  # of the target's radius
STEEP = 0.5  # least level share of a normal that gives a heading
HEADINGS = 8  # of a piece against a region's box
PIECES, ALIKE = 3, 12  # regions a round, and pieces of about their height tried in each
REFINED, KEPT = 200, 40
SEEN, HELD = 0.15, 0.6  # of a piece of furniture must be in the scan, and of the points in its box on it
WIDE_SCALES = np.array([8, 6, 4, 3, 2, 1.5, 1, 0.7])


def propose(scene: Scene, explanation: Explanation) -> Candidates:
    world = rotation_between(scene.surface.up, "z")[:3, :3]
    source = _level_with(scene, world, sites.aim(scene, explanation))
    rough = Candidates.join(
        [screening.screened(scene, [(source, 6)], explanation, REFINED)[0], _boxed(scene, world, explanation)]
    )
    fitted = fast.fit(scene, rough, WIDE_SCALES)
    fitted = fitted[screening.promising(scene, fitted, fitted.part, explanation, KEPT)]
    return fast.fit(scene, fitted)


def furniture(scene: Scene, explanation: Explanation) -> Candidates:
    """Without the pieces that only graze clutter."""
    chosen, surface = explanation.chosen, scene.surface
    seen = (scene.kernels.probe(chosen.part, chosen.pose, 256)[1] < 2 * surface.tolerance).mean(1)
    local = (surface.points - chosen.pose[:, None, :, 3]) @ np.linalg.inv(chosen.pose[..., :3]).swapaxes(1, 2)
    is_inside = (np.abs(local) < scene.library.table.half[chosen.part, None] + 2 * surface.tolerance).all(2)
    held = (is_inside & (explanation.held > 0.2)).sum(1) / np.maximum(is_inside.sum(1), 1)
    return chosen[(seen >= SEEN) & (held >= HELD)]


def _level_with(scene: Scene, world: np.ndarray, aim: np.ndarray) -> tuple[Anchors, Sites]:
    """A point on a side of the target, against the pieces' samples at its height."""
    surface, table, stands = scene.surface, scene.library.table, scene.library.stands
    points, normals = poses.apply(stands, table.samples), table.normals @ stands[..., :3].swapaxes(1, 2)
    part, sample = np.nonzero(np.linalg.norm(normals[..., :2], axis=2) > STEEP)
    order = np.argsort(points[part, sample, 2], kind="stable")
    part, points, normals = part[order], points[part, sample][order], normals[part, sample][order]
    own = poses.compose(poses.invert(_frames(points, normals, 0)), stands[part]).astype(np.float32)

    seen, facing = surface.points @ world.T, surface.normals @ world.T
    chance = aim * (1e-6 + (np.linalg.norm(facing[:, :2], axis=1) > STEEP))
    seeds = np.repeat(scene.rng.choice(len(aim), scene.effort.scaled(SITES), p=chance / chance.sum()), 2)
    floor, reach = scene.leeway.floor or 0.0, SAME_HEIGHT * surface.radius
    at = world.T @ _frames(seen[seeds], facing[seeds] * np.resize([1, -1], (len(seeds), 1)), floor)
    start, stop = np.searchsorted(points[:, 2], seen[seeds, 2] - floor + [[-reach], [reach]])
    return Anchors(part.astype(np.int32), own), sites.runs(scene, at.astype(np.float32), start, stop, RUN)


def _frames(points: np.ndarray, normals: np.ndarray, floor: float) -> np.ndarray:
    """On the floor below the points, with x along their normals."""
    return poses.join(
        poses.about_z(np.arctan2(normals[:, 1], normals[:, 0])), points * [1, 1, 0] + [0, 0, floor]
    )


def _boxed(scene: Scene, world: np.ndarray, explanation: Explanation) -> Candidates:
    """Pieces of about a region's height, centred on it. For round and spindly ones, without clear normals."""
    surface, stands, found = scene.surface, scene.library.stands, [Candidates.none()]
    own = poses.apply(stands, scene.library.table.samples)
    left = np.flatnonzero(explanation.held < regions.UNEXPLAINED)
    for region in [left, *sorted(regions.leftovers(surface, explanation), key=len, reverse=True)][:PIECES]:
        if len(region) >= regions.MIN_POINTS:
            points = surface.points[region] @ world.T
            height = points[:, 2].max() - (scene.leeway.floor or 0.0)
            part = np.repeat(np.argsort(np.abs(own[..., 2].max(1) - height), kind="stable")[:ALIKE], HEADINGS)
            angle = np.resize(np.arange(HEADINGS) * 2 * np.pi / HEADINGS, len(part)) - heading(points)
            centre = np.broadcast_to((points.min(0) + points.max(0)) / 2 @ world, (len(part), 3))
            pose = poses.join(world.T @ poses.about_z(angle) @ stands[part, :, :3], centre)
            found.append(Candidates.of(part, pose, "geometric"))
    return Candidates.join(found)
