"""Flat regions, held exactly: cells of unequal size, cut wherever the region has a corner."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from part_core.geometry.compiled import compiled
from part_core.modular.frame import weighted_median

INSET = 0.2  # of a cell's side: it is solid if the four points this far in from its corners are
ON_EDGE = 1e-6  # barycentric; keeps a point on the edge between two triangles from missing both

Cuts = tuple[np.ndarray, np.ndarray]  # rising, along u and along v


@dataclass(frozen=True, eq=False)
class Raster:
    cuts: Cuts
    solid: np.ndarray  # (U, V) bool, between the cuts

    @classmethod
    def of(cls, corners: np.ndarray, cuts: Cuts) -> "Raster":
        """The cells that (T, 3, 2) triangles cover whole."""
        us, vs = ((cut[:-1, None] + np.diff(cut)[:, None] * [INSET, 1 - INSET]).ravel() for cut in cuts)
        flat = np.concatenate([corners, np.zeros((len(corners), 3, 1))], axis=2)
        is_hit = np.isfinite(depths(flat, us, vs)[0])
        return cls(cuts, is_hit.reshape(len(us) // 2, 2, len(vs) // 2, 2).all((1, 3)))

    @property
    def areas(self) -> np.ndarray:
        return np.outer(np.diff(self.cuts[0]), np.diff(self.cuts[1]))

    @property
    def bounds(self) -> np.ndarray:
        """(2, 2) the low and the high corner."""
        return np.column_stack([cut[[0, -1]] for cut in self.cuts])

    def at(self, us: np.ndarray, vs: np.ndarray) -> np.ndarray:
        """Whether each point is solid. The coordinates broadcast."""
        return np.pad(self.solid, 1)[np.searchsorted(self.cuts[0], us), np.searchsorted(self.cuts[1], vs)]

    def recut(self, cuts: Cuts) -> "Raster":
        return Raster(cuts, self.at(middles(cuts[0])[:, None], middles(cuts[1])))

    def moved(self, us: np.ndarray, vs: np.ndarray) -> "Raster":
        """With its cuts at these places. Cells that shrink to nothing go."""
        us, vs = np.maximum.accumulate(us), np.maximum.accumulate(vs)
        return Raster((np.unique(us), np.unique(vs)), self.solid[np.diff(us) > 0][:, np.diff(vs) > 0])

    def simplified(self) -> "Raster":
        """Without the cuts at which nothing changes."""
        padded = np.pad(self.solid, 1)
        us, vs = self.cuts[0][np.diff(padded, axis=0).any(1)], self.cuts[1][np.diff(padded, axis=1).any(0)]
        return self.recut((us, vs))

    def islands(self) -> list["Raster"]:
        if not self.solid.any():
            return []
        label, _ = ndimage.label(self.solid)
        return [
            Raster(
                (self.cuts[0][u.start : u.stop + 1], self.cuts[1][v.start : v.stop + 1]),
                label[u, v] == number,
            ).simplified()
            for number, (u, v) in enumerate(ndimage.find_objects(label), 1)
        ]

    def openings(self) -> "Raster":
        """What is empty under a lintel and between two jambs: the doors and windows of a wall."""
        above = np.logical_or.accumulate(self.solid[:, ::-1], axis=1)[:, ::-1]
        left, right = np.logical_or.accumulate(self.solid), np.logical_or.accumulate(self.solid[::-1])[::-1]
        return Raster(self.cuts, ~self.solid & above & left & right)

    def width(self) -> float:
        """How wide the region is at a usual place. That of the tops of walls is their thickness."""
        along = _runs(self.solid, np.diff(self.cuts[0])), _runs(self.solid.T, np.diff(self.cuts[1])).T
        return weighted_median(np.minimum(*along)[self.solid], self.areas[self.solid])


def middles(cut: np.ndarray) -> np.ndarray:
    return (cut[:-1] + cut[1:]) / 2


def distinct(values: np.ndarray, tolerance: float) -> np.ndarray:
    """The values, rising, less those within `tolerance` of one that is kept."""
    kept: list[float] = []
    for value in np.unique(values).tolist():
        if not kept or value - kept[-1] > tolerance:
            kept.append(value)
    return np.array(kept)


def _runs(solid: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """For each cell, the length of the unbroken run along the first axis that holds it."""
    label, _ = ndimage.label(solid, [[0, 1, 0]] * 3)
    return np.bincount(label.ravel(), np.repeat(sides, solid.shape[1]))[label]


@compiled
def depths(corners: np.ndarray, us: np.ndarray, vs: np.ndarray) -> np.ndarray:
    """(2, U, V) the least and the greatest third coordinate of (T, 3, 3) triangles over each point (u, v)."""
    found = np.full((2, len(us), len(vs)), np.inf)
    found[1] = -np.inf
    for t in range(len(corners)):
        u, v, w = corners[t, :, 0], corners[t, :, 1], corners[t, :, 2]
        area = (u[1] - u[0]) * (v[2] - v[0]) - (u[2] - u[0]) * (v[1] - v[0])
        if area == 0:
            continue
        first, last = np.searchsorted(vs, v.min()), np.searchsorted(vs, v.max())
        for i in range(np.searchsorted(us, u.min()), np.searchsorted(us, u.max())):
            for j in range(first, last):
                b = ((us[i] - u[0]) * (v[2] - v[0]) - (u[2] - u[0]) * (vs[j] - v[0])) / area
                c = ((u[1] - u[0]) * (vs[j] - v[0]) - (us[i] - u[0]) * (v[1] - v[0])) / area
                if min(b, c, 1 - b - c) >= -ON_EDGE:
                    depth = w[0] + b * (w[1] - w[0]) + c * (w[2] - w[0])
                    found[0, i, j], found[1, i, j] = min(found[0, i, j], depth), max(found[1, i, j], depth)
    return found
