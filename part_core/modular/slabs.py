"""A blockout's walls and floors, whether each is a box or a single plane. No normal's sign is trusted."""

from dataclasses import dataclass

import numpy as np

from part_core.geometry.sampling import area_vectors
from part_core.modular.frame import ACROSS, SQUARE, UP
from part_core.modular.kit import Kit
from part_core.modular.raster import Raster, distinct

NOISE = 2e-3  # of a module's length: coordinates that differ less are equal
THICKEST = 0.45, 0.25  # of a module's length and of a wall's height: faces further apart are two walls
NARROWEST = 0.1  # of a module's length: a narrower face is never a wall or a floor
SIDE = 0.3  # of the area of a slab's larger side: a plane with less is a platform on it, or a buttress


@dataclass(frozen=True, eq=False)
class Slab:
    axis: int  # of its normal
    box: np.ndarray  # (2, 3)
    faces: np.ndarray  # of the target, on its broad sides
    area: float

    @property
    def sides(self) -> np.ndarray:
        return self.box[:, self.axis]

    @property
    def thickness(self) -> float:
        return float(np.ptp(self.sides))

    @property
    def place(self) -> float:
        """A wall's middle, or a floor's top."""
        return float(self.sides[1] if self.axis == UP else self.sides.mean())


def find(corners: np.ndarray, kit: Kit) -> list[Slab]:
    """The broad faces show how thick the slabs are. Whatever is no wider is a top, an end or a jamb."""
    noise, limit = NOISE * kit.length, min(THICKEST[0] * kit.length, THICKEST[1] * kit.height)
    patches = [patch for axis in range(3) for patch in _patches(corners, axis, noise)]
    broad = _paired([patch for patch, width in patches if width > limit], limit)
    least = max([NARROWEST * kit.length, *(slab.thickness + 2 * noise for slab in broad)])
    slabs = _paired([patch for patch, width in patches if width > min(least, limit)], limit)
    return [slab for slab in slabs if np.ptp(slab.box, axis=0).max() > limit]


def _patches(corners: np.ndarray, axis: int, noise: float) -> list[tuple[Slab, float]]:
    """The connected flat regions that face along an axis, each with its width."""
    vectors = area_vectors(corners)
    faces = np.flatnonzero(np.abs(vectors[:, axis]) > np.cos(2 * SQUARE) * np.linalg.norm(vectors, axis=1))
    depth = corners[faces, :, axis].mean(1)
    order, patches = np.argsort(depth), []
    for members in np.split(order, np.flatnonzero(np.diff(depth[order]) > noise) + 1) if len(faces) else []:
        flat, plane = corners[faces[members]][..., ACROSS[axis]], np.median(depth[members])
        raster = Raster.of(flat, (_cuts(flat[..., 0], noise), _cuts(flat[..., 1], noise)))
        for island in raster.islands():
            own = faces[members[_touches(island, flat)]]
            if len(own):
                box = np.insert(island.bounds, axis, plane, axis=1)
                patches.append((Slab(axis, box, own, island.areas[island.solid].sum()), island.width()))
    return patches


def _cuts(values: np.ndarray, noise: float) -> np.ndarray:
    """With three more between each two, so that a lone triangle covers some cell whole."""
    own = distinct(values, noise)
    extra = (own[:-1, None] + np.diff(own)[:, None] * [0.25, 0.5, 0.75])[np.diff(own) > np.ptp(own) / 16]
    return np.union1d(own, extra)


def _touches(island: Raster, flat: np.ndarray) -> np.ndarray:
    points = np.vstack([np.full(3, 1 / 3), (1 + 3 * np.eye(3)) / 6]) @ flat
    return island.at(points[..., 0], points[..., 1]).any(1)


def _paired(patches: list[Slab], limit: float) -> list[Slab]:
    """Patches that lie behind one another are joined, nearest first, while no thicker than `limit`."""
    slabs = []
    for axis in range(3):
        some = [patch for patch in patches if patch.axis == axis]
        boxes = np.array([patch.box for patch in some]).reshape(-1, 2, 3)
        label, depth = np.arange(len(some)), boxes[:, 0, axis]
        pairs = []
        for first, box in enumerate(boxes):
            shared = np.minimum(box[1], boxes[:first, 1]) - np.maximum(box[0], boxes[:first, 0])
            is_behind = (shared[:, ACROSS[axis]] > limit / 4).all(1) & (shared[:, axis] >= -limit)
            pairs += [(-shared[second, axis], first, second) for second in np.flatnonzero(is_behind)]
        for _, first, second in sorted(pairs):
            both = (label == label[first]) | (label == label[second])
            if np.ptp(depth[both]) <= limit:
                label[both] = label[first]
        for own in np.unique(label):
            slabs += _layered([some[i] for i in np.flatnonzero(label == own)])
    return slabs


def _layered(patches: list[Slab]) -> list[Slab]:
    """One slab of the planes that have much area, and others of those that lie outside it."""
    depth = np.array([patch.place for patch in patches])
    areas = (depth[:, None] == depth) @ np.array([patch.area for patch in patches])
    sides = depth[areas >= SIDE * areas.max()]
    is_within = (depth >= sides.min()) & (depth <= sides.max())
    body = _joined([patches[i] for i in np.flatnonzero(is_within)])
    return [body, *(patches[i] for i in np.flatnonzero(~is_within))]


def _joined(patches: list[Slab]) -> Slab:
    corners = np.vstack([patch.box for patch in patches])
    faces = np.unique(np.concatenate([patch.faces for patch in patches]))
    box = np.array([corners.min(0), corners.max(0)])
    return Slab(patches[0].axis, box, faces, sum(patch.area for patch in patches))
