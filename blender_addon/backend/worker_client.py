"""Starts the worker process, hands it jobs and asks how they stand. No call waits for the work."""

import contextlib
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from ..core import InputError, protocol
from . import environment

KEEP_SECONDS = 7 * 24 * 3600  # a failed job stays this long, for a bug report
EXIT_SECONDS = 1.0  # a worker that has not noticed its input closing by then is killed
WAITING = protocol.Event("running", "Waiting for the worker")


class WorkerError(Exception):
    """The worker failed or died. The message names its log."""


class WorkerClient:
    """One worker, restarted as needed, and a folder of its own for its log and its jobs."""

    def __init__(self, interpreter: Path, user_folder: Path) -> None:
        self.interpreter = interpreter
        self.process: subprocess.Popen[bytes] | None = None
        self._variables = environment.worker_variables(user_folder)
        jobs = user_folder / "jobs"
        jobs.mkdir(parents=True, exist_ok=True)
        _remove_old(jobs)
        self.folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=jobs))
        self.log = self.folder / "worker.log"
        self._job = self.folder / "job-0"
        self._count = 0
        self._failed: set[Path] = set()
        self._may_have_idled = False

    def submit(self, job: protocol.Job) -> Path:
        """Queue `job` in place of the one before, and return its folder."""
        if self._job not in self._failed:
            shutil.rmtree(self._job, ignore_errors=True)
        self._count += 1
        self._job = self.folder / f"job-{self._count}"
        protocol.write_job(self._job, job)
        self._may_have_idled = self._exit_status() is None
        if not self._may_have_idled:
            self._start()
        self._send(protocol.Request("run", str(self._job)))
        return self._job

    def poll(self) -> protocol.Event:
        """Where the job stands. Raises InputError if it was refused and WorkerError if it failed."""
        status = self._exit_status()  # read first: a worker may finish the job and then exit
        event = protocol.latest_event(self._job)
        if event is None and status == 0 and self._may_have_idled:  # it left just as the job was sent
            self._may_have_idled = False
            self._start()
            self._send(protocol.Request("run", str(self._job)))
        elif status is not None and (event is None or event.state == "running"):
            raise self._failure(f"The worker stopped with status {status}{self._last_words()}")
        if event is None:
            return WAITING
        if event.state == "refused":
            raise InputError(event.message)
        if event.state == "failed":
            raise self._failure(f"The worker failed: {event.message}")
        return event

    def note_failure(self, reason: str) -> str:
        """Keep the job's folder, as one of its targets has failed. Returns what to tell the user."""
        return str(self._failure(f"The worker failed: {reason}"))

    def cancel(self) -> None:
        self._send(protocol.Request("cancel", str(self._job)))

    def close(self) -> None:
        self._stop()
        if not self._failed:
            shutil.rmtree(self.folder, ignore_errors=True)

    def _exit_status(self) -> int | None:
        """None while there is a running worker."""
        return self.process.poll() if self.process else 0

    def _start(self) -> None:
        self._stop()
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(
                environment.worker_command(self.interpreter),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                bufsize=0,
                env=self._variables,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )

    def _stop(self) -> None:
        if self.process and self.process.stdin:
            self.process.stdin.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(EXIT_SECONDS)
            self.process.kill()
            self.process.wait()
        self.process = None

    def _send(self, request: protocol.Request) -> None:
        if self.process and self.process.stdin:
            with contextlib.suppress(OSError):  # a broken pipe is a dead worker, which `poll` reports
                self.process.stdin.write(request.to_line())

    def _last_words(self) -> str:
        lines = self.log.read_bytes()[self._log_start :].decode(errors="replace").strip().splitlines()
        return f": {lines[-1][:200]}" if lines else ""

    def _failure(self, message: str) -> WorkerError:
        self._failed.add(self._job)
        return WorkerError(f"{message}. Its log is {self.log}")


def _remove_old(jobs: Path) -> None:
    for folder in jobs.iterdir():
        with contextlib.suppress(OSError):  # another Blender may be removing it too
            if time.time() - folder.stat().st_mtime > KEEP_SECONDS:
                shutil.rmtree(folder)
