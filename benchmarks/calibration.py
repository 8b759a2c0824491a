"""Fits the networks of `search.confidence` to searches on targets whose true parts are known."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np
import torch
from safetensors.numpy import save_file

from benchmarks import cases, scenes, scoring
from benchmarks.cases import Form, Suite
from benchmarks.scoring import Placed
from part_core.geometry import poses
from part_core.geometry.threads import one_blas_thread
from part_core.kernels.cpu import CPU
from part_core.library import Library
from part_core.library.stock import Stock
from part_core.progress import silent
from part_core.search import confidence, evidence, loop, solver
from part_core.search.constraints import PoseConstraints
from part_core.search.context import SearchContext
from part_core.search.effort import Effort
from part_core.search.solution import Solution
from part_core.settings import Settings
from part_core.shape import Shape
from part_core.target import background, scene, tiles

OBJECTS, PARTS, THINGS = 12, 100, 24  # targets of a batch, and the parts of its two libraries
LACKING, FOREIGN = 0.15, 0.2  # of the objects: those whose library lacks two of their parts, and all
EARLY, LATE = Effort(2, 1, 1), Effort(3, 1, 1)  # the search is asked for support on its way too
FOLDS = 4
HIDDEN, MEMBERS = 8, 6  # units of a network, and networks that are averaged
STEPS, DECAY = 250, 1e-2  # of their fit; the decay is the best by cross-validation


class Examples(NamedTuple):
    """A row for each placement."""

    fit: np.ndarray  # `evidence.of_fit`, and
    rivals: np.ndarray  # `evidence.of_rivals`
    is_supported: np.ndarray
    is_right: np.ndarray
    is_final: np.ndarray  # the search had ended
    weight: np.ndarray  # so that a mosaic of many parts does not count for more than a few true ones

    @classmethod
    def join(cls, some: Sequence["Examples"]) -> "Examples":
        return cls(*map(np.concatenate, zip(*some, strict=True)))


@one_blas_thread()
def batch(data: str, seed: int) -> Examples:
    """From some objects in every form, four tables and a room."""
    rng, suite = np.random.default_rng(seed), Suite.of(data, OBJECTS, PARTS, seed)
    found: list[Examples] = []
    library = Library.index(suite.kit(PARTS))
    ends = np.cumsum([len(truth.parts) for truth in suite.truths])
    for truth, end in zip(suite.truths, ends, strict=True):
        form = rng.choice([*get_args(Form), "scan", "captured", "captured", "skin"])
        draw, own = rng.random(), np.arange(len(truth.parts))
        absent = own if draw < FOREIGN else rng.permutation(own)[: 2 * (draw < FOREIGN + LACKING)]
        present = np.setdiff1d(np.arange(PARTS), end - len(own) + absent)
        target, true = cases.case(truth, form, int(rng.integers(2**30)))
        is_known = ~np.isin(truth.part, absent)
        settings = Settings(scale="stretch" if len(absent) and rng.random() < 0.4 else "fixed")
        found += _examples(target, library.only(present), true, is_known, settings, rng)
    things = scenes.things(cases.whole(data, 2 * THINGS, seed), rng)
    library = Library.index(things[:THINGS])
    known, others = things[:THINGS], things[THINGS:]
    tables = (scenes.tabletop(known, others, rng, is_cropped) for is_cropped in (False, False, False, True))
    for target, true in (*tables, scenes.room(known, others, rng)):
        found += _examples(target, library, true, np.ones(len(true), bool), Settings(), rng)
    return Examples.join(found)


def _examples(
    target: Shape,
    library: Library,
    true: Placed,
    is_known: np.ndarray,
    settings: Settings,
    rng: np.random.Generator,
) -> Iterator[Examples]:
    wanted = np.ones(len(target.sizes()), bool)
    pieces = [tiles.Tile(target, np.flatnonzero(wanted), tiles.EVERYWHERE)]
    if (ground := background.of(target, wanted, library, rng)) and ground.members.mean() > 0.2:
        pieces = scene.tiles_of(target, ~ground.members, ground, library, rng)
    for tile in pieces:
        surface = tile.surface(0, rng, CPU)
        context = SearchContext.of(surface, library, Stock.unlimited(library), settings, rng, CPU)
        if tile.is_wanted:
            with loop.proposers(context, settings, silent) as steps:
                context, early = loop.search(replace(context, effort=EARLY), steps, silent)
                context, final = loop.search(replace(context, effort=LATE), steps, silent, early)
        else:
            context, early = solver.true_parts(context.amid_others(), settings, silent)
            final = confidence.supported(context, early)[0]
        solutions = [(early, False), (final, True)]
        if tile.is_wanted and not is_known.all():
            context = replace(context, constraints=PoseConstraints.of(settings, target), effort=EARLY)
            stand_ins = solver.approximation(
                solver.loosened(context, settings), final, np.zeros(0, int), settings, silent
            )
            solutions.append((Solution.of(context, stand_ins), True))
        for solution, is_final in solutions:
            if solution.size:
                yield _labelled(context, solution, true, is_known, is_final)


def _labelled(
    context: SearchContext, solution: Solution, true: Placed, is_known: np.ndarray, is_final: bool
) -> Examples:
    library, surface, chosen = context.library, context.surface, solution.chosen
    found = [
        (library.shapes[part], poses.compose(pose, poses.invert(library.parts[part].to_file)))
        for part, pose in zip(chosen.part, poses.shifted(chosen.pose, surface.centre), strict=True)
    ]
    is_right = scoring.same(true, found, scoring.TOLERANCE if context.is_wanted else scenes.TOLERANCE).any(0)
    gaps = scoring.distances(true, surface.points[:1500] + surface.centre)
    is_on_known = is_known[gaps.argmin(0)] & (gaps.min(0) < 2 * surface.tolerance)
    votes = np.bincount(solution.owner[:1500] + 1, is_on_known - 0.5, len(chosen) + 1)[1:]
    features = evidence.of_fit(context, solution), evidence.of_rivals(context, solution)
    weight = np.full(len(chosen), min(1, 8 / len(chosen)) ** 0.5)
    return Examples(*features, is_right | (votes > 0), is_right, np.full(len(chosen), is_final), weight)


def fitted(examples: Examples) -> dict[str, np.ndarray]:
    both = np.hstack([examples.fit, examples.rivals])
    networks = {
        "support": _network(examples.fit, examples.is_supported, examples.weight),
        "confidence": _network(both, examples.is_right, examples.weight * (0.3 + 0.7 * examples.is_final)),
    }
    return {
        f"{name}.{layer}": np.ascontiguousarray(values, np.float32)
        for name, network in networks.items()
        for layer, values in zip(confidence.LAYERS, network, strict=True)
    }


def _network(features: np.ndarray, labels: np.ndarray, weight: np.ndarray) -> list[np.ndarray]:
    """Several with one hidden layer are fitted by likelihood, and the mean of their logits is one again."""
    mean, spread = features.mean(0), features.std(0) + 1e-6
    x, y, w = (
        torch.tensor(each, dtype=torch.float32) for each in ((features - mean) / spread, labels, weight)
    )
    shapes = (MEMBERS, x.shape[1], HIDDEN), (MEMBERS, 1, HIDDEN), (MEMBERS, HIDDEN, 1), (MEMBERS, 1, 1)
    generator = torch.Generator().manual_seed(0)
    a, b, c, d = layers = [
        (0.2 * torch.randn(shape, generator=generator)).requires_grad_() for shape in shapes
    ]
    optimiser = torch.optim.Adam(layers, 0.03)
    for _ in range(STEPS):
        optimiser.zero_grad()
        logits = (torch.tanh(x @ a + b) @ c + d)[..., 0]
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, y.expand_as(logits), w / w.mean())
        (loss + DECAY * (a.square().sum() + c.square().sum() / 10) / MEMBERS).backward()
        optimiser.step()
    inner, bias, outer, last = (layer.detach().numpy() for layer in layers)
    inner = np.hstack(list(inner)) / spread[:, None]
    return [inner, bias.ravel() - mean @ inner, outer.ravel() / MEMBERS, last.mean((0, 1))]


def held_out(batches: Sequence[Examples]) -> Iterator[str]:
    """How many final placements in each band of confidence are right, by fits that did not see them."""
    chances, labels = [], []
    for fold in range(min(FOLDS, len(batches))):
        weights = fitted(Examples.join([each for n, each in enumerate(batches) if n % FOLDS != fold]))
        unseen = Examples.join(batches[fold::FOLDS])
        features = np.hstack([unseen.fit, unseen.rivals])[unseen.is_final]
        chances.append(confidence.chances(weights, "confidence", features))
        labels.append(unseen.is_right[unseen.is_final])
    chance, is_right = np.concatenate(chances), np.concatenate(labels)
    for low, high in ((0, 0.1), (0.1, 0.5), (0.5, 0.9), (0.9, 1.01)):
        if (band := (chance >= low) & (chance < high)).any():
            mean, right = chance[band].mean(), is_right[band].mean()
            yield f"{band.sum():,} at a mean confidence of {mean:.0%}: {right:.0%} right"


def save(weights: dict[str, np.ndarray], path: Path) -> None:
    save_file(weights, path, {"format": "1"})
