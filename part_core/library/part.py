"""Everything about one part that does not depend on the target."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from part_core.geometry import poses, triangles
from part_core.geometry.boxes import oriented_boxes
from part_core.geometry.keypoints import keypoints
from part_core.geometry.normals import crease_frames, dominant_directions, snapped, splat
from part_core.geometry.rounding import Rounding
from part_core.geometry.sampling import area_vectors, distinct, farthest_points, sample_triangles
from part_core.shape import Shape

VERSION = 4  # of what `Part.analyse` computes; it is part of the cache's key
DENSE = 2048  # random samples from which the spread ones are picked
SAMPLES = 256
FRAMES = 64  # leading samples that get a crease frame
MAX_CLOUD_POINTS = 5000
SOLID_CELLS, SOLID_POINTS = 12, 4000  # along each side of the box, and samples that mark the surface in them
MIN_THICKNESS = 1e-3  # of the longest side; gives a flat part a box


@dataclass(frozen=True)
class Part:
    """In the canonical frame: centred in the minimum oriented box, longest side along x, at true size."""

    to_file: np.ndarray  # (3, 4) float64, canonical frame to the part's own coordinates
    half: np.ndarray  # (3,) half sides of the box
    area: np.ndarray  # (1,)
    samples: np.ndarray  # (SAMPLES, 3); every prefix is well spread
    normals: np.ndarray  # (SAMPLES, 3)
    frames: np.ndarray  # (FRAMES, 3, 4)
    triangles: np.ndarray  # (T, 12) and
    boxes: np.ndarray  # (B, 6): the tree of geometry.triangles
    keypoints: np.ndarray  # (K, 3, 3) float64, in the part's own coordinates
    rounding: np.ndarray  # (2,) its `Rounding`

    @classmethod
    def analyse(cls, shape: Shape) -> "Part":
        rng = np.random.default_rng(0)
        corners = _surface_of(shape, rng)
        dense, normals, area = sample_triangles(corners, DENSE, rng)
        spread = farthest_points(dense.astype(np.float32), SAMPLES)
        vertices = corners.reshape(-1, 3)
        outline = vertices if len(vertices) <= 2 * SAMPLES else dense[spread]
        hints = dominant_directions(normals[:128], 5)[None]
        (to_file,), (half,) = oriented_boxes([np.vstack([outline, vertices])], hints, len(outline))
        half = np.maximum(half, MIN_THICKNESS * half[0]).astype(np.float32)

        to_canonical = poses.invert(to_file)
        dense = poses.apply(to_canonical, dense).astype(np.float32)
        normals = (normals @ to_file[:, :3]).astype(np.float32)
        packed, boxes = triangles.build_tree(poses.apply(to_canonical, corners))

        samples, normals = dense[spread], normals[spread]
        around = normals[cKDTree(samples).query(samples[:FRAMES], 16)[1]]
        axes = np.eye(3, dtype=np.float32)
        frames = snapped(crease_frames(samples[:FRAMES], normals[:FRAMES], around, axes), axes)
        marks = keypoints(corners), np.array(Rounding.of(shape.vertices))
        return cls(
            to_file, half, np.array([area], np.float32), samples, normals, frames, packed, boxes, *marks
        )

    def offsets(self, pose: np.ndarray, points: np.ndarray) -> np.ndarray:
        """(N, 3) points less their nearest on the part, with its canonical frame at `pose`.

        Under a stretch they are the nearest before it.
        """
        return triangles.offsets(self.triangles, self.boxes, _local(pose, points)) @ pose[:, :3].T

    def distances(self, pose: np.ndarray, points: np.ndarray) -> np.ndarray:
        return np.linalg.norm(self.offsets(pose, points), axis=1)

    def contains(self, pose: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Whether each point lies well within the part, which encloses it along its axes."""
        cells = np.floor((_local(pose, points) / self.half + 1) * (SOLID_CELLS / 2)).astype(np.int64)
        return self._solid[tuple(np.clip(cells, 0, SOLID_CELLS - 1).T)]

    @cached_property
    def _solid(self) -> np.ndarray:
        """Parts are often open, so there is no flood fill; five sides of six are enough."""
        corner, b, c = self.triangles[:, :9].reshape(-1, 3, 3).swapaxes(0, 1) / self.half
        points = sample_triangles(
            np.stack([corner, corner + b, corner + c], 1), SOLID_POINTS, np.random.default_rng(0)
        )[0]
        shell = np.zeros((SOLID_CELLS,) * 3, bool)
        shell[tuple(np.clip(((points + 1) * (SOLID_CELLS / 2)).astype(np.int64), 0, SOLID_CELLS - 1).T)] = (
            True
        )
        sides = sum(
            np.flip(np.flip(shell, way).cumsum(axis) > 0, way) * 1 for axis in range(3) for way in ((), axis)
        )
        return ~shell & (sides >= 5) & np.pad(np.ones((SOLID_CELLS - 2,) * 3, bool), 1)


def _local(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    return ((points - pose[:, 3]) @ np.linalg.inv(pose[:, :3]).T).astype(np.float32)


def _surface_of(shape: Shape, rng: np.random.Generator) -> np.ndarray:
    """Triangles (T, 3, 3) without slivers, a doubled face counted once."""
    if shape.is_cloud:
        return splat(rng.permutation(np.unique(shape.vertices, axis=0))[:MAX_CLOUD_POINTS])
    corners = shape.triangles()
    areas = np.linalg.norm(area_vectors(corners), axis=1)
    corners = corners[areas > 1e-7 * areas.max()]
    return corners[distinct(corners)]
