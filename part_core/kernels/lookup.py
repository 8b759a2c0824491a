"""Nearest-surface look-ups for one point, from which the compiled kernels are built."""

import math

import numpy as np

from part_core.geometry.compiled import inlined
from part_core.geometry.vectors import (
    HALF,
    ONE,
    ZERO,
    Pose,
    Vector,
    add,
    dot,
    length,
    load,
    scaled,
    single,
    sub,
    times,
    turn,
    turn_back,
)
from part_core.kernels.interface import (
    BACK,
    FLATNESS,
    FRONT,
    FULL,
    NORMAL,
    POINT,
    RADIUS,
    SHELL,
    TINY,
    Field,
    Parts,
)


@inlined
def node_of(field: Field, point: Vector) -> tuple[np.uint32, np.uint32, np.uint32]:
    """The nearest node. The grid's outermost nodes lie well clear of the target."""
    nx, ny, nz = field.nearest.shape
    at = scaled(sub(point, (field.origin[0], field.origin[1], field.origin[2])), ONE / field.cell)
    return (
        np.uint32(min(max(at[0] + HALF, ZERO), single(nx - 1))),
        np.uint32(min(max(at[1] + HALF, ZERO), single(ny - 1))),
        np.uint32(min(max(at[2] + HALF, ZERO), single(nz - 1))),
    )


@inlined
def agreement(field: Field, surfel: int, normal: Vector) -> float:
    """1 for parallel normals or an untrusted one, 0 from 45 degrees."""
    cosine = dot(normal, load(field.surfels, surfel, NORMAL))
    return ONE - field.surfels[surfel, FLATNESS] * min(max(single(2) * (ONE - cosine * cosine), ZERO), ONE)


@inlined
def to_target(field: Field, point: Vector) -> tuple[int, float, Vector, float]:
    """The nearest surfel, the distance to it, the direction away from it, and the free space at `point`."""
    node = node_of(field, point)
    surfel = field.nearest[node]
    normal = load(field.surfels, surfel, NORMAL)
    offset = sub(point, load(field.surfels, surfel, POINT))
    height = dot(offset, normal)
    sideways = sub(offset, scaled(normal, height))
    reach, radius = length(sideways), field.surfels[surfel, RADIUS]
    distance, direction = abs(height), normal if height >= 0 else scaled(normal, -ONE)
    if reach > radius * (ONE + TINY):
        offset = add(scaled(normal, height), scaled(sideways, ONE - radius / reach))
        distance = length(offset)
        direction = scaled(offset, ONE / distance)
    free_space = single(field.free_space[node]) / single(FULL)
    if field.free_space[node] == SHELL:
        free_space = field.surfels[surfel, FRONT] if height >= 0 else field.surfels[surfel, BACK]
    return surfel, distance, direction, free_space


@inlined
def tree_of(parts: Parts, part: int) -> tuple[np.ndarray, np.ndarray]:
    """One part's packed triangles and boxes."""
    packed = parts.triangles[parts.first_triangle[part] : parts.first_triangle[part + 1]]
    return packed, parts.boxes[parts.first_box[part] : parts.first_box[part + 1]]


@inlined
def near_box(parts: Parts, part: int, point: Vector, reach: float) -> bool:
    half = load(parts.half, part, 0)
    return (
        (abs(point[0]) < half[0] + reach)
        & (abs(point[1]) < half[1] + reach)
        & (abs(point[2]) < half[2] + reach)
    )


@inlined
def shrinkage(pose: Pose) -> Vector:
    """One over the square of each scale. Times this, `turn_back` undoes the pose and `turn` takes normals."""
    x, y, z = add(add(times(pose[0], pose[0]), times(pose[1], pose[1])), times(pose[2], pose[2]))
    return ONE / x, ONE / y, ONE / z


@inlined
def in_part_frame(field: Field, surfel: int, pose: Pose, shrink: Vector) -> Vector:
    return times(turn_back(pose, sub(load(field.surfels, surfel, POINT), pose[3])), shrink)


@inlined
def turn_normal(pose: Pose, shrink: Vector, normal: Vector) -> Vector:
    turned = turn(pose, times(normal, shrink))
    return scaled(turned, ONE / length(turned))


@inlined
def true_length(shrink: Vector, offset: Vector) -> float:
    """Of an offset from a part's surface in its own frame."""
    return dot(offset, offset) / (math.sqrt(dot(times(offset, shrink), offset)) + single(1e-30))
