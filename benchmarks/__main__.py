"""`python -m benchmarks`. docs/figures.md has what each command printed."""

import os
import shlex
import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Annotated, Any, cast, get_args

import numpy as np
import typer

from benchmarks import cases, gpu, jobs, levels, pictures, scoring, sensed, trial
from benchmarks.cases import Form, Suite
from benchmarks.refinement import refined
from part_core import pipeline
from part_core.cli import with_settings
from part_core.library import Library
from part_core.paper.optimiser import optimise
from part_core.settings import Settings
from part_core.shape import Shape
from part_core.training.metrics import Scores, score

KIT = 100  # parts, where their number is not the question
Data = Annotated[str, typer.Option(help="A dataset, all splits of it. Without it, generated shapes")]
Shapes = Annotated[int, typer.Option(min=1, help="Targets, at most")]
Kind = Annotated[str, typer.Option(metavar="|".join(get_args(Form)), help="The form of the targets")]

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
@with_settings
def libraries(
    sizes: str = "100,300,1000,3000,10000",
    plot: Annotated[Path | None, typer.Option(help="A PNG file to write")] = None,
    data: Data = "",
    shapes: Shapes = 20,
    form: Kind = "cloud",
    *,
    settings: Settings,
) -> int:
    """Accuracy, time and memory against the size of the library, and the cost of a second press."""
    counts = sorted(int(size) for size in sizes.split(","))
    suite = Suite.of(data, shapes, counts[0], settings.seed)
    kit, targets, f1, seconds = suite.kit(counts[-1]), _targets(suite, form, settings), [], []
    for count in counts:
        run = trial.run(targets, kit[:count], settings)
        f1.append(scoring.mean_f1(suite.truths, targets, run.results, kit))
        seconds.append(run.seconds)
        typer.echo(
            f"{count:,} parts, {len(targets)} targets: F1 {f1[-1]:.1f}, {run.seconds:.2f} s a target "
            f"({run.seconds / seconds[0]:.2f} times), {run.gigabytes:.2f} GB; "
            f"presses {run.first_press:.2f} s, {run.second_press:.2f} s (search {run.search:.2f} s)"
        )
    if plot:
        pictures.plot(plot, counts, f1, seconds)
    return 0


@app.command("gpu")
@with_settings
def beside_a_gpu(
    out: Annotated[Path, typer.Argument(help="A JSON file to write")],
    sizes: str = "100,1000,10000",
    shapes: Shapes = 6,
    simulate: Annotated[bool, typer.Option("--simulate", help="On numba's simulator, as a dry run")] = False,
    *,
    settings: Settings,
) -> int:
    """CUDA beside the CPU against the size of the library, on clouds."""
    from benchmarks.simulator import simulated  # needs numba-cuda

    counts = sorted(int(size) for size in sizes.split(","))
    suite = Suite.of("", shapes, counts[0], settings.seed)
    found: list[gpu.Row] = []
    with simulated(lanes=2, blocks=1) if simulate else nullcontext():
        for row in gpu.rows(suite, _targets(suite, "cloud", settings), counts, settings):
            found.append(row)
            gpu.write(out, found, simulate)  # each time, in case the run is cut short
            typer.echo(
                f"{row.parts:,} parts on {row.device}: F1 {row.f1:.1f}, {row.seconds:.3f} s a target"
                f"{'' if row.repeats else '; the seed does NOT repeat'}"
            )
    return 0


@app.command()
@with_settings
def threads(
    most: int = 2, data: Data = "", shapes: Shapes = 20, form: Kind = "skin", *, settings: Settings
) -> int:
    """One thread against several, on one target at a time."""
    suite = Suite.of(data, shapes, KIT, settings.seed)
    kit, targets = suite.kit(KIT), _targets(suite, form, settings)
    one, many = (trial.run(targets, kit, settings, count).seconds for count in (1, most))
    typer.echo(
        f"{len(targets)} targets: {one:.2f} s on 1 thread, {many:.2f} s on {most}: {one / many:.2f} times"
    )
    return 0


@app.command()
@with_settings
def refinement(data: Data = "", shapes: Shapes = 6, *, settings: Settings) -> int:
    """The default solver against the paper's, from the network's poses and masks, on clouds."""
    suite = Suite.of(data, shapes, sys.maxsize, settings.seed)
    pairs, seconds = list(zip(suite.truths, _targets(suite, "cloud", settings), strict=True)), {}
    refined(*pairs[0], "fast", settings)  # these two load the kernels and torch's optimisers
    points = pairs[0][1].vertices[:10]
    optimise(points[None], np.eye(3, 4)[None], points, steps=1)
    for optimiser in ("none", "fast", "paper"):
        rows = []
        for truth, target in pairs:
            found, spent = refined(truth, target, optimiser, settings)
            verdict = scoring.judge(scoring.true_parts(truth), found, target)
            rows.append((score(truth, found, target.vertices), verdict.f1, spent))
        scores, f1, times = zip(*rows, strict=True)
        row, seconds[optimiser] = Scores.over(scores), fmean(times)
        typer.echo(
            f"{optimiser}: F1 {fmean(f1):.1f}, PA {row.pa:.1f}, SCD {row.scd:.2f}, "
            f"{seconds[optimiser]:.3f} s a target"
        )
    typer.echo(f"{len(pairs)} targets: fast takes 1/{seconds['paper'] / seconds['fast']:.0f} of the time")
    return 0


