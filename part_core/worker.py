"""The process that runs the add-on's jobs. It stays alive between them, to keep its kernels and index."""

import math
import os
import queue
import sys
import threading
import time
import traceback
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from part_core import protocol
from part_core.errors import InputError, UnitsError
from part_core.kernels import devices
from part_core.library import Library
from part_core.library.stock import stocked
from part_core.photo.inputs import Setup, for_lifted
from part_core.pipeline import assemble, prepare
from part_core.progress import Progress, within
from part_core.protocol import Event, Request
from part_core.revise.redo import complete
from part_core.revise.runners_up import runners_up
from part_core.shape import Shape, rotation_between

IDLE_SECONDS = 600.0  # long enough to look at a result and try again; then the memory goes back
EVENT_SECONDS = 0.2  # a progress bar needs no more
INDEX_SHARE = 0.1  # of the progress bar
LIFT_SHARE = 0.5  # of the progress bar, in a job with photos


class Runner:
    """Runs job folders, and keeps the last library's index."""

    def __init__(self) -> None:
        self._parts: Sequence[Shape] = ()
        self._library: Library | None = None

    def run(self, folder: Path, progress: Progress, is_replay: bool = False) -> None:
        """A target that fails gets a failure in place of its result. If all do, the last error is raised."""
        job = protocol.read_job(folder)
        library = self.index(job.parts, within(progress, 0.0, INDEX_SHARE))
        prepare(job.settings)  # these two refuse settings that would fail every target
        stocked(library, job.settings)
        targets: list[Shape | Exception] = list(job.targets)
        start = INDEX_SHARE + LIFT_SHARE * bool(job.photos)
        if job.photos:
            # A stranger's job names no program and gives no consent
            setup = Setup() if is_replay else job.setup
            targets += _lift(folder, replace(job, setup=setup), within(progress, INDEX_SHARE, LIFT_SHARE))
        names = [target.name for target in job.targets] + [photo.name for photo in job.photos]
        failures = 0
        for number, target in enumerate(targets):
            steps = _for_target(within(progress, start, 1 - start), number, len(targets))
            settings = job.settings if number < len(job.targets) else for_lifted(job.settings)
            try:
                if isinstance(target, Exception):
                    raise target
                if job.runners_up_of:
                    assembly = runners_up(target, library, settings, job.runners_up_of, steps)
                elif number in job.kept:
                    assembly = complete(target, library, settings, job.kept[number], steps)
                else:
                    assembly = assemble(target, library, settings, steps)
            except _CancelledError:
                raise
            except Exception as error:  # the other targets still deserve their results
                failures += 1
                if failures == len(targets):
                    raise
                print(f"{names[number]}: {traceback.format_exc()}", file=sys.stderr)
                protocol.write_failure(folder, number, _reason(error))
            else:
                protocol.write_result(folder, number, assembly)

    def index(self, parts: Sequence[Shape], progress: Progress) -> Library:
        unchanged = len(parts) == len(self._parts) and all(map(_same, parts, self._parts))
        if self._library is None or not unchanged:
            self._library, self._parts = Library.index(parts, progress), parts
        return self._library


def _lift(folder: Path, job: protocol.Job, progress: Progress) -> list[Shape | Exception]:
    """All photos before any is assembled, so that the model has left the GPU by then."""
    from part_core.photo.lifter import Lifter

    lifted: list[Shape | Exception] = []
    with closing(Lifter(job.setup, job.settings)) as lifter:
        for index, photo in enumerate(job.photos):
            number = len(job.targets) + index
            try:
                if not protocol.lifted_path(folder, number).exists():  # a replay finds it
                    shape = lifter.lift(photo, within(progress, index / len(job.photos), 1 / len(job.photos)))
                    upright = shape.vertices @ rotation_between(shape.up, "z")[:3, :3].T
                    protocol.write_lifted(folder, number, replace(shape, vertices=upright, up="z"))
                lifted.append(protocol.read_lifted(folder, number, photo.name))
            except _CancelledError:
                raise
            except Exception as error:  # noqa: BLE001 - reported in its turn, like any target's
                lifted.append(error)
    return lifted


