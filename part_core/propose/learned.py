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
from part_core.network.inference import Prediction, Predictor, part_feature
from part_core.progress import Progress
from part_core.propose import screening, sites
from part_core.refine import fast
from part_core.scene import Scene
from part_core.shape import Up
from part_core.surface import Surface

LEAST_POINTS = 6  # evidence points of a mask
SMOOTHING, OUTLYING = 4, 2.5  # a point is outlying if that neighbour is this many times as far as is usual
HEAD_PARTS = 2  # of each query, posed by the head
BOX_PARTS = 32  # of each query, tried in its mask's box
ALIKE_PARTS = 2  # of those, placed by size alone
SIDE_WEIGHTS = np.array([3, 1.5, 1])  # from the longest side down; a mask's length is the surest
FLIPS = poses.TURNS[np.abs(poses.TURNS).trace(axis1=1, axis2=2) == 3]  # the 4 turns that keep any box
KEEP = 3  # parts from each corner and from the centre of a box
SAME_BOX, STARTS = 0.08, 12  # a start fills a box to within this share of each side; so many a mask
NOISE_REACH = 2.5  # standard deviations of the noise within which a point is on a part
COMPANY = 3  # unexplained neighbours that tell a missing part from a flaw on an edge


def predictor(library: Library, path: str, device: str, progress: Progress) -> Predictor:
    """The weights at `path`, or the shipped ones, with the library's features."""
    loaded = weights.load(path, device)
    features = library.features(
        loaded.digest, lambda part: part_feature(loaded.network, part.samples, part.half), progress
    )
    return Predictor(loaded.network, features, library.table.samples, library.table.half)


@dataclass(frozen=True, eq=False)
class Proposer:
    network: Predictor
    up: Up

    def whole(self, surface: Surface, quarter_turns: int = 0) -> Prediction:
        return self.network.predict(surface.field.discs[:, :3], surface.count, self.up, quarter_turns)

    def propose(self, scene: Scene, explanation: Explanation, look: int) -> Candidates:
        """Two looks: at what is unexplained, and in turn at the whole or at the place of a doubtful part."""
        chosen = explanation.chosen
        if look % 2 == 0 or not len(chosen):
            prediction = self.whole(scene.surface, look // 2)
            wide = _place(scene, prediction, prediction.segmentation.argmax(0), explanation)
        else:
            doubt = (1 - report.fits(scene, chosen)) * np.sqrt(scene.shares(chosen.part))
            doubtful = np.argsort(-doubt, kind="stable")[look // 2 % len(chosen)]
            wide = self._beside(scene, chosen[np.arange(len(chosen)) != doubtful], explanation, look)
        return (
            Candidates.join([wide, self._beside(scene, chosen, explanation, look)]) if len(chosen) else wide
        )

    def _beside(self, scene: Scene, placed: Candidates, explanation: Explanation, look: int) -> Candidates:
        surface, shown = scene.surface, _remainder(scene, placed)
        if len(shown) < LEAST_POINTS:
            return Candidates.none()
        prediction = self.network.predict(surface.points[shown], len(shown), self.up, look, surface.points)
        owner = np.full(surface.count, -1)
        owner[shown] = prediction.segmentation.argmax(0)
        return _place(scene, prediction, owner, explanation)


def _remainder(scene: Scene, chosen: Candidates) -> np.ndarray:
    """The evidence points that lie off every chosen part by more than the noise, less lone ones."""
    surface = scene.surface
    reach = max(EXACT * surface.tolerance, NOISE_REACH * surface.noise)
    is_off = (scene.kernels.cover(chosen.part, chosen.pose, surface.count, 2 * reach, 0) > reach).all(0)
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
    listed = screening.shortlist(scene, snapped, label, explanation)
    if not len(listed):
        return Candidates.none()
    best = listed[np.unique(label[listed], return_index=True)[1]]
    turned, source = _starts(scene, snapped[best], ranked[label[best]])
    boxed, box = _in_boxes(scene, boxes, ranked)
    top = ranked[:, :HEAD_PARTS]
    head = np.repeat(np.arange(len(top)), top.shape[1])
    heads = Candidates.of(top.ravel(), prediction.pose[queries[head]], "learned")
    labels = queries[np.concatenate([label[listed], label[best][source], box, head])]
    return fast.fit_each_to_mask(
        scene, Candidates.join([snapped[listed], turned, boxed, heads]), labels, owner
    )


def _in_boxes(scene: Scene, boxes: Boxes, ranked: np.ndarray) -> tuple[Candidates, np.ndarray]:
    """The parts whose sides are most like each mask's, centred in its box without screening, and their masks.

    Screening and snapping would lose a thin part to the neighbour that it lies on.
    """
    blur = scene.surface.tolerance
    misfit = (
        np.abs(np.log((scene.library.table.half[ranked] + blur) / (boxes.half[:, None] + blur)))
        @ SIDE_WEIGHTS
    )
    part = np.take_along_axis(ranked, misfit.argsort(1, kind="stable")[:, :ALIKE_PARTS], 1)
    mask, rank, turn = np.indices((*part.shape, len(FLIPS))).reshape(3, -1)
    pose = poses.join(boxes.pose[mask, :, :3] @ FLIPS[turn], boxes.pose[mask, :, 3])
    return Candidates.of(part[mask, rank], pose, "learned"), mask


def _core(points: np.ndarray) -> np.ndarray:
    """A mask's points less the outlying ones, which would blow up its box."""
    gaps = cKDTree(points).query(points, [SMOOTHING])[0][:, 0]
    return points[gaps <= OUTLYING * np.median(gaps)]


def _starts(scene: Scene, candidates: Candidates, ranked: np.ndarray) -> tuple[Candidates, np.ndarray]:
    """The paper's 24 starts, of each candidate's likeliest parts, that fill its box; and whose they are.

    Screening is too coarse to tell a part from its mirror twin, or from itself end for end.
    """
    half = scene.library.table.half
    own, turned = (
        half[candidates.part, None, None],
        np.einsum("tij,crj->crti", np.abs(poses.TURNS), half[ranked]),
    )
    fills = (np.abs(turned - own) <= SAME_BOX * own + scene.surface.tolerance / 2).all(3)
    source, rank, turn = np.nonzero(
        fills & (fills.reshape(len(fills), -1).cumsum(1) <= STARTS).reshape(fills.shape)
    )
    pose = candidates.pose[source]
    pose = poses.join(pose[..., :3] @ poses.TURNS[turn], pose[..., 3])
    return Candidates.of(ranked[source, rank], pose, "learned"), source


def _sources(
    scene: Scene, ranked: np.ndarray, boxes: Boxes, centres: np.ndarray
) -> Iterator[tuple[Anchors, Sites]]:
    """Each mask's parts under the 24 turns: box corner on box corner, then centroid on centroid."""
    table, part, turns = scene.library.table, ranked.ravel(), len(poses.TURNS)
    own = Boxes(np.tile(np.eye(3, 4), (len(part), 1, 1)), table.half[part])
    centroids = np.repeat(table.samples[part].mean(1)[:, None], turns, 1)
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
