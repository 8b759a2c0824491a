"""Components in the assembly's frame, and the ways to move, repeat and group lists of them.

X is the width, Y the depth with the front at -Y, and Z is up. Lengths are roughly metres.
"""

from collections.abc import Iterable, Sequence
from math import cos, sin, tau
from typing import NamedTuple

import numpy as np

X, Y, Z = 0, 1, 2
Point = Sequence[float] | np.ndarray


class Component(NamedTuple):
    vertices: np.ndarray  # (V, 3)
    faces: np.ndarray  # (F, 3)
    groups: tuple[str, ...] = ()  # the pre-assembled groups that it may belong to, as "kind" or "kind:which"


Components = list[Component]


def tag(pieces: Components, *groups: str) -> Components:
    return [Component(vertices, faces, own + groups) for vertices, faces, own in pieces]


def move(pieces: Components, x: float = 0, y: float = 0, z: float = 0) -> Components:
    offset = np.array((x, y, z))
    return [Component(vertices + offset, faces, groups) for vertices, faces, groups in pieces]


def transform(pieces: Components, matrix: np.ndarray) -> Components:
    """Apply a (3, 3) matrix that does not mirror."""
    return [Component(vertices @ matrix.T, faces, groups) for vertices, faces, groups in pieces]


def turn(pieces: Components, axis: int, angle: float) -> Components:
    i, j = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(3)
    matrix[i, i], matrix[i, j], matrix[j, i], matrix[j, j] = cos(angle), -sin(angle), sin(angle), cos(angle)
    return transform(pieces, matrix)


def facing_front(pieces: Components) -> Components:
    """Turn +Z to -Y, and +Y to +Z."""
    return turn(pieces, X, tau / 4)


def sideways(pieces: Components) -> Components:
    """Turn +X to +Y, and the front to +X."""
    return turn(pieces, Z, tau / 4)


def mirror(pieces: Components, axis: int) -> Components:
    signs = np.ones(3)
    signs[axis] = -1
    return [Component(vertices * signs, faces[:, ::-1], groups) for vertices, faces, groups in pieces]


def pair(pieces: Components, axis: int = X) -> Components:
    return pieces + mirror(pieces, axis)


def corners(pieces: Components) -> Components:
    return pair(pair(pieces, X), Y)


def around(pieces: Components, count: int, start: float = 0) -> Components:
    return [piece for k in range(count) for piece in turn(pieces, Z, start + tau * k / count)]


def row(pieces: Components, axis: int, offsets: Iterable[float]) -> Components:
    return [p for offset in offsets for p in move(pieces, *(offset * (axis == k) for k in (X, Y, Z)))]


def between(low: float, high: float, count: int) -> list[float]:
    """Evenly spaced values without the two ends."""
    return [low + (high - low) * (k + 1) / (count + 1) for k in range(count)]


def spread(low: float, high: float, count: int) -> list[float]:
    """Evenly spaced values with the two ends; a single one stands in the middle."""
    return [low, *between(low, high, count - 2), high] if count > 1 else between(low, high, count)


def fuse(pieces: Components) -> Components:
    """The pieces as a single one."""
    if len(pieces) < 2:
        return pieces
    starts = np.cumsum([0] + [len(piece.vertices) for piece in pieces[:-1]])
    faces = np.concatenate([piece.faces + start for piece, start in zip(pieces, starts, strict=True)])
    return [Component(np.concatenate([piece.vertices for piece in pieces]), faces, pieces[0].groups)]


def bounds(pieces: Components) -> np.ndarray:
    """The lowest and the highest corner, (2, 3)."""
    vertices = np.concatenate([piece.vertices for piece in pieces])
    return np.array([vertices.min(0), vertices.max(0)])
