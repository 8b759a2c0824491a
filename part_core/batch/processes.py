"""Local worker processes. Not a ProcessPoolExecutor, in which one worker's death fails every target."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from part_core.batch.outcome import Outcome, State
from part_core.batch.plan import Task
from part_core.batch.resume import BatchSpec
from part_core.batch.work import attempt_in_worker

THREAD_LIMITS = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def run(
    spec: BatchSpec, tasks: Sequence[Task], count: int, cores: int
) -> Generator[tuple[Task, Outcome], None, None]:
    """Outcomes as they come. A target whose worker dies gets one more try, in a new one."""
    waiting, retried = deque(tasks), set[Task]()
    busy: dict[Any, _Worker] = {}  # by pipe
    try:
        while waiting or busy:
            while waiting and len(busy) < count:
                worker = _Worker(spec, max(1, cores // count))
                busy[worker.pipe] = worker
                worker.give(waiting.popleft())
            for pipe in wait(list(busy)):
                task, outcome = busy[pipe].task, busy[pipe].take()
                if outcome and waiting:
                    busy[pipe].give(waiting.popleft())
                else:
                    ending = busy.pop(pipe).stop()
                if outcome:
                    yield task, outcome
                elif task in retried:
                    yield task, Outcome(State.FAILED, f"{task.target}: its worker died twice, {ending}")
                else:
                    retried.add(task)
                    waiting.appendleft(task)
    finally:
        for worker in busy.values():
            worker.stop()


class _Worker:
    def __init__(self, spec: BatchSpec, threads: int) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would inherit thread pools without threads
        self.pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(spec, far_end), daemon=True)
        with _thread_limits(threads):
            self._process.start()
        far_end.close()

    def give(self, task: Task) -> None:
        self.task = task
        with suppress(OSError):  # it has died, as `take` will tell
            self.pipe.send(task)

    def take(self) -> Outcome | None:
        """None if it has died."""
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            self._process.join()
            return None

    def stop(self) -> str:
        """Returns how it ended."""
        self._process.kill()
        self._process.join()
        self.pipe.close()
        code = self._process.exitcode or 0
        return f"of signal {-code}; it may have run out of memory" if code < 0 else f"with status {code}"


@contextmanager
def _thread_limits(threads: int) -> Iterator[None]:
    """Libraries read these when they are imported, which in a new process is before any code of ours runs."""
    before = {name: os.environ[name] for name in THREAD_LIMITS if name in os.environ}
    os.environ.update(dict.fromkeys(THREAD_LIMITS, str(threads)))
    try:
        yield
    finally:
        for name in THREAD_LIMITS:
            del os.environ[name]
        os.environ.update(before)


def _serve(spec: BatchSpec, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the command too, which stops its workers
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            pipe.send(attempt_in_worker(spec, pipe.recv()))


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
