"""The hot loops' one interface, and the plain arrays that cross it. All lengths are float32."""

from typing import NamedTuple, Protocol

import numpy as np

from part_core.geometry.vectors import ONE, Vector, single

# Columns of Field.surfels. `front` and `back` say how surely each side of the surfel is empty space.
POINT, NORMAL, RADIUS, FLATNESS, FRONT, BACK = 0, 3, 6, 7, 8, 9
SHELL = 255  # in Field.free_space: too near the surface for the grid to say; ask the surfel
FULL = 254  # in Field.free_space: surely empty
CLEARANCE_STEPS = 8  # of Field.clearance in one cell
SCREEN_PROBES = 32  # part samples by which `match` judges a pose
EARLY_PROBES = 8  # of these first ones at most one may stick out,
MAX_MISSES = 3  # and of all at most this many
SIZE_SLACK = single(0.05)  # a rough pose errs by this share of the part's radius
TINY = single(1e-4)  # share of a length below which an offset has no direction of its own
DAMPING = 0.004  # of a Gauss-Newton step; holds still what the surfaces leave free
OUTSIDE_REACH = single(3)  # a sample in empty space is pulled in from this many scales away
COVER_REACH = single(3)  # a target point further than this many scales pulls on nothing
MAX_GROWTH = single(0.25)  # relative change of a scale in one step
PROBE_WEIGHT = single(0.25)  # of part-to-target against target-to-part, which is the exact one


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
    shift: Vector = (ONE, ONE, ONE)  # and along it
    scales: int = 0  # of a part: none, one for all its axes, or three
    most: float = ONE  # that a scale or its inverse may become


RIGID = Freedom()


class Kernels(Protocol):
    """Bound to one Field and one Parts. `part` is (C,) int32 and `pose` is (C, 3, 4).

    A pose may scale a part along its own axes. Distances to it are then those to a tangent plane.
    """

    def on(self, field: Field) -> "Kernels":
        """The same for another target."""

    def match(
        self, anchors: Anchors, sites: Sites, worth: np.ndarray, tolerance: float, keep: int
    ) -> tuple[np.ndarray, ...]:
        """Each site's `keep` best anchors, one a part, and their gains; both (S, keep), -1 and 0 for none.

        A gain is the part's area that lies on the target, weighted by each surfel's `worth`.
        """

    def fit(
        self,
        part: np.ndarray,
        pose: np.ndarray,
        scales: np.ndarray,
        probes: int,
        masks: Masks,
        freedom: Freedom = RIGID,
    ) -> np.ndarray:
        """The poses after one robust Gauss-Newton step for each of `scales`, with `probes` part samples."""

    def probe(self, part: np.ndarray, pose: np.ndarray, probes: int) -> tuple[np.ndarray, ...]:
        """For part samples: nearest surfel, its distance, agreement of normals, free space; (C, probes)."""

    def cover(
        self, part: np.ndarray, pose: np.ndarray, surfels: np.ndarray, reach: float, twist: float
    ) -> np.ndarray:
        """(C, D) distances from the (D,) numbered surfels to each posed part, at most `reach`.

        Normals that disagree add up to `twist`.
        """
