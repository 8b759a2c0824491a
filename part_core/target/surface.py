"""A target as the search sees it: samples, neighbours, and what is known of the space around them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from part_core.geometry.mirrors import mirrors
from part_core.geometry.normals import dominant_axes, fit_planes
from part_core.geometry.sampling import distinct, sample_triangles
from part_core.geometry.threads import THREADS, side_by_side
from part_core.geometry.vectors import single
from part_core.kernels import interface, voxels
from part_core.kernels.block import Device
from part_core.kernels.cpu import CPU
from part_core.kernels.interface import Field
from part_core.shape import Shape, Up
from part_core.target import visibility
from part_core.target.strays import without_far_strays

SURFELS = 30_000
EVIDENCE = 6000  # leading surfels, by which solutions are compared
NEIGHBOURS = 24
CELLS_PER_RADIUS = 64
MARGIN = 8  # cells around the target; more than a rough pose's error
TOLERANCE = 0.01  # of the radius: what an artist sees as lying on the surface
NOISY = 0.001  # of the radius; sampling alone never looks like this much noise
NOISY_ALLOWANCE = 0.1  # for `visibility.free_space`: noisy points most likely come from a scanner
CLOSED = 0.02  # the normals of a closed mesh cancel to under this, and it is no scan however thin it is
DOUBLED = 0.75  # of the faces are distinct; with more, those that coincide are the sides of thin sheets
PARTIAL_TRUST = 0.1  # that space is empty where a camera could have seen it, in a room
CROWD_REACH, CROWDS = 0.15, (0.35, 1.2)  # of the radius; and points within it over the usual, least and most
SHELL_WIDTH = 0.87  # cells; half a cell's diagonal, so that no line of sight steps over the surface
BESIDE = np.array(
    [1.3, 2.2, -1.3, -2.2], np.float32
)  # cells from a surfel at which its front and back are seen


@dataclass(frozen=True, eq=False)
class Surface:
    """Lengths are the target's own, measured from `centre`."""

    centre: np.ndarray  # (3,) float64
    radius: float
    tolerance: float
    noise: float  # of a cloud's points across its surface
    field: Field
    neighbours: np.ndarray  # (E, K) nearest evidence points of each evidence point, itself first
    proxy: np.ndarray  # (N,) the evidence point that stands for each surfel
    axes: np.ndarray  # (3, 3) columns along which most of the shape runs
    up: Up
    tree: cKDTree  # of the evidence points
    is_cloud: bool
    is_partial: bool  # cut from a room, whose walls and furniture hid any of its sides

    @classmethod
    def sample(
        cls,
        shape: Shape,
        tolerance: float,
        rng: np.random.Generator,
        up: Up = "z",
        is_partial: bool = False,
        device: Device = CPU,
    ) -> "Surface":
        """A `tolerance` of 0 is derived from the shape's size and noise."""
        if shape.is_cloud:
            shape = without_far_strays(shape)
        vertices = (
            shape.vertices if shape.is_cloud else shape.vertices[np.bincount(shape.faces.ravel()).nonzero()]
        )
        centre = (vertices.min(0) + vertices.max(0)) / 2
        radius = float(np.linalg.norm(vertices - centre, axis=1).max())
        local = (shape.vertices - centre).astype(np.float32)
        cell = radius / CELLS_PER_RADIUS
        if shape.is_cloud:
            surfels, area, noise = _cloud_surfels(local, cell, rng)
        else:
            surfels, area, noise = _mesh_surfels(local[shape.faces], cell, rng)
        slack = 0.3 * cell + noise + (0.2 * np.sqrt(area / len(surfels)) if shape.is_cloud else 0)
        is_closed = (
            not shape.is_cloud
            and np.linalg.norm(surfels[:, interface.NORMAL : interface.NORMAL + 3].mean(0)) < CLOSED
        )
        axis, allowance = "xyz".index(up), -1 if is_closed else NOISY_ALLOWANCE * (noise > NOISY * radius)
        steps = (
            lambda: _field(surfels, cell, area, slack, axis, allowance, is_partial, device),
            lambda: _links(surfels),
        )
        field, (tree, neighbours, proxy, axes) = side_by_side(steps)
        tolerance = tolerance or max(TOLERANCE * radius, 4 * noise)
        return cls(
            centre,
            radius,
            tolerance,
            noise,
            field,
            neighbours,
            proxy,
            axes,
            up,
            tree,
            shape.is_cloud,
            is_partial,
        )

    def by_extent(self, rng: np.random.Generator) -> "Surface":
        """With more of the evidence on thin things. A leg has little area, but counts for much."""
        points, reach = self.field.surfels[:, :3], CROWD_REACH * self.radius
        crowd = (
            cKDTree(points[:2000]).query_ball_point(self.points, reach, return_length=True)[self.proxy] + 1
        )
        order = np.argsort(rng.exponential(size=len(points)) * np.clip(crowd / np.median(crowd), *CROWDS))
        surfels, rank = self.field.surfels[order], np.argsort(order).astype(np.int32)
        tree, neighbours, proxy, _ = _links(surfels)
        field = self.field._replace(surfels=surfels, nearest=rank[self.field.nearest])
        return replace(self, field=field, neighbours=neighbours, proxy=proxy, tree=tree)

    @property
    def count(self) -> int:
        """The number of evidence points."""
        return len(self.neighbours)

    @property
    def points(self) -> np.ndarray:
        return self.field.surfels[: self.count, interface.POINT : interface.POINT + 3]

    @property
    def normals(self) -> np.ndarray:
        return self.field.surfels[: self.count, interface.NORMAL : interface.NORMAL + 3]

    def clearance(self, points: np.ndarray) -> np.ndarray:
        """For (..., 3) points, the distance to the surface if they surely lie in free space, down to 0."""
        field = self.field
        nodes = np.clip(np.rint((points - field.origin) / field.cell), 0, np.array(field.clearance.shape) - 1)
        return (
            field.clearance[*np.moveaxis(nodes.astype(int), -1, 0)] * field.cell / interface.CLEARANCE_STEPS
        )

    @cached_property
    def mirrors(self) -> np.ndarray:
        """(P, 3, 4) reflections that take the target onto itself."""
        return mirrors(self.tree, "xyz".index(self.up), self.axes, self.radius)


