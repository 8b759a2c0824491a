"""The files of a folder that are parts or targets."""

import logging
import os
import re
from pathlib import Path

from part_core.errors import InputError
from part_core.formats.kinds import FORMATS, UNREAD
from part_core.limits import excess

NAMED = 10  # files with one cause that a warning names; the rest are counted
_SAME_FORMAT = {"glb": "gltf", "dae": "collada"}


def library_files(folder: Path) -> dict[str, Path]:
    """The `mesh_files` of a library. Raises InputError if there are none, or too many."""
    files = mesh_files(folder)
    if not files:
        causes = "".join(f". {line}" for line in unread_in(folder))
        raise InputError(f"{folder}: the library is empty, it holds no {', '.join(FORMATS)} file{causes}")
    if cause := excess("parts", len(files)):
        raise InputError(f"{folder}: {cause}")
    return files


def mesh_files(folder: Path) -> dict[str, Path]:
    """One readable file for each model in and below a folder, by its relative name without suffix."""
    ranks, formats, named = list(FORMATS), dict[tuple[str, ...], str](), dict[str, Path]()
    for file in sorted(all_mesh_files(folder), key=lambda file: ranks.index(file.suffix.lower())):
        relative, suffix = file.relative_to(folder), file.suffix.lower()
        if formats.setdefault(_model(relative), suffix) == suffix:  # `obj/a.obj` and `old obj/a.obj` are two
            named.setdefault(relative.with_suffix("").as_posix(), file)
    return dict(sorted(named.items()))


def all_mesh_files(folder: Path) -> list[Path]:
    """Sorted, and with every format of a model."""
    return [file for file in _files(folder) if file.suffix.lower() in FORMATS]


def unread_in(folder: Path) -> list[str]:
    """A line for each cause, which names the models that are there only in formats that are not read."""
    files = [file.relative_to(folder) for file in _files(folder)]
    read = {_model(file) for file in files if file.suffix.lower() in FORMATS}
    by_cause: dict[str, list[str]] = {}
    for file in files:
        if file.suffix.lower() in UNREAD and _model(file) not in read:
            by_cause.setdefault(UNREAD[file.suffix.lower()], []).append(file.as_posix())
    return [f"{_listed(names)}: {cause}" for cause, names in by_cause.items()]


def warn_of_unread(folder: Path) -> None:
    for line in unread_in(folder):
        logging.getLogger(__name__).warning("warning: %s: left out %s", folder, line)


def _listed(names: list[str]) -> str:
    return ", ".join(names[:NAMED]) + (f" and {len(names) - NAMED:,} more" if len(names) > NAMED else "")


def _model(file: Path) -> tuple[str, ...]:
    """What the formats of one model share, as `a.glb`, `a.obj` and `FBX format/a.fbx` do."""
    own = file.suffix[1:].lower()
    words = {own, _SAME_FORMAT.get(own, own)}
    folders = (name for name in file.parts[:-1] if words.isdisjoint(re.findall("[a-z0-9]+", name.lower())))
    return (*folders, file.stem)


def _files(folder: Path) -> list[Path]:
    files = []
    for parent, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        real = Path(parent).resolve()
        # A link back up the tree would be walked for ever.
        folders[:] = [f for f in folders if f[0] != "." and not real.is_relative_to((real / f).resolve())]
        files += [Path(parent, name) for name in names if name[0] != "."]
    return sorted(files)


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}") from error
