"""The frame in which this package works: Z is up, and walls run along X and Y."""

import numpy as np

from part_core.geometry.sampling import area_vectors
from part_core.shape import Shape, rotation_between

UP = 2
ACROSS = np.array([[1, 2], [0, 2], [0, 1]])  # the axes (u, v) of a plane, by the axis of its normal
SQUARE = np.radians(0.5)  # a face that is turned by more does not lie along an axis


def squared(shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """The (4, 4) matrix from the shape's coordinates to the frame, and its (F, 3, 3) triangles there."""
    upright = rotation_between(shape.up, "z")
    centre = shape.vertices.mean(0)
    corners = (shape.triangles() - centre) @ upright[:3, :3].T
    turn = about_up(-_heading(corners))
    return turn @ upright @ translation(-centre), corners @ turn[:3, :3].T


def about_up(angle: float) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:2, :2] = np.round([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]], 15)
    return matrix


def translation(shift: np.ndarray) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, 3] = shift
    return matrix


def weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    order = np.argsort(values)
    running = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(running, running[-1] / 2)]])


def _heading(corners: np.ndarray) -> float:
    """The commonest direction of the upright faces, or without any, of the edges; within 45 degrees of X."""
    vectors = area_vectors(corners)
    vectors = vectors[np.abs(vectors[:, UP]) < SQUARE * np.linalg.norm(vectors, axis=1)]
    if not len(vectors):
        vectors = _outline(corners)
    length = np.hypot(vectors[:, 0], vectors[:, 1])
    if not length.any():
        return 0.0
    folded = np.exp(4j * np.arctan2(vectors[:, 1], vectors[:, 0]))  # quarter turns apart are equal
    bins = np.rint(np.angle(folded) / (4 * SQUARE)).astype(int) % round(np.pi / 2 / SQUARE)
    peak = np.exp(4j * SQUARE * np.bincount(bins, length).argmax())
    offsets = np.angle(folded / peak)
    near = np.abs(offsets) < 8 * SQUARE
    return float(np.angle(peak * np.exp(1j * weighted_median(offsets[near], length[near]))) / 4)


def _outline(corners: np.ndarray) -> np.ndarray:
    """The edges that only one face has."""
    following = np.roll(corners, 1, axis=1)
    middles = (corners + following).reshape(-1, 3)
    _, first, count = np.unique(middles, axis=0, return_index=True, return_counts=True)
    return (corners - following).reshape(-1, 3)[first[count == 1] if (count == 1).any() else first]
