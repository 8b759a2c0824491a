"""The network's own figures on held-out assemblies, quick enough to take during training."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from part_core.paper.network.inputs import POINTS, to_device
from part_core.training.batch import Batch, BatchNetwork
from part_core.training.criterion import geodesic, nearest_equivalent
from part_core.training.matcher import match
from part_core.training.metrics import shape_miou
from part_core.training.recipe import Recipe
from part_core.training.specimen import Specimen, largest
from part_core.training.targets import FORMS
from part_core.training.truth import Truth

SHAPES_A_BATCH = 8


class Figures(NamedTuple):
    smiou: float  # percent
    retrieval: float  # percent of matched queries that pick their part
    degrees: float  # median rotation error of matched queries


def batches(truths: Sequence[Truth], recipe: Recipe) -> list[Batch]:
    """Each assembly in each form that the recipe trains on."""
    rng, made = np.random.default_rng(0), []
    truths = [largest(truth, recipe.architecture.queries, recipe.library) for truth in truths]
    for form in (form for form, share in zip(FORMS, recipe.forms, strict=True) if share):
        for start in range(0, len(truths), SHAPES_A_BATCH):
            specimens = [
                Specimen.of(truth, form, POINTS, rng) for truth in truths[start : start + SHAPES_A_BATCH]
            ]
            made.append(Batch.of(specimens, [], recipe.architecture, recipe.library, POINTS, rng))
    return made


@torch.no_grad()
def validate(network: BatchNetwork, held_out: Sequence[Batch], recipe: Recipe, device: str) -> Figures:
    ious, hits, errors = [], [], []
    for batch in (to_device(batch, device) for batch in held_out):
        output, answers = network(batch), batch.answers
        for true, found in zip(answers.labels.cpu(), output.segmentation.max(1).indices.cpu(), strict=True):
            ious.append(shape_miou(true[true >= 0].numpy(), found[true >= 0].numpy()))
        instances = answers.valid.nonzero(as_tuple=True)
        matched = instances[0], match(output, answers, recipe.prices)[instances]
        hits += (output.retrieval[matched].argmax(1) == answers.slot[instances]).tolist()
        true = answers.quaternion[instances]
        errors += geodesic(
            nearest_equivalent(output.quaternion[matched], true, answers.symmetries[instances]), true
        ).tolist()
    return Figures(100 * float(np.mean(ious)), 100 * float(np.mean(hits)), 180 * float(np.median(errors)))
