"""A target as the search sees it: samples, neighbours, and what is known of the space around them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from part_core.geometry.mirrors import mirrors
from part_core.geometry.normals import dominant_axes, fit_planes, noise_of
from part_core.geometry.sampling import distinct, sample_triangles
from part_core.geometry.threads import THREADS, side_by_side
from part_core.geometry.vectors import single
from part_core.kernels import interface, voxels
from part_core.kernels.block import Device
from part_core.kernels.cpu import CPU
from part_core.kernels.interface import Field
from part_core.shape import Shape
from part_core.target import sensor
from part_core.target.sight import ALONE, Sight, Surroundings
from part_core.target.strays import without_far_strays
from part_core.target.upright import Ups

EVIDENCE = 6000, 12_000  # leading surfels by which solutions are compared: without noise, and amid it
SURFELS = 5  # for each of the former
NEIGHBOURS = 24
CELLS_PER_RADIUS = 64
MARGIN = 8  # cells around the target; more than a rough pose's error. Twice that amid other things
TOLERANCE = 0.01  # of the radius: what an artist sees as lying on the surface
DEVIATIONS = 4  # of the noise, if that is more
CLOSED = 0.02  # the normals of a closed mesh cancel to under this, and it is no scan however thin it is
DOUBLED = 0.75  # of the faces are distinct; with more, those that coincide are the sides of thin sheets
CROWD_REACH, CROWDS = 0.15, (0.35, 1.2)  # of the radius; and points within it over the usual, least and most
SHELL_WIDTH = 0.87  # cells; half a cell's diagonal: nearer to the surface, a node cannot speak for its cell
BESIDE = np.array([1.3, 2.2, -1.3, -2.2], np.float32)  # cells from a surfel to see its front and back at


@dataclass(frozen=True, eq=False)
class Surface:
    """Lengths are the target's own, measured from `centre`."""

    centre: np.ndarray  # (3,) float64
    radius: float
    tolerance: float
    noise: float  # standard deviation of its points across the true surface
    field: Field
    neighbours: np.ndarray  # (E, K) nearest evidence points of each evidence point, itself first
    proxy: np.ndarray  # (N,) the evidence point that stands for each surfel
    axes: np.ndarray  # (3, 3) columns along which most of the shape runs
    up: np.ndarray  # (3,) estimated
    tree: cKDTree  # of the evidence points
    is_cloud: bool
    sight: Sight
    distance: np.ndarray  # (X, Y, Z) from each node of the field to the surface, in cells

    @classmethod
    def sample(
        cls,
        shape: Shape,
        tolerance: float,
        rng: np.random.Generator,
        surroundings: Surroundings = ALONE,
        device: Device = CPU,
        evidence: tuple[int, int] = EVIDENCE,
    ) -> "Surface":
        """A `tolerance` of 0 is derived from the shape's size and noise."""
        if shape.is_cloud:
            shape = without_far_strays(shape)
        vertices = (
            shape.vertices if shape.is_cloud else shape.vertices[np.bincount(shape.faces.ravel()).nonzero()]
        )
        centre = (vertices.min(0) + vertices.max(0)) / 2
        radius = float(np.linalg.norm(vertices - centre, axis=1).max())
        local, surroundings = (shape.vertices - centre).astype(np.float32), surroundings.about(centre)
        cell, samples = radius / CELLS_PER_RADIUS, SURFELS * evidence[0]
        if shape.is_cloud:
            surfels, area, noise = _cloud_surfels(local, samples, cell, surroundings.noise, rng)
        else:
            surfels, area, noise = _mesh_surfels(local[shape.faces], samples, cell, rng)
        points, normals = surfels[:, :3], surfels[:, interface.NORMAL : interface.NORMAL + 3]
        noise = max(noise, surroundings.noise)
        tolerance = tolerance or max(TOLERANCE * radius, DEVIATIONS * noise)
        count = round(float(np.interp(_noisiness(noise, tolerance), (0, 1), evidence)))
        spacing = float(np.sqrt(area / len(surfels)))
        slack = 0.3 * cell + noise + (0.2 * spacing if shape.is_cloud else 0)
        is_solid = is_closed(shape, normals)

        def seen() -> Sight:
            around = surroundings
            if not (is_solid or len(around.points)):
                around = replace(around, eye=sensor.eye(points, spacing, noise, -centre))
            return Sight.of(points, spacing, cell, radius, around, is_solid)

        steps = (
            lambda: _grid(surfels, cell, MARGIN * (2 if len(surroundings.points) else 1), device),
            seen,
            lambda: _links(surfels, count),
        )
        (origin, nearest, distance), sight, (tree, neighbours, proxy, axes) = side_by_side(steps)
        unknown = np.zeros((0, 0, 0), np.uint8)
        field = Field(surfels, nearest, unknown, unknown, origin, single(cell), single(area), single(slack))
        ground = surroundings.ground
        ups = Ups.of(points, normals, axes) if ground is None else Ups(ground[None, :3], np.zeros(1))
        if sight.surroundings.eye is None and not is_solid:
            sight = sight.narrowed(points, normals, ups)
        return cls(
            centre,
            radius,
            tolerance,
            noise,
            field,
            neighbours,
            proxy,
            axes,
            ups.likeliest,
            tree,
            shape.is_cloud,
            sight,
            distance,
        ).seen_by(sight)

    def seen_by(self, sight: Sight) -> "Surface":
        """With the free space that follows."""
        field, surfels = self.field, self.field.surfels.copy()
        empty = sight.emptiness(field.origin, self.distance.shape)
        at = (surfels[:, :3] - field.origin) / field.cell
        beside = np.rint(at + BESIDE[:, None, None] * surfels[:, interface.NORMAL : interface.NORMAL + 3])
        for column, nodes in zip((interface.FRONT, interface.BACK), np.split(beside, 2), strict=True):
            surfels[:, column] = empty[tuple(nodes.astype(np.int64).T)].max(1)
        free_space = (empty * interface.FULL).astype(np.uint8)
        free_space[self.distance <= SHELL_WIDTH] = interface.SHELL
        clearance = np.minimum(self.distance * empty * interface.CLEARANCE_STEPS, 255).astype(np.uint8)
        field = field._replace(surfels=surfels, free_space=free_space, clearance=clearance)
        return replace(self, field=field, sight=sight)

    def by_extent(self, rng: np.random.Generator) -> "Surface":
        """With more of the evidence on thin things. A leg has little area, but counts for much."""
        points, reach = self.field.surfels[:, :3], CROWD_REACH * self.radius
        crowd = (
            cKDTree(points[:2000]).query_ball_point(self.points, reach, return_length=True)[self.proxy] + 1
        )
        order = np.argsort(rng.exponential(size=len(points)) * np.clip(crowd / np.median(crowd), *CROWDS))
        surfels, rank = self.field.surfels[order], np.argsort(order).astype(np.int32)
        tree, neighbours, proxy, _ = _links(surfels, self.count)
        field = self.field._replace(surfels=surfels, nearest=rank[self.field.nearest])
        return replace(self, field=field, neighbours=neighbours, proxy=proxy, tree=tree)

    @property
    def count(self) -> int:
        """The number of evidence points."""
        return len(self.neighbours)

    @property
    def noisiness(self) -> float:
        return _noisiness(self.noise, self.tolerance)

    @property
    def points(self) -> np.ndarray:
        return self.field.surfels[: self.count, interface.POINT : interface.POINT + 3]

    @property
    def normals(self) -> np.ndarray:
        return self.field.surfels[: self.count, interface.NORMAL : interface.NORMAL + 3]

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """The surfel of each of (..., 3) points, to within a cell."""
        return self.field.nearest[self._nodes(points)]

    def clearance(self, points: np.ndarray) -> np.ndarray:
        """For (..., 3) points, the distance to the surface if they surely lie in free space, down to 0."""
        return self.field.clearance[self._nodes(points)] * self.field.cell / interface.CLEARANCE_STEPS

    def _nodes(self, points: np.ndarray) -> tuple[np.ndarray, ...]:
        at = np.rint((points - self.field.origin) / self.field.cell)
        return tuple(np.moveaxis(np.clip(at, 0, np.array(self.distance.shape) - 1).astype(int), -1, 0))

    @cached_property
    def mirrors(self) -> np.ndarray:
        """(P, 3, 4) reflections that take the target onto itself."""
        return mirrors(self.tree, self.up, self.axes, self.radius)


