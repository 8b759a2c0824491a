"""The plain arrays that kernels work on. All lengths are float32."""

from typing import NamedTuple

import numpy as np

from part_core.geometry.vectors import ONE, Vector, single

# Columns of Field.surfels. `front` and `back` say how surely each side of the surfel is empty space.
POINT, NORMAL, RADIUS, FLATNESS, FRONT, BACK = 0, 3, 6, 7, 8, 9
SHELL = 255  # in Field.free_space: too near the surface for the grid to say; ask the surfel
FULL = 254  # in Field.free_space: surely empty
CLEARANCE_STEPS = 8  # of Field.clearance in one cell
TINY = single(1e-4)  # share of a length below which an offset has no direction of its own


class Field(NamedTuple):
    """A target as surfels, which are small discs on its surface, and grids that find them."""

    surfels: np.ndarray  # (N, 10); every prefix is an even sample
    nearest: np.ndarray  # (X, Y, Z) int32, each node's nearest surfel
    free_space: np.ndarray  # (X, Y, Z) uint8, 0 for buried or unseen up to FULL, or SHELL
    clearance: np.ndarray  # (X, Y, Z) uint8, distance to the surface times `free_space`
    origin: np.ndarray  # (3,) of node (0, 0, 0)
    cell: float  # float32, like the next two
    area: float
    slack: float  # distances to surfels err by about this much


class Parts(NamedTuple):
    """A library's M parts, each in its canonical frame."""

    samples: np.ndarray  # (M, S, 3); every prefix is well spread
    normals: np.ndarray  # (M, S, 3)
    area: np.ndarray  # (M,)
    half: np.ndarray  # (M, 3) half sides of the box
    triangles: np.ndarray  # (T, 12) of all parts; see geometry.triangles
    first_triangle: np.ndarray  # (M + 1,) int64
    boxes: np.ndarray  # (B, 6) of all parts' trees
    first_box: np.ndarray  # (M + 1,) int64


class Anchors(NamedTuple):
    """Frames on parts."""

    part: np.ndarray  # (A,) int32
    pose: np.ndarray  # (A, 3, 4), part to frame


class Sites(NamedTuple):
    """Frames on the target, each to be tried with a run of anchors: site after anchor is a part's pose."""

    pose: np.ndarray  # (S, 3, 4), frame to target
    start: np.ndarray  # (S,) int64
    stop: np.ndarray  # (S,) int64


class Masks(NamedTuple):
    """Which of the first surfels pull on each of C poses: Eq. 10's segmentation."""

    leading: np.ndarray  # (C,) int64; only this many leading surfels are looked at
    label: np.ndarray  # (C,) int32; -1 accepts every surfel
    owner: np.ndarray  # (N,) int32, each surfel's label


class Freedom(NamedTuple):
    """What a fit may change."""

    turn: Vector = (ONE, ONE, ONE)  # 1 about each axis of the target, or 0
    scales: int = 0  # of a part: none, one for all its axes, or three
    most: float = ONE  # that a scale or its inverse may become


RIGID = Freedom()


class Reaches(NamedTuple):
    """Distances from the target by which a part's samples are judged."""

    on: float  # within this one a sample lies on the target
    gain: float  # and within this one it earns some of its surfel's worth
    misfit: float  # from this one it counts as standing in free space,
    ramp: float  # and wholly so this much further out


class Grading(NamedTuple):
    """From a target point's distance to a part, to its quality."""

    reach: float
    twist: float  # normals that disagree add up to this much
    qualities: np.ndarray  # (256,) uint8, at even steps up to `reach`