@app.command()
@with_settings
def level(instances: int = 20_000, kinds: int = KIT, *, settings: Settings) -> int:
    """A welded level with near twins, against one of a tenth the size."""
    kit, seconds = levels.kit(kinds, settings.seed), []
    for count in (instances // 10, instances):
        placed = levels.layout(kit, count, settings.seed)
        target = levels.welded(kit, placed, settings.seed)
        run = trial.run([target], kit, settings, warm_up=levels.welded(kit, placed[:20], settings.seed))
        seconds.append(run.seconds)
        typer.echo(
            f"{count:,} instances, {len(target.faces):,} triangles: "
            f"F1 {levels.f1(kit, placed, run.results[0]):.1f}, "
            f"{run.seconds:.1f} s ({run.seconds / seconds[0]:.1f} times), {run.gigabytes:.2f} GB"
        )
    return 0


@app.command()
def race(
    peer: Annotated[str, typer.Argument(help="A command that takes the arguments of `part-core assemble`")],
    folder: Annotated[
        Path | None, typer.Option(help="With targets/ and library/, in place of the data")
    ] = None,
    data: Data = "",
    shapes: Shapes = 10,
) -> int:
    """The whole process, with a cold index, against another program's, back to back on skins."""
    with TemporaryDirectory() as scratch:
        if not folder:
            suite, folder = Suite.of(data, shapes, KIT, 0), Path(scratch)
            cases.write(folder / "targets", _targets(suite, "skin", Settings()))
            cases.write(folder / "library", suite.kit(KIT))
        files = sorted((folder / "targets").iterdir())
        seconds: list[float] = []
        for command in ([sys.executable, "-m", "part_core"], shlex.split(peer)):
            own = Path(scratch) / str(len(seconds))
            own.mkdir()
            call = [*command, "assemble", *files, "--library", folder / "library", "--out", own / "results"]
            began, cold = time.perf_counter(), os.environ | {"PART_CORE_CACHE": str(own / "cache")}
            subprocess.run(list(map(str, call)), env=cold, stdout=subprocess.DEVNULL, check=True)
            seconds.append((time.perf_counter() - began) / len(files))
    ours, theirs = seconds
    typer.echo(f"{len(files)} targets: {ours:.2f} s each against {theirs:.2f} s: {theirs / ours:.1f} times")
    return 0


@app.command()
@with_settings
def gallery(
    out: Annotated[Path, typer.Argument(help="A PNG file to write")],
    data: Data = "",
    shapes: Shapes = 20,
    *,
    settings: Settings,
) -> int:
    """For each form of target: the best result of the most parts, the median one, and the worst."""
    suite, rows = Suite.of(data, shapes, KIT, settings.seed), []
    library = Library.index(suite.kit(KIT))
    kit = {shape.name: shape for shape in library.shapes}
    for form in ("skin", "cloud", "scan"):
        exhibits = []
        for truth, target in zip(suite.truths, _targets(suite, form, settings), strict=True):
            true = scoring.true_parts(truth)
            found = scoring.found_parts(pipeline.assemble(target, library, settings), kit)
            verdict = scoring.judge(true, found, target)
            caption = f"{form.title()}: F1 {verdict.f1:.0f}, {len(found)} placed of {len(true)}"
            exhibits.append(pictures.Exhibit(caption, target, true, found, verdict))
        exhibits.sort(key=lambda exhibit: (-exhibit.verdict.f1, -len(exhibit.true)))
        rows.append([exhibits[rank] for rank in (0, len(exhibits) // 2, -1)])
        typer.echo(f"{form}, {len(exhibits)} targets: F1 {fmean(each.verdict.f1 for each in exhibits):.1f}")
    pictures.gallery(out, rows)
    return 0


@app.command()
@with_settings
def scans(
    picture: Annotated[Path | None, typer.Option(help="A PNG file for the worst result of each form")] = None,
    data: Data = "",
    shapes: Shapes = 20,
    *,
    settings: Settings,
) -> int:
    """Accuracy, trust and time for each form of target, and for cluttered tables and rooms."""
    rows: list[sensed.Row] = []
    for row in sensed.rows(data, shapes, settings):
        rows.append(row)
        typer.echo(
            f"{row.name}: F1 {row.f1:.1f}, sure {row.sure:.0f}%, misled {row.misled:.1f}%, "
            f"{row.seconds:.2f} s a target ({row.seconds / rows[0].seconds:.1f} times)"
        )
    if picture:
        pictures.gallery(picture, [[row.worst for row in rows[at : at + 2]] for at in range(0, len(rows), 2)])
    return 0


@app.command()
def calibrate(
    out: Annotated[Path, typer.Argument(help="A safetensors file to write")],
    data: Annotated[
        list[str] | None, typer.Option(help="Datasets, used in turn with generated shapes")
    ] = None,
    batches: Annotated[int, typer.Option(min=2, help="Of a dozen objects and five scenes each")] = 18,
) -> int:
    """Fit the networks of support and confidence."""
    from benchmarks import calibration  # needs torch

    sources = ["", *(data or [])]
    found = [calibration.batch(sources[seed % len(sources)], seed) for seed in range(batches)]
    for line in calibration.held_out(found):
        typer.echo(line)
    calibration.save(calibration.fitted(calibration.Examples.join(found)), out)
    return 0


@app.command()
def kits(out: Annotated[Path, typer.Argument(help="A PNG file to write")], seed: int = 0) -> int:
    """Draw each job whose kit does not match."""
    jobs.draw(out, seed)
    return 0


def _targets(suite: Suite, form: str, settings: Settings) -> list[Shape]:
    if form not in get_args(Form):
        raise typer.BadParameter(f"{form!r} is not among {', '.join(get_args(Form))}")
    return [cases.target(truth, cast(Any, form), settings.seed + n) for n, truth in enumerate(suite.truths)]


if __name__ == "__main__":
    app()
