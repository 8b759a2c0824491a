"""One target, from its file to its results."""

import threading
from dataclasses import replace
from typing import TYPE_CHECKING

from part_core.batch import outputs
from part_core.batch.outcome import Outcome, State
from part_core.batch.plan import Task
from part_core.batch.resume import BatchSpec, fingerprint
from part_core.errors import InputError
from part_core.formats.read import read_parts, read_shape
from part_core.formats.remainder import encode_remainder
from part_core.formats.tables import account
from part_core.formats.write import encode_export
from part_core.photo.inputs import for_lifted
from part_core.progress import Progress, silent

if TYPE_CHECKING:
    from part_core.library import Library

_turn = threading.Lock()  # a target uses every thread of its process, and a Dask worker may offer several
_libraries: dict[str, "Library"] = {}  # a worker's one library, by its batch's digest


def attempt(spec: BatchSpec, task: Task, library: "Library", progress: Progress = silent) -> Outcome:
    try:
        return Outcome(State.DONE, _assemble(spec, task, library, progress))
    except Exception as error:  # noqa: BLE001 - one failed target does not stop the others
        return Outcome.of_error(error, task.target)


def attempt_in_worker(spec: BatchSpec, task: Task) -> Outcome:
    """The process loads the library for its first target, and keeps it."""
    from part_core.library import Library

    with _turn:
        if spec.digest not in _libraries:
            _libraries.clear()
            try:
                if BatchSpec.of(spec.library, spec.settings).digest != spec.digest:
                    raise InputError(
                        f"{task.target}: its worker has another library, other weights or another version "
                        "of part-core than the run began with"
                    )
                _libraries[spec.digest] = Library.index(read_parts(spec.library, warn=False))
            except Exception as error:  # noqa: BLE001 - the next target tries again
                return Outcome.of_error(error, task.target)
        return attempt(spec, task, _libraries[spec.digest])


def _assemble(spec: BatchSpec, task: Task, library: "Library", progress: Progress) -> str:
    from part_core import (
        pipeline,  # not above, since the client and the scheduler of a cluster need none of it
    )

    made_from = fingerprint(spec, task)  # before reading, so that a later edit cannot pass for finished
    target, settings = read_shape(task.source), for_lifted(spec.settings) if task.lifted else spec.settings
    target = target.with_up(pipeline.up_of(target, settings)).without_loose_vertices()
    assembly = pipeline.assemble(target, library, replace(settings, device=spec.device), progress)
    progress("Writing", 1)
    parts = {part.name: part for part in library.shapes}
    files = {path: encode_export(path, assembly, target, parts) for path in task.exports}
    if task.remainder and (
        left := encode_remainder(task.source, target, assembly.remainder, task.remainder.parent)
    ):
        files[task.remainder] = left
    outputs.write(task, assembly, made_from, files)
    return account(assembly)