def is_closed(shape: Shape, normals: np.ndarray) -> bool:
    """Given the normals of even samples."""
    return not shape.is_cloud and bool(np.linalg.norm(normals.mean(0)) < CLOSED)


def _noisiness(noise: float, tolerance: float) -> float:
    """0 without noise, up to 1 where that sets the tolerance."""
    return min(DEVIATIONS * noise / tolerance, 1)


def _surfels(points: np.ndarray, normals: np.ndarray, radii: np.ndarray, flatness: np.ndarray) -> np.ndarray:
    return np.column_stack([points, normals, radii, flatness, np.zeros((len(points), 2))]).astype(np.float32)


def _mesh_surfels(
    triangles: np.ndarray, count: int, cell: float, rng: np.random.Generator
) -> tuple[np.ndarray, float, float]:
    once = distinct(triangles)
    if len(once) < DOUBLED * len(triangles):
        triangles = triangles[once]
    points, normals, area = sample_triangles(triangles, count, rng)
    radii = np.full(count, 0.6 * np.sqrt(area / count) + 0.5 * cell)
    return _surfels(points, normals, radii, np.ones(count)), area, noise_of(points)


def _cloud_surfels(
    points: np.ndarray, count: int, cell: float, least_noise: float, rng: np.random.Generator
) -> tuple[np.ndarray, float, float]:
    points = np.unique(points[rng.permutation(len(points))[:count]], axis=0)
    points = points[rng.permutation(len(points))]
    planes = fit_planes(points, least_noise)
    keep = planes.spacing <= 3 * np.median(planes.spacing)  # the rest are strays
    spacing = float(np.sqrt(np.mean(planes.spacing[keep] ** 2)))
    radii = (0.4 + 0.6 * planes.flatness) * spacing + 0.3 * cell
    return (
        _surfels(points, planes.normals, radii, planes.flatness)[keep],
        spacing**2 * keep.sum(),
        planes.noise,
    )


