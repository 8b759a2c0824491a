"""Sets of target points that might be one part: smooth patches, leftovers, masks and their unions."""

from functools import lru_cache

import numpy as np

from part_core.geometry import topology
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.search.objective import exact_reach
from part_core.search.solution import Solution
from part_core.target.surface import Surface

MIN_POINTS = 8
LINKS = 10  # nearest neighbours that count as adjacent
UNEXPLAINED = 0.55  # quality below which a point is left over
COMPANY = 3  # unexplained neighbours that tell a missing part from a flaw on an edge
SEAM_LINKS = 6  # neighbours across which a seam is looked for
FLAT, FLAT_STEP = 0.95, 0.3  # between two on one face: their cosine, and their step in tolerances
FRAGMENT = 0.012  # of the links of a part's points, that are seams
ROUGH = 0.85  # of the best part's mean quality


@lru_cache(maxsize=1)
def patches(surface: Surface) -> list[np.ndarray]:
    """Flat patches, and smoothly curved ones."""
    near = surface.neighbours[:, :LINKS]
    cosine = np.abs(np.einsum("ni,nki->nk", surface.normals, surface.normals[near]))
    step = np.abs(np.einsum("ni,nki->nk", surface.normals, surface.points[near] - surface.points[:, None]))
    flat = (cosine > np.cos(np.radians(6))) & (step < 0.4 * surface.tolerance)
    smooth = (cosine > np.cos(np.radians(25))) & (step < surface.tolerance)
    return _components(near, flat) + _components(near, smooth)


def leftovers(surface: Surface, solution: Solution) -> list[np.ndarray]:
    """Connected pieces of what is unexplained."""
    return pieces(surface, solution.held < UNEXPLAINED)


def remainder(context: SearchContext, placed: Candidates) -> np.ndarray:
    """The evidence points that lie off every placed part by more than the noise, less lone ones."""
    surface = context.surface
    reach = exact_reach(surface)
    gaps = context.kernels.cover(placed.part, placed.pose, np.arange(surface.count), 2 * reach)
    is_off = (gaps > reach).all(0)
    return np.flatnonzero(is_off & (is_off[surface.neighbours[:, 1:]].sum(1) >= COMPANY))


def mosaics(surface: Surface, solution: Solution) -> list[np.ndarray]:
    """Connected pieces of what is unexplained or only roughly explained, which one true part may replace."""
    owned = np.bincount(solution.owner + 1)
    fit = np.bincount(solution.owner + 1, solution.held) / np.maximum(owned, 1)
    return pieces(surface, (fit <= ROUGH * fit.max())[solution.owner + 1])


def seams(surface: Surface, owner: np.ndarray) -> np.ndarray:
    """The share of each evidence point's neighbours on its own flat face, but on another part or none."""
    near = surface.neighbours[:, 1 : 1 + SEAM_LINKS]
    point, link = np.nonzero((owner[near] != owner[:, None]) & (owner[:, None] >= 0))
    other, normal = near[point, link], surface.normals[point]
    step = np.abs((normal * (surface.points[other] - surface.points[point])).sum(1))
    cosine = np.abs((normal * surface.normals[other]).sum(1))
    return (
        np.bincount(point, (cosine > FLAT) & (step < FLAT_STEP * surface.tolerance), len(owner)) / SEAM_LINKS
    )


def fragments(surface: Surface, solution: Solution) -> list[np.ndarray]:
    """Connected pieces of what lies on no part, or on ones with enough seams to be bits of one."""
    owner = solution.owner + 1
    shares = np.bincount(owner, seams(surface, solution.owner)) / np.maximum(np.bincount(owner), 1)
    return pieces(surface, (shares > FRAGMENT)[owner] | (owner == 0))


def pieces(surface: Surface, is_in: np.ndarray) -> list[np.ndarray]:
    """Connected pieces of some evidence points."""
    near = surface.neighbours[:, :LINKS]
    return _components(near, is_in[:, None] & is_in[near])


def masks_and_unions(surface: Surface, solution: Solution) -> list[np.ndarray]:
    """Each chosen part's points and each leftover, alone and with each of their neighbours."""
    label = np.where(solution.held < UNEXPLAINED, -1, solution.owner)
    for index, region in enumerate(leftovers(surface, solution)):
        label[region] = solution.size + index
    near = label[surface.neighbours[:, :LINKS]]
    own = np.broadcast_to(label[:, None], near.shape)
    touching = (own >= 0) & (near >= own)
    pairs = np.unique(own[touching].astype(np.int64) << 32 | near[touching])
    regions = [np.flatnonzero((label == pair >> 32) | (label == pair & 0xFFFFFFFF)) for pair in pairs]
    return [region for region in regions if len(region) >= MIN_POINTS]


def _components(near: np.ndarray, linked: np.ndarray) -> list[np.ndarray]:
    label = topology.components(len(near), np.nonzero(linked)[0], near[linked])
    return [np.flatnonzero(label == big) for big in np.flatnonzero(np.bincount(label) >= MIN_POINTS)]
