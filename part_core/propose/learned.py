"""Candidates from the PART network: each query's likeliest parts, posed by its head and by its mask."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from part_core import report
from part_core.candidates import Candidates
from part_core.explanation import EXACT, Explanation
from part_core.geometry import poses
from part_core.geometry.boxes import Boxes, oriented_boxes
from part_core.kernels.interface import Anchors, Sites
from part_core.library import Library
from part_core.network import weights
from part_core.network.frame import Frame
from part_core.network.inference import Prediction, Predictor, part_feature
from part_core.network.inputs import POINTS, part_lengths
from part_core.progress import Progress
from part_core.propose import screening, sites, variants
from part_core.refine import fast
from part_core.scene import Scene
from part_core.shape import Up
from part_core.surface import Surface

LEAST_POINTS = 6  # evidence points of a mask
SMOOTHING, OUTLYING = 4, 2.5  # a point is outlying if that neighbour is this many times as far as is usual
HEAD_PARTS = 2  # of each query, posed by the head
BOX_PARTS = 32  # of each query, tried in its mask's box
ALIKE_PARTS = 2  # of those, placed by size alone
FLIPS = poses.TURNS[np.abs(poses.TURNS).trace(axis1=1, axis2=2) == 3]  # the 4 turns that keep any box
KEEP = 3  # parts from each corner and from the centre of a box
SCREENED, KEPT = 100, 50  # candidates of a look that are refined after screening, and that are judged
NOISE_REACH = 2.5  # standard deviations of the noise within which a point is on a part
COMPANY = 3  # unexplained neighbours that tell a missing part from a flaw on an edge


def predictor(library: Library, path: str, device: str, progress: Progress) -> Predictor:
    """The weights at `path`, or the shipped ones, with the library's features."""
    loaded = weights.load(path, device)
    features = library.features(
        loaded.digest, lambda part: part_feature(loaded.network, part.samples, part.half), progress
    )
    return Predictor(loaded.network, features, part_lengths(library.table.samples, library.table.half))


