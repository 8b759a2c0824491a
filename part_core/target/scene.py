"""What stands on the background, in tiles: one for each group of things, with what is known around it."""

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from part_core.geometry import poses
from part_core.geometry.threads import THREADS
from part_core.library import Library
from part_core.shape import Shape
from part_core.target import depth, sensor, tiles
from part_core.target.background import Background
from part_core.target.background import of as background_of
from part_core.target.sight import WIDTH, Surroundings
from part_core.target.tiles import Tile

GAP = 0.06  # of a usual part's radius, by which groups lie apart
SPAN = 4  # radii of the largest part, from which a group is cut up
SHADOW = 0.4  # of that radius: the widest gap between the pieces of one thing
MERGED = 1.5  # and the largest radius to which pieces are joined
BEARINGS = depth.sphere(26)[:13]  # along which a group is measured
CHIEF = 0.7  # of what stands on the ground: a group with more is the thing that was scanned
STRAY = 3.5  # times the usual distance to its neighbours
AROUND = 60_000  # points of a tile's surroundings, at most


def tiles_of(
    target: Shape, wanted: np.ndarray, background: Background, library: Library, rng: np.random.Generator
) -> list[Tile]:
    """The largest first. Only the thing that was scanned is wanted, if there is one."""
    members, sizes, usual = np.flatnonzero(wanted), target.sizes(), float(np.median(library.radii))
    spots = target.spots()
    if target.is_cloud and len(members) > tiles.MIN_POINTS:
        gaps = cKDTree(spots[members]).query(spots[members], [6], workers=THREADS)[0][:, 0]
        members = members[gaps <= STRAY * np.median(gaps)]
    if not len(members):
        return []
    rest = target.only(members)
    spacing = np.sqrt(background.area / len(spots)) if target.is_cloud else 0
    label = tiles.pieces(rest.vertices, rest.faces, max(GAP * usual, 1.5 * spacing))
    label = _merged(spots[members], label, float(library.radii.max()))
    found = [
        tile
        for group in tiles.by_label(members, label)
        if sizes[group].sum() / sizes.sum() * background.area
        > tiles.SMALLEST_PIECE * library.table.area.min()
        for tile in tiles.cut(target, spots, sizes, group, library, SPAN)
        if not background.fringe[tile.members].all()
    ]
    eye = _eye(target, background, rng) if found and not background.is_closed else None
    found.sort(key=lambda tile: -sizes[tile.members].sum())
    parts = [sizes[tile.members].sum() for tile in found]
    return [
        replace(
            tile,
            surroundings=_surroundings(tile, spots, background, eye),
            is_wanted=part > CHIEF * sum(parts) and not background.is_closed,
        )
        for tile, part in zip(found, parts, strict=True)
    ]


def subject(target: Shape, library: Library, rng: np.random.Generator) -> np.ndarray:
    """The faces or points of the largest group on the ground of a scan, or else all of them."""
    every = np.ones(len(target.sizes()), bool)
    found = background_of(target, every, library, rng)
    groups = tiles_of(target, ~found.members, found, library, rng) if found and not found.is_closed else []
    return groups[0].members if groups else np.flatnonzero(every)


def _merged(spots: np.ndarray, label: np.ndarray, radius: float) -> np.ndarray:
    """A shadow cuts a thing into pieces. So the nearest ones are joined, into groups of a few things."""
    label = np.unique(label, return_inverse=True)[1]
    some = np.unique(np.rint(spots / (SHADOW * radius / 4)), axis=0, return_index=True)[1]
    pairs = cKDTree(spots[some]).query_pairs(SHADOW * radius, output_type="ndarray")
    pairs = some[pairs[label[some[pairs[:, 0]]] != label[some[pairs[:, 1]]]]]
    pairs = label[pairs[np.argsort(np.linalg.norm(np.subtract(*spots[pairs.T]), axis=1), kind="stable")]]
    pieces = tiles.by_label(np.arange(len(spots)), label)
    group, along = np.arange(len(pieces)), spots @ BEARINGS.T
    reach = np.array([(along[piece].max(0), -along[piece].min(0)) for piece in pieces])
    for pair in pairs[np.sort(np.unique(pairs @ [len(pieces), 1], return_index=True)[1])]:
        first, second = group[pair]
        if (both := np.maximum(reach[first], reach[second])).sum(0).max() <= 2 * MERGED * radius:
            group[group == second], reach[first] = first, both
    return group[label]


def _eye(target: Shape, background: Background, rng: np.random.Generator) -> np.ndarray | None:
    points = target.vertices[rng.permutation(len(target.vertices))[: sensor.POINTS]]
    spacing = np.sqrt(background.area / len(points))
    return sensor.eye(points, spacing, background.noise, np.zeros(3), background.ground.plane[:3])


def _surroundings(
    tile: Tile, spots: np.ndarray, background: Background, eye: np.ndarray | None
) -> Surroundings:
    own, ground = tile.shape.vertices, background.ground
    centre, radius = (own.min(0) + own.max(0)) / 2, np.linalg.norm(np.ptp(own, axis=0)) / 2
    offsets = spots - centre
    if eye is not None:  # all that lies along its lines of sight
        toward = poses.unit(eye[:3] - eye[3] * centre)
        offsets -= np.outer(offsets @ toward, toward)
    is_near = np.einsum("ni,ni->n", offsets, offsets) < (WIDTH / 2 * radius) ** 2
    is_near[tile.members] = False
    around, lowest = spots[is_near], np.quantile(ground.heights(own), 0.01)
    floor = ground.heights(around[background.members[is_near]])
    floor = floor[floor < lowest]
    plane = ground.plane + np.array([0, 0, 0, np.median(floor)]) if len(floor) else None
    return Surroundings(around[:: 1 + len(around) // AROUND], plane, eye, background.noise)
