"""Candidates from the PART network: each query's likeliest parts, posed by its head and by its mask."""

from collections.abc import Iterator, Sequence

import numpy as np

from part_core.candidates import Candidates
from part_core.explanation import Explanation
from part_core.geometry import poses
from part_core.geometry.boxes import Boxes, oriented_boxes
from part_core.kernels.interface import Anchors, Sites
from part_core.library import Library
from part_core.network import weights
from part_core.network.inference import Prediction, Predictor, part_feature
from part_core.progress import Progress
from part_core.propose import screening, sites
from part_core.refine import fast
from part_core.scene import Instances, Scene
from part_core.shape import Up
from part_core.surface import Surface

LEAST_POINTS = 6  # evidence points of a mask
SMOOTHING = 4  # neighbours of a point, most of which must share its mask if it is to shape the mask's box
HEAD_PARTS = 4  # of each query, posed by the head
BOX_PARTS = 32  # of each query, tried in its mask's box
KEEP = 3  # parts from each corner and from the centre of a box


def predictor(library: Library, path: str, device: str, progress: Progress) -> Predictor:
    """The weights at `path`, or the shipped ones, with the library's features."""
    loaded = weights.load(path, device)
    features = library.features(
        loaded.digest, lambda part: part_feature(loaded.network, part.samples, part.half), progress
    )
    return Predictor(loaded.network, features, library.table.samples, library.table.half)


def predict(network: Predictor, surface: Surface, up: Up, quarter_turns: int = 0) -> Prediction:
    return network.predict(surface.field.discs[:, :3], surface.count, up, quarter_turns)


def masks(prediction: Prediction) -> tuple[np.ndarray, np.ndarray]:
    """The J queries that hold enough points, and their masks (J, E)."""
    label = prediction.segmentation.argmax(0)
    queries = np.flatnonzero(np.bincount(label) >= LEAST_POINTS)
    return queries, label == queries[:, None]


def instances(predictions: Sequence[Prediction]) -> Instances:
    queries, held = zip(*map(masks, predictions), strict=True)
    empty = np.concatenate(
        [each.retrieval[some, -1] for each, some in zip(predictions, queries, strict=True)]
    )
    return Instances(np.concatenate(held, dtype=np.float32), -np.expm1(empty) / len(predictions))


def propose(scene: Scene, prediction: Prediction, explanation: Explanation) -> Candidates:
    queries, held = masks(prediction)
    if not len(queries):
        return Candidates.none()
    ranked = np.argsort(-prediction.retrieval[queries, :-1], axis=1, kind="stable")[:, :BOX_PARTS]
    top = ranked[:, :HEAD_PARTS]
    mask = np.repeat(np.arange(len(top)), top.shape[1])
    heads = Candidates.of(top.ravel(), prediction.pose[queries[mask]], "learned")
    heads = fast.fit_to_masks(scene, heads, queries[mask], prediction.segmentation.argmax(0))

    cores = _cores(scene.surface, held)
    hints = np.broadcast_to(scene.surface.axes.T[:2], (len(cores), 2, 3))
    boxes = oriented_boxes(cores, hints, sites.BOX_POINTS)
    centres = np.array([core.mean(0) for core in cores])
    worth = explanation.worth[scene.surface.proxy]
    found = [
        screening.matches(scene, *source, worth, KEEP, "learned")
        for source in _sources(scene, ranked, boxes, centres)
    ]
    rough = fast.snap(scene, Candidates.join([candidates for candidates, _ in found]))
    where = np.concatenate([place for _, place in found])
    return Candidates.join([heads, screening.shortlist(scene, rough, where, explanation)])


def _cores(surface: Surface, held: np.ndarray) -> list[np.ndarray]:
    """The points of each mask, less lone ones, which would blow up its box."""
    firm = held & (held[:, surface.neighbours[:, 1 : SMOOTHING + 1]].sum(2) > SMOOTHING / 2)
    return [
        surface.points[core if core.sum() >= LEAST_POINTS else mask]
        for core, mask in zip(firm, held, strict=True)
    ]


def _sources(
    scene: Scene, ranked: np.ndarray, boxes: Boxes, centres: np.ndarray
) -> Iterator[tuple[Anchors, Sites]]:
    """Each mask's parts under the 24 turns: box corner on box corner, then centroid on centroid."""
    table, part = scene.library.table, ranked.ravel()
    own = Boxes(np.tile(np.eye(3, 4), (len(part), 1, 1)), table.half[part])
    about_centroid = poses.join(
        np.broadcast_to(poses.TURNS, (len(part), *poses.TURNS.shape)),
        np.repeat(table.samples[part].mean(1)[:, None], len(poses.TURNS), 1),
    )
    run = ranked.shape[1] * len(poses.TURNS)
    for frames, at in (
        (own.corner_frames(), boxes.corner_frames()[:, sites.ONE_A_CORNER]),
        (about_centroid, poses.join(boxes.pose[..., :3], centres)[:, None]),
    ):
        start = run * np.repeat(np.arange(len(at)), at.shape[1])
        yield (
            Anchors(
                np.repeat(part, len(poses.TURNS)).astype(np.int32),
                poses.invert(frames.reshape(-1, 3, 4)).astype(np.float32),
            ),
            Sites(at.reshape(-1, 3, 4).astype(np.float32), start, start + run),
        )
