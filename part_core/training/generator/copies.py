"""Find the instances that are rigid copies of each other, and store each such part once."""

from collections.abc import Iterator
from itertools import permutations, product

import numpy as np
from scipy.spatial import cKDTree

from part_core.shape import Shape
from part_core.training.truth import Truth

from .components import Components

TOLERANCE = 1e-3  # share of a part's RMS radius; covers poses that were stored in single precision
_SIGNED = np.array(
    [np.eye(3)[list(p)] * s for p in permutations(range(3)) for s in product((1, -1), repeat=3)]
)
_TURNS, _REFLECTIONS = _SIGNED[np.linalg.det(_SIGNED) > 0], _SIGNED[np.linalg.det(_SIGNED) < 0]
_PROBES = np.array([(0.81, 0.33, 0.49), (-0.27, 0.88, 0.39), (0.45, -0.56, 0.7)]).T  # on no plane of symmetry
_IDENTITY = np.eye(3)


def collect(name: str, instances: Components) -> Truth:
    """A part is its first instance, moved to the origin."""
    parts: list[Shape] = []
    radii: list[float] = []
    part, pose = np.empty(len(instances), np.int64), np.empty((len(instances), 3, 4))
    for k, (vertices, faces, _) in enumerate(instances):
        centre = vertices.sum(0) / len(vertices)
        local = vertices - centre
        radius = float(np.vdot(local, local) / len(local)) ** 0.5
        for index, known in enumerate(parts):
            alike = len(known.vertices) == len(local) and len(known.faces) == len(faces)
            if alike and abs(radii[index] - radius) < TOLERANCE * radius:
                rotation = _rotation(known.vertices / radius, local / radius)
                if rotation is not None:
                    break
        else:
            index, rotation = len(parts), _IDENTITY
            parts.append(Shape(f"{name}/{index}", local, faces))
            radii.append(radius)
        part[k], pose[k, :, :3], pose[k, :, 3] = index, rotation, centre
    return Truth(name, tuple(parts), part, pose)


def _rotation(source: np.ndarray, target: np.ndarray) -> np.ndarray | None:
    """A rotation that takes one centred set of vertices onto the other, if there is one."""
    if np.abs(source - target).max() < TOLERANCE:
        return _IDENTITY
    u, _, vt = np.linalg.svd(target.T @ source)
    fit = u @ vt
    in_order = np.abs(source @ fit.T - target).max() < TOLERANCE
    if in_order and np.linalg.det(fit) > 0:
        return fit
    wanted, tree = _moments(target, _IDENTITY[None]), cKDTree(target)
    for rotations in _candidates(source, fit) if in_order else [_TURNS]:
        best = rotations[np.abs(_moments(source, rotations) - wanted).sum(1).argmin()]
        if tree.query(source @ best.T, distance_upper_bound=TOLERANCE)[0].max() < TOLERANCE:
            return best
    return None


def _candidates(source: np.ndarray, reflection: np.ndarray) -> Iterator[np.ndarray]:
    """A mirrored copy is also a turned one if the part has a plane of symmetry to undo the mirror."""
    normals = np.linalg.eigh(source.T @ source)[1].T
    yield reflection @ (_IDENTITY - 2 * normals[:, :, None] * normals[:, None])
    yield reflection @ _REFLECTIONS


def _moments(vertices: np.ndarray, rotations: np.ndarray) -> np.ndarray:
    """A signature, (R, 3), of the vertices under each rotation that ignores their order."""
    heights = (_PROBES.T @ rotations).reshape(-1, 3) @ vertices.T
    return (heights * heights * (1 + heights)).sum(1).reshape(-1, 3)
