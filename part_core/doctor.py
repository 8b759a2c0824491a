"""What is wrong with an install. Each check imports what it needs, since that may be what is missing."""

import importlib
import platform
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from part_core.progress import Progress, within
from part_core.settings import Settings

# What a job imports, with the oldest versions that pyproject.toml allows.
OLDEST = {
    "mapbox_earcut": "2",
    "numba": "0.62",
    "numpy": "1.26",
    "PIL": "10.1",
    "platformdirs": "4",
    "roma": "1.5",
    "safetensors": "0.4",
    "scipy": "1.13",
    "threadpoolctl": "3.1",
    "torch": "2.11",
    "trimesh": "4.6",
}
MIN_COVERAGE = 0.95  # of the demo's chair, which a working install covers wholly
CLOUD_POINTS = 10_000


@dataclass(frozen=True)
class Finding:
    state: str  # ok; warning, if jobs work but slowly; failed; or skipped
    text: str


def examine(settings: Settings, progress: Progress, is_quick: bool = False) -> Iterator[tuple[str, Finding]]:
    """Each check's name and finding, as it ends. The self-test leaves the kernels compiled."""
    checks: dict[str, Callable[[], Finding]] = {
        "versions": _versions,
        "weights": lambda: _weights(settings.weights),
        "device": lambda: _device(settings.device, progress, is_quick),
        "cache": _cache,
    }
    states = set()
    for name, check in checks.items():
        finding = _attempt(check)
        states.add(finding.state)
        yield name, finding
    if is_quick or "failed" in states:
        yield "self-test", Finding("skipped", "not asked for" if is_quick else "another check failed")
    else:
        yield "self-test", _attempt(lambda: _self_test(settings, progress))


def _attempt(check: Callable[[], Finding]) -> Finding:
    try:
        return check()
    except Exception as error:  # noqa: BLE001 - a broken install fails in any way, and that is the finding
        return Finding("failed", " ".join(str(error).split()) or type(error).__name__)


def _versions() -> Finding:
    findings = [_attempt(partial(_package, name)) for name in OLDEST]
    if faults := [f"{n}: {f.text}" for n, f in zip(OLDEST, findings, strict=True) if f.state == "failed"]:
        return Finding("failed", "; ".join(faults))
    system = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    return Finding("ok", ", ".join([system, *(finding.text for finding in findings)]))


def _package(name: str) -> Finding:
    version = str(importlib.import_module(name).__version__)
    if _numbers(version) < _numbers(OLDEST[name]):
        return Finding("failed", f"{version} is older than {OLDEST[name]}")
    return Finding("ok", f"{name} {version}")


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def _weights(path: str) -> Finding:
    from part_core.paper.network import weights

    loaded = weights.load(path, "cpu")
    return Finding("ok", f"{path or weights.SHIPPED}, checksum {loaded.digest[:12]}")


def _device(wanted: str, progress: Progress, is_quick: bool) -> Finding:
    """Unless it `is_quick`, a card is tested afresh, and `auto` goes by that from now on."""
    from part_core.kernels import card, devices, verdict

    devices.check(wanted)
    if wanted == "cpu":
        return Finding("ok", "CPU")
    if not (found := card.first()):
        return Finding("ok", f"CPU ({devices.NO_CARD})")
    if obstacle := devices.obstacle():
        return Finding("warning", f"CPU ({obstacle})")
    known = (is_quick and verdict.remembered()) or verdict.renewed(progress)
    if known.fault:
        return (
            Finding("failed", known.fault) if wanted == "cuda" else Finding("warning", f"CPU ({known.fault})")
        )
    if known.is_better or wanted == "cuda":
        return Finding("ok", f"CUDA on {found.name}, {known.speedup:.2f} times as fast as the CPU")
    return Finding("ok", f"CPU ({found.name} is {known.speedup:.2f} times as fast)")


def _cache() -> Finding:
    from part_core.storage import cache, kernel_cache

    for folder in (cache.folder(), kernel_cache.folder()):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            return Finding("warning", f"{folder}: {error.strerror}, so every run starts from nothing")
    return Finding("ok", f"indexes in {cache.folder()}, kernels in {kernel_cache.folder()}")


def _self_test(settings: Settings, progress: Progress) -> Finding:
    """The demo's chair in the three forms that take different kernels."""
    import numpy as np

    from part_core import demo, pipeline
    from part_core.library import Library

    progress("Indexing the kit", 0.0)
    kit, skin, truth = {part.name: part for part in demo.kit()}, demo.chair(), demo.layout()
    library = Library.index(list(kit.values()), within(progress, 0.0, 0.2))
    pieces = [kit[p.part].vertices @ p.matrix[:3, :3].T + p.matrix[:3, 3] for p in truth]
    starts = np.cumsum([0, *map(len, pieces)])
    faces = [kit[p.part].faces + start for p, start in zip(truth, starts, strict=False)]
    points = np.random.default_rng(0).choice(skin.vertices, CLOUD_POINTS, replace=False)
    targets = {
        "joined parts": replace(skin, vertices=np.concatenate(pieces), faces=np.concatenate(faces)),
        "one skin": skin,
        "points": replace(skin, vertices=points, faces=np.zeros((0, 3), int)),
    }
    for number, (form, target) in enumerate(targets.items()):
        steps = within(progress, 0.2 + 0.8 * number / len(targets), 0.8 / len(targets))
        assembly = pipeline.assemble(target, library, settings, steps)
        if assembly.coverage < MIN_COVERAGE:
            return Finding("failed", f"only {assembly.coverage:.0%} of the chair is covered, as {form}")
        parts = Counter(placement.part for placement in assembly.placements)
        if target is targets["joined parts"] and parts != Counter(placement.part for placement in truth):
            return Finding("failed", f"the wrong parts for a chair of exact copies: {dict(parts)}")
    return Finding("ok", f"rebuilt a chair of {len(truth)} parts from {', from '.join(targets)}")