def _same(a: Shape, b: Shape) -> bool:
    first, second = protocol.arrays_of(a), protocol.arrays_of(b)
    if (a.name, a.up, a.materials, first.keys()) != (b.name, b.up, b.materials, second.keys()):
        return False
    return all(np.array_equal(first[name], second[name], equal_nan=True) for name in first)


def _for_target(progress: Progress, number: int, count: int) -> Progress:
    """Among several targets, which one it is says more than steps that flicker past."""
    steps = within(progress, number / count, 1 / count)
    return steps if count == 1 else lambda _, done: steps(f"Target {number + 1:,} of {count:,}", done)


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}".splitlines()[0]


def replay(folder: Path, progress: Progress) -> None:
    """Run the job in `folder` in this process, and write its results there."""
    Runner().run(folder, progress, is_replay=True)


class _CancelledError(Exception):
    """Unwinds the pipeline from inside its progress callback."""


class _Reporter:
    """The Progress of a served job: writes events, and stops the work once it is cancelled."""

    def __init__(self, events: BinaryIO, cancelled: threading.Event) -> None:
        self._events, self._cancelled = events, cancelled
        self._label, self._time = "", -math.inf

    def __call__(self, label: str, done: float) -> None:
        if self._cancelled.is_set():
            raise _CancelledError
        if label != self._label or time.monotonic() - self._time > EVENT_SECONDS:
            self._label, self._time = label, time.monotonic()
            self._events.write(Event("running", label, float(done)).to_line())


def _outcome(runner: Runner, folder: Path, progress: Progress) -> Event:
    try:
        progress("Reading the job", 0.0)
        runner.run(folder, progress)
    except _CancelledError:
        return Event("cancelled")
    except UnitsError as error:
        return Event("refused", str(error), units=error.factor)
    except InputError as error:
        return Event("refused", str(error))
    except Exception as error:  # noqa: BLE001 - whatever went wrong, the add-on is waiting for an answer
        traceback.print_exc()
        return Event("failed", _reason(error))
    return Event("done", done=1.0)


def _serve(runner: Runner, folder: Path, cancelled: threading.Event) -> None:
    try:
        events = (folder / protocol.EVENTS).open("wb", buffering=0)
    except FileNotFoundError:
        return  # the client withdrew the job while it waited its turn
    with events:
        with devices.job() as warnings:
            outcome = _outcome(runner, folder, _Reporter(events, cancelled))
        if outcome.state == "done":
            outcome = replace(outcome, message="\n".join(warnings))
        events.write(outcome.to_line())


def _listen(requests: BinaryIO, jobs: queue.Queue[tuple[Path, threading.Event]]) -> None:
    """Pass requests on. The end of the input means that the client has gone, so the worker goes too."""
    cancelled: dict[str, threading.Event] = {}
    try:
        for request in map(Request.from_line, requests):
            if request.command == "run":
                cancelled[request.folder] = threading.Event()
                jobs.put((Path(request.folder), cancelled[request.folder]))
            elif request.folder in cancelled:
                cancelled.pop(request.folder).set()
    except (ValueError, TypeError) as error:
        print(f"not a request: {error}", file=sys.stderr, flush=True)
        os._exit(2)
    os._exit(0)


def _take_stdin() -> BinaryIO:
    """Move the requests off descriptor 0: on Windows, a read that waits there blocks the loading of DLLs."""
    requests = os.fdopen(os.dup(0), "rb")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return requests


def main(idle_seconds: float = IDLE_SECONDS) -> None:
    """Serve jobs until standard input closes or none has come for `idle_seconds`. Both exit with 0."""
    jobs: queue.Queue[tuple[Path, threading.Event]] = queue.Queue()
    threading.Thread(target=_listen, args=(_take_stdin(), jobs), daemon=True).start()
    runner = Runner()
    while True:
        try:
            folder, cancelled = jobs.get(timeout=idle_seconds)
        except queue.Empty:
            return
        _serve(runner, folder, cancelled)
