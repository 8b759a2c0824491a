"""Accuracy, trust and time on targets as sensors make them."""

import time
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple, get_args

import numpy as np

from benchmarks import cases, scenes, scoring
from benchmarks.cases import Form, Suite
from benchmarks.pictures import Exhibit
from benchmarks.scoring import Placed
from part_core import pipeline
from part_core.assembly import SURE
from part_core.library import Library
from part_core.settings import Settings
from part_core.shape import Shape

KIT, THINGS = 100, 24  # parts for objects, and for scenes
SCENES = 4  # times fewer than the objects


class Row(NamedTuple):
    name: str
    f1: float  # percent, like the next two
    sure: float  # of the right placements, that have a confidence of SURE
    misled: float  # of those with such a confidence, that are wrong
    seconds: float  # a target
    worst: Exhibit


def rows(data: str, shapes: int, settings: Settings) -> Iterator[Row]:
    """For objects in each form, then for tables and rooms. All that a sensor made is at a random angle."""
    suite, rng = Suite.of(data, shapes, KIT, settings.seed), np.random.default_rng(settings.seed)
    library = Library.index(suite.kit(KIT))
    pipeline.assemble(cases.target(suite.truths[0], "scan", 0), library, settings)  # loads all that is needed
    for form in get_args(Form):
        some = [cases.case(truth, form, settings.seed + n) for n, truth in enumerate(suite.truths)]
        yield _row(form, some, library, settings, scoring.TOLERANCE)
    things = scenes.things(cases.whole(data, 2 * THINGS, settings.seed), rng)
    library = Library.index(things[:THINGS])
    for make in (scenes.tabletop, scenes.room):
        made = (make(things[:THINGS], things[THINGS:], rng) for _ in range(-(-shapes // SCENES)))
        yield _row(
            make.__name__, [cases.tumbled(*each, rng) for each in made], library, settings, scenes.TOLERANCE
        )


def _row(
    name: str, some: Sequence[tuple[Shape, Placed]], library: Library, settings: Settings, tolerance: float
) -> Row:
    kit, exhibits, seconds = {shape.name: shape for shape in library.shapes}, [], []
    trust: list[tuple[bool, bool]] = []
    for target, true in some:
        began = time.perf_counter()
        result = pipeline.assemble(target, library, settings)
        seconds.append(time.perf_counter() - began)
        found = scoring.found_parts(result, kit)
        verdict = scoring.judge(true, found, target, tolerance)
        caption = f"{name.title()}: F1 {verdict.f1:.0f}, {len(found)} placed of {len(true)}"
        exhibits.append(Exhibit(caption, target, true, found, verdict))
        trust += zip((each.confidence >= SURE for each in result.placements), verdict.wrong, strict=True)
    is_sure, is_wrong = np.array(trust, np.bool_).reshape(-1, 2).T
    return Row(
        name,
        fmean(each.verdict.f1 for each in exhibits),
        100 * (is_sure & ~is_wrong).sum() / max((~is_wrong).sum(), 1),
        100 * (is_sure & is_wrong).sum() / max(is_sure.sum(), 1),
        fmean(seconds),
        min(exhibits, key=lambda each: each.verdict.f1),
    )
