"""Which way is up, from a shape: along the one of its axes on which it looks most like standing."""

from typing import NamedTuple

import numpy as np

from part_core.geometry import poses

JURY = 2000
END = 0.04  # of its height, within which a point is at its top or its foot
# An axis that lies along the file's Y or Z hardly does so by chance: the cosine for that, and its logit.
ALONG, SAVED_UPRIGHT = np.cos(np.radians(4)), 3.0
# Of the `_cues`, fitted by softmax on the training archives and generated shapes.
WEIGHTS = np.array([2.6, 1.0, -0.3, -4.8, 1.7, -5.7, 3.4, 10.6, -10.9])


class Ups(NamedTuple):
    directions: np.ndarray  # (K, 3)
    logits: np.ndarray  # (K,) of each being up

    @classmethod
    def of(cls, points: np.ndarray, normals: np.ndarray, axes: np.ndarray) -> "Ups":
        """Both ways along the columns of `axes`. The points are in random order."""
        directions = np.vstack([axes.T, -axes.T]).astype(np.float64)
        logits = np.array([_cues(points, normals, up) for up in directions]) @ WEIGHTS
        return cls(directions, logits + SAVED_UPRIGHT * (directions[:, 1:].max(1) > ALONG))

    @property
    def likeliest(self) -> np.ndarray:
        return self.directions[self.logits.argmax()]


def _cues(points: np.ndarray, normals: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Its level faces and where they are, its build, and how much of it there is at each end, how spread."""
    local, level = points[:JURY] @ poses.stood(up).T, (normals[:JURY] @ up) ** 2
    low, high = np.quantile(local, [0.003, 0.997], axis=0)
    size = np.linalg.norm(high - low) or 1
    heights = (local[:, 2] - low[2]) / max(high[2] - low[2], 1e-3 * size)
    ends = [local[heights <= END, :2], local[heights >= min(1 - END, heights.max()), :2]]
    return np.array(
        [
            level.mean(),
            (level * (heights - 0.5)).mean(),
            heights.mean() - 0.5,
            (level * (heights - 0.5) ** 2).mean(),
            (high[2] - low[2]) / size,
            *(np.sqrt(len(end) / len(local)) for end in ends),
            *(np.sqrt(np.abs(np.linalg.eigvalsh(np.cov(end.T, bias=True))[0])) / size for end in ends),
        ]
    )
