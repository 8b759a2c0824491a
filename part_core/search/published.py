"""The paper's own inference (section 3.3): each query's likeliest part, then Eq. 10."""

import numpy as np

from part_core.paper.network.inference import Prediction
from part_core.paper.optimiser import optimise
from part_core.paper.retrieval import retrieve
from part_core.progress import Progress
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.search.refine import fast


def assemble(
    context: SearchContext, prediction: Prediction, optimiser: str, progress: Progress
) -> Candidates:
    query, part = retrieve(prediction.retrieval, context.stock)
    chosen, logits = Candidates.of(part, prediction.pose[query], "learned"), prediction.segmentation[query].T
    if optimiser == "none" or not len(chosen):
        return chosen
    if optimiser == "fast":
        return fast.refine(context, chosen, logits.argmax(1))
    return refine(context, chosen, progress, logits)


def refine(
    context: SearchContext,
    chosen: Candidates,
    progress: Progress,
    logits: np.ndarray | None = None,
) -> Candidates:
    """The chosen parts, moved by `optimise` with the target scaled to radius 1."""
    radius = np.float32(context.surface.radius)
    shrink = np.array([1, 1, 1, 1 / radius], np.float32)
    parts, target = context.library.table.samples[chosen.part] / radius, context.surface.points / radius
    optimum = optimise(parts, chosen.pose * shrink, target, logits, context.kernels.device.name, progress)
    return chosen.posed(optimum.pose / shrink)
