"""The `part-core` command. Each command imports what it needs, so that `--help` is quick."""

import functools
import gc
import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import Field, fields, replace
from pathlib import Path
from typing import Annotated, Any

import rich.console
import rich.progress
import typer

from part_core.errors import InputError
from part_core.progress import Progress
from part_core.settings import Settings, from_file
from part_core.training import commands

DONE, FAILED, BAD_INPUT = 0, 1, 2
GC_OBJECTS = 200_000  # between collections; by default, they take a quarter of the time of importing torch
EXPORTS = ("glb", "csv", "png")
_UsageError: Any = typer.BadParameter.__base__  # typer does not export it

app = typer.Typer(
    help="Rebuild a mesh or a point cloud from a library of parts.",
    add_completion=False,
    pretty_exceptions_enable=False,
)


def main() -> None:
    """The whole life of a process; nothing else may call it."""
    gc.set_threshold(GC_OBJECTS)
    status = execute()
    gc.freeze()  # the last collection would take most of a second, to free what the system frees at once
    sys.exit(status)


def execute() -> int:
    """Run the command in `sys.argv`, and return its exit status."""
    try:
        return app(prog_name="part-core", standalone_mode=False)
    except Exception as error:  # noqa: BLE001 - every failure ends as one line and an exit status
        return _report(error)


def with_settings(command: Callable[..., int]) -> Callable[..., int]:
    """Replace the `settings` parameter of a command by an option for each field of Settings."""

    @functools.wraps(command)
    def run(**arguments: Any) -> int:
        values = {setting.name: _value(setting, arguments.pop(setting.name)) for setting in fields(Settings)}
        return command(**arguments, settings=Settings(**values))

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "settings"]
    parameters = own + [_option(setting) for setting in fields(Settings)]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _option(setting: Field[Any]) -> inspect.Parameter:
    default: Any = setting.default
    metavar = "|".join(setting.metadata["choices"])
    if isinstance(default, tuple):
        default, metavar = ",".join(default), metavar.replace("|", ",")
    elif setting.metadata["is_file"]:
        default, metavar = "", "FILE"
    option = typer.Option(
        f"--{setting.name.replace('_', '-')}",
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


@app.command()
@with_settings
def assemble(
    targets: Annotated[list[Path], typer.Argument(help="Meshes or point clouds: OBJ, PLY, STL, glTF or GLB")],
    library: Annotated[Path, typer.Option(help="A folder with a file for each part, or one scene file")],
    out: Annotated[Path, typer.Option(help="The folder for the results, named after their targets")],
    export: Annotated[
        str,
        typer.Option(
            help="Also write an instanced scene, a parts list, a picture", metavar=",".join(EXPORTS)
        ),
    ] = "",
    *,
    settings: Settings,
) -> int:
    """Rebuild each target from the parts of a library."""
    exports = _comma_list(export.lower())
    if not set(exports) <= set(EXPORTS):
        raise InputError(f"export: {export!r} is not among {', '.join(EXPORTS)}")
    return _assemble_all(list(dict.fromkeys(targets)), library, out, exports, settings)


@app.command()
@with_settings
def demo(
    out: Annotated[Path, typer.Option(help="The folder for the chair, the kit and the results")] = Path(
        "demo"
    ),
    *,
    settings: Settings,
) -> int:
    """Generate a one-piece chair and a kit with decoys, and rebuild the chair from the kit."""
    from part_core.demo import write_inputs

    chair, kit = write_inputs(out)
    return _assemble_all([chair], kit, out, EXPORTS, settings)


@app.command()
def replay(folder: Annotated[Path, typer.Argument(help="A job folder written by the add-on")]) -> int:
    """Run a job of the Blender add-on again."""
    from part_core import worker

    with _progress_bar(folder.name) as progress:
        worker.replay(folder, progress)
    return DONE


app.command()(commands.train)
app.command()(with_settings(commands.evaluate))


def _assemble_all(
    targets: Sequence[Path], library_path: Path, out: Path, exports: Sequence[str], settings: Settings
) -> int:
    from part_core import pipeline
    from part_core.formats.read import read_parts, read_shape
    from part_core.formats.tables import summary
    from part_core.formats.write import make_folder, result_paths, write_result
    from part_core.library import Library

    results = result_paths(targets, library_path, out, ("json", *exports))
    pipeline.prepare(settings)
    with _progress_bar("Library") as progress:
        progress("Reading", 0)
        library = Library.index(read_parts(library_path), progress)
    parts = {part.name: part for part in library.shapes}
    statuses = set()
    for number, (path, files) in enumerate(zip(targets, results, strict=True), 1):
        try:
            with _progress_bar(f"{path.name} ({number}/{len(targets)})") as progress:
                target = read_shape(path)
                target = replace(target, up=pipeline.up_of(target, settings))
                make_folder(out)
                assembly = pipeline.assemble(target, library, settings, progress)
                progress("Writing", 1)
                for file in files:
                    write_result(file, assembly, target, parts)
            typer.echo(f"{path}: {summary(assembly)} -> {files[0]}")
        except Exception as error:  # noqa: BLE001 - one failed target does not stop the others
            statuses.add(_report(error, f"{path}: "))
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
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(title, total=1)
        yield lambda label, done: bar.update(task, description=f"{title}: {label}", completed=done)


def _report(error: Exception, context: str = "") -> int:
    """Print one line and return the exit status. `context` goes before errors that name no input."""
    if isinstance(error, InputError):
        status, message = BAD_INPUT, str(error)
    elif isinstance(error, _UsageError):
        status, message = BAD_INPUT, f"{error.format_message()} (see --help)"
    else:
        status, message = FAILED, f"{context}{type(error).__name__}: {error}"
    typer.echo("error: " + " ".join(message.splitlines()), err=True)
    return status
