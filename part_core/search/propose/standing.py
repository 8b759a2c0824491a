"""Whole pieces of furniture on a floor. Their height is known, so only a heading and a place are sought."""

import numpy as np

from part_core.geometry import poses
from part_core.geometry.heading import heading
from part_core.kernels.interface import Anchors, Sites
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.search.objective import probed
from part_core.search.propose import regions, screening, sites
from part_core.search.refine import fast
from part_core.search.solution import Solution
from part_core.shape import rotation_between

SITES, RUN = 150, 1500  # a round, and anchors tried at each
SAME_HEIGHT = 0.04  # of the target's radius
STEEP = 0.5  # least level share of a normal that gives a heading
HEADINGS = 8  # of a piece against a region's box
PIECES, ALIKE = 3, 12  # regions a round, and pieces of about their height tried in each
REFINED, KEPT = 200, 40
SEEN, HELD = 0.15, 0.6  # of a piece of furniture must be in the scan, and of the points in its box on it
WIDE_SCALES = np.array([8, 6, 4, 3, 2, 1.5, 1, 0.7])


def propose(context: SearchContext, solution: Solution) -> Candidates:
    world = rotation_between(context.surface.up, "z")[:3, :3]
    source = _level_with(context, world, sites.aim(context, solution))
    rough = Candidates.join(
        [screening.screened(context, [(source, 6)], solution, REFINED)[0], _boxed(context, world, solution)]
    )
    fitted = fast.fit(context, rough, WIDE_SCALES)
    fitted = fitted[screening.promising(context, fitted, fitted.part, solution, KEPT)]
    return fast.fit(context, fitted)


def furniture(context: SearchContext, solution: Solution) -> Candidates:
    """Without the pieces that only graze clutter."""
    chosen, surface = solution.chosen, context.surface
    seen = probed(context, chosen, 256, 2 * surface.tolerance).on
    local = (surface.points - chosen.pose[:, None, :, 3]) @ np.linalg.inv(chosen.pose[..., :3]).swapaxes(1, 2)
    is_inside = (np.abs(local) < context.library.table.half[chosen.part, None] + 2 * surface.tolerance).all(2)
    held = (is_inside & (solution.held > 0.2)).sum(1) / np.maximum(is_inside.sum(1), 1)
    return chosen[(seen >= SEEN) & (held >= HELD)]


def _level_with(context: SearchContext, world: np.ndarray, aim: np.ndarray) -> tuple[Anchors, Sites]:
    """A point on a side of the target, against the pieces' samples at its height."""
    surface, table, stands = context.surface, context.library.table, context.library.stands
    points, normals = poses.apply(stands, table.samples), table.normals @ stands[..., :3].swapaxes(1, 2)
    part, sample = np.nonzero(np.linalg.norm(normals[..., :2], axis=2) > STEEP)
    order = np.argsort(points[part, sample, 2], kind="stable")
    part, points, normals = part[order], points[part, sample][order], normals[part, sample][order]
    own = poses.compose(poses.invert(_frames(points, normals, 0)), stands[part]).astype(np.float32)

    seen, facing = surface.points @ world.T, surface.normals @ world.T
    chance = aim * (1e-6 + (np.linalg.norm(facing[:, :2], axis=1) > STEEP))
    seeds = np.repeat(context.rng.choice(len(aim), context.effort.scaled(SITES), p=chance / chance.sum()), 2)
    floor, reach = context.constraints.floor or 0.0, SAME_HEIGHT * surface.radius
    at = world.T @ _frames(seen[seeds], facing[seeds] * np.resize([1, -1], (len(seeds), 1)), floor)
    start, stop = np.searchsorted(points[:, 2], seen[seeds, 2] - floor + [[-reach], [reach]])
    return Anchors(part.astype(np.int32), own), sites.runs(context, at.astype(np.float32), start, stop, RUN)


def _frames(points: np.ndarray, normals: np.ndarray, floor: float) -> np.ndarray:
    """On the floor below the points, with x along their normals."""
    return poses.join(
        poses.about_z(np.arctan2(normals[:, 1], normals[:, 0])), points * [1, 1, 0] + [0, 0, floor]
    )


def _boxed(context: SearchContext, world: np.ndarray, solution: Solution) -> Candidates:
    """Pieces of about a region's height, centred on it. For round and spindly ones, without clear normals."""
    surface, stands, found = context.surface, context.library.stands, [Candidates.none()]
    own = poses.apply(stands, context.library.table.samples)
    left = np.flatnonzero(solution.held < regions.UNEXPLAINED)
    for region in [left, *sorted(regions.leftovers(surface, solution), key=len, reverse=True)][:PIECES]:
        if len(region) >= regions.MIN_POINTS:
            points = surface.points[region] @ world.T
            height = points[:, 2].max() - (context.constraints.floor or 0.0)
            part = np.repeat(np.argsort(np.abs(own[..., 2].max(1) - height), kind="stable")[:ALIKE], HEADINGS)
            angle = np.resize(np.arange(HEADINGS) * 2 * np.pi / HEADINGS, len(part)) - heading(points)
            centre = np.broadcast_to((points.min(0) + points.max(0)) / 2 @ world, (len(part), 3))
            pose = poses.join(world.T @ poses.about_z(angle) @ stands[part, :, :3], centre)
            found.append(Candidates.of(part, pose, "geometric"))
    return Candidates.join(found)
