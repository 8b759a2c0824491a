"""A scan of a room: its floor, walls and ceiling, and the groups of what stands in it."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import cKDTree

from part_core.assembly import Placement
from part_core.geometry.normals import fit_planes
from part_core.geometry.sampling import area_vectors, sample_triangles
from part_core.library import Library
from part_core.shape import Shape, rotation_between
from part_core.target import shells
from part_core.target.strays import bulk_radius
from part_core.target.tiles import EVERYWHERE, MIN_POINTS, SPAN, Tile, pieces

MESH_POINTS, JURY, SEEDS = 300_000, 15_000, 200
THICKNESS = 0.02  # of a usual piece's radius: how far a point of a plane may lie from it, besides noise
LEVEL, PLUMB = 0.98, 0.15  # of a normal's up component: a floor's is more, a wall's less
LEAST = 0.01  # of the points, on a plane
BEYOND = 0.03  # of the points may lie below the floor, or behind an outer wall
MAX_PLANES = 24
GAP = 0.15  # of a usual piece's radius, by which groups lie apart
BOARD = 0.2  # a board's thickness over its width, at most
STRAY = 3.5  # times the usual distance to its neighbours


def tiles(target: Shape, library: Library, rng: np.random.Generator) -> tuple[list[Tile], np.ndarray] | None:
    """The groups, and which faces or points belong to the building. None if the target has no floor."""
    if not target.is_cloud and _is_solid(target):
        return None
    world, usual = rotation_between(target.up, "z")[:3, :3], float(np.median(library.radii))
    spots = target.vertices if target.is_cloud else target.triangles().mean(1)
    points = spots if target.is_cloud else sample_triangles(target.triangles(), MESH_POINTS, rng)[0]
    centre = np.median(points, axis=0)
    points, spots = (points - centre) @ world.T, (spots - centre) @ world.T
    planes, thickness = _building(points[rng.permutation(len(points))[:JURY]], library, THICKNESS * usual)
    floors = [
        plane
        for plane in planes
        if plane[2] > LEVEL and (_heights(points, plane) < -thickness).mean() < BEYOND
    ]
    if not floors:
        return None

    def is_building(some: np.ndarray) -> np.ndarray:
        return np.any([np.abs(_heights(some, plane)) < thickness for plane in planes], axis=0)

    points = points[~is_building(points) & (_heights(points, floors[0]) > 0)]
    if len(points) < MIN_POINTS:
        return [], is_building(spots)
    gaps = cKDTree(points).query(points, [6])[0][:, 0]
    points = points[gaps <= STRAY * np.median(gaps)]
    label = pieces(points * [1, 1, 0], np.zeros((0, 3), int), GAP * usual)
    distance, nearest = cKDTree(points).query(spots, distance_upper_bound=GAP * usual)
    group = np.where(np.isfinite(distance) & ~is_building(spots), np.append(label, -1)[nearest], -1)
    found = []
    for each in np.flatnonzero(np.bincount(label) >= MIN_POINTS):
        own, members = points[label == each], np.flatnonzero(group == each)
        floor = own[:, 2].mean() - _heights(own, floors[0]).mean() + (world @ centre)[2]
        if len(members) and np.ptp(own, axis=0).any():
            cloud = Shape(target.name, own @ world + centre, up=target.up)
            found.append(Tile(cloud, members, EVERYWHERE, float(floor)))
    return found, is_building(spots)


def is_furnished(target: Shape, library: Library, placed: Sequence[Placement]) -> bool:
    """Whether it cannot be a cabinet, which has a floor and walls too, but holds only boards or nothing."""
    _, width, thickness = library.table.half[library.numbers(placed)].T
    return bool((thickness > BOARD * width).any() or bulk_radius(target) > SPAN * library.radii.max())


def _is_solid(target: Shape) -> bool:
    """A cabinet has a floor and walls too, but it is closed, faces outwards and holds nothing."""
    corners = target.triangles() - target.vertices[0]
    vectors = area_vectors(corners)
    is_closed = np.linalg.norm(vectors.sum(0)) < 1e-3 * np.linalg.norm(vectors, axis=1).sum()
    return bool(
        is_closed and (vectors * corners[:, 0]).sum() > 0 and not shells.enclosed(target).contents.any()
    )


def _heights(points: np.ndarray, plane: np.ndarray) -> np.ndarray:
    return points @ plane[:3] - plane[3]


def _building(points: np.ndarray, library: Library, thickness: float) -> tuple[list[np.ndarray], float]:
    """Level and plumb planes that are larger than any piece, as normal and offset; and their thickness."""
    normals, left, planes = fit_planes(points).normals, np.ones(len(points), bool), []
    left &= (np.abs(normals[:, 2]) > LEVEL) | (np.abs(normals[:, 2]) < PLUMB)
    longest = 2 * library.table.half[:, 0].max()
    for _ in range(MAX_PLANES):
        seeds = np.flatnonzero(left)[:SEEDS]
        near = (
            np.abs(normals[seeds] @ points[left].T - (normals[seeds] * points[seeds]).sum(1, keepdims=True))
            < 2 * thickness
        )
        near &= np.abs(normals[seeds] @ normals[left].T) > LEVEL
        if near.sum(1).max(initial=0) < max(LEAST * len(points), 10):
            break
        on = np.flatnonzero(left)[near[near.sum(1).argmax()]]
        left[on] = False
        for _ in range(3):
            middle = points[on].mean(0)
            normal = np.linalg.eigh(np.cov(points[on].T))[1][:, 0]
            plane = np.append(normal, normal @ middle) * (1 if normal[2] > 0 else -1)
            spread = 1.5 * np.median(np.abs(_heights(points[on], plane)))
            on = np.union1d(
                on[:3],
                np.flatnonzero(
                    (np.abs(_heights(points, plane)) < max(thickness, 3 * spread))
                    & (np.abs(normals @ normal) > LEVEL)
                ),
            )
        left[on] = False
        if _is_building(points, points[on], plane, longest, max(thickness, 3.5 * spread)):
            planes.append(plane)
            thickness = max(thickness, 3.5 * spread) if len(planes) == 1 else thickness
    return planes, thickness


def _is_building(
    points: np.ndarray, on: np.ndarray, plane: np.ndarray, longest: float, thickness: float
) -> bool:
    """Table tops and rows of cupboards are long too, but neither outermost nor as high as the room."""
    heights, plan = _heights(points, plane), on[:, :2] @ np.linalg.eigh(np.cov(on[:, :2].T))[1]
    is_outermost = min((heights > 2 * thickness).mean(), (heights < -2 * thickness).mean()) < BEYOND
    low, high = np.quantile(points[:, 2], [0.02, 0.98])
    is_tall = np.ptp(np.quantile(on[:, 2], [0.02, 0.98])) > 0.85 * (high - low)
    return bool(np.ptp(plan[:, 1]) > longest and (is_outermost or is_tall))
