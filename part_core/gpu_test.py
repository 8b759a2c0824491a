"""The self-test by which a GPU earns the setting `auto`: the CPU's answers, and sooner."""

import json
import time
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from part_core import demo, pipeline
from part_core.assembly import Assembly
from part_core.geometry import poses
from part_core.geometry.vectors import ZERO
from part_core.kernels import devices, voxels
from part_core.kernels.block import Device
from part_core.kernels.cpu import CPU
from part_core.kernels.interface import Sites
from part_core.kernels.verdict import Verdict
from part_core.library import Library
from part_core.library.part import SAMPLES
from part_core.library.stock import Stock
from part_core.search import objective
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.search.propose import sites
from part_core.search.refine import fast
from part_core.settings import Settings
from part_core.shape import Shape
from part_core.target.surface import Surface

SITES, POINTS, NODES = 32, 1000, 12  # that the kernels are asked about; the last along each side of a grid
AGREEING = 0.9  # of a kernel's numbers. Devices round differently, and at a border that changes a look-up
REPEATS = 3  # timed assemblies on each device, after one that compiles


class Answer(NamedTuple):
    values: np.ndarray
    tolerance: float


def main() -> None:
    try:
        verdict = examined()
    except Exception as error:  # noqa: BLE001 - a card or its software fails in any way, and that is the verdict
        verdict = Verdict(devices.first_sentence(error))
    print(json.dumps(verdict))


def examined() -> Verdict:
    gpu, chair, library = devices.resolve("cuda"), demo.chair(), Library.index(demo.kit())
    if wrong := disagreements(answers(chair, library, CPU), answers(chair, library, gpu)):
        return Verdict(f"its answers are not the CPU's in {', '.join(wrong)}")
    (ours, cpu_seconds), (theirs, gpu_seconds) = (
        _timed(chair, library, device) for device in ("cpu", "cuda")
    )
    if Counter(each.part for each in ours.placements) != Counter(each.part for each in theirs.placements):
        return Verdict("it does not build a chair of the parts that the CPU takes")
    return Verdict(speedup=cpu_seconds / gpu_seconds)


def answers(chair: Shape, library: Library, device: Device) -> dict[str, Answer]:
    """Of every kernel, on the demo's chair and its kit."""
    rng = np.random.default_rng(0)
    surface = Surface.sample(chair, 0, rng)
    context = SearchContext.of(surface, library, Stock.unlimited(library), Settings(), rng, device)
    anchors, found = sites.creases(context, np.full(surface.count, 1 / surface.count))
    at, worth = Sites(*(column[:SITES] for column in found)), rng.random(len(surface.proxy), np.float32)
    best = context.kernels.match(anchors, at, worth, surface.tolerance, 3)
    start = nudged(context, true_parts(context))
    return (
        {"match": Answer(best + 1, 0)}
        | _of_fits(context, start)
        | _of_poses(context, start, worth)
        | _of_grid(device, rng)
    )


def disagreements(ours: dict[str, Answer], theirs: dict[str, Answer]) -> list[str]:
    return [name for name in ours if agreement(ours[name], theirs[name]) < AGREEING]


def agreement(ours: Answer, theirs: Answer) -> float:
    """The share of equal values. Those that are 0 in both, as for points far from a part, show nothing."""
    is_telling = (ours.values != 0) | (theirs.values != 0)
    return float((np.abs(ours.values - theirs.values)[is_telling] <= ours.tolerance).mean())


def true_parts(context: SearchContext) -> Candidates:
    layout, library = demo.layout(), context.library
    part = library.numbers(layout)
    to_file = np.array([library.parts[index].to_file for index in part])
    pose = poses.compose(np.array([each.matrix[:3] for each in layout]), to_file)
    return Candidates.of(part, poses.shifted(pose, -context.surface.centre), "truth")


def nudged(context: SearchContext, placed: Candidates) -> Candidates:
    """Each off by about 2 degrees and 1.5% of the radius."""
    rng = np.random.default_rng(1)
    turn = poses.nearest_rotation(np.eye(3) + rng.normal(0, 0.03, (len(placed), 3, 3)))
    shift = rng.normal(0, 0.008 * context.surface.radius, (len(placed), 3))
    pose = poses.join(turn @ placed.pose[..., :3], placed.pose[..., 3] + shift)
    return Candidates.of(placed.part, pose, "truth")


def _of_fits(context: SearchContext, start: Candidates) -> dict[str, Answer]:
    """Run to the end, since rounding alone can change a single step by a tolerance."""
    truth, samples = true_parts(context), context.library.table.samples[start.part]
    owner = objective.quality_at(context, truth, np.arange(context.surface.count)).argmax(0)
    found = {}
    for scales in (0, 1):
        free = replace(context, constraints=replace(context.constraints, scales=scales))
        fitted = fast.fit(
            free, fast.fit_each_to_mask(free, start, np.arange(len(start)), owner), fast.POLISH_SCALES
        )
        found[f"fit with {scales} scales"] = Answer(
            poses.apply(fitted.pose - start.pose, samples), 0.1 * context.surface.tolerance
        )
    return found


def _of_poses(context: SearchContext, some: Candidates, worth: np.ndarray) -> dict[str, Answer]:
    """Without a twist, since beside an edge rounding decides which face's normal counts."""
    kernels, surfels = context.kernels, np.arange(POINTS)
    grading = objective.grading(context)._replace(twist=ZERO)
    gaps = kernels.cover(some.part, some.pose, surfels, grading.reach)
    quality = kernels.grade(some.part, some.pose, surfels, grading)
    return {
        "probe": Answer(np.array(objective.probed(context, some, SAMPLES, worth=worth)), 0.01),
        "cover": Answer(1 - gaps / grading.reach, 0.001),
        "grade": Answer(kernels.device.get(quality).astype(int), 10),
        "gains": Answer(kernels.gains(quality, 100 * worth[:POINTS], np.full(POINTS, 1 / POINTS)), 0.02),
    }


def _of_grid(device: Device, rng: np.random.Generator) -> dict[str, Answer]:
    points, normals = rng.uniform(0, NODES - 1, (2, NODES, 3)).astype(np.float32)
    nearest, distance = voxels.nearest_surfels(
        device, points, poses.unit(normals), np.ones(NODES, np.float32), (NODES,) * 3
    )
    return {"nearest surfels": Answer(nearest + 1, 0), "their distances": Answer(distance, 1e-3)}


def _timed(chair: Shape, library: Library, device: str) -> tuple[Assembly, float]:
    seconds = []
    for _ in range(1 + REPEATS):
        began = time.perf_counter()
        assembly = pipeline.assemble(chair, library, Settings(device=device))
        seconds.append(time.perf_counter() - began)
    return assembly, min(seconds[1:])
