"""A batch from start to end: skip what is finished, and work the rest wherever it is quickest."""

from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from pathlib import Path

from part_core.batch import outputs
from part_core.batch.outcome import Outcome, State
from part_core.batch.plan import Task
from part_core.batch.resume import BatchSpec, is_finished
from part_core.batch.sizing import memory_limit, worker_count
from part_core.batch.work import attempt
from part_core.errors import InputError
from part_core.formats.read import check_header, read_parts
from part_core.photo.inputs import Setup
from part_core.progress import Progress
from part_core.storage.ledger import require_writable

Bar = Callable[[str], AbstractContextManager[Progress]]  # takes its title
Outcomes = Generator[tuple[Task, Outcome], None, None]


def run(
    spec: BatchSpec, tasks: Sequence[Task], bar: Bar, jobs: int, scheduler: str, redo: bool, photos: Setup
) -> Outcomes:
    """`jobs` is the number of local processes, or 0 to choose it. A `scheduler` takes their place.

    Raises InputError, before any work, if a result could not be written or would replace another file.
    """
    pending, ended = [], []
    for task in tasks:
        if not redo and is_finished(spec, task):
            ended.append((task, Outcome(State.SKIPPED, "up to date")))
        elif refusal := _refusal(task):
            ended.append((task, refusal))
        else:
            pending.append(task)
    for folder in dict.fromkeys(task.result.parent for task in pending):
        require_writable(folder)
    for task in pending:
        outputs.check(task)
    yield from ended
    if any(task.lifted for task in pending):
        pending = yield from _lift(spec, pending, bar, photos)
    if pending and scheduler:
        from part_core.batch import cluster

        yield from _counted(cluster.run(spec, pending, scheduler), len(pending), bar)
    elif pending:
        yield from _locally(spec, pending, bar, jobs)


def _refusal(task: Task) -> Outcome | None:
    """What a target's header tells need not wait for the library, or for the targets before it."""
    try:
        if not task.lifted:
            check_header(task.target)
    except InputError as error:
        return Outcome.of_error(error, task.target)
    return None


def _lift(
    spec: BatchSpec, tasks: Sequence[Task], bar: Bar, setup: Setup
) -> Generator[tuple[Task, Outcome], None, list[Task]]:
    """Yields the photos that fail, and returns the tasks that have a mesh."""
    from part_core.batch.photos import lifted
    from part_core.photo.lifter import Lifter

    read_parts(spec.library, warn=False)  # a damaged library should not cost a download and a lift
    ready = [task for task in tasks if not task.lifted]
    with closing(Lifter(setup, spec.settings)) as lifter:
        for task in (task for task in tasks if task.lifted):
            try:
                with bar(task.target.name) as progress:
                    ready.append(lifted(task, lifter, progress))
            except Exception as error:  # noqa: BLE001 - one failed target does not stop the others
                yield task, Outcome.of_error(error, task.target)
    return ready


def _locally(spec: BatchSpec, tasks: Sequence[Task], bar: Bar, jobs: int) -> Outcomes:
    from part_core import pipeline
    from part_core.geometry.threads import THREADS
    from part_core.kernels import devices
    from part_core.library import Library

    pipeline.prepare(spec.settings)
    with bar("Library") as progress:  # for workers too, which then find the index in the cache
        progress("Reading", 0)
        library = Library.index(read_parts(spec.library), progress)
    sizes = [_size(task.source) for task in tasks]
    count = min(jobs or worker_count(sizes, THREADS, memory_limit()), len(tasks))
    if count > 1 and (jobs or count > devices.speedup(spec.device)):  # else the GPU does more for one process
        from part_core.batch import processes

        del library
        if spec.device == "auto":  # each would take a context of its own, and wait for the others
            spec = replace(spec, device="cpu")
        yield from _counted(processes.run(spec, tasks, count, THREADS), len(tasks), bar)
        return
    for number, task in enumerate(tasks, 1):
        with bar(f"{task.target.name} ({number}/{len(tasks)})") as progress:
            outcome = attempt(spec, task, library, progress)
        yield task, outcome


def _counted(outcomes: Outcomes, total: int, bar: Bar) -> Outcomes:
    with closing(outcomes), bar("Targets") as progress:
        for number, ended in enumerate(outcomes, 1):
            progress(f"{number:,} of {total:,}", number / total)
            yield ended


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:  # reported when its turn comes
        return 0
