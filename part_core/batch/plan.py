"""The targets of a run and where their results go, so that no input and no other file is at stake."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from part_core.errors import InputError
from part_core.formats.folders import all_mesh_files, unread_in, warn_of_unread
from part_core.formats.kinds import FORMATS
from part_core.formats.remainder import remainder_suffix
from part_core.formats.write import is_output
from part_core.photo.inputs import is_photo

EXPORTS = ("glb", "csv", "png")
_OUTPUTS = (*EXPORTS, "lifted.glb", "remainder.glb", "remainder.obj", "remainder.ply")


@dataclass(frozen=True)
class Task:
    target: Path
    result: Path
    exports: tuple[Path, ...]
    remainder: Path | None  # None if it is not wanted
    lifted: Path | None = None  # the mesh, if the target is a photo
    lifted_from: str = ""  # the photo's checksum when that was made
    obsolete: tuple[Path, ...] = ()  # what an earlier run may have written, and this one does not

    @property
    def source(self) -> Path:
        """The file that is assembled, and whose coordinates the result has."""
        return self.lifted or self.target

    @property
    def extras(self) -> tuple[Path, ...]:
        """Every file but the result."""
        return (*self.exports, *filter(None, (self.remainder, self.lifted)))

    def absolute(self) -> "Task":
        return replace(
            self,
            target=self.target.absolute(),
            result=self.result.absolute(),
            exports=tuple(map(Path.absolute, self.exports)),
            remainder=self.remainder and self.remainder.absolute(),
            lifted=self.lifted and self.lifted.absolute(),
            obsolete=tuple(map(Path.absolute, self.obsolete)),
        )


def plan(
    targets: Sequence[Path],
    library: Path,
    out: Path,
    exports: Sequence[str],
    remainder: bool = True,
    inputs: Sequence[Path] = (),
) -> list[Task]:
    """A task for each file, given or found in a folder. `inputs` are the run's other files.

    Raises InputError if results would replace each other or an input. `outputs.check` guards all other files.
    """
    tasks: dict[Path, Task] = {}
    for target, folder in _files(targets, library, out):
        stem = target.stem
        lifted = folder / f"{stem}.lifted.glb" if is_photo(target) else None
        left = folder / f"{stem}.remainder{remainder_suffix(lifted or target)}" if remainder else None
        exported = tuple(folder / f"{stem}.{kind}" for kind in exports)
        tasks.setdefault(target, Task(target, folder / f"{stem}.json", exported, left, lifted))
    _check_clashes(list(tasks.values()))
    given = {_identity(path) for path in (library, *inputs, *tasks) if path.exists()}
    return [_sparing(task, given, library.resolve()) for task in tasks.values()]


def _files(targets: Sequence[Path], library: Path, out: Path) -> Iterator[tuple[Path, Path]]:
    """Each target with the folder of its results, in which a given folder's subfolders recur.

    An image in a folder is a preview or a texture, so a photo is a target only if it is given itself.
    """
    kit, results = library.resolve(), out.resolve()
    for given in targets:
        if not given.is_dir():
            yield given, out
            continue
        files, holds_kit = [], kit != given.resolve() and kit.is_relative_to(given.resolve())
        for file in all_mesh_files(given):
            real = file.parent.resolve() / file.name
            is_part = holds_kit and real.is_relative_to(kit)
            is_result = real.is_relative_to(results) and results.is_relative_to(given.resolve())
            if not is_part and not (is_result and is_output(file)):
                files.append(file)
        if not files:
            hint = "; photos must be named one by one" if any(map(is_photo, given.iterdir())) else ""
            hint += "".join(f". {line}" for line in unread_in(given))
            raise InputError(f"{given}: no targets, it holds no {', '.join(FORMATS)} file{hint}")
        warn_of_unread(given)
        yield from ((file, out / file.parent.relative_to(given)) for file in files)


def _check_clashes(tasks: Sequence[Task]) -> None:
    owners: dict[str, Path] = {}
    for task in tasks:
        for path in (task.result, *task.extras):
            # Case is ignored, as it is by the usual file systems of Windows and macOS.
            if (other := owners.setdefault(str(path).casefold(), task.target)) != task.target:
                raise InputError(
                    f"{task.target}: its result would replace that of {other}; give each its own --out"
                )


def _sparing(task: Task, inputs: set[tuple[int, int]], library: Path) -> Task:
    """With its obsolete files, of which none is an input: an earlier parts list may be the inventory."""
    in_library, own = task.result.parent.resolve().is_relative_to(library), (task.result, *task.extras)

    def is_input(path: Path) -> bool:
        return path.exists() and _identity(path) in inputs

    def is_part(path: Path) -> bool:
        return in_library and path.suffix in FORMATS

    for path in own:
        if is_input(path):
            raise InputError(f"{path}: a result would replace this input; choose another --out")
        if is_part(path):
            raise InputError(f"{path}: this result would become a part of the library; choose another --out")
    others = (task.result.with_suffix(f".{suffix}") for suffix in _OUTPUTS)
    return replace(task, obsolete=tuple(p for p in others if not (p in own or is_input(p) or is_part(p))))


def _identity(path: Path) -> tuple[int, int]:
    """The same for every name of one file, through links and changes of case."""
    status = path.stat()
    return status.st_dev, status.st_ino
