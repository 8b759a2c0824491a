"""One part, measured as a wall or a floor: its body without trims, and its doors and windows."""

import re
from dataclasses import dataclass

import numpy as np

from part_core.geometry.sampling import area_vectors
from part_core.modular.frame import ACROSS, UP, about_up, squared, translation, weighted_median
from part_core.modular.raster import Cuts, Raster, depths, distinct, middles
from part_core.shape import Shape

FLAT = 0.35  # of a panel's longer side: with its trims it is no thicker
DETAIL = 1 / 400  # of a side: finer detail is not told apart
STRIPS = 32  # even cuts along a side, which find sloping and round edges
BODY = 0.6  # of the fullest strip: an outer one that is less full is trim
WHOLE = 0.98  # share of its rectangle that a panel and its openings fill
PANE = 0.3  # of the thickness: what stays this near to the middle plane is glass or a door's leaf
MIN_OPENING = 0.02  # of a panel's area: a smaller hole is decoration
MULLION = 0.12  # of a panel's length: holes that are no further apart are one opening
RIM, MIDDLE_WEIGHT = 0.2, 0.1  # the outer share of a side, where panels meet, speaks most for the thickness
GLASS = re.compile("glass|glaz", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Panel:
    """In its own frame a wall runs along X and faces -Y, and a floor's top is at Z = 0. Both are centred."""

    part: int
    name: str
    is_floor: bool
    to_own: np.ndarray  # (4, 4) from the part's coordinates
    size: np.ndarray  # (2,) a wall's length and height, or a floor's sides
    face: np.ndarray  # (2, 2) corners of its largest flat face, which posts at its ends may stand out from
    thickness: float
    openings: np.ndarray  # (K, 2, 2) low and high corners
    triangles: int


def measure(part: int, shape: Shape) -> Panel | None:
    """None if the part is no rectangular slab."""
    if shape.is_cloud:
        return None
    to_frame, corners = squared(shape)
    extent = np.ptp(corners, axis=(0, 1))
    axis = int(extent.argmin())
    if extent[axis] > FLAT * extent.max() or np.median(extent) < DETAIL * extent.max():
        return None
    turn = np.eye(4) if axis == UP else _facing_front(corners, axis)
    order = [0, 1, 2] if axis == UP else [0, 2, 1]
    corners = (corners @ turn[:3, :3].T)[..., order]  # u, v and depth
    opaque = corners[~_is_glass(shape)]
    cuts = _body(corners)
    if cuts is None:
        return None
    low, high = depths(opaque, middles(cuts[0]), middles(cuts[1]))
    outline = Raster(cuts, np.isfinite(low))
    if not outline.solid.any():
        return None
    back, front = _sides(outline, low, high)
    if axis != UP and front - back > DETAIL * extent.max():
        reach = np.maximum(high - (back + front) / 2, (back + front) / 2 - low)
        outline = Raster(cuts, reach > PANE * (front - back))
    holes, areas = outline.openings(), outline.areas
    if areas[outline.solid | (holes.solid & (axis != UP))].sum() < WHOLE * areas.sum():
        return None
    centre, size = outline.bounds.mean(0), np.ptp(outline.bounds, axis=0)
    origin = np.array([*centre, front if axis == UP else (back + front) / 2])[order]
    openings = _merged([hole.bounds - centre for hole in holes.islands()], size)
    to_own, face = translation(-origin) @ turn @ to_frame, _largest_face(corners) - centre
    return Panel(part, shape.name, axis == UP, to_own, size, face, front - back, openings, len(corners))


def _is_glass(shape: Shape) -> np.ndarray:
    if not shape.materials:
        return np.zeros(len(shape.faces), bool)
    return np.array([bool(GLASS.search(name)) for name in shape.materials])[shape.material]


def _facing_front(corners: np.ndarray, axis: int) -> np.ndarray:
    """A wall's front is the side that an open mesh faces, or else the side that its trims stand out from."""
    vectors, depth = area_vectors(corners)[:, axis], corners[..., axis].mean(1)
    lean = vectors.sum() / np.abs(vectors).sum()
    if abs(lean) < 0.5:
        spread = max(np.ptp(depth), DETAIL * np.ptp(corners[..., ACROSS[axis]]))
        lean = ((depth.min() + depth.max()) / 2 - np.average(depth, weights=np.abs(vectors))) / spread
    return about_up(np.pi * (lean > DETAIL) + np.pi / 2 * (axis == 0))


def _body(corners: np.ndarray) -> Cuts | None:
    """Cuts across the rectangle that is left without the trims that overhang its edges."""
    us, vs = _cuts(corners[..., 0]), _cuts(corners[..., 1])
    solid = np.isfinite(depths(corners, middles(us), middles(vs))[0])
    if not solid.any():
        return None
    fullness = solid @ np.diff(vs)
    first, last = np.flatnonzero(fullness >= BODY * fullness.max())[[0, -1]]
    rows = np.flatnonzero(solid[first] | solid[last])
    return us[first : last + 2], vs[rows[0] : rows[-1] + 2]


def _cuts(values: np.ndarray) -> np.ndarray:
    detail = DETAIL * np.ptp(values)
    own = np.append(distinct(values, detail)[:-1], values.max())
    even = np.linspace(own[0], own[-1], STRIPS)
    return np.union1d(own, even[np.abs(even[:, None] - own).min(1) > detail])


def _sides(outline: Raster, low: np.ndarray, high: np.ndarray) -> tuple[float, float]:
    """The depths of the body's two faces."""
    u, v = ((middles(cut) - cut[0]) / np.ptp(cut) for cut in outline.cuts)
    is_middle = (np.abs(u - 0.5) < 0.5 - RIM)[:, None] & (v < 1 - RIM)
    weights = (outline.areas * np.where(is_middle, MIDDLE_WEIGHT, 1))[outline.solid]
    return weighted_median(low[outline.solid], weights), weighted_median(high[outline.solid], weights)


def _largest_face(corners: np.ndarray) -> np.ndarray:
    detail = DETAIL * np.ptp(corners[..., 0])
    areas = np.abs(area_vectors(corners)[:, 2])
    plane = np.rint((corners[..., 2].mean(1) - corners[..., 2].min()) / detail).astype(int)
    on = corners[(plane == np.bincount(plane, areas).argmax()) & (areas > 0)]
    return np.array([on.min((0, 1)), on.max((0, 1))])[:, :2]


def _merged(holes: list[np.ndarray], size: np.ndarray) -> np.ndarray:
    merged: list[np.ndarray] = []
    while holes:
        hole = holes.pop()
        near = [(np.maximum(o[0] - hole[1], hole[0] - o[1]) <= MULLION * size[0]).all() for o in merged]
        if any(near):
            other = merged.pop(near.index(True))
            holes.append(np.array([np.minimum(hole[0], other[0]), np.maximum(hole[1], other[1])]))
        else:
            merged.append(hole)
    large = [hole for hole in merged if np.prod(hole[1] - hole[0]) >= MIN_OPENING * size.prod()]
    return np.array(sorted(large, key=lambda hole: hole[0, 0])).reshape(-1, 2, 2)
