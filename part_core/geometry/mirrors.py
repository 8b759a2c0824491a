"""The planes in which a sampled surface mirrors itself."""

import numpy as np
from scipy.spatial import cKDTree

from part_core.geometry.poses import apply, join, stood, unit

HEADINGS = 60  # upright planes tried, over half a turn
TRIED_POINTS, FITTED_POINTS = 48, 400
REACHES = (0.06, 0.03, 0.02)  # of the radius; a point's image has a partner within these, step by step
LEAST_SHARE = 0.6  # of the points, whose images must have partners; a scan lacks some
PLANES = 3


def mirrors(tree: cKDTree, up: np.ndarray, axes: np.ndarray, radius: float) -> np.ndarray:
    """(P, 3, 4) reflections, the truest first, in upright planes or those across the columns of `axes`.

    The points of `tree` are in random order.
    """
    angles, level = np.arange(HEADINGS) * np.pi / HEADINGS, stood(up)[:2]
    normals = np.vstack([axes.T, np.column_stack([np.cos(angles), np.sin(angles)]) @ level])
    low, high = np.quantile(tree.data[: 4 * FITTED_POINTS] @ normals.T, [0.02, 0.98], axis=0)
    tried = _reflections(normals, (low + high) / 2)
    gaps = tree.query(apply(tried, tree.data[:TRIED_POINTS]), distance_upper_bound=REACHES[0] * radius)[0]
    left = np.argsort(np.minimum(gaps, REACHES[0] * radius).mean(1), kind="stable")
    found = []
    for _ in range(PLANES):
        if not len(left):
            break
        normal = normals[left[0]]
        reflection, share = _fitted(tree, tried[left[0]], normal, radius)
        if share >= LEAST_SHARE:
            found.append(reflection)
        left = left[np.abs(normals[left] @ normal) < np.cos(np.radians(15))]
    return np.array(found, np.float32).reshape(-1, 3, 4)


def _reflections(normals: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    rotation = np.eye(3) - 2 * normals[..., None] * normals[..., None, :]
    return join(rotation, 2 * offsets[..., None] * normals)


def _fitted(
    tree: cKDTree, reflection: np.ndarray, normal: np.ndarray, radius: float
) -> tuple[np.ndarray, float]:
    """The plane halfway between points and their partners, and the share that have one."""
    points, spacing = tree.data[:FITTED_POINTS], np.median(tree.query(tree.data[:TRIED_POINTS], [2])[0])
    for reach in REACHES:
        gaps, partner = tree.query(apply(reflection, points), distance_upper_bound=reach * radius + spacing)
        paired = np.isfinite(gaps)
        if not paired.any():
            break
        own, other = points[paired], tree.data[partner[paired]]
        normal = unit(((own - other) @ normal) @ (own - other) + 1e-9 * radius**2 * normal)
        reflection = _reflections(normal, ((own + other) @ normal).mean() / 2)
    return reflection, float(paired.mean())
