"""A target, or what is left of it, in tiles of the size that one search can resolve."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from part_core.geometry import topology
from part_core.kernels.block import Device
from part_core.library import Library
from part_core.library.stock import Stock
from part_core.shape import Shape
from part_core.target.sight import ALONE, Surroundings
from part_core.target.surface import EVIDENCE, Surface

SPAN = 8  # radii of a part, from which a target is no longer one object
GAP = 0.5  # radii of a part, by which pieces must lie apart to be searched apart
SMALLEST_PIECE = 0.1  # of the area of the smallest part: a piece with less is not searched
MIN_POINTS = 50  # the same for a piece of a cloud
GLANCE = 3000, 3000  # the `EVIDENCE` for one thing of many
EVERYWHERE = np.array([[-np.inf] * 3, [np.inf] * 3])


@dataclass(frozen=True, eq=False)
class Tile:
    shape: Shape
    members: np.ndarray  # the target's faces, or its points
    bounds: np.ndarray  # (2, 3). Beyond them lies a margin that other tiles answer for
    surroundings: Surroundings = ALONE
    is_wanted: bool = True  # or else one thing of many, which gets parts only if they are its own
    axes: np.ndarray = field(default_factory=lambda: np.eye(3))  # columns along which the bounds lie

    def surface(self, tolerance: float, rng: np.random.Generator, device: Device) -> Surface:
        evidence = EVIDENCE if self.is_wanted else GLANCE
        return Surface.sample(self.shape, tolerance, rng, self.surroundings, device, evidence)

    def without(self, is_gone: np.ndarray) -> "Tile":
        """These of its members become its surroundings."""
        around = replace(
            self.surroundings, points=np.vstack([self.surroundings.points, self.shape.spots()[is_gone]])
        )
        return replace(
            self,
            shape=self.shape.only(np.flatnonzero(~is_gone)),
            members=self.members[~is_gone],
            surroundings=around,
        )

    def turned(self, rotation: np.ndarray) -> "Tile":
        """About the origin."""
        shape = replace(self.shape, vertices=self.shape.vertices @ rotation.T)
        return replace(
            self, shape=shape, surroundings=self.surroundings.turned(rotation), axes=rotation @ self.axes
        )

    def holds(self, points: np.ndarray) -> np.ndarray:
        along = points @ self.axes
        return ((along >= self.bounds[0]) & (along < self.bounds[1])).all(1)


def of(
    target: Shape, left: np.ndarray, sizes: np.ndarray, library: Library, placed: np.ndarray, stock: Stock
) -> list[Tile]:
    """`left` marks the faces or points to explain, of these `sizes`. `placed`: the parts of exact copies."""
    members, radii = np.flatnonzero(left), library.radii
    rest = target if left.all() else target.only(members)
    usual = float(np.median(radii[placed]) if len(placed) else radii.max())
    if stock.use_all or _radius(rest.vertices) <= SPAN * usual:
        return [Tile(rest, members, EVERYWHERE)]
    spots = target.spots()
    groups = by_label(members, pieces(rest.vertices, rest.faces, GAP * usual))
    return [tile for group in groups for tile in cut(target, spots, sizes, group, library, SPAN)]


def by_label(members: np.ndarray, label: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(label, kind="stable")
    return np.split(members[order], np.flatnonzero(np.diff(label[order])) + 1)


def cut(
    target: Shape, spots: np.ndarray, sizes: np.ndarray, group: np.ndarray, library: Library, span: float
) -> Iterator[Tile]:
    """A group of faces or points, at these `spots`, in tiles of `span` radii of the largest part at most."""
    least = MIN_POINTS if target.is_cloud else SMALLEST_PIECE * library.table.area.min()
    for some, bounds in _halved(spots, group, EVERYWHERE, float(library.radii.max()), span):
        if sizes[some].sum() > least and (not target.is_cloud or _radius(spots[some])):
            yield Tile(target.only(some), some, bounds)


def _radius(points: np.ndarray) -> float:
    return float(np.linalg.norm(points.max(0) - points.min(0)) / 2)


def pieces(vertices: np.ndarray, faces: np.ndarray, gap: float) -> np.ndarray:
    """A label for each face or point, equal for those that are joined, or lie in neighbouring cells."""
    at = ((vertices - vertices.min(0)) / gap).astype(np.int64) + 1
    strides = np.cumprod([1, *(at.max(0)[:2] + 2)])
    cells, cell = np.unique(at @ strides, return_inverse=True)
    beside = cells[:, None] + np.array(list(product((-1, 0, 1), repeat=3))) @ strides
    other = np.minimum(np.searchsorted(cells, beside), len(cells) - 1)
    links = [np.nonzero(cells[other] == beside)[0], cell[faces[:, :2]].ravel()]
    ends = [other[cells[other] == beside], cell[faces[:, 1:]].ravel()]
    label = topology.components(len(cells), np.concatenate(links), np.concatenate(ends))[cell]
    return label[faces[:, 0]] if len(faces) else label


def _halved(
    spots: np.ndarray, some: np.ndarray, bounds: np.ndarray, radius: float, span: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Halves that overlap by so much that every part lies whole in the one that holds its centre."""
    if not len(some):
        return
    if _radius(spots[some]) <= span * radius:
        yield some, bounds
        return
    axis = np.ptp(spots[some], axis=0).argmax()
    along = spots[some, axis]
    middle = (along.min() + along.max()) / 2
    for side, is_inside in enumerate((along > middle - radius, along < middle + radius)):
        half = bounds.copy()
        half[side, axis] = middle
        yield from _halved(spots, some[is_inside], half, radius, span)
