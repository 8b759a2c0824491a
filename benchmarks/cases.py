"""Targets that share one library, and their true parts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from typing import Literal

import numpy as np
import trimesh
from scipy import ndimage
from scipy.spatial.transform import Rotation

from benchmarks import scans
from benchmarks.scoring import Placed, true_parts
from part_core.demo.skin import surface_net
from part_core.errors import InputError
from part_core.geometry import poses, triangles
from part_core.geometry.sampling import area_vectors, sample_triangles
from part_core.paper.network.inputs import POINTS
from part_core.shape import Shape
from part_core.training import targets
from part_core.training.datasets import open_dataset
from part_core.training.generator import generate
from part_core.training.specimen import normalised, reframed, soup
from part_core.training.truth import Truth

Form = Literal["skin", "cloud", "scan", "remeshed", "captured", "view"]
FIRST_SEED = 100_000  # neither trained nor validated on
MAX_INSTANCES = 20  # of a target, as in the paper
OWN_SHARE = 0.8  # of the smallest library, at most, are the targets' own parts
PIXELS, MAX_FACES = 360, 20_000  # across a depth picture; of a whole thing
SKIN_CELL = 1 / 80  # of the radius


@dataclass(frozen=True)
class Suite:
    """`truths` are at radius 1 and a random heading, and their parts at a random turn."""

    truths: Sequence[Truth]
    others: Iterator[Shape]

    @classmethod
    def of(cls, data: str, shapes: int, parts: int, seed: int) -> "Suite":
        """Up to `shapes` assemblies of `data`, or generated ones, that fit in a library of `parts`."""
        rng = np.random.default_rng(seed)
        source = (_disguised(truth, rng) for truth in _assemblies(data, rng))
        truths: list[Truth] = []
        for truth in (truth for truth in source if len(truth.part) <= MAX_INSTANCES):
            if truths and sum(len(each.parts) for each in (*truths, truth)) > OWN_SHARE * parts:
                break
            truths.append(truth)
            if len(truths) == shapes:
                break
        return cls(truths, (part for truth in source for part in truth.parts))

    def kit(self, size: int) -> list[Shape]:
        """The targets' own parts, then others. Any prefix that holds the own ones is a library too."""
        own = [part for truth in self.truths for part in truth.parts]
        parts = [*own, *islice(self.others, max(size - len(own), 0))]
        if len(parts) < size:
            raise InputError(f"the data has only {len(parts):,} parts, and {size:,} are wanted")
        return [replace(part, name=f"p{number:05}") for number, part in enumerate(parts)]


def target(truth: Truth, form: Form, seed: int) -> Shape:
    rng = np.random.default_rng(seed)
    corners, owner = soup(truth)
    match form:
        case "skin":
            return Shape(truth.name, *_skin(corners, rng))
        case "remeshed":
            return Shape(truth.name, *scans.rounded(_skin(corners, rng), rng))
        case "captured":
            return Shape(truth.name, *scans.captured(_skin(corners, rng), rng)).without_loose_vertices()
        case "view":
            distance, noise = rng.uniform(2, 4), rng.uniform(0.001, 0.004)
            return Shape(truth.name, scans.picture(corners, rng, distance, PIXELS, noise))
    return Shape(truth.name, targets.sample(corners, owner, form, POINTS, rng)[0])


def case(truth: Truth, form: Form, seed: int) -> tuple[Shape, Placed]:
    """A target and its true parts. What a sensor made is saved at any angle."""
    upright = target(truth, form, seed), true_parts(truth)
    return tumbled(*upright, np.random.default_rng(seed)) if form in ("scan", "captured", "view") else upright


def tumbled(shape: Shape, true: Placed, rng: np.random.Generator) -> tuple[Shape, Placed]:
    turn = poses.join(Rotation.from_quat(rng.normal(size=4)).as_matrix(), rng.normal(size=3))
    moved = replace(shape, vertices=poses.apply(turn, shape.vertices))
    return moved, [(part, poses.compose(turn, pose)) for part, pose in true]


def whole(data: str, shapes: int, seed: int) -> list[Truth]:
    """Assemblies that are light enough to be one part each."""
    source = _assemblies(data, np.random.default_rng([seed, 1]))
    return list(islice((t for t in source if sum(len(t.parts[p].faces) for p in t.part) < MAX_FACES), shapes))


def write(folder: Path, shapes: Sequence[Shape]) -> None:
    folder.mkdir(parents=True)
    for number, shape in enumerate(shapes):
        trimesh.Trimesh(shape.vertices, shape.faces, process=False).export(folder / f"{number:05}.ply")


def _assemblies(data: str, rng: np.random.Generator) -> Iterator[Truth]:
    if not data:
        return map(generate, count(FIRST_SEED + int(rng.integers(2**30))))
    dataset = open_dataset(data, "all")
    return (dataset[index] for index in rng.permutation(len(dataset)).tolist())


def _disguised(truth: Truth, rng: np.random.Generator) -> Truth:
    turn = poses.join(Rotation.from_rotvec([0, 0, rng.uniform(0, 2 * np.pi)]).as_matrix(), np.zeros(3))
    return reframed(normalised(replace(truth, pose=poses.compose(turn, truth.pose))), rng)


def _skin(corners: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A voxel remesh, shrunk onto the triangles."""
    areas = np.linalg.norm(area_vectors(corners), axis=1)
    points = sample_triangles(corners, int(12 * areas.sum() / SKIN_CELL**2), rng)[0]
    origin = points.min(0) - 3 * SKIN_CELL
    cells = np.rint((points - origin) / SKIN_CELL).astype(int)
    shell = np.zeros(cells.max(0) + 4, bool)
    shell[tuple(cells.T)] = True
    centres, faces = surface_net(ndimage.binary_fill_holes(shell))
    vertices = (origin + centres * SKIN_CELL).astype(np.float32)
    tree = triangles.build_tree(corners[areas > 1e-7 * areas.max()])
    return vertices - triangles.offsets(*tree, vertices), faces