def _links(surfels: np.ndarray, count: int) -> tuple[cKDTree, np.ndarray, np.ndarray, np.ndarray]:
    """A Surface's tree, neighbours, proxies and axes."""
    points = surfels[:, interface.POINT : interface.POINT + 3]
    tree = cKDTree(points[:count])
    neighbours = tree.query(points[:count], list(range(1, min(NEIGHBOURS, tree.n) + 1)), workers=THREADS)[1]
    flattest = np.argsort(-surfels[:1000, interface.FLATNESS], kind="stable")[:500]
    axes = dominant_axes(surfels[flattest, interface.NORMAL : interface.NORMAL + 3])
    return tree, neighbours, tree.query(points, workers=THREADS)[1], axes


def _grid(
    surfels: np.ndarray, cell: float, margin: int, device: Device
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Its origin, each node's nearest surfel, and the distance to that in cells."""
    normals = np.ascontiguousarray(surfels[:, interface.NORMAL : interface.NORMAL + 3])
    origin = surfels[:, :3].min(0) - np.float32(margin * cell)
    at = (surfels[:, :3] - origin) / np.float32(cell)
    shape = tuple(int(side) + margin + 1 for side in np.ceil(at.max(0)))
    radii = surfels[:, interface.RADIUS] / np.float32(cell)
    return origin, *voxels.nearest_surfels(device, at, normals, radii, shape)
