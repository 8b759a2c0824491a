"""Three-vectors as tuples, which compiled loops keep in registers."""

import math
from collections.abc import Callable
from typing import cast

import numpy as np

from part_core.geometry.compiled import inlined

Vector = tuple[float, float, float]
Pose = tuple[Vector, Vector, Vector, Vector]  # the rotation's rows, then the translation
# Python floats would widen the arithmetic to float64. To the type checker both are just `float`.
single = cast(Callable[[float], float], np.float32)
ZERO, HALF, ONE = single(0), single(0.5), single(1)


@inlined
def load(table: np.ndarray, row: int, column: int) -> Vector:
    """`row` may not be negative. Unsigned, it saves the check for that."""
    at = np.uint64(row)
    return table[at, column], table[at, column + 1], table[at, column + 2]


@inlined
def load_at(table: np.ndarray, block: int, row: int) -> Vector:
    first, at = np.uint64(block), np.uint64(row)
    return table[first, at, 0], table[first, at, 1], table[first, at, 2]


@inlined
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inlined
def sub(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inlined
def times(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inlined
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def length(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@inlined
def load_pose(poses: np.ndarray, index: int) -> Pose:
    """From a (K, 3, 4) array."""
    shift = poses[index, 0, 3], poses[index, 1, 3], poses[index, 2, 3]
    return load_at(poses, index, 0), load_at(poses, index, 1), load_at(poses, index, 2), shift


@inlined
def store_pose(poses: np.ndarray, index: int, pose: Pose) -> None:
    for row in range(3):
        poses[index, row, 0], poses[index, row, 1], poses[index, row, 2] = pose[row]
        poses[index, row, 3] = pose[3][row]


@inlined
def turn(pose: Pose, a: Vector) -> Vector:
    return dot(pose[0], a), dot(pose[1], a), dot(pose[2], a)


@inlined
def turn_back(pose: Pose, a: Vector) -> Vector:
    return add(add(scaled(pose[0], a[0]), scaled(pose[1], a[1])), scaled(pose[2], a[2]))


@inlined
def move(pose: Pose, a: Vector) -> Vector:
    return add(turn(pose, a), pose[3])


@inlined
def compose(outer: Pose, inner: Pose) -> Pose:
    return (
        turn_back(inner, outer[0]),
        turn_back(inner, outer[1]),
        turn_back(inner, outer[2]),
        move(outer, inner[3]),
    )
