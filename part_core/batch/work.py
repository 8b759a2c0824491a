"""One target, from its file to its results."""

import threading
from dataclasses import replace
from typing import TYPE_CHECKING

from part_core.batch.outcome import Outcome, State
from part_core.batch.plan import Task
from part_core.batch.resume import Job, fingerprint, stamped
from part_core.errors import InputError
from part_core.formats.read import read_parts, read_shape
from part_core.formats.remainder import encode_remainder
from part_core.formats.tables import remarks, summary
from part_core.formats.write import is_ours, make_folder, write_atomically, write_export
from part_core.photo.inputs import for_lifted
from part_core.progress import Progress, silent

if TYPE_CHECKING:
    from part_core.library import Library

_turn = threading.Lock()  # a target uses every thread of its process, and a Dask worker may offer several
_libraries: dict[str, "Library"] = {}  # a worker's one library, by its job's digest


def attempt(job: Job, task: Task, library: "Library", progress: Progress = silent) -> Outcome:
    try:
        return Outcome(State.DONE, _assemble(job, task, library, progress))
    except Exception as error:  # noqa: BLE001 - one failed target does not stop the others
        return Outcome.of_error(error, task.target)


def attempt_in_worker(job: Job, task: Task) -> Outcome:
    """The process loads the library for its first target, and keeps it."""
    from part_core.library import Library

    with _turn:
        if job.digest not in _libraries:
            _libraries.clear()
            try:
                if Job.of(job.library, job.settings).digest != job.digest:
                    raise InputError(
                        f"{task.target}: its worker has another library, other weights or another version "
                        "of part-core than the run began with"
                    )
                _libraries[job.digest] = Library.index(read_parts(job.library))
            except Exception as error:  # noqa: BLE001 - the next target tries again
                return Outcome.of_error(error, task.target)
        return attempt(job, task, _libraries[job.digest])


def _assemble(job: Job, task: Task, library: "Library", progress: Progress) -> str:
    from part_core import (
        pipeline,
    )  # not above, since the client and the scheduler of a cluster need none of it

    made_from = fingerprint(job, task)  # before reading, so that a later edit cannot pass for finished
    target, settings = read_shape(task.source), for_lifted(job.settings) if task.lifted else job.settings
    target = replace(target, up=pipeline.up_of(target, settings))
    make_folder(task.result.parent)
    assembly = pipeline.assemble(target, library, settings, progress)
    progress("Writing", 1)
    for path in task.exports:
        write_export(path, assembly, target, {part.name: part for part in library.shapes})
    if task.remainder:
        if data := encode_remainder(task.source, target, assembly.remainder, task.remainder.parent):
            write_atomically(task.remainder, data)
        elif is_ours(task.remainder):
            task.remainder.unlink(missing_ok=True)
    write_atomically(task.result, stamped(assembly, made_from, task.extras))  # last: it marks the target done
    return ", ".join([summary(assembly), *remarks(assembly)])
