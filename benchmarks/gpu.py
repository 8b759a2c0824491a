"""CUDA beside all the CPU's cores, on generated shapes. `dev.py gpu` runs it."""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from benchmarks import scoring
from benchmarks.cases import Suite
from part_core import pipeline
from part_core.geometry.threads import THREADS
from part_core.kernels import card
from part_core.library import Library
from part_core.settings import Settings
from part_core.shape import Shape


class Row(NamedTuple):
    parts: int
    device: str
    f1: float
    seconds: float  # a target, after one that loads and compiles
    repeats: bool  # that first one gave the same result again


def rows(suite: Suite, targets: Sequence[Shape], sizes: Sequence[int], settings: Settings) -> Iterator[Row]:
    kit = suite.kit(max(sizes))
    for size in sizes:
        library = Library.index(kit[:size])
        for device in ("cpu", "cuda"):
            own = replace(settings, device=device)
            first = pipeline.assemble(targets[0], library, own)
            began = time.perf_counter()
            results = [pipeline.assemble(target, library, own) for target in targets]
            seconds = (time.perf_counter() - began) / len(targets)
            f1 = scoring.mean_f1(suite.truths, targets, results, kit)
            yield Row(size, device, f1, seconds, first.to_json() == results[0].to_json())


def write(path: Path, found: Sequence[Row], is_simulated: bool) -> None:
    first = card.first()
    name = "numba's simulator" if is_simulated or not first else f"{first.name}, driver {first.driver}"
    figures = {"card": name, "threads": THREADS, "rows": [row._asdict() for row in found]}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(figures, indent=1) + "\n", encoding="utf-8")
