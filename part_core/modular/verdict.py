"""How well each piece lies on the blockout, and which of the blockout's faces are left bare."""

import numpy as np

from part_core.geometry import poses, triangles
from part_core.geometry.sampling import heights_of
from part_core.library import Library
from part_core.modular.frame import ACROSS
from part_core.modular.kit import Kit
from part_core.modular.pieces import Piece
from part_core.modular.raster import Raster, depths, middles
from part_core.modular.sheets import Sheet
from part_core.modular.slabs import NOISE, Slab

SAMPLES = 64  # of a part, for its fit
PROBES = np.vstack(
    [np.full(3, 1 / 3), (1 + 27 * np.eye(3)) / 30, (9.5 - 8.5 * np.eye(3)) / 20]
)  # barycentric


def fits(
    pieces: list[Piece], matrices: np.ndarray, library: Library, corners: np.ndarray, tolerance: float
) -> np.ndarray:
    """For each piece, the share of its surface within `tolerance` of the blockout."""
    parts = [library.parts[piece.panel.part] for piece in pieces]
    points = np.array([poses.apply(part.to_file, part.samples[:SAMPLES]) for part in parts])
    return (_distances(corners, poses.apply(matrices[:, :3], points)) <= tolerance).mean(1)


def beside_gaps(sheet: Sheet, bare: Raster, corners: np.ndarray, kit: Kit) -> np.ndarray:
    """The faces that reach into the `bare` cells of a sheet. Openings and the edges of floors are no gaps."""
    us, vs = middles(bare.cuts[0]), middles(bare.cuts[1])
    depth = sheet.levels[:, None] - bare.cuts[1][:-1]
    in_floor = ((depth > 0) & (depth <= kit.floor_thickness + NOISE * kit.length)).any(0)
    gaps = Raster(bare.cuts, bare.solid & ~in_floor)
    if not gaps.solid.any():
        return np.zeros(0, int)
    own = corners[sheet.faces][..., [*ACROSS[sheet.axis], sheet.axis]]
    points = PROBES @ own
    is_bare = gaps.at(points[..., 0], points[..., 1]).any(1)
    for face in np.flatnonzero(~is_bare):
        is_bare[face] = np.isfinite(depths(own[face : face + 1], us, vs)[0][gaps.solid]).any()
    return sheet.faces[is_bare]


def out_of_reach(
    corners: np.ndarray, slabs: list[Slab], pieces: list[Piece], kit: Kit, reach: float
) -> np.ndarray:
    """Faces far from every piece, and those that belong to no slab."""
    centres, is_slab, noise = corners.mean(1), np.zeros(len(corners), bool), NOISE * kit.length
    for slab in slabs:
        is_slab |= ((centres >= slab.box[0] - noise) & (centres <= slab.box[1] + noise)).all(1)
        is_slab[slab.faces] = True
    distances = _distances(np.concatenate([_quad(piece) for piece in pieces]), PROBES @ corners)
    return ~is_slab | (distances > reach).any(1)


def _quad(piece: Piece) -> np.ndarray:
    corner = np.tile(piece.box[0], (4, 1))
    u, v = ACROSS[piece.axis]
    corner[1:3, u], corner[2:, v] = piece.box[1, u], piece.box[1, v]
    return corner[np.array([[0, 1, 2], [0, 2, 3]])]


def _distances(corners: np.ndarray, points: np.ndarray) -> np.ndarray:
    heights = heights_of(corners)
    tree = triangles.build_tree(corners[heights > NOISE**2 * heights.max()])
    offsets = triangles.offsets(*tree, np.ascontiguousarray(points.reshape(-1, 3), np.float32))
    return np.linalg.norm(offsets, axis=1).reshape(points.shape[:-1])