def _surfels(points: np.ndarray, normals: np.ndarray, radii: np.ndarray, flatness: np.ndarray) -> np.ndarray:
    return np.column_stack([points, normals, radii, flatness, np.zeros((len(points), 2))]).astype(np.float32)


def _mesh_surfels(
    triangles: np.ndarray, cell: float, rng: np.random.Generator
) -> tuple[np.ndarray, float, float]:
    once = distinct(triangles)
    if len(once) < DOUBLED * len(triangles):
        triangles = triangles[once]
    points, normals, area = sample_triangles(triangles, SURFELS, rng)
    radii = np.full(SURFELS, 0.6 * np.sqrt(area / SURFELS) + 0.5 * cell)
    return _surfels(points, normals, radii, np.ones(SURFELS)), area, 0.0


def _cloud_surfels(
    points: np.ndarray, cell: float, rng: np.random.Generator
) -> tuple[np.ndarray, float, float]:
    points = np.unique(points[rng.permutation(len(points))[:SURFELS]], axis=0)
    points = points[rng.permutation(len(points))]
    planes = fit_planes(points)
    keep = planes.spacing <= 3 * np.median(planes.spacing)  # the rest are strays
    spacing = float(np.sqrt(np.mean(planes.spacing[keep] ** 2)))
    radii = (0.4 + 0.6 * planes.flatness) * spacing + 0.3 * cell
    return (
        _surfels(points, planes.normals, radii, planes.flatness)[keep],
        spacing**2 * keep.sum(),
        planes.noise,
    )


def _links(surfels: np.ndarray) -> tuple[cKDTree, np.ndarray, np.ndarray, np.ndarray]:
    """A Surface's tree, neighbours, proxies and axes."""
    points = surfels[:, interface.POINT : interface.POINT + 3]
    tree = cKDTree(points[:EVIDENCE])
    neighbours = tree.query(points[:EVIDENCE], list(range(1, min(NEIGHBOURS, tree.n) + 1)), workers=THREADS)[
        1
    ]
    flattest = np.argsort(-surfels[:1000, interface.FLATNESS], kind="stable")[:500]
    axes = dominant_axes(surfels[flattest, interface.NORMAL : interface.NORMAL + 3])
    return tree, neighbours, tree.query(points, workers=THREADS)[1], axes


def _field(
    surfels: np.ndarray,
    cell: float,
    area: float,
    slack: float,
    up: int,
    allowance: float,
    is_partial: bool,
    device: Device,
) -> Field:
    points, normals = (
        surfels[:, :3],
        np.ascontiguousarray(surfels[:, interface.NORMAL : interface.NORMAL + 3]),
    )
    origin = points.min(0) - np.float32(MARGIN * cell)
    at = (points - origin) / np.float32(cell)
    shape = tuple(int(side) + MARGIN + 1 for side in np.ceil(at.max(0)))
    radii = surfels[:, interface.RADIUS] / np.float32(cell)
    nearest, distance = voxels.nearest_surfels(device, at, normals, radii, shape)
    clear = distance > SHELL_WIDTH
    beside = np.rint(at + BESIDE[:, None, None] * normals).astype(np.int64)
    empty = visibility.free_space(clear, beside[:, :EVIDENCE], up, allowance)
    empty *= PARTIAL_TRUST if is_partial else 1
    for column, nodes in zip((interface.FRONT, interface.BACK), np.split(beside, 2), strict=True):
        surfels[:, column] = empty[tuple(nodes.T)].max(1)
    free_space = (empty * interface.FULL).astype(np.uint8)
    free_space[~clear] = interface.SHELL
    clearance = np.minimum(distance * empty * interface.CLEARANCE_STEPS, 255).astype(np.uint8)
    for axis in range(
        0 if is_partial else 3
    ):  # look-ups clamp to the outermost nodes, which so stand for all space beyond
        clearance.swapaxes(0, axis)[[0, -1]] = 255
    return Field(surfels, nearest, free_space, clearance, origin, single(cell), single(area), single(slack))
