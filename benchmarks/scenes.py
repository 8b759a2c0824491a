"""Whole things among others that the library lacks: on a table in one depth picture, or in a scanned room."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from benchmarks import scans
from benchmarks.scoring import Placed
from part_core.geometry import poses
from part_core.geometry.sampling import sample_triangles
from part_core.shape import Shape
from part_core.training import targets
from part_core.training.specimen import normalised, soup
from part_core.training.truth import Truth

RADII = 0.1, 0.22  # of a thing, in a scene of radius 1
KNOWN, UNKNOWN = 7, 4  # things in a scene
TOLERANCE = 0.024  # within which a thing is in its place: about a seventh of its radius
WARP = 0.0025  # the most by which real things differ from their models, as a standard deviation
ROOM_POINTS = 250_000


class Scene(NamedTuple):
    target: Shape
    true: Placed  # the things that the library holds


def things(truths: Sequence[Truth], rng: np.random.Generator) -> list[Shape]:
    """Each assembly as one part."""
    corners = (soup(normalised(truth))[0].reshape(-1, 3) * rng.uniform(*RADII) for truth in truths)
    return [Shape(f"thing {number}", each, np.arange(len(each))) for number, each in enumerate(corners)]


def tabletop(
    kit: Sequence[Shape], others: Sequence[Shape], rng: np.random.Generator, is_cropped: bool = False
) -> Scene:
    """They lie close together, on any side. The table may have been cropped away."""
    true, triangles = _laid_out(kit, others, poses.TURNS, rng)
    table = trimesh.creation.box(bounds=[[-0.7, -0.7, -0.04], [0.7, 0.7, 0]]).triangles
    distance, noise = rng.uniform(1.4, 2.5), rng.uniform(0.0005, 0.004)
    corners, warp = triangles.reshape(-1, 3), rng.uniform(0, WARP)
    corners = corners + warp * np.column_stack([scans.bumps(corners, rng) for _ in range(3)])
    points = scans.picture(
        np.concatenate([corners.reshape(-1, 3, 3), table]), rng, distance, 560, noise, rng.uniform(0, 1.5)
    )
    return Scene(Shape("table", points[points[:, 2] > 3 * noise] if is_cropped else points), true)


def room(kit: Sequence[Shape], others: Sequence[Shape], rng: np.random.Generator) -> Scene:
    """They stand upright before two walls, and are seen from two to four sides."""
    true, triangles = _laid_out(kit, others, poses.TURNS[:1], rng)
    shell = trimesh.creation.box(bounds=[[-0.64, -0.64, 0], [0.64, 0.64, 0.4]])
    triangles = np.concatenate([triangles, shell.triangles[(shell.face_normals < -0.5).any(1)]]).astype(
        np.float32
    )
    azimuth = np.pi / 4 + np.r_[rng.uniform(-0.7, 0.7), rng.uniform(-np.pi, np.pi, rng.integers(1, 4))]
    views = np.column_stack([np.cos(azimuth), np.sin(azimuth), rng.uniform(0.4, 1.1, len(azimuth))])
    points = sample_triangles(triangles, ROOM_POINTS, rng)[0]
    points = points[targets.seen(points, triangles, poses.unit(views), 600)]
    strays = rng.random((int(len(points) * rng.uniform(0, 0.015)), 3)) * shell.extents + shell.bounds[0]
    points = np.vstack([points, strays])
    return Scene(Shape("room", points + rng.normal(0, rng.uniform(0.0003, 0.002), points.shape)), true)


def _laid_out(
    kit: Sequence[Shape], others: Sequence[Shape], turns: np.ndarray, rng: np.random.Generator
) -> tuple[Placed, np.ndarray]:
    """The known things on the ground, and the triangles of all."""
    chosen = [
        some[index]
        for some, count in ((kit, KNOWN), (others, UNKNOWN))
        for index in rng.integers(len(some), size=count)
    ]
    placed, taken, apart = [], np.zeros((0, 3)), rng.uniform(0.7, 1)
    for shape in (chosen[index] for index in rng.permutation(len(chosen))):
        turn = Rotation.from_rotvec([0, 0, rng.uniform(0, 2 * np.pi)]).as_matrix() @ rng.choice(turns)
        corners = shape.vertices @ turn.T
        reach = np.linalg.norm(corners[:, :2], axis=1).max()
        spots = rng.uniform(reach - 0.62, 0.62 - reach, (60, 2))
        spots = spots[
            (np.linalg.norm(spots[:, None] - taken[:, :2], axis=2) > apart * (reach + taken[:, 2])).all(1)
        ]
        if len(spots):
            spot = spots[np.linalg.norm(spots, axis=1).argmin()]
            placed.append((shape, poses.join(turn, np.append(spot, -corners[:, 2].min()))))
            taken = np.vstack([taken, [*spot, reach]])
    triangles = np.concatenate([poses.apply(pose, shape.triangles()) for shape, pose in placed])
    return [(shape, pose) for shape, pose in placed if shape in kit], triangles
