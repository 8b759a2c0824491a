"""Rigid poses as (..., 3, 4) arrays [R | t]: the top of the matrices described in `assembly`."""

from itertools import permutations, product

import numpy as np


def _cube_turns() -> np.ndarray:
    signed = [
        np.eye(3)[list(order)] * signs
        for order in permutations(range(3))
        for signs in product((1, -1), repeat=3)
    ]
    return np.array([turn for turn in signed if np.linalg.det(turn) > 0], np.float32)


TURNS = _cube_turns()  # (24, 3, 3), the identity first


def join(rotation: np.ndarray, translation: np.ndarray) -> np.ndarray:
    return np.concatenate([rotation, translation[..., None]], axis=-1)


def apply(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(..., 3, 4) on (..., N, 3)."""
    return points @ pose[..., :3].swapaxes(-1, -2) + pose[..., None, :, 3]


def invert(pose: np.ndarray) -> np.ndarray:
    back = pose[..., :3].swapaxes(-1, -2)
    return np.concatenate([back, -back @ pose[..., 3:]], axis=-1)


def compose(outer: np.ndarray, inner: np.ndarray) -> np.ndarray:
    pose = outer[..., :3] @ inner
    pose[..., 3] += outer[..., 3]
    return pose


def scales(pose: np.ndarray) -> np.ndarray:
    """(..., 3) of a pose that scales along its own axes."""
    return np.sqrt(np.einsum("...ij,...ij->...j", pose[..., :3], pose[..., :3]))


def about_z(angle: np.ndarray | float) -> np.ndarray:
    """(..., 3, 3) rotations."""
    cos, sin = np.cos(angle), np.sin(angle)
    rows = np.broadcast_arrays(cos, -sin, 0, sin, cos, 0, 0, 0, 1)
    return np.stack(rows, -1).reshape(*np.shape(angle), 3, 3)


def shifted(pose: np.ndarray, shift: np.ndarray) -> np.ndarray:
    return join(pose[..., :3], pose[..., 3] + shift)


def to_matrix(pose: np.ndarray) -> np.ndarray:
    return np.vstack([pose, [0, 0, 0, 1]])


def nearest_rotation(matrix: np.ndarray) -> np.ndarray:
    u, _, vt = np.linalg.svd(matrix)
    u[..., 2] *= np.sign(np.linalg.det(u @ vt))[..., None]
    return u @ vt


def align(source: np.ndarray, destination: np.ndarray) -> np.ndarray:
    """The pose that takes (..., N, 3) points closest to their partners (Kabsch)."""
    a, b = source.mean(-2, keepdims=True), destination.mean(-2, keepdims=True)
    rotation = nearest_rotation((destination - b).swapaxes(-1, -2) @ (source - a))
    return join(rotation, (b - a @ rotation.swapaxes(-1, -2))[..., 0, :])


def unit(vectors: np.ndarray) -> np.ndarray:
    """A zero vector stays zero."""
    norm = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return vectors / np.maximum(norm, np.finfo(vectors.dtype).tiny)


def perpendicular(directions: np.ndarray) -> np.ndarray:
    """Some unit vector at right angles to each of (N, 3) directions."""
    return unit(np.cross(directions, np.eye(3, dtype=directions.dtype)[np.abs(directions).argmin(1)]))


def stood(up: np.ndarray) -> np.ndarray:
    """A rotation that takes this unit vector to z, and keeps x as nearly as it can."""
    x = np.eye(3)[int(abs(up[0]) > 0.9)]
    x = unit(x - up * (x @ up))
    return np.array([x, np.cross(up, x), up])


def frames(origin: np.ndarray, x: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Poses, local to outer, from (N, 3) origins and perpendicular unit axes."""
    return np.stack([x, np.cross(z, x), z, origin], axis=-1)
