"""How what is left of a target is read: as one object, or as things on a background that needs no parts."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from part_core.geometry import poses
from part_core.progress import Progress, silent
from part_core.result import notes, report
from part_core.search import confidence, solver
from part_core.target import background, scene, shells, strays, tiles
from part_core.target.background import Background
from part_core.target.tiles import Tile
from part_core.work import Work

BUILT = 0.5  # of what seems background: if the kit's own parts cover more, it is a side of a cabinet
NEAR = 4  # radii of the largest part, within which a scan could be one such object
VAST = 2  # lengths of the longest part: the width from which a side of a solid may be a ground
LEVEL = np.cos(np.radians(0.5))  # between a floor's normal and the up axis
BESIDE = 3  # tolerances from a part, within which a point is its flaw and no other thing
SCRAPS = 0.02  # of what stands on the ground: less that is unknown is not worth a note


def searched(work: Work, progress: Progress) -> Work:
    """With the closest parts for what is left."""
    rng, target, settings = np.random.default_rng(work.settings.seed), work.target, work.settings
    wanted, contents = work.left.copy(), np.zeros_like(work.left)
    if settings.method == "paper":
        work.search([Tile(target, np.flatnonzero(wanted), tiles.EVERYWHERE)], rng, progress)
        return work
    if not target.is_cloud:
        wanted &= work.without(strays.spikes(target) & wanted, notes.SPIKE)
    if not work.placements and not target.is_cloud:
        lining, contents = shells.enclosed(target)
        if work.sizes[contents].sum() < tiles.SMALLEST_PIECE * work.library.table.area.min():
            lining, contents = lining | contents, np.zeros_like(contents)  # mere bubbles
        wanted &= work.without(lining, notes.SHELLS)
    if work.stock.use_all:
        work.search(work.tiles(wanted), rng, progress)
        return work
    found = background.of(target, wanted, work.library, rng) if settings.background == "auto" else None
    longest = 2 * work.library.table.half.max()
    if found and found.is_closed and not contents.any() and found.width < VAST * longest:
        found = None  # the top of a table, which the kit lacks
    if found and not _is_built(work, wanted, found, rng):
        as_scene = _as_scene(work.branch(), wanted, found, rng, progress)
        if as_scene.placements or not found.is_closed:  # a solid that holds nothing known is an object
            return as_scene
    # Apart, since no free space is known within a closed surface.
    work.search(work.tiles(wanted & contents) + work.tiles(wanted & ~contents), rng, progress)
    return work


def _is_built(work: Work, wanted: np.ndarray, found: Background, rng: np.random.Generator) -> bool:
    """Whether a quick search finds the kit's own parts in what seems to be background."""
    members, largest = np.flatnonzero(wanted), work.library.radii.max()
    whole = Tile(work.target.only(members), members, tiles.EVERYWHERE)
    if strays.bulk_radius(whole.shape) > (tiles.SPAN if found.is_closed else NEAR) * largest:
        return False
    quick = replace(work.settings, effort="fast", match="closest", proposers=("geometric",))
    context, solution = solver.own_parts(work.context(whole, quick, rng, silent), quick, silent)
    own = solution.chosen[confidence.supported(context, solution)[1] > confidence.SUPPORTED]
    sheets = np.flatnonzero(found.members)
    shares = report.explained(context, own, work.target, sheets, work.sizes[sheets])
    return bool(shares @ work.sizes[sheets] > BUILT * work.sizes[sheets].sum())


def _as_scene(
    work: Work, wanted: np.ndarray, found: Background, rng: np.random.Generator, progress: Progress
) -> Work:
    """Without the background, or the things on it that the library lacks."""
    up, is_free = np.eye(3)["xyz".index(work.target.up)], work.settings.rotation == "free"
    found, before = found if is_free else found.under(up), len(work.placements)
    work.up, things = found.ground.plane[:3], wanted & work.without(found.members, notes.BACKGROUND)
    groups = scene.tiles_of(work.target, things, found, work.library, rng)
    whole = work.sizes[things].sum()
    groups = [replace(tile, is_wanted=False) for tile in groups] if before else groups  # beside exact copies
    for tile in groups:
        things[tile.members] &= not tile.is_wanted
    if is_free or work.up @ up > LEVEL:
        work.search(groups, rng, progress)
    else:
        _search_level(work, groups, Rotation.align_vectors(up, work.up)[0].as_matrix(), rng, progress)
    things &= work.partly == 0
    spots, reach = work.target.spots()[things], BESIDE * work.tolerance
    things[things] = ~report.lying_on(work.placements[before:], work.library, spots, reach)
    if groups and work.sizes[things].sum() > SCRAPS * whole:
        work.notes.append(notes.UNKNOWN)
    work.sizes[things] = 0
    return work


def _search_level(
    work: Work, groups: list[Tile], turn: np.ndarray, rng: np.random.Generator, progress: Progress
) -> None:
    """For parts that stay upright on a tilted floor: in the frame that `turn` takes the target to."""
    target, before = work.target, len(work.placements)
    work.target = replace(target, vertices=target.vertices @ turn.T)
    work.search([tile.turned(turn) for tile in groups], rng, progress)
    back = poses.to_matrix(poses.join(turn.T, np.zeros(3)))
    work.placements[before:] = [replace(each, matrix=back @ each.matrix) for each in work.placements[before:]]
    work.target = target
    work.notes.append(notes.LEVELLED)