@dataclass(frozen=True, eq=False)
class Proposer:
    network: Predictor
    frame: Frame

    @classmethod
    def of(cls, network: Predictor, surface: Surface, up: Up) -> "Proposer":
        return cls(network, Frame.square(surface.field.discs[:POINTS, :3], up))

    def whole(self, surface: Surface, quarter_turns: int = 0) -> Prediction:
        return self.network.predict(surface.field.discs[:, :3], surface.count, self.frame.turned(quarter_turns))

    def widely(self, scene: Scene, explanation: Explanation, look: int) -> Candidates:
        """A look at the whole, or in turn at the place of a doubtful part."""
        chosen = explanation.chosen
        if look % 2 == 0 or not len(chosen):
            prediction = self.whole(scene.surface, look // 2)
            return _place(scene, prediction, prediction.segmentation.argmax(0), explanation)
        doubt = (1 - report.fits(scene, chosen)) * np.sqrt(scene.shares(chosen.part))
        doubtful = np.argsort(-doubt, kind="stable")[look // 2 % len(chosen)]
        return self._beside(scene, chosen[np.arange(len(chosen)) != doubtful], explanation, look)

    def closely(self, scene: Scene, explanation: Explanation, look: int) -> Candidates:
        """A look at what is unexplained."""
        if not explanation.size:
            return Candidates.none()
        return self._beside(scene, explanation.chosen, explanation, look)

    def _beside(self, scene: Scene, placed: Candidates, explanation: Explanation, look: int) -> Candidates:
        surface, shown = scene.surface, _remainder(scene, placed)
        if len(shown) < LEAST_POINTS:
            return Candidates.none()
        prediction = self.network.predict(surface.points[shown], len(shown), self.frame.turned(look))
        owner = np.full(surface.count, -1)
        owner[shown] = prediction.segmentation.argmax(0)
        return _place(scene, prediction, owner, explanation)


def _remainder(scene: Scene, chosen: Candidates) -> np.ndarray:
    """The evidence points that lie off every chosen part by more than the noise, less lone ones."""
    surface = scene.surface
    reach = max(EXACT * surface.tolerance, NOISE_REACH * surface.noise)
    gaps = scene.kernels.cover(chosen.part, chosen.pose, np.arange(surface.count), 2 * reach, 0)
    is_off = (gaps > reach).all(0)
    return np.flatnonzero(is_off & (is_off[surface.neighbours[:, 1:]].sum(1) >= COMPANY))


def _place(scene: Scene, prediction: Prediction, owner: np.ndarray, explanation: Explanation) -> Candidates:
    """Parts for the masks that `owner` gives the evidence points, each refined against its own."""
    queries = np.flatnonzero(np.bincount(owner + 1)[1:] >= LEAST_POINTS)
    if not len(queries):
        return Candidates.none()
    surface, cores = scene.surface, [_core(scene.surface.points[owner == query]) for query in queries]
    boxes = oriented_boxes(cores, np.broadcast_to(surface.axes.T[:2], (len(cores), 2, 3)), sites.BOX_POINTS)
    centres = np.array([core.mean(0) for core in cores])
    ranked = np.argsort(-prediction.retrieval[queries, :-1], axis=1, kind="stable")[:, :BOX_PARTS]

    worth, rough, mask = explanation.worth[surface.proxy], [], []
    for anchors, at in _sources(scene, ranked, boxes, centres):
        found, site = screening.matches(scene, anchors, at, worth, KEEP, "learned")
        rough.append(found)
        mask.append(site * len(queries) // len(at.pose))
    snapped, label = fast.snap(scene, Candidates.join(rough)), np.concatenate(mask)
    listed = screening.shortlist(scene, snapped, label, explanation, SCREENED)
    if not len(listed):
        return Candidates.none()
    best = listed[np.unique(label[listed], return_index=True)[1]]
    turned, source = variants.in_same_box(scene, snapped[best], ranked[label[best]], "learned")
    boxed, box = _in_boxes(scene, boxes, ranked)
    top = ranked[:, :HEAD_PARTS]
    head = np.repeat(np.arange(len(top)), top.shape[1])
    heads = Candidates.of(top.ravel(), prediction.pose[queries[head]], "learned")
    labels = queries[np.concatenate([label[listed], label[best][source], box, head])]
    fitted = fast.fit_each_to_mask(scene, Candidates.join([snapped[listed], turned, boxed, heads]), labels, owner)
    return fitted[screening.promising(scene, fitted, labels, explanation, KEPT)]


def _in_boxes(scene: Scene, boxes: Boxes, ranked: np.ndarray) -> tuple[Candidates, np.ndarray]:
    """The parts whose sides are most like each mask's, centred in its box without screening, and their masks.

    Screening and snapping would lose a thin part to the neighbour that it lies on.
    """
    misfit = variants.unlikeness(scene, boxes.half, scene.library.table.half[ranked])
    part = np.take_along_axis(ranked, misfit.argsort(1, kind="stable")[:, :ALIKE_PARTS], 1)
    mask, rank, turn = np.indices((*part.shape, len(FLIPS))).reshape(3, -1)
    pose = poses.join(boxes.pose[mask, :, :3] @ FLIPS[turn], boxes.pose[mask, :, 3])
    return Candidates.of(part[mask, rank], pose, "learned"), mask


def _core(points: np.ndarray) -> np.ndarray:
    """A mask's points less the outlying ones, which would blow up its box."""
    gaps = cKDTree(points).query(points, [SMOOTHING])[0][:, 0]
    return points[gaps <= OUTLYING * np.median(gaps)]


def _sources(
    scene: Scene, ranked: np.ndarray, boxes: Boxes, centres: np.ndarray
) -> Iterator[tuple[Anchors, Sites]]:
    """Each mask's parts under the 24 turns: box corner on box corner, then centroid on centroid."""
    table, part, turns = scene.library.table, ranked.ravel(), len(poses.TURNS)
    own = Boxes(np.tile(np.eye(3, 4), (len(part), 1, 1)), table.half[part])
    centroids = np.repeat(scene.library.centroids[part, None], turns, 1)
    about_centroid = poses.join(np.broadcast_to(poses.TURNS, (len(part), turns, 3, 3)), centroids)
    for frames, at in (
        (own.corner_frames(), boxes.corner_frames()[:, sites.ONE_A_CORNER]),
        (about_centroid, poses.join(boxes.pose[..., :3], centres)[:, None]),
    ):
        inverse, run = poses.invert(frames.reshape(-1, 3, 4)).astype(np.float32), ranked.shape[1] * turns
        start = run * np.repeat(np.arange(len(at)), at.shape[1])
        yield (
            Anchors(np.repeat(part, turns).astype(np.int32), inverse),
            Sites(at.reshape(-1, 3, 4).astype(np.float32), start, start + run),
        )
