"""An assembly made ready for training: at radius 1, sampled, and with its parts in their canonical frames."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from part_core.geometry import poses
from part_core.library.part import Part
from part_core.shape import Shape
from part_core.training import targets
from part_core.training.symmetry import symmetries
from part_core.training.truth import Truth

REMAINDER, REMAINDER_DENSITY, REMAINDER_STRAYS = 6, 0.6, 0.01  # instances at most; shares of points kept
LEAST_POINTS = 4  # an instance with fewer cannot be learnt from, and its points count as strays


@dataclass(frozen=True, eq=False)
class Specimen:
    points: np.ndarray  # (N, 3) float32
    labels: np.ndarray  # (N,) each point's instance, or targets.STRAY
    part: np.ndarray  # (K,) each instance's part
    pose: np.ndarray  # (K, 3, 4) from the canonical frame
    samples: np.ndarray  # (M, P, 3)
    half: np.ndarray  # (M, 3)
    symmetries: np.ndarray  # (M, G) of symmetry.QUATERNIONS

    @classmethod
    def of(cls, truth: Truth, form: targets.Form, count: int, rng: np.random.Generator) -> "Specimen":
        truth = reframed(normalised(truth), rng)
        points, labels = targets.sample(*soup(truth), form, count, rng)
        present = np.bincount(labels + 1, minlength=len(truth.part) + 1)[1:] >= LEAST_POINTS
        labels = np.append(np.where(present, np.cumsum(present) - 1, targets.STRAY), targets.STRAY)[labels]
        used, part = np.unique(truth.part[present], return_inverse=True)
        parts = [Part.analyse(truth.parts[index]) for index in used]
        return cls(
            points,
            labels,
            part,
            poses.compose(truth.pose[present], np.stack([p.to_file for p in parts])[part]),
            np.stack([p.samples for p in parts]),
            np.stack([p.half for p in parts]),
            np.stack([symmetries(p) for p in parts]),
        )

    def moved(self, pose: np.ndarray, scale: float) -> "Specimen":
        """Scaled about the origin, parts and all, then posed."""
        pose, factor = pose.astype(np.float32), np.float32(scale)
        return replace(
            self,
            points=poses.apply(pose, factor * self.points),
            pose=poses.compose(pose, self.pose * [1, 1, 1, scale]),
            samples=factor * self.samples,
            half=factor * self.half,
        )

    def remainder(self, least: int, rng: np.random.Generator) -> "Specimen":
        """What a search leaves over: a few instances, often small ones, thinned and worn, and some strays.

        Points are repeated if there are fewer than `least`.
        """
        sizes = np.bincount(self.labels + 1, minlength=len(self.part) + 1)[1:]
        kept = np.argsort(rng.standard_exponential(len(sizes)) * np.sqrt(sizes))[
            : rng.integers(1, REMAINDER + 1)
        ]
        number = np.full(len(sizes) + 1, targets.STRAY)
        number[kept] = np.arange(len(kept))
        labels = number[self.labels]
        chance = np.where(labels >= 0, REMAINDER_DENSITY, rng.uniform(0, REMAINDER_STRAYS))
        for label, instance in enumerate(kept):  # a face that lies on a neighbour is explained by it
            own, axis, side = labels == label, rng.integers(3), rng.choice([-1, 1])
            local = poses.apply(poses.invert(self.pose[instance]), self.points[own])[:, axis]
            chance[own] *= side * local < rng.choice([0.9, 2]) * self.half[self.part[instance], axis]
        shown = np.flatnonzero(rng.random(len(labels)) < chance)
        if np.bincount(labels[shown] + 1, minlength=len(kept) + 1)[1:].min() < LEAST_POINTS:
            return self
        shown = np.resize(shown, max(len(shown), least))
        return replace(
            self, points=self.points[shown], labels=labels[shown], part=self.part[kept], pose=self.pose[kept]
        )


def soup(truth: Truth) -> tuple[np.ndarray, np.ndarray]:
    """Every triangle (T, 3, 3) of an assembly, and the instance of each."""
    pieces = [
        poses.apply(pose, truth.parts[part].vertices).astype(np.float32)[truth.parts[part].faces]
        for part, pose in zip(truth.part, truth.pose, strict=True)
    ]
    return np.concatenate(pieces), np.repeat(np.arange(len(pieces)), [len(piece) for piece in pieces])


def normalised(truth: Truth) -> Truth:
    """Centred in its box, at radius 1."""
    vertices = np.concatenate(
        [
            poses.apply(pose, truth.parts[part].vertices)
            for part, pose in zip(truth.part, truth.pose, strict=True)
        ]
    )
    centre = (vertices.min(0) + vertices.max(0)) / 2
    radius = np.linalg.norm(vertices - centre, axis=1).max()
    parts = tuple(Shape(part.name, part.vertices / radius, part.faces) for part in truth.parts)
    return replace(
        truth, parts=parts, pose=poses.join(truth.pose[..., :3], (truth.pose[..., 3] - centre) / radius)
    )


def reframed(truth: Truth, rng: np.random.Generator) -> Truth:
    """Each part stored at a random turn, so that its canonical frame says nothing of which side is up."""
    turns = Rotation.from_quat(rng.normal(size=(len(truth.parts), 4))).as_matrix()
    parts = tuple(
        Shape(p.name, p.vertices @ turn, p.faces) for p, turn in zip(truth.parts, turns, strict=True)
    )
    return replace(
        truth, parts=parts, pose=poses.join(truth.pose[..., :3] @ turns[truth.part], truth.pose[..., 3])
    )


def largest(truth: Truth, instances: int, parts: int) -> Truth:
    """Without its smallest instances, until there are no more than this many, of this many parts."""
    if len(truth.part) <= instances and len(truth.parts) <= parts:
        return truth
    rank = np.argsort(np.argsort([-part.areas().sum() for part in truth.parts], kind="stable"))[truth.part]
    kept = np.argsort(rank, kind="stable")[: min(instances, (rank < parts).sum())]
    used, part = np.unique(truth.part[kept], return_inverse=True)
    return replace(truth, parts=tuple(truth.parts[index] for index in used), part=part, pose=truth.pose[kept])
