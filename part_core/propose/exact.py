"""Copies of a part's own triangles, found in a joined mesh without looking at its islands.

A rare, fat triangle of the part is matched by edge lengths. Each match is a pose, which is refitted on
ever more of the part's triangles and stands only if all of them are in the target. Larger parts claim
their triangles first, so a part is never mistaken for a smaller one that it contains.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np
from scipy.spatial import cKDTree

from part_core.candidates import Candidates
from part_core.geometry import poses
from part_core.geometry.compiled import compiled
from part_core.geometry.sampling import area_vectors, sides_of
from part_core.geometry.threads import in_slices
from part_core.geometry.vectors import length, load, sub
from part_core.library import Library
from part_core.progress import Progress
from part_core.shape import Shape
from part_core.stock import Stock

ROUNDING = 4e-7  # of the largest coordinate: what float32 loses over an export or two
PRECISION = 2e-4  # of a part's half length: how far a copy's vertex may stray besides
MAX_SLACK = 0.02  # of the fattest triangle's height; with more, any triangle would pass for it
SIDE_SLACKS = 4  # a part whose fattest triangle has no match within this many slacks has no copy
ANCHOR_CHOICES = 24
STAGE_GROWTH = 6  # each stage confirms this many times the triangles of the one before
BATCH = 500_000  # posed triangles held at once
ORDERS = np.array(list(permutations(range(3))))


@dataclass(frozen=True, eq=False)
class Copies:
    found: Candidates  # float64 poses, to the target's own coordinates
    left: np.ndarray  # (F,) bool, the target's faces that no copy explains


@dataclass(frozen=True, eq=False)
class _Target:
    shape: Shape
    left: np.ndarray  # (F,) bool; claimed faces are struck off

    @cached_property
    def triangles(self) -> np.ndarray:
        return self.shape.triangles()

    @cached_property
    def by_sides(self) -> cKDTree:
        return cKDTree(sides_of(self.triangles), balanced_tree=False, compact_nodes=False)

    @cached_property
    def by_centre(self) -> cKDTree:
        return cKDTree(self.triangles.mean(1), balanced_tree=False, compact_nodes=False)


def propose(target: Shape, library: Library, stock: Stock, progress: Progress) -> Copies:
    single = (target.vertices == target.vertices.astype(np.float32)).all()
    used = target.vertices[np.bincount(target.faces.ravel()).nonzero()].T.copy()
    rounding = ROUNDING * float(np.abs(used).max() if single else np.ptp(used, axis=1).max())
    slacks = rounding + PRECISION * library.table.half[:, 0].astype(np.float64)
    present = _present(target, library.fattest_sides, SIDE_SLACKS * slacks)
    meshes = [index for index in np.flatnonzero(present) if not library.shapes[index].is_cloud]
    mesh = _Target(target, np.ones(len(target.faces), bool))
    found = [Candidates.none()]
    for done, index in enumerate(
        sorted(meshes, key=lambda i: (-len(library.shapes[i].faces), -library.parts[i].area[0]))
    ):
        progress("Finding exact copies", done / len(meshes))
        pose = _copies(mesh, library.shapes[index].triangles(), slacks[index], int(stock.counts[index]))
        pose = poses.compose(pose, library.parts[index].to_file)
        found.append(Candidates(np.full(len(pose), index, np.int32), pose, np.full(len(pose), "exact")))
    return Copies(Candidates.join(found), mesh.left)


def _present(target: Shape, sides: np.ndarray, slacks: np.ndarray) -> np.ndarray:
    """Whether the target has a triangle with each of (M, 3) rising sides, to within its slack."""
    order, found = np.argsort(sides[:, 2]), np.zeros(len(sides), bool)
    in_slices(_mark, len(target.faces), target.vertices, target.faces, sides[order], slacks[order], found)
    return found[np.argsort(order)]


@compiled
def _mark(
    start: int,
    stop: int,
    vertices: np.ndarray,
    faces: np.ndarray,
    sides: np.ndarray,
    slacks: np.ndarray,
    found: np.ndarray,
) -> None:
    longest, reach = sides[:, 2].copy(), slacks.max()
    for face in range(start, stop):
        p, q, r = (
            load(vertices, faces[face, 0], 0),
            load(vertices, faces[face, 1], 0),
            load(vertices, faces[face, 2], 0),
        )
        a, b, c = length(sub(p, q)), length(sub(q, r)), length(sub(r, p))
        low, high = min(a, b, c), max(a, b, c)
        row = np.searchsorted(longest, high - reach)
        while row < len(sides) and longest[row] <= high + reach:
            gap = max(
                abs(low - sides[row, 0]),
                abs(a + b + c - low - high - sides[row, 1]),
                abs(high - longest[row]),
            )
            if gap <= slacks[row]:
                found[row] = True
            row += 1


def _copies(mesh: _Target, own: np.ndarray, slack: float, limit: int) -> np.ndarray:
    """Up to `limit` poses of the triangles `own` among the unclaimed ones, which they then claim."""
    sides = sides_of(own)
    heights = 2 * np.linalg.norm(area_vectors(own), axis=1) / np.maximum(sides[:, 2], 1e-300)
    slack = min(slack, MAX_SLACK * heights.max())
    real = heights > 2 * slack  # exporters drop or collapse the rest
    fat = np.flatnonzero(heights >= 0.3 * heights.max())
    choices = fat[np.linspace(0, len(fat) - 1, min(len(fat), ANCHOR_CHOICES)).astype(int)]
    counts = mesh.by_sides.query_ball_point(sides[choices], 2 * slack, p=np.inf, return_length=True)
    if not counts.min():
        return np.zeros((0, 3, 4))
    anchor = choices[(counts / heights[choices]).argmin()]
    matches = np.sort(mesh.by_sides.query_ball_point(sides[anchor], 2 * slack, p=np.inf))
    partners = mesh.triangles[matches[mesh.left[matches]]][:, ORDERS].reshape(-1, 3, 3)
    pose = poses.align(own[anchor], partners)
    pose = pose[np.abs(poses.apply(pose, own[anchor]) - partners).max((1, 2), initial=0) <= 2 * slack]

    pose = _confirmed(mesh, own[real], own[anchor], heights[anchor], pose, slack)
    turn = np.trace(pose[:, :, :3], axis1=1, axis2=2)
    pose = pose[np.argsort(-turn, kind="stable")]  # of a symmetric part's poses, the least turned
    claimed = np.zeros(len(pose), bool)
    for doubles in (True, False):  # an export may have merged the part's doubled faces
        for index in np.flatnonzero(~claimed):
            if limit and _claim(mesh, own, real, pose[index], slack, doubles):
                claimed[index], limit = True, limit - 1
    return pose[claimed]


def _confirmed(
    mesh: _Target, own: np.ndarray, anchor: np.ndarray, lever: float, pose: np.ndarray, slack: float
) -> np.ndarray:
    """The poses under which the target has all of `own`, refitted on them."""
    centres = own.mean(1)
    order = np.random.default_rng(0).permutation(len(own))
    reach = 3 * slack * (1 + np.linalg.norm(centres - anchor.mean(0), axis=1).max() / lever)
    fixed = poses.apply(pose, anchor)  # holds the fit where the centres alone would not
    count = 1
    while len(pose) and count < len(own):
        count *= STAGE_GROWTH
        some, kept = centres[order[:count]], []
        for batch in np.array_split(np.arange(len(pose)), 1 + len(pose) * len(some) // BATCH):
            distance, face = mesh.by_centre.query(poses.apply(pose[batch], some), distance_upper_bound=reach)
            good = np.isfinite(distance).all(1)
            partners = np.concatenate([fixed[batch[good]], mesh.by_centre.data[face[good]]], axis=1)
            pose[batch[good]] = poses.align(np.concatenate([anchor, some]), partners)
            kept.append(batch[good])
        pose, fixed = pose[np.concatenate(kept)], fixed[np.concatenate(kept)]
    return pose


def _claim(
    mesh: _Target, own: np.ndarray, real: np.ndarray, pose: np.ndarray, slack: float, doubles: bool
) -> bool:
    """Strike off one unclaimed face for each triangle of the copy, if the real ones all have one.

    With `doubles`, a doubled triangle needs two.
    """
    placed = poses.apply(pose, own)
    reach = 3 * slack
    for some in (np.flatnonzero(real)[:1], np.arange(len(own))):  # most poses repeat a claimed copy
        near = mesh.by_centre.query_ball_point(placed[some].mean(1), reach, return_sorted=True)
        mine = np.repeat(some, [len(faces) for faces in near])
        theirs = np.concatenate(near).astype(np.int64)
        gaps = np.abs(mesh.triangles[theirs][:, ORDERS] - placed[mine, None]).max((2, 3), initial=0).min(1)
        alike = mesh.left[theirs] & (gaps <= reach)
        if not np.isin(some[real[some]], mine[alike]).all():
            return False
    # One face a triangle, so that where copies touch face to face each takes its own.
    taken: dict[int, int] = {}
    claimed: set[int] = set()
    order = np.flatnonzero(alike)[np.argsort(gaps[alike], kind="stable")]
    for triangle, face in zip(mine[order].tolist(), theirs[order].tolist(), strict=True):
        if triangle not in taken and face not in claimed:
            taken[triangle] = face
            claimed.add(face)
    if doubles and real[list(taken)].sum() < real.sum():
        return False
    mesh.left[list(claimed)] = False
    return True
