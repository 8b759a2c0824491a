"""A generated level: drilled floor plates, with walls, screws and rocks on them. All have near twins."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

import numpy as np
import trimesh
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from part_core.assembly import Assembly
from part_core.demo.solids import Mesh, Turned
from part_core.geometry import poses, topology
from part_core.shape import Shape

FAMILIES = ("floor", "wall", "screw", "rock")
TWINS = 5  # of one design
CELLS, HOLES, RIM = 4, 5, 24  # of a plate: cells along a side, holes, and corners of a hole
WELD = 4  # decimals
TOLERANCE = 0.005  # of a part's radius

Layout = Sequence[tuple[int, np.ndarray]]  # parts and their (4, 4) matrices


def kit(kinds: int, seed: int) -> list[Shape]:
    """About 500 triangles each. Twins differ in the place of one hole, in length, or in one dent."""
    shapes = []
    for number in range(kinds):
        family, (design, twin) = FAMILIES[number % len(FAMILIES)], divmod(number // len(FAMILIES), TWINS)
        rng = np.random.default_rng([seed, number % len(FAMILIES), design])
        maker = {"floor": _floor, "wall": _wall, "screw": _screw, "rock": _rock}[family]
        shapes.append(Shape(f"{family} {design}.{twin}", *maker(rng, twin)))
    return shapes


def layout(kit: Sequence[Shape], instances: int, seed: int) -> Layout:
    """A square of floors a unit apart, each with one other part. Floors and walls share vertices."""
    rng, placed = np.random.default_rng(seed), []
    floors = [index for index, shape in enumerate(kit) if shape.name.startswith("floor")]
    others = [index for index in range(len(kit)) if index not in floors] or floors
    for number in range(instances):
        part = int(rng.choice(others if number % 2 else floors))
        is_loose = kit[part].name.startswith(("screw", "rock"))
        angle = rng.uniform(0, 2 * np.pi) if is_loose else rng.integers(4) * np.pi / 2
        place = np.array([*divmod(number // 2, int(np.ceil(np.sqrt(instances / 2)))), 0.0])
        turn = Rotation.from_rotvec([0, 0, angle]).as_matrix()
        placed.append((part, poses.to_matrix(poses.join(turn, place))))
    return placed


def welded(kit: Sequence[Shape], placed: Layout, seed: int) -> Shape:
    """Joined, merged by distance, shuffled, and in single precision."""
    starts = np.cumsum([0, *(len(kit[part].vertices) for part, _ in placed)])
    vertices = np.concatenate([poses.apply(matrix[:3], kit[part].vertices) for part, matrix in placed])
    faces = np.concatenate(
        [kit[part].faces + start for (part, _), start in zip(placed, starts, strict=False)]
    )
    _, merged = topology.welded(vertices.round(WELD), faces)
    points = np.empty((merged.max() + 1, 3), np.float32)
    points[merged.ravel()] = vertices.astype(np.float32)[faces.ravel()]
    return Shape("level", points, merged[np.random.default_rng(seed).permutation(len(merged))])


def f1(kit: Sequence[Shape], placed: Layout, result: Assembly) -> float:
    """A placement is right if it is the true part, with every vertex on one of the true instance's."""
    found, hits = defaultdict(list), 0
    for placement in result.placements:
        found[placement.part].append(placement.matrix[:3])
    for index, shape in enumerate(kit):
        true = [matrix[:3] for part, matrix in placed if part == index]
        if true and found[shape.name]:
            centre, own = shape.vertices.mean(0)[None], cKDTree(shape.vertices)
            limit = TOLERANCE * np.linalg.norm(np.ptp(shape.vertices, axis=0)) / 2
            mine = np.array(found[shape.name])
            nearest = cKDTree(poses.apply(mine, centre)[:, 0]).query(
                poses.apply(np.array(true), centre)[:, 0]
            )[1]
            back = poses.apply(poses.compose(poses.invert(np.array(true)), mine[nearest]), shape.vertices)
            hits += len(set(nearest[own.query(back)[0].max(1) < limit]))
    return 200 * hits / (len(placed) + len(result.placements))


def _floor(rng: np.random.Generator, twin: int) -> Mesh:
    thickness = rng.uniform(0.04, 0.1)
    vertices, faces = _plate(rng, twin)
    return (vertices - [0.5, 0.5, 1]) * [1, 1, thickness], faces


def _wall(rng: np.random.Generator, twin: int) -> Mesh:
    thickness, height = rng.uniform(0.04, 0.1), rng.uniform(1.2, 2)
    vertices, faces = _plate(rng, twin)
    return vertices[:, [2, 0, 1]] * [thickness, 1, height] - [0.5, 0.5, 0], faces


def _plate(rng: np.random.Generator, twin: int) -> Mesh:
    """A unit cube with holes along Z. The last hole of each twin is elsewhere in its cell."""
    drilled, radius = rng.permutation(CELLS**2)[:HOLES].tolist(), rng.uniform(0.15, 0.25)
    square, ring = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]), np.arange(RIM)
    angles = (ring / RIM - 3 / 8) * 2 * np.pi
    cap = []
    for number, cell in enumerate(product(range(CELLS), repeat=2)):
        if number not in drilled:
            cap.append(square[[[0, 1, 2], [0, 2, 3]]] + cell)
            continue
        centre = 0.5 + np.array([0.02, 0.01]) * twin * (number == drilled[-1])
        rim = centre + radius * np.column_stack([np.cos(angles), np.sin(angles)])
        fans = np.stack([square[(ring + RIM // 8) * 4 // RIM % 4], np.roll(rim, -1, 0), rim], 1)
        sides = np.stack([square, np.roll(square, -1, 0), rim[RIM // 8 :: RIM // 4]], 1)
        cap += [fans + cell, sides + cell]
    outline, top = np.unique(np.concatenate(cap).reshape(-1, 2) / CELLS, axis=0, return_inverse=True)
    solid = trimesh.creation.extrude_triangulation(outline, top.reshape(-1, 3), 1.0)
    return np.array(solid.vertices), np.array(solid.faces)


def _screw(rng: np.random.Generator, twin: int) -> Mesh:
    """Standing on its head. Twins are 8, 10, 12, 14 and 16 units long."""
    unit = rng.uniform(0.01, 0.04)
    head = np.column_stack([rng.uniform(2.5, 4, 7), np.linspace(0, 3, 7)])
    shank = np.array([[1.5, 3], [1.5, 10.5 + 2 * twin], [1.3, 10.8 + 2 * twin], [1, 11 + 2 * twin]])
    return Turned(np.vstack([head, shank]) * unit).mesh()


def _rock(rng: np.random.Generator, twin: int) -> Mesh:
    ball = trimesh.creation.uv_sphere(count=[12, 12])
    vertices = ball.vertices * rng.uniform(0.9, 1.1, (len(ball.vertices), 1)) * rng.uniform(0.15, 0.35, 3)
    vertices[rng.permutation(len(vertices))[twin]] *= 0.95
    return vertices - [0, 0, vertices[:, 2].min()], np.array(ball.faces)
