"""The product on assemblies with known answers: the paper's Tables 1, 2 and 3."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from part_core import pipeline
from part_core.geometry import poses
from part_core.kernels import devices
from part_core.library import Library
from part_core.library.part import Part
from part_core.library.stock import stocked
from part_core.paper.network.frame import Frame
from part_core.paper.network.inference import Prediction, Predictor
from part_core.paper.network.inputs import POINTS
from part_core.progress import silent
from part_core.search import published
from part_core.search.propose import learned
from part_core.settings import Settings
from part_core.shape import Shape
from part_core.training import targets
from part_core.training.metrics import Scores, score, shape_miou
from part_core.training.specimen import normalised, reframed, soup
from part_core.training.truth import Truth

Placed = tuple[int, np.ndarray]  # a part of the library, and the pose of its canonical frame


@dataclass(frozen=True, eq=False)
class Case:
    """At radius 1 and a random heading. The library begins with the truth's own parts."""

    truth: Truth
    points: np.ndarray  # (POINTS, 3)
    labels: np.ndarray  # (POINTS,)
    library: Library
    is_given: bool  # the parts and their counts are known, as in Table 1


@dataclass(frozen=True, eq=False)
class Outcome:
    case: Case
    prediction: Prediction
    placed: list[Placed]
    labels: np.ndarray  # (POINTS,) the method's segmentation
    seconds: float  # with the library indexed and encoded

    @cached_property
    def result(self) -> list[tuple[Shape, np.ndarray]]:
        shapes, parts = self.case.library.shapes, self.case.library.parts
        return [(shapes[i], poses.compose(pose, poses.invert(parts[i].to_file))) for i, pose in self.placed]

    def scores(self) -> Scores:
        return score(self.case.truth, self.result, self.case.points[self.case.labels != targets.STRAY])

    def smious(self) -> tuple[float, float]:
        """In percent: of the method's segmentation, and of the network's own."""
        real = self.case.labels != targets.STRAY
        final, raw = self.labels[real], self.prediction.segmentation.argmax(0)[real]
        return 100 * shape_miou(self.case.labels[real], final), 100 * shape_miou(self.case.labels[real], raw)


def cases(
    truths: Sequence[Truth], count: int, form: targets.Form, library_size: int, seed: int
) -> Iterator[Case]:
    """The first `count` of `truths`, with distractors from all, or none if `library_size` is 0."""
    lent: list[tuple[int, Shape]] = []
    for index in np.random.default_rng(seed).permutation(len(truths)).tolist():
        if len(lent) >= 2 * library_size:
            break
        lent += [(index, part) for part in normalised(truths[index]).parts]
    for index in range(min(count, len(truths))):
        rng, truth = np.random.default_rng([seed, index]), truths[index]
        turn = poses.join(Rotation.from_rotvec([0, 0, rng.uniform(0, 2 * np.pi)]).as_matrix(), np.zeros(3))
        truth = reframed(normalised(replace(truth, pose=poses.compose(turn, truth.pose))), rng)
        others = [lent[i][1] for i in rng.permutation(len(lent)) if lent[i][0] != index]
        shapes = [*truth.parts, *others[: max(library_size - len(truth.parts), 0)]]
        library = Library.index([replace(shape, name=str(number)) for number, shape in enumerate(shapes)])
        yield Case(truth, *targets.sample(*soup(truth), form, POINTS, rng), library, not library_size)


class Row:
    """One line of a table, gathered case by case."""

    def __init__(self) -> None:
        self.scores: list[Scores] = []
        self.others: list[tuple[float, float, float]] = []  # the two SmIoUs, and seconds
        self.skipped = 0

    def add(self, case: Case, settings: Settings, by_pca: bool) -> Outcome | None:
        """None for given parts that outnumber the queries, if the network alone is to place them."""
        settings = replace(settings, up="z")
        if case.is_given:
            settings = replace(settings, inventory=Counter(map(str, case.truth.part)), use_all=True)
        network = learned.predictor(
            case.library, settings.weights, devices.resolve(settings.device).name, silent
        )
        is_alone = by_pca or settings.method == "paper"
        if case.is_given and is_alone and len(case.truth.part) > network.network.architecture.queries:
            self.skipped += 1
            return None
        outcome = _outcome(case, network, settings, by_pca)
        self.scores.append(outcome.scores())
        self.others.append((*outcome.smious(), outcome.seconds))
        return outcome

    def __str__(self) -> str:
        skipped = f", skipped {self.skipped}" if self.skipped else ""
        if not self.scores:
            return f"shapes 0{skipped}"
        row, (final, raw, seconds) = Scores.over(self.scores), np.mean(self.others, axis=0)
        return (
            f"shapes {len(self.scores)}{skipped}, SCD {row.scd:.2f}, part SCD {row.part_scd:.2f}, "
            f"PA {row.pa:.1f}, CA {row.ca:.1f}, SR {row.sr:.1f}, SmIoU {final:.1f}, network SmIoU {raw:.1f}, "
            f"seconds {seconds:.2f}"
        )


def _outcome(case: Case, network: Predictor, settings: Settings, by_pca: bool) -> Outcome:
    """`by_pca` is Table 3's Segmentation+PCA: the network's parts, posed by the axes of their masks."""
    parts, began = case.library.parts, time.perf_counter()
    prediction = network.predict(case.points, POINTS, Frame.square(case.points, np.eye(3)[2]), watch=True)
    labels = prediction.segmentation.argmax(0)
    if by_pca:
        query, part = published.retrieve(prediction.retrieval, stocked(case.library, settings)[1])
        masks = [case.points[labels == q] if (labels == q).any() else case.points for q in query]
        placed = [(i, _by_axes(parts[i], mask)) for i, mask in zip(part, masks, strict=True)]
        return Outcome(case, prediction, placed, labels, time.perf_counter() - began)
    began = time.perf_counter()
    placements = pipeline.assemble(Shape(case.truth.name, case.points), case.library, settings).placements
    seconds = time.perf_counter() - began
    placed = [(int(p.part), poses.compose(p.matrix[:3], parts[int(p.part)].to_file)) for p in placements]
    if settings.optimiser != "none":  # the segmentation that the poses induce (section 3.3)
        gaps = [parts[i].distances(pose, case.points) for i, pose in placed]
        labels = np.argmin(gaps, axis=0) if placed else np.full(POINTS, targets.STRAY)
    return Outcome(case, prediction, placed, labels, seconds)


def _by_axes(part: Part, mask: np.ndarray) -> np.ndarray:
    """The pose that lays the part's principal axes on the mask's, each pointing to its long tail."""

    def frame(points: np.ndarray) -> np.ndarray:
        centred = points - points.mean(0)
        axes = np.linalg.eigh(centred.T @ centred)[1]
        axes *= np.where(((centred @ axes) ** 3).sum(0) < 0, -1, 1)
        axes[:, 0] = np.cross(axes[:, 1], axes[:, 2])
        return poses.join(axes, points.mean(0))

    return poses.compose(frame(mask), poses.invert(frame(part.samples)))
