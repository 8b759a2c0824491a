"""Where the results of a run go, and writing them so that no input and no half-written file is at stake."""

import io
import os
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

from part_core.assembly import Assembly
from part_core.errors import InputError
from part_core.formats.tables import parts_list
from part_core.shape import Shape

# What tells an earlier result from a texture, a preview or a model of the same name.
SIGNATURES = {
    ".json": b'"placements": [',
    ".glb": b'"generator":"part-core"',
    ".csv": b"part,count,mean_fit",
    ".png": b"Software\0part-core",
}


def result_paths(targets: Sequence[Path], library: Path, out: Path, kinds: Sequence[str]) -> list[list[Path]]:
    """For each target, `out/<its stem>.<kind>` of each kind. Raises InputError if one would do harm."""
    stems: dict[str, Path] = {}
    for target in targets:
        # Case is ignored, as it is by the usual file systems of Windows and macOS.
        if (other := stems.setdefault(target.stem.casefold(), target)) != target:
            raise InputError(f"{target}: its result would replace that of {other}; give each its own --out")
    paths = [[out / f"{target.stem}.{kind}" for kind in kinds] for target in targets]
    inputs = {_identity(path) for path in (*targets, library) if path.exists()}
    in_library = out.resolve().is_relative_to(library.resolve())
    among_inputs = in_library or any(out.resolve() == path.parent.resolve() for path in (*targets, library))
    for path in (path for group in paths for path in group):
        if path.exists() and _identity(path) in inputs:
            raise InputError(f"{path}: a result would replace this input; choose another --out")
        if path.suffix == ".glb" and in_library:
            raise InputError(f"{path}: this result would become a part of the library; choose another --out")
        if among_inputs and path.is_file() and SIGNATURES[path.suffix] not in path.read_bytes():
            raise InputError(f"{path}: a result would replace this file; choose another --out")
    return paths


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError) as error:
        raise InputError(f"{folder}: not a folder") from error


def write_result(path: Path, assembly: Assembly, target: Shape, parts: Mapping[str, Shape]) -> None:
    """Write the kind of file that the suffix of `path` names: json, glb, csv or png."""
    # The slow imports are paid for only by the runs that export.
    match path.suffix:
        case ".json":
            data = assembly.to_json().encode()
        case ".glb":
            from part_core.formats.glb import instanced_scene

            data = instanced_scene(assembly, parts, target.up)
        case ".csv":
            data = parts_list(assembly)
        case ".png":
            from PIL.PngImagePlugin import PngInfo

            from part_core.formats.picture import picture

            stream, notes = io.BytesIO(), PngInfo()
            notes.add_text("Software", "part-core")
            picture(assembly, target, parts).save(stream, "PNG", pnginfo=notes)
            data = stream.getvalue()
        case _:
            raise InputError(f"{path}: results are written as json, glb, csv or png")
    write_atomically(path, data)


def write_atomically(path: Path, data: bytes) -> None:
    """Whatever goes wrong, `path` holds either what it held before or all of `data`."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def _identity(path: Path) -> tuple[int, int]:
    """The same for every name of one file, through links and changes of case."""
    status = path.stat()
    return status.st_dev, status.st_ino
