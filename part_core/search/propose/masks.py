"""Parts for sets of target points that may each be one whole part, posed by the shape of the set alone.

These poses are not screened or snapped, which would lose a thin part to the neighbour that it lies on,
and a bent rod to the space around it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from part_core.geometry import poses
from part_core.geometry.boxes import Boxes, oriented_boxes, principal_boxes
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.search.propose import sites, variants

LEAST_POINTS = 6  # evidence points of a mask
SMOOTHING, OUTLYING = 4, 2.5  # a point is outlying if that neighbour is this many times as far as is usual
ALIKE_PARTS = 2  # placed in each mask by their boxes, and as many by their moments
SCALED_PARTS = 6  # and as many again if parts may be scaled


@dataclass(frozen=True, eq=False)
class Masks:
    label: np.ndarray  # (B,) of those that are large enough
    boxes: Boxes  # the smallest
    moments: Boxes  # of `principal_boxes`

    @classmethod
    def of(cls, context: SearchContext, owner: np.ndarray) -> "Masks | None":
        """From each evidence point's label, or -1."""
        surface, label = context.surface, np.flatnonzero(np.bincount(owner + 1)[1:] >= LEAST_POINTS)
        if not len(label):
            return None
        cores = [_core(surface.points[owner == each]) for each in label]
        hints = np.broadcast_to(surface.axes.T[:2], (len(cores), 2, 3))
        return cls(label, oriented_boxes(cores, hints, sites.BOX_POINTS), principal_boxes(cores))

    def filled(
        self, context: SearchContext, offered: np.ndarray, origin: str
    ) -> tuple[Candidates, np.ndarray]:
        """Of each mask's (B, K) `offered` parts, those most like it, and the label of each."""
        half = context.library.table.half
        canonical = Boxes(np.broadcast_to(np.eye(3, 4), (len(half), 3, 4)), half)
        found, labels, flips = [], [], variants.handed(context, variants.FLIPS)
        for own, theirs in ((self.boxes, canonical), (self.moments, context.library.moments)):
            likest = variants.unlikeness(context, own.half, theirs.half[offered]).argsort(1, kind="stable")
            part = np.take_along_axis(offered, likest[:, :ALIKE_PARTS], 1)
            mask, rank, turn = np.indices((*part.shape, len(flips))).reshape(3, -1)
            frame = poses.join(own.pose[mask, :, :3] @ flips[turn], own.pose[mask, :, 3])
            pose = poses.compose(frame, poses.invert(theirs.pose[part[mask, rank]]))
            found.append(Candidates.of(part[mask, rank], pose, origin))
            labels.append(self.label[mask])
        if context.constraints.scales:
            scaled, mask = variants.scaled_to(context, self.boxes, SCALED_PARTS, origin)
            found, labels = [*found, scaled], [*labels, self.label[mask]]
        return Candidates.join(found), np.concatenate(labels)


def _core(points: np.ndarray) -> np.ndarray:
    """A mask's points less the outlying ones, which would blow up its box."""
    gaps = cKDTree(points).query(points, [SMOOTHING])[0][:, 0]
    return points[gaps <= OUTLYING * np.median(gaps)]
