"""Ground, walls, tables and bins: sheets that are smooth over more than any part could be."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from part_core.geometry import poses, topology
from part_core.geometry.boxes import oriented_boxes
from part_core.geometry.normals import fills_a_volume, fit_planes, noise_of
from part_core.geometry.sampling import sample_triangles
from part_core.geometry.threads import THREADS
from part_core.library import Library
from part_core.shape import Shape
from part_core.target.surface import is_closed

JURY, SEEDS, MAX_SHEETS = 8000, 100, 16  # points by which sheets are found, and planes tried for each
LEAST = 0.01  # of the points, on a sheet
LINKS = 8  # nearest neighbours, over which a sheet grows and is smoothed
FLAT, ROLLING = np.cos(np.radians([12, 30]))  # between a sheet's normals: on its plane, and anywhere
STEP = 0.25  # of the distance between two neighbours on a sheet, that may lie across it
SEEDED = 0.02  # of a smooth piece must lie on a plane, for it to be of that sheet
THICKNESS, SPREAD = 0.015, 3.5  # of a sheet: in usual parts' radii, or in standard deviations if that is more
FRINGE = 2.5  # thicknesses: a group that rises no further is a bump
PLANE = 1.3  # thicknesses: a sheet that waves less is a plane
BEYOND = 0.03  # of the other points may lie behind the outermost sheet
WIDE = 1 / 3  # of the largest sheet's points, that a floor has
BUMPS = 0.008  # of a usual part's radius: a ground that deviates more is uneven itself
ROUGH = 0.005  # spacings: a mesh with less noise was modelled
FURTHER = 2  # times the least mean distance from the things, that a floor may have
SLAB = 0.1  # a board's thickness over its width, at most
FITS = 0.95  # of a sheet's length and width: a part as large could be it


@dataclass(frozen=True, eq=False)
class Sheet:
    points: np.ndarray  # (N, 3) some of its own
    plane: np.ndarray  # (4,) normal and offset
    spacing: float
    noise: float

    def heights(self, points: np.ndarray) -> np.ndarray:
        return points @ self.plane[:3] - self.plane[3]

    def gaps(self, points: np.ndarray, least: float, reach: float) -> np.ndarray:
        """In its thickness to each side, which is at `least` so much; anything from FRINGE up if far.

        It goes on for `reach` under what stands on it.
        """
        own, heights = self.heights(self.points), self.heights(points)
        across = poses.stood(self.plane[:3])[:2].T
        tree, ranks = cKDTree(self.points @ across), list(range(1, min(LINKS, len(own)) + 1))
        apart, near = tree.query(tree.data, ranks)
        level = np.median(own[near], axis=1)
        thickness = max(least, SPREAD * max(_deviation(own - level), self.noise))
        if SPREAD * _deviation(own) < PLANE * thickness:  # so that low, flat things do not lift it
            level[:] = np.median(own)
        slope = np.median(np.abs(level[near] - level[:, None]) / np.maximum(apart, self.spacing), axis=1)
        rise = thickness + SPREAD * slope * self.spacing  # between a point of it and the next
        is_near = (heights > (level - FRINGE * rise).min()) & (heights < (level + FRINGE * rise).max())
        aside, nearest = tree.query(points[is_near] @ across, workers=THREADS)
        found = np.full(len(points), np.inf)
        across_it = np.abs(heights[is_near] - level[nearest]) / rise[nearest]
        found[is_near] = np.where(aside < reach + 3 * self.spacing, across_it, np.inf)
        return found


@dataclass(frozen=True, eq=False)
class Background:
    members: np.ndarray  # whether each face or point belongs to it, and
    fringe: np.ndarray  # whether it is so near that it may be a bump in it
    floors: list[Sheet]  # on which things may stand, the likeliest first. Their normals point to the things
    width: float  # of the widest sheet
    area: float  # and the noise, of the whole target
    noise: float
    is_closed: bool  # the target is a solid, which no sensor made

    @property
    def ground(self) -> Sheet:
        return self.floors[0]

    def under(self, up: np.ndarray) -> "Background":
        """With a floor that is about level as its ground, if there is one."""
        return replace(self, floors=sorted(self.floors, key=lambda sheet: sheet.plane[:3] @ up < ROLLING))


def of(target: Shape, wanted: np.ndarray, library: Library, rng: np.random.Generator) -> Background | None:
    """Among the `wanted` faces or points."""
    if not wanted.any():
        return None
    some = target if wanted.all() else target.only(np.flatnonzero(wanted))
    if some.is_cloud and fills_a_volume(some.vertices, rng):
        return None
    if some.is_cloud:
        points = np.unique(some.vertices[rng.permutation(len(some.vertices))[:JURY]], axis=0)
        points = rng.permutation(points)
        normals, _, spacings, noise = fit_planes(points)
        spacings = np.minimum(spacings, 3 * np.median(spacings))  # a stray stands for no area
    else:
        points, normals, area = sample_triangles(some.triangles(), JURY, rng)
        spacings, noise = np.full(JURY, np.sqrt(area / JURY)), 0.0
    usual, sides = float(np.median(library.radii)), 2 * library.table.half[:, :2]
    large = [
        (sheet, width)
        for sheet, length, width in _sheets(points, normals, spacings, noise, THICKNESS * usual, sides)
        if not (sides >= FITS * np.array([length, width])).all(1).any()
    ]
    if not large:
        return None
    things = points[np.min([sheet.gaps(points, THICKNESS * usual, usual) for sheet, _ in large], axis=0) >= 1]
    sheets = [
        sheet
        for sheet, width in ((_facing(sheet, things), width) for sheet, width in large)
        if FITS * width > sides[:, 1].max() or (sheet.heights(things) < 0).sum() <= BEYOND * len(points)
    ]
    if not sheets:
        return None
    spots = target.spots()
    gaps = np.min([sheet.gaps(spots, THICKNESS * usual, usual) for sheet in sheets], axis=0)
    members = wanted & (gaps < 1)
    # The jury may have missed small things. They are nearer to the floor than to a wall or the ceiling.
    things, most = spots[~members], max(len(sheet.points) for sheet in sheets)
    wide = [_facing(sheet, things) for sheet in sheets if len(sheet.points) > WIDE * most]
    far = np.array([np.abs(sheet.heights(things)).sum() for sheet in wide])
    floors = [wide[index] for index in np.argsort(far, kind="stable") if far[index] <= FURTHER * far.min()]
    width, is_solid = max(width for _, width in large), _is_solid(some, points, normals, large)
    if not some.is_cloud:  # bumps are too wide to show up close, but a ground's are noise
        noise = min(_deviation(floors[0].heights(floors[0].points)), BUMPS * usual)
    return Background(members, gaps < FRINGE, floors, width, float(np.sum(spacings**2)), noise, is_solid)


def _is_solid(
    target: Shape, points: np.ndarray, normals: np.ndarray, large: list[tuple[Sheet, float]]
) -> bool:
    """A closed mesh, or a cloud whose two largest sheets are the sides of one board."""
    (first, width), (second, other) = large[0], large[min(1, len(large) - 1)]
    if target.is_cloud:
        is_twin = second is not first and abs(other / width - 1) < 1 - FITS
        return bool(is_twin and np.abs(first.heights(second.points)).max() < SLAB * width)
    # A bumpy ground without thickness is a capture's, even if both of its sides have faces.
    facing = normals[np.abs(first.heights(points)) < SPREAD * _deviation(first.heights(first.points))]
    is_film = (
        abs((facing @ first.plane[:3]).sum()) < len(facing) / 2 and noise_of(points) > ROUGH * first.spacing
    )
    return is_closed(target, normals) and not is_film


def _facing(sheet: Sheet, things: np.ndarray) -> Sheet:
    sign = -1 if np.sign(sheet.heights(things)).sum() < 0 else 1
    return replace(sheet, plane=sign * sheet.plane)


def _sheets(
    points: np.ndarray,
    normals: np.ndarray,
    spacings: np.ndarray,
    noise: float,
    thickness: float,
    sides: np.ndarray,
) -> Iterator[tuple[Sheet, float, float]]:
    """From the largest down, each with the length and width of its largest piece.

    One of under half the area of the largest part's side is a frame of parts, or a part.
    """
    least, areas = sides.prod(1).max() / 2, spacings**2
    thickness, left, links = max(thickness, SPREAD * noise), np.ones(len(points), bool), None
    for _ in range(MAX_SHEETS):
        free = np.flatnonzero(left)
        if areas[free].sum() < least:
            return
        seeds, jury = free[:SEEDS], free[:2000]
        heights = normals[seeds] @ points[jury].T - (normals[seeds] * points[seeds]).sum(1, keepdims=True)
        is_near = (np.abs(heights) < thickness + spacings[jury] / 2) & (
            np.abs(normals[seeds] @ normals[jury].T) > FLAT
        )
        on = jury[is_near[is_near.sum(1).argmax()]]
        if len(on) < LINKS or areas[on].sum() * len(free) / len(jury) < least / 3:
            return
        for _ in range(3):
            plane = _plane(points[on])
            is_near = np.abs(points[free] @ plane[:3] - plane[3]) < thickness + spacings[free] / 4
            on = np.union1d(on[:3], free[is_near & (np.abs(normals[free] @ plane[:3]) > FLAT)])
        if links is None:
            links = _links(points, normals, noise)
        is_alike = left & (np.abs(normals @ plane[:3]) > ROLLING)
        first, second = links[:, is_alike[links].all(0)]
        piece = topology.components(len(points), first, second)
        seeded, sizes = (np.bincount(each, minlength=len(points)) for each in (piece[on], piece))
        own = np.flatnonzero((seeded > SEEDED * sizes)[piece])
        largest = own[piece[own] == np.bincount(piece[own]).argmax()] if len(own) else own
        left[on] = left[own] = False
        if areas[largest].sum() >= least and len(own) >= max(LEAST * len(points), 3 * LINKS):
            length, width, _ = 2 * oriented_boxes([points[largest]], plane[None, None, :3], 500).half[0]
            yield Sheet(points[own], plane, float(np.median(spacings[own])), noise), length, width


def _links(points: np.ndarray, normals: np.ndarray, noise: float) -> np.ndarray:
    """(2, L) neighbours on one smooth surface."""
    gaps, near = cKDTree(points).query(points, range(2, LINKS + 2), workers=THREADS)
    steps = np.abs(np.einsum("ni,nki->nk", normals, points[near] - points[:, None]))
    is_smooth = (steps < STEP * gaps + noise) & (
        np.abs(np.einsum("ni,nki->nk", normals, normals[near])) > FLAT
    )
    return np.array([np.nonzero(is_smooth)[0], near[is_smooth]])


def _plane(points: np.ndarray) -> np.ndarray:
    middle = points.mean(0)
    normal = np.linalg.eigh((points - middle).T @ (points - middle))[1][:, 0]
    return np.append(normal, normal @ middle)


def _deviation(values: np.ndarray) -> float:
    return 1.5 * float(np.median(np.abs(values)))
