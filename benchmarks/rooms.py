"""A scan of a generated room."""

from collections.abc import Sequence

import numpy as np
import trimesh

from benchmarks.cases import FIRST_SEED
from benchmarks.levels import Layout
from part_core.geometry import poses
from part_core.geometry.sampling import sample_triangles
from part_core.shape import Shape
from part_core.training import targets
from part_core.training.generator import generate
from part_core.training.specimen import normalised, soup

PITCH, HEIGHT = 1.7, 2.4  # metres between pieces, and of the walls
RADII = (0.5, 0.8)  # of a piece
NOISE, POINTS_A_PLACE = 0.004, 30_000
VIEWS = np.array([[1, 0.3, 0.7], [0.2, 1, 0.8]])  # towards the cameras


def furniture(count: int, seed: int) -> list[Shape]:
    """Whole generated objects, each standing on its origin."""
    rng, found = np.random.default_rng(seed), []
    for number in range(count):
        corners = soup(normalised(generate(FIRST_SEED + 1000 * seed + number)))[0].reshape(
            -1, 3
        ) * rng.uniform(*RADII)
        found.append(Shape(f"piece {number}", corners - [0, 0, corners[:, 2].min()], np.arange(len(corners))))
    return found


def scan(kit: Sequence[Shape], side: int, seed: int) -> tuple[Shape, Layout]:
    """A square of places with a floor and two walls. The last holds clutter, and the others a piece each."""
    rng, width = np.random.default_rng(seed), side * PITCH
    places = (np.argwhere(np.ones((side, side, 1))) + np.array([0.5, 0.5, 0])) * PITCH
    placed = [
        (
            int(rng.integers(len(kit))),
            poses.to_matrix(poses.join(poses.about_z(rng.uniform(0, 2 * np.pi)), place)),
        )
        for place in places[:-1]
    ]
    shell = trimesh.creation.box(bounds=np.outer([0, 1], [width, width, HEIGHT]))
    clutter = trimesh.creation.icosphere(2, 0.25).triangles + places[-1] + [0, 0, 0.2]
    pieces = [poses.apply(matrix[:3], kit[part].triangles()) for part, matrix in placed]
    centre, radius = shell.bounds.mean(0), np.linalg.norm(shell.extents) / 2
    triangles = (
        np.concatenate([*pieces, clutter, shell.triangles[(shell.face_normals < -0.5).any(1)]]) - centre
    ) / radius
    points = sample_triangles(triangles, POINTS_A_PLACE * side**2, rng)[0]
    points = points[targets.seen(points, triangles, poses.unit(VIEWS))]
    return Shape("room", points * radius + centre + rng.normal(0, NOISE, points.shape)), placed
