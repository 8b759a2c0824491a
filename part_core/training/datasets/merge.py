"""Meshes that stand where they belong, to distinct parts and their poses."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from part_core.errors import InputError
from part_core.geometry import poses
from part_core.shape import Shape, rotation_between
from part_core.training.datasets.congruence import Body, motion_between
from part_core.training.truth import Truth


def merged(name: str, placed: Sequence[Shape], source: Path) -> Truth:
    """Meshes that a rigid motion takes onto each other become one part. `source` names them in errors."""
    bodies: list[Body] = []
    parts, part, pose = [], [], []
    for shape in placed:
        if shape.is_cloud:
            raise InputError(f"{source}: {shape.name} has no faces, and an assembly is made of meshes")
        body = Body.of(shape.vertices @ rotation_between(shape.up, "z")[:3, :3].T, shape.faces)
        index, motion = _find(body, bodies)
        if index == len(bodies):
            bodies.append(body)
            parts.append(Shape(f"{name}/{shape.name}", body.vertices, body.faces))
        part.append(index)
        pose.append(poses.join(motion[:, :3], motion[:, 3] + body.centre))
    return Truth(name, tuple(parts), np.array(part, np.int64), np.array(pose))


def _find(body: Body, known: Sequence[Body]) -> tuple[int, np.ndarray]:
    """The index of the same body and the pose that takes it onto this one, or else the next free index."""
    for index, other in enumerate(known):
        if (motion := motion_between(other, body)) is not None:
            return index, motion
    return len(known), np.eye(3, 4)
