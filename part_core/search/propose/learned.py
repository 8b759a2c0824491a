"""Candidates from the PART network: each query's likeliest parts, posed by its head and by its mask."""

from dataclasses import dataclass

import numpy as np

from part_core.geometry import poses
from part_core.library import Library
from part_core.paper.network import weights
from part_core.paper.network.frame import Frame
from part_core.paper.network.inference import Prediction, Predictor, part_feature
from part_core.paper.network.inputs import POINTS, part_lengths
from part_core.progress import Progress
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.search.propose import regions, screening, sites, variants
from part_core.search.propose.masks import LEAST_POINTS, Masks
from part_core.search.refine import fast
from part_core.search.solution import Solution
from part_core.target.surface import Surface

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
    def of(cls, context: SearchContext, path: str, progress: Progress) -> "Proposer":
        frame = Frame.square(context.surface.field.surfels[:POINTS, :3], context.surface.up)
        return cls(predictor(context.library, path, context.kernels.device.name, progress), frame)

    def whole(self, surface: Surface, quarter_turns: int = 0) -> Prediction:
        return self.network.predict(
            surface.field.surfels[:, :3], surface.count, self.frame.turned(quarter_turns)
        )

    def widely(self, context: SearchContext, solution: Solution, look: int) -> Candidates:
        """A look at the whole, or in turn at the place of a doubtful part."""
        chosen = solution.chosen
        if look % 2 == 0 or not len(chosen):
            prediction = self.whole(context.surface, look // 2)
            return _place(context, prediction, prediction.segmentation.argmax(0), solution)
        doubtful = np.argsort(-solution.doubts(), kind="stable")[look // 2 % len(chosen)]
        return self._beside(context, chosen[np.arange(len(chosen)) != doubtful], solution, look)

    def closely(self, context: SearchContext, solution: Solution, look: int) -> Candidates:
        """A look at what is unexplained."""
        if not solution.size:
            return Candidates.none()
        return self._beside(context, solution.chosen, solution, look)

    def _beside(
        self, context: SearchContext, placed: Candidates, solution: Solution, look: int
    ) -> Candidates:
        surface, shown = context.surface, regions.remainder(context, placed)
        if len(shown) < LEAST_POINTS:
            return Candidates.none()
        prediction = self.network.predict(surface.points[shown], len(shown), self.frame.turned(look))
        owner = np.full(surface.count, -1)
        owner[shown] = prediction.segmentation.argmax(0)
        return _place(context, prediction, owner, solution)


def _place(
    context: SearchContext, prediction: Prediction, owner: np.ndarray, solution: Solution
) -> Candidates:
    """Parts for the masks that `owner` gives the evidence points, each refined against its own."""
    masks = Masks.of(context, _unsettled(owner, solution))
    if not masks:
        return Candidates.none()
    ranked = np.argsort(-prediction.retrieval[masks.label, :-1], axis=1, kind="stable")[:, :BOX_PARTS]
    top = ranked[:, :HEAD_PARTS]
    query = np.repeat(masks.label, top.shape[1])
    sources = [
        (Candidates.of(top.ravel(), prediction.pose[query], "learned"), query),
        masks.filled(context, ranked, "learned"),
        _screened(context, masks, ranked, solution),
    ]
    found, labels = zip(*sources, strict=True)
    label = np.concatenate(labels)
    fitted = fast.fit_each_to_mask(context, Candidates.join(found), label, owner)
    return fitted[screening.promising(context, fitted, label, solution, KEPT)]


def _unsettled(owner: np.ndarray, solution: Solution) -> np.ndarray:
    """`owner` without the masks that only repeat a chosen part that fits well."""
    well = np.where(solution.held > GOOD, solution.owner + 1, 0)
    counts = np.zeros((owner.max() + 2, solution.size + 1), np.int64)
    np.add.at(counts, (owner + 1, well), 1)
    is_settled = counts[:, 1:].max(1, initial=0) > SETTLED * counts.sum(1)
    return np.where(is_settled[owner + 1], -1, owner)


def _screened(
    context: SearchContext, masks: Masks, ranked: np.ndarray, solution: Solution
) -> tuple[Candidates, np.ndarray]:
    """Each mask's parts under the 24 turns, box corner on box corner and centroid on centroid; and labels."""
    worth, rough, owners = solution.worth[context.surface.proxy], [], []
    frames = poses.join(masks.boxes.pose[..., :3], masks.moments.pose[..., 3])
    for anchors, at in (
        sites.box_corners(context, masks.boxes, ranked),
        sites.centroids(context, frames, ranked),
    ):
        found, site = screening.matches(context, anchors, at, worth, KEEP, "learned")
        rough.append(found)
        owners.append(site * len(ranked) // len(at.pose))
    snapped, mask = fast.snap(context, Candidates.join(rough)), np.concatenate(owners)
    listed = screening.shortlist(context, snapped, mask, solution, SCREENED)
    best = listed[np.unique(mask[listed], return_index=True)[1]]
    turned, source = variants.in_same_box(context, snapped[best], ranked[mask[best]], "learned", STARTS)
    return Candidates.join([snapped[listed], turned]), masks.label[np.r_[mask[listed], mask[best][source]]]
