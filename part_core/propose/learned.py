"""Candidates from the PART network: each query's likeliest parts, posed by its head and by its mask."""

from dataclasses import dataclass

import numpy as np

from part_core.candidates import Candidates
from part_core.explanation import Explanation
from part_core.geometry import poses
from part_core.library import Library
from part_core.network import weights
from part_core.network.frame import Frame
from part_core.network.inference import Prediction, Predictor, part_feature
from part_core.network.inputs import POINTS, part_lengths
from part_core.progress import Progress
from part_core.propose import regions, screening, sites, variants
from part_core.propose.masks import LEAST_POINTS, Masks
from part_core.refine import fast
from part_core.scene import Scene
from part_core.surface import Surface

HEAD_PARTS = 2  # of each query, posed by the head
BOX_PARTS = 32  # of each query, tried in its mask's box
GOOD, SETTLED = 0.6, 0.85  # a quality, and the share of a mask that one part must explain so well
KEEP = 3  # parts from each corner and from the centre of a box
STARTS = 12  # other turns and parts in the box of each mask's best
SCREENED, KEPT = 100, 50  # candidates of a look that are refined after screening, and that are judged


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
    def of(cls, scene: Scene, path: str, device: str, progress: Progress) -> "Proposer":
        frame = Frame.square(scene.surface.field.discs[:POINTS, :3], scene.surface.up)
        return cls(predictor(scene.library, path, device, progress), frame)

    def whole(self, surface: Surface, quarter_turns: int = 0) -> Prediction:
        return self.network.predict(
            surface.field.discs[:, :3], surface.count, self.frame.turned(quarter_turns)
        )

    def widely(self, scene: Scene, explanation: Explanation, look: int) -> Candidates:
        """A look at the whole, or in turn at the place of a doubtful part."""
        chosen = explanation.chosen
        if look % 2 == 0 or not len(chosen):
            prediction = self.whole(scene.surface, look // 2)
            return _place(scene, prediction, prediction.segmentation.argmax(0), explanation)
        doubtful = np.argsort(-explanation.doubts(), kind="stable")[look // 2 % len(chosen)]
        return self._beside(scene, chosen[np.arange(len(chosen)) != doubtful], explanation, look)

    def closely(self, scene: Scene, explanation: Explanation, look: int) -> Candidates:
        """A look at what is unexplained."""
        if not explanation.size:
            return Candidates.none()
        return self._beside(scene, explanation.chosen, explanation, look)

    def _beside(self, scene: Scene, placed: Candidates, explanation: Explanation, look: int) -> Candidates:
        surface, shown = scene.surface, regions.remainder(scene, placed)
        if len(shown) < LEAST_POINTS:
            return Candidates.none()
        prediction = self.network.predict(surface.points[shown], len(shown), self.frame.turned(look))
        owner = np.full(surface.count, -1)
        owner[shown] = prediction.segmentation.argmax(0)
        return _place(scene, prediction, owner, explanation)


def _place(scene: Scene, prediction: Prediction, owner: np.ndarray, explanation: Explanation) -> Candidates:
    """Parts for the masks that `owner` gives the evidence points, each refined against its own."""
    masks = Masks.of(scene, _unsettled(owner, explanation))
    if not masks:
        return Candidates.none()
    ranked = np.argsort(-prediction.retrieval[masks.label, :-1], axis=1, kind="stable")[:, :BOX_PARTS]
    top = ranked[:, :HEAD_PARTS]
    query = np.repeat(masks.label, top.shape[1])
    sources = [
        (Candidates.of(top.ravel(), prediction.pose[query], "learned"), query),
        masks.filled(scene, ranked, "learned"),
        _screened(scene, masks, ranked, explanation),
    ]
    found, labels = zip(*sources, strict=True)
    label = np.concatenate(labels)
    fitted = fast.fit_each_to_mask(scene, Candidates.join(found), label, owner)
    return fitted[screening.promising(scene, fitted, label, explanation, KEPT)]


def _unsettled(owner: np.ndarray, explanation: Explanation) -> np.ndarray:
    """`owner` without the masks that only repeat a chosen part that fits well."""
    well = np.where(explanation.held > GOOD, explanation.owner + 1, 0)
    counts = np.zeros((owner.max() + 2, explanation.size + 1), np.int64)
    np.add.at(counts, (owner + 1, well), 1)
    is_settled = counts[:, 1:].max(1, initial=0) > SETTLED * counts.sum(1)
    return np.where(is_settled[owner + 1], -1, owner)


def _screened(
    scene: Scene, masks: Masks, ranked: np.ndarray, explanation: Explanation
) -> tuple[Candidates, np.ndarray]:
    """Each mask's parts under the 24 turns, box corner on box corner and centroid on centroid; and labels."""
    worth, rough, owners = explanation.worth[scene.surface.proxy], [], []
    frames = poses.join(masks.boxes.pose[..., :3], masks.moments.pose[..., 3])
    for anchors, at in (
        sites.box_corners(scene, masks.boxes, ranked),
        sites.centroids(scene, frames, ranked),
    ):
        found, site = screening.matches(scene, anchors, at, worth, KEEP, "learned")
        rough.append(found)
        owners.append(site * len(ranked) // len(at.pose))
    snapped, mask = fast.snap(scene, Candidates.join(rough)), np.concatenate(owners)
    listed = screening.shortlist(scene, snapped, mask, explanation, SCREENED)
    best = listed[np.unique(mask[listed], return_index=True)[1]]
    turned, source = variants.in_same_box(scene, snapped[best], ranked[mask[best]], "learned", STARTS)
    return Candidates.join([snapped[listed], turned]), masks.label[np.r_[mask[listed], mask[best][source]]]
