"""Frames on the target at which to try the library's anchors, aimed by a weight on each evidence point."""

import numpy as np

from part_core.geometry.boxes import box_along, oriented_box
from part_core.geometry.normals import crease_frames, snapped
from part_core.geometry.pairs import pair_frames
from part_core.kernels.interface import Anchors, Sites
from part_core.scene import Scene

CREASE_SITES, CREASE_RUN = 500, 2400  # sites a round, and anchors tried at each
PAIR_SITES, PAIR_RUN = 2500, 500
PAIR_LENGTH_SLACK = 0.05  # relative
PARTNER_DRAWS = 24  # the partner is the nearest of 1 to this many draws, so pairs come in all lengths
REGIONS = 60
BOX_POINTS = 200


def creases(scene: Scene, aim: np.ndarray) -> tuple[Anchors, Sites]:
    """One point with its normal and the way the surface bends there. Finds boards, beams and rods."""
    surface, anchors = scene.surface, scene.library.crease_anchors
    seeds = scene.rng.choice(surface.count, CREASE_SITES, p=aim)
    around = surface.normals[surface.neighbours[seeds]]
    pose = snapped(crease_frames(surface.points[seeds], surface.normals[seeds], around, surface.axes), surface.axes)
    pose[::4] = snapped(pose[::4], surface.axes, 0)  # normals can mislead, and most parts follow the axes
    start = np.zeros(len(seeds), np.int64)
    return anchors, _runs(scene, pose, start, start + len(anchors.part), CREASE_RUN)


def pairs(scene: Scene, aim: np.ndarray) -> tuple[Anchors, Sites]:
    """Two points with their normals. Finds curved and tilted parts."""
    surface, rng = scene.surface, scene.rng
    first = rng.choice(surface.count, PAIR_SITES // 2, p=aim)
    draws = rng.choice(surface.count, (len(first), PARTNER_DRAWS), p=0.7 * aim + 0.3 / surface.count)
    distance = np.linalg.norm(surface.points[draws] - surface.points[first, None], axis=2)
    distance[np.arange(PARTNER_DRAWS) >= PARTNER_DRAWS ** rng.random((len(first), 1))] = np.inf
    distance[distance < 3 * surface.tolerance] = np.inf
    second = draws[np.arange(len(first)), distance.argmin(1)]
    points = np.ascontiguousarray(surface.points)
    found = [pair_frames(points, sign * surface.normals, first, second) for sign in (1, -1)]
    pose, key = (np.concatenate(both) for both in zip(*found, strict=True))
    keys, anchors = scene.library.pair_anchors
    start, stop = np.searchsorted(keys, [key - PAIR_LENGTH_SLACK, key + PAIR_LENGTH_SLACK])
    return anchors, _runs(scene, pose, start, stop, PAIR_RUN)


def corners(scene: Scene, aim: np.ndarray, regions: list[np.ndarray]) -> tuple[Anchors, Sites]:
    """Corners of the regions' boxes, against corners of the parts' boxes. Finds panels and frames."""
    surface, anchors = scene.surface, scene.library.corner_anchors
    appeal = np.array([aim[region].sum() for region in regions]) * scene.rng.exponential(size=len(regions))
    frames = [np.zeros((0, 3, 4))]
    for index in np.argsort(-appeal)[:REGIONS]:
        region = regions[index][:BOX_POINTS]
        box = oriented_box(surface.points[region], np.concatenate([surface.axes.T, surface.normals[region[:2]]]))
        axes = snapped(box.pose[None], surface.axes, np.cos(np.radians(3)))[0, :, :3]
        every = box_along(surface.points[regions[index]], axes).corner_frames()
        frames.append(every[np.abs(every[:, :, 0] @ axes[:, 0]) > 0.9])  # one a corner: anchors have all three
    pose = np.concatenate(frames).astype(np.float32)
    start = np.zeros(len(pose), np.int64)
    return anchors, Sites(pose, start, start + len(anchors.part))


def _runs(scene: Scene, pose: np.ndarray, start: np.ndarray, stop: np.ndarray, longest: int) -> Sites:
    """Sites that each try a random stretch of their run, which bounds the work whatever the library."""
    start = start + scene.rng.integers(np.maximum(stop - start - longest, 0) + 1)
    return Sites(np.ascontiguousarray(pose), start, np.minimum(stop, start + longest))
