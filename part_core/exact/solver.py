"""Copies of a part's own vertices and faces, found in a mesh without looking at its islands.

The plainest transforms are searched first, and intact copies before those that have lost faces. Each search
starts only from faces that are still unclaimed, and a larger copy replaces the smaller ones that it contains.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from part_core.assembly import Placement
from part_core.exact import coincidences, matching, twins
from part_core.exact.claims import Claims, Copy
from part_core.exact.mesh import Mesh
from part_core.exact.pattern import Pattern
from part_core.exact.posing import PRECISION, RIGID
from part_core.exact.search import Rules, search
from part_core.geometry import poses, topology
from part_core.geometry.keypoints import SPOTS
from part_core.geometry.rounding import Rounding
from part_core.geometry.sampling import heights_of, sides_of
from part_core.geometry.threads import threaded_map
from part_core.library import Library
from part_core.library.stock import Stock
from part_core.progress import Progress
from part_core.settings import SCALES, Settings
from part_core.shape import Shape

UPRIGHT = np.cos(np.radians(0.1))
SKIN, ALIKE = 2000, 1.1  # faces of an island; and of a part that may be that island, over those
EVEN = 2.5  # a remesh's long edges over its usual ones
COARSEST = 0.005  # of a part's radius: coordinates on a wider grid were modelled so, not rounded
MAX_ROUNDING = 0.05  # of the keypoints' height; with more, any triangle would pass for it


@dataclass(frozen=True, eq=False)
class Copies:
    placements: list[Placement]
    part: np.ndarray  # (C,) of each
    left: np.ndarray  # (F,) bool, the target's faces that no copy explains
    tolerance: float = 0.0  # the furthest that a vertex of any of them was allowed to be off


def propose(target: Shape, library: Library, stock: Stock, settings: Settings, progress: Progress) -> Copies:
    progress("Finding exact copies", 0)
    freest, left = SCALES.index(settings.scale), np.ones(len(target.faces), bool)
    is_skin = _is_skin(target, library) if freest and settings.match != "exact" else ~left
    rigid, scaled = _patterns(target, library, settings, bool(freest) and not is_skin.all())
    if not rigid and not scaled:
        return Copies([], np.zeros(0, int), left)
    centre, patterns = (target.vertices.min(0) + target.vertices.max(0)) / 2, rigid | scaled
    mesh = Mesh.of(target.vertices, target.faces, centre)
    claims = Claims(mesh, patterns, stock.counts)

    def run(freedom: int, is_lenient: bool, is_quick: bool = False) -> int:
        seeds = np.flatnonzero((claims.owners.face < 0) & (freedom == RIGID or ~is_skin[mesh.source]))
        if not len(seeds):
            return 0
        label = "Finding exact copies" if freedom == RIGID else "Finding scaled copies"
        rules = Rules(freedom, settings.mirror, is_lenient, is_quick)
        finds = search(
            mesh,
            claims.owners,
            seeds,
            scaled if freedom else rigid,
            rules,
            lambda done: progress(label, done),
        )
        return claims.admit(finds)

    run(RIGID, False, is_quick=True)
    claims.reopen()
    for freedom in range(freest + 1):
        if run(freedom, False) + run(freedom, True):
            for plainer in range(freedom):  # what hung on their holes may be explained by now
                run(plainer, True)
    claims.absorb_repeats()
    progress("Choosing among equal parts", 1)
    rules = Rules(freest, settings.mirror, False)
    copies = list(twins.dressed(claims.copies, target, mesh, centre, patterns, rules, stock.counts))
    free = claims.owners.face < 0
    dropped = coincidences.among(copies, target, mesh, free, patterns)
    if settings.rotation != "free":
        dropped |= {copy for copy in copies if not _is_upright(copy, patterns[copy.part].shape, target)}
    for copy in dropped:
        free[copy.faces] = True
    copies = sorted(
        set(copies) - dropped, key=lambda copy: (copy.part, *copy.pose[:, 3].round(6), copy.faces[0])
    )
    placements = []
    for copy in copies:
        pattern = patterns[copy.part]
        pose = poses.shifted(copy.pose, centre - copy.pose[:, :3] @ pattern.centre)
        placements.append(Placement(pattern.shape.name, poses.to_matrix(pose), copy.share, "exact", 1.0))
    left[:], reach = False, float(max((copy.reach for copy in copies), default=0))
    left[mesh.source[free]] = True
    return Copies(placements, np.array([copy.part for copy in copies], int), left, reach)


def shrunk(target: Shape, factor: float) -> Shape:
    """Divided by `factor`, and still knowing how it was rounded."""
    binary, decimal = _rounding(target)
    return replace(target, vertices=target.vertices / factor, rounding=(binary / factor, decimal / factor))


def _rounding(target: Shape) -> Rounding:
    return Rounding(*target.rounding) if target.rounding else Rounding.of(target.vertices)


def _is_upright(copy: Copy, part: Shape, target: Shape) -> bool:
    return bool(poses.unit(copy.pose[:, "xyz".index(part.up)])["xyz".index(target.up)] > UPRIGHT)


def _patterns(
    target: Shape, library: Library, settings: Settings, may_scale: bool
) -> tuple[dict[int, Pattern], dict[int, Pattern]]:
    """The parts that may have rigid copies, and those that may have scaled ones."""
    meshes = np.flatnonzero([not shape.is_cloud for shape in library.shapes])
    keypoints, radii = library.keypoints[meshes], library.radii[meshes]
    own, seen = library.roundings[meshes], _rounding(target)
    binary, decimal = own[:, 0] + seen.binary, np.column_stack([own[:, 1], np.full(len(own), seen.decimal)])
    rounding = binary + (decimal * (decimal <= COARSEST * radii[:, None])).sum(1)
    rounding = np.maximum(rounding, settings.tolerance / 2 * (settings.match == "exact"))
    # In steps, so that the next target finds the same patterns.
    rounding = np.minimum(
        2 ** (np.ceil(2 * np.log2(rounding)) / 2),
        MAX_ROUNDING
        * np.median(heights_of(keypoints.reshape(-1, 3, 3)).reshape(keypoints.shape[:2]), axis=1),
    )
    slacks = np.repeat(2 * (PRECISION * radii + rounding), keypoints.shape[1])
    is_present = matching.present(target, sides_of(keypoints.reshape(-1, 3, 3)), slacks)
    spots = is_present.reshape(len(meshes), SPOTS, 2).any(2).sum(1)
    # Among a remesh's many triangles, some are like a fine part's by chance.
    may_be_rigid = spots >= (SPOTS - 1 if settings.match != "exact" and _is_even(target) else 1)
    may_be_scaled = np.full(len(meshes), may_scale)

    def usable(row: int) -> Pattern | None:
        index = int(meshes[row])
        if index not in known or known[index].rounding != rounding[row]:
            known[index] = Pattern(library.shapes[index], library.parts[index], float(rounding[row]))
        return known[index] if known[index].template.area.any() else None

    known, rows = _known(library), np.flatnonzero(may_be_rigid | may_be_scaled)
    made = {row: pattern for row, pattern in zip(rows, threaded_map(usable, rows), strict=True) if pattern}
    rigid, scaled = (
        {int(meshes[row]): made[row] for row in made if may[row]} for may in (may_be_rigid, may_be_scaled)
    )
    return rigid, scaled


def _is_even(target: Shape) -> bool:
    """Whether it has many faces of about one size, as a remesh has."""
    sides = sides_of(target.vertices[target.faces[:: 1 + len(target.faces) // SKIN]])[:, 2]
    return len(target.faces) > SKIN and bool(np.quantile(sides, 0.99) <= EVEN * np.median(sides))


def _is_skin(target: Shape, library: Library) -> np.ndarray:
    """For each face, whether its island is large, even or manifold, and unlike any part in size: a remesh.

    Looking for scaled parts in those is slow and vain.
    """
    if not (_is_even(target) or topology.is_manifold(target.faces)):
        return np.zeros(len(target.faces), bool)
    label, own = topology.islands(target.faces), np.sort([len(shape.faces) for shape in library.shapes])
    faces = np.bincount(label)
    is_unlike = np.searchsorted(own, faces) == np.searchsorted(own, ALIKE * faces)
    return ((faces > SKIN) & is_unlike)[label]


@lru_cache(maxsize=1)
def _known(library: Library) -> dict[int, Pattern]:
    """The latest pattern of each part, for the next target."""
    return {}
