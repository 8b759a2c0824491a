"""The `part-core` command. Each command imports what it needs, so that `--help` is quick."""

import errno
import functools
import gc
import inspect
import io
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import Field, fields
from pathlib import Path
from typing import Annotated, Any, TextIO

import rich.console
import rich.progress
import typer

from part_core import presets
from part_core.batch.plan import EXPORTS, Task, plan
from part_core.errors import InputError
from part_core.photo.inputs import PYTHON_VARIABLE, REMOVER_TERMS, SHAPE_TERMS, WEIGHTS_VARIABLE, Setup
from part_core.progress import Progress
from part_core.settings import Settings, from_file
from part_core.training import commands

DONE, FAILED, BAD_INPUT = 0, 1, 2
GC_OBJECTS = 200_000  # between collections; by default, they take a quarter of the time of importing torch
_UsageError: Any = typer.BadParameter.__base__  # typer does not export it

app = typer.Typer(
    help="Rebuild a mesh or a point cloud from a library of parts.",
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main() -> None:
    """The whole life of a process; nothing else may call it."""
    gc.set_threshold(GC_OBJECTS)
    sys.stdout, sys.stderr = _lasting(sys.stdout), _lasting(sys.stderr)
    status = execute()
    gc.freeze()  # the last collection would take most of a second, to free what the system frees at once
    sys.exit(status)


class _Pipe(io.FileIO):
    """Drops what nobody reads any more."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EINVAL, errno.EBADF):  # Windows has the second
                raise
            return len(data)


def _lasting(stream: TextIO | None) -> TextIO:
    """The results are files, so the work goes on if a stream is closed, or its reader has gone."""
    if stream is None:
        return Path(os.devnull).open("w", encoding="utf-8", errors="backslashreplace")
    if stream.isatty():
        return stream
    pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(pipe, stream.encoding, "backslashreplace", line_buffering=True)


def execute() -> int:
    """Run the command in `sys.argv`, and return its exit status."""
    try:
        return app(prog_name="part-core", standalone_mode=False)
    except Exception as error:  # noqa: BLE001 - every failure ends as one line and an exit status
        return _report(error)


def with_settings(command: Callable[..., int]) -> Callable[..., int]:
    """Replace the `settings` parameter of a command by --preset and an option for each field of Settings.

    A parameter `setting_files` gets the files that those options name.
    """
    declared = inspect.signature(command).parameters

    @functools.wraps(command)
    def run(context: Any, preset: str, **arguments: Any) -> int:
        values = {setting.name: _value(setting, arguments.pop(setting.name)) for setting in fields(Settings)}
        given = {n: v for n, v in values.items() if context.get_parameter_source(n).name != "DEFAULT"}
        if "setting_files" in declared:
            files = (context.params[s.name] for s in fields(Settings) if s.metadata["is_file"])
            arguments["setting_files"] = [Path(file) for file in files if file]
        return command(**arguments, settings=presets.settings_of(preset, **given))

    own = [p for p in declared.values() if p.name not in ("settings", "setting_files")]
    context = inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)
    parameters = [*own, context, _preset_option(), *map(_option, fields(Settings))]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _preset_option() -> inspect.Parameter:
    option = typer.Option(
        help=f"Settings for a kind of spec: {', '.join(presets.PRESETS)}. Other options override it",
        metavar="NAME",
        rich_help_panel="Settings",
    )
    return inspect.Parameter(
        "preset", inspect.Parameter.KEYWORD_ONLY, default=presets.NONE, annotation=Annotated[str, option]
    )


def _option(setting: Field[Any]) -> inspect.Parameter:
    default: Any = setting.default
    metavar = "|".join(setting.metadata["choices"])
    if isinstance(default, tuple):
        default, metavar = ",".join(default), metavar.replace("|", ",")
    elif setting.metadata["is_file"]:
        default, metavar = "", "FILE"
    name = setting.name.replace("_", "-")
    is_undoable = isinstance(default, bool) and setting.name in presets.GOVERNED
    option = typer.Option(
        f"--{name}/--no-{name}" if is_undoable else f"--{name}",
        help=setting.metadata["help"],
        metavar=metavar or None,
        rich_help_panel="Settings",
    )
    annotation = Annotated[type(default), option]  # type: ignore[valid-type]
    return inspect.Parameter(
        setting.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def _value(setting: Field[Any], given: Any) -> Any:
    if setting.metadata["is_file"]:
        return from_file(setting, given)
    return _comma_list(given) if isinstance(setting.default, tuple) else given


def _comma_list(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(text.replace(",", " ").split()))


def _photo_option(help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Photos")


@app.command()
@with_settings
def assemble(
    targets: Annotated[
        list[Path],
        typer.Argument(
            help="Meshes or point clouds (OBJ, PLY, STL, glTF, XYZ), folders of them, or photos (PNG, JPEG)"
        ),
    ],
    library: Annotated[Path, typer.Option(help="A folder with a file for each part, or one scene file")],
    out: Annotated[Path, typer.Option(help="The folder for the results, named after their targets")],
    export: Annotated[
        str,
        typer.Option(
            help="Also write an instanced scene, a parts list, a picture", metavar=",".join(EXPORTS)
        ),
    ] = "",
    remainder: Annotated[bool, typer.Option(help="Write what no part explains as a mesh of its own")] = True,
    jobs: Annotated[
        int, typer.Option(min=0, help="Local processes. 0 goes by the targets, the cores and the memory")
    ] = 0,
    scheduler: Annotated[
        str, typer.Option(help="Work on this Dask cluster, which must see the same files", metavar="ADDRESS")
    ] = "",
    redo: Annotated[bool, typer.Option("--redo", help="Also work targets that are up to date")] = False,
    photo_python: Annotated[
        str,
        _photo_option(
            f"The Python of an environment with hy3dgen. Default: {PYTHON_VARIABLE}", metavar="FILE"
        ),
    ] = "",
    photo_weights: Annotated[
        str,
        _photo_option(
            f"Where the models are, or are to go. Default: {WEIGHTS_VARIABLE}, or the cache", metavar="FOLDER"
        ),
    ] = "",
    photo_download: Annotated[
        bool,
        _photo_option(
            f"Accept the terms and download what is missing. {SHAPE_TERMS} {REMOVER_TERMS}",
            "--photo-download",
        ),
    ] = False,
    *,
    settings: Settings,
    setting_files: Sequence[Path],
) -> int:
    """Rebuild each target from the parts of a library."""
    exports = _comma_list(export.lower())
    if not set(exports) <= set(EXPORTS):
        raise InputError(f"export: {export!r} is not among {', '.join(EXPORTS)}")
    if jobs and scheduler:
        raise InputError("jobs: with --scheduler, the cluster decides the number of workers")
    tasks = plan(targets, library, out, exports, remainder, setting_files)
    photos = Setup(photo_python, photo_weights, photo_download)
    return _assemble_all(tasks, library, settings, jobs, scheduler, redo, photos)


@app.command()
@with_settings
def demo(
    out: Annotated[Path, typer.Option(help="The folder for the chair, the kit and the results")] = Path(
        "demo"
    ),
    *,
    settings: Settings,
    setting_files: Sequence[Path],
) -> int:
    """Generate a one-piece chair and a kit with decoys, and rebuild the chair from the kit."""
    from part_core.demo import write_inputs

    chair, kit = write_inputs(out)
    tasks = plan([chair], kit, out, EXPORTS, inputs=setting_files)
    return _assemble_all(tasks, kit, settings, jobs=1, scheduler="", redo=True, photos=Setup())


@app.command()
def replay(folder: Annotated[Path, typer.Argument(help="A job folder written by the add-on")]) -> int:
    """Run a job of the Blender add-on again."""
    from part_core import worker

    with _progress_bar(folder.name) as progress:
        worker.replay(folder, progress)
    return DONE


@app.command()
def doctor(
    device: Annotated[str, typer.Option(metavar="auto|cpu|cuda", help="The device to test")] = "auto",
    weights: Annotated[str, typer.Option(metavar="FILE", help="In place of the shipped weights")] = "",
    quick: Annotated[bool, typer.Option("--quick", help="Leave out the self-test")] = False,
    progress: Annotated[bool, typer.Option("--progress", help="Print the self-test's progress")] = False,
) -> int:
    """Check the packages, the weights, the device and the cache, and run a self-test."""
    from part_core.doctor import examine

    @functools.cache  # each line once
    def say(line: str) -> None:
        typer.echo(line, file=sys.stdout)

    states = set()
    with _progress_bar("Self-test") as bar:
        steps: Progress = (lambda _, done: say(f"progress {done:.2f}")) if progress else bar
        for name, finding in examine(Settings(device=device, weights=weights), steps, quick):
            say(f"{finding.state:8}{name}: {finding.text}")
            states.add(finding.state)
    return FAILED if "failed" in states else DONE


app.command()(commands.train)
app.command()(with_settings(commands.evaluate))


def _assemble_all(
    tasks: Sequence[Task],
    library: Path,
    settings: Settings,
    jobs: int,
    scheduler: str,
    redo: bool,
    photos: Setup,
) -> int:
    from part_core.batch.outcome import State, tally
    from part_core.batch.resume import BatchSpec
    from part_core.batch.run import run

    outcomes, statuses = {}, set()
    spec = BatchSpec.of(library, settings)
    with closing(run(spec, tasks, _progress_bar, jobs, scheduler, redo, photos)) as ended:
        for task, outcome in ended:
            outcomes[task.target] = outcome
            if outcome.state == State.FAILED:
                statuses.add(BAD_INPUT if outcome.is_bad_input else FAILED)
                _print_error(outcome.message)
            else:
                # A progress bar stands in for sys.stdout, to keep lines above itself.
                typer.echo(f"{task.target}: {outcome.message} -> {task.result}", file=sys.stdout)
    if len(tasks) > 1:
        typer.echo(tally(outcomes))
    return min(statuses, default=DONE)


@contextmanager
def _progress_bar(title: str) -> Iterator[Progress]:
    """A bar on stderr that vanishes when it is done, and shows only in a terminal."""
    console = rich.console.Console(stderr=True)
    columns = (
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.TaskProgressColumn(),
        rich.progress.TimeElapsedColumn(),
    )
    with rich.progress.Progress(
        *columns,
        console=console,
        transient=True,
        disable=not console.is_terminal,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task(title, total=1)
        yield lambda label, done: bar.update(task, description=f"{title}: {label}", completed=done)


def _report(error: Exception) -> int:
    """Print one line and return the exit status."""
    if isinstance(error, InputError):
        status, message = BAD_INPUT, str(error)
    elif isinstance(error, _UsageError):
        status, message = BAD_INPUT, f"{error.format_message()} (see --help)"
    else:
        status, message = FAILED, f"{type(error).__name__}: {error}"
    _print_error(message)
    return status


def _print_error(message: str) -> None:
    typer.echo("error: " + " ".join(message.splitlines()), file=sys.stderr)
