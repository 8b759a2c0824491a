"""The endless stream of training batches. Each is a function of the seed, the process and its place."""

import logging
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache

import numpy as np
from scipy.spatial.transform import Rotation
from torch.utils.data import Dataset

from part_core.errors import InputError
from part_core.geometry import poses
from part_core.geometry.boxes import oriented_boxes
from part_core.paper.network.inputs import POINTS
from part_core.shape import Shape
from part_core.training.batch import Batch
from part_core.training.generator import generate, vary
from part_core.training.recipe import Recipe
from part_core.training.specimen import Specimen, largest
from part_core.training.targets import FORMS
from part_core.training.truth import Truth

FIRST_SEED = 2**32  # of generated assemblies; those below are never trained on
WINDOW_BATCHES = 1.5  # specimens in use at one time, over batch size times reuse
DONORS, DONOR_SHAPES, DONOR_FACES = 1500, 300, 1500  # at most: real parts, their sources, triangles of one
KEPT_SHAPES = 512  # real assemblies that stay in memory
SPARSE, SPARSEST = 0.12, 800  # share of targets with fewer points than the usual, and their least
ANY_HEADING, ANY_SIDE_UP = 0.08, 0.04  # shares of targets that are not square to the axes, and not upright
TILT, SHIFT, RESIZE = 0.004, 0.03, 0.06  # standard deviations: radians, radii, logarithm


class Stream(Dataset[Batch]):
    """Indexed by step. `lanes` loaders take the steps in turn, and each has specimens of its own."""

    def __init__(
        self, sources: Sequence[Sequence[Truth]], recipe: Recipe, seed: tuple[int, ...], lanes: int
    ) -> None:
        self.sources, self.recipe, self.seed, self.lanes = sources, recipe, seed, lanes
        self.window = max(int(WINDOW_BATCHES * recipe.batch * recipe.reuse), recipe.batch + recipe.library)
        self.pool: dict[int, Specimen] = {}
        self.unreadable: set[tuple[int, int]] = set()

    def __getitem__(self, step: int) -> Batch:
        recipe, rng = self.recipe, np.random.default_rng([*self.seed, 0, step])
        turn, lane = divmod(step, self.lanes)
        first = turn * recipe.batch // recipe.reuse
        self.pool = {number: specimen for number, specimen in self.pool.items() if number >= first}
        drawn: list[Specimen] = []
        for number in (first + rng.permutation(self.window)).tolist():
            if len(drawn) >= recipe.batch and sum(len(s.half) for s in drawn) >= 2 * recipe.library:
                break
            if number not in self.pool:
                self.pool[number] = self._specimen(np.random.default_rng([*self.seed, 1 + lane, number]))
            specimen = self.pool[number]
            if rng.random() < recipe.remainders:
                specimen = specimen.remainder(recipe.points, rng)
            drawn.append(self._jittered(specimen, rng))
        targets, lenders = drawn[: recipe.batch], drawn[recipe.batch :]
        return Batch.of(targets, lenders, recipe.architecture, recipe.library, recipe.points, rng)

    def _specimen(self, rng: np.random.Generator) -> Specimen:
        recipe = self.recipe
        if not self.sources or rng.random() < recipe.generated:
            truth = generate(FIRST_SEED + int(rng.integers(2**62)), self.donors)
        else:
            truth = self._draw(rng)
            if rng.random() < recipe.varied:
                truth = vary(truth, rng, self.donors)
        truth = largest(truth, recipe.architecture.queries, recipe.library)
        count = int(SPARSEST * (POINTS / SPARSEST) ** rng.random()) if rng.random() < SPARSE else POINTS
        return Specimen.of(
            truth, FORMS[rng.choice(len(FORMS), p=recipe.forms)], max(count, recipe.points), rng
        )

    def _draw(self, rng: np.random.Generator) -> Truth:
        """A source counts by the root of its size, so that a small one is not drowned."""
        weights = np.sqrt([len(source) for source in self.sources])
        while True:
            source = int(rng.choice(len(weights), p=weights / weights.sum()))
            place = source, int(rng.integers(len(self.sources[source])))
            try:
                if place not in self.unreadable:
                    return self.real(*place)
            except InputError as error:  # one bad file must not end a run of hours
                self.unreadable.add(place)
                if len(self.unreadable) == sum(map(len, self.sources)):
                    raise
                logging.getLogger(__name__).warning("left out of training: %s", error)

    @cached_property
    def real(self) -> Callable[[int, int], Truth]:
        limits = self.recipe.architecture.queries, self.recipe.library
        return lru_cache(KEPT_SHAPES)(lambda source, index: largest(self.sources[source][index], *limits))

    @cached_property
    def donors(self) -> list[Shape]:
        """Real parts in their canonical frames, to be swapped into other assemblies."""
        if not self.sources or not (self.recipe.generated or self.recipe.varied):
            return []
        rng = np.random.default_rng(self.seed)
        shapes = dict.fromkeys(part for _ in range(DONOR_SHAPES) for part in self._draw(rng).parts)
        light = [shape for shape in shapes if len(shape.faces) <= DONOR_FACES][:DONORS]
        if not light:
            return []
        boxes = oriented_boxes(
            [s.vertices for s in light], np.tile(np.eye(3), (len(light), 1, 1)), DONOR_FACES
        )
        frames = zip(light, poses.invert(boxes.pose), strict=True)
        return [Shape(s.name, poses.apply(frame, s.vertices), s.faces) for s, frame in frames]

    def _jittered(self, specimen: Specimen, rng: np.random.Generator) -> Specimen:
        """Mostly square to the axes, since `Frame.square` turns a target so before the network sees it."""
        heading = rng.uniform(0, 4) if rng.random() < ANY_HEADING else rng.integers(4)
        rotation = Rotation.from_rotvec([0, 0, heading * np.pi / 2]).as_matrix()
        rotation = rotation @ Rotation.from_rotvec(rng.normal(0, TILT, 3) * [0.3, 0.3, 1]).as_matrix()
        if rng.random() < ANY_SIDE_UP:
            rotation = rotation @ rng.choice(poses.TURNS)
        return specimen.moved(poses.join(rotation, rng.normal(0, SHIFT, 3)), np.exp(rng.normal(0, RESIZE)))
