"""Runs the installer's programs one at a time, with their output in the log."""

import contextlib
import os
import subprocess
import threading
from collections.abc import Callable
from pathlib import Path

from .messages import InstallError

WATCH_SECONDS = 1.0
REASON_LENGTH = 300  # characters; the log has the rest
# These would send a program to another Python's packages.
_FOREIGN = ("PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV", "CONDA_PREFIX", "UV_PYTHON", "UV_TORCH_BACKEND")


class CancelledError(Exception):
    """Unwinds the steps."""


class Programs:
    def __init__(self, log: Path, cancelled: threading.Event) -> None:
        self._log, self._cancelled = log, cancelled
        # The system's certificates include those of a studio's proxy.
        self._variables = {"UV_SYSTEM_CERTS": "1", "NO_COLOR": "1"}
        self._variables |= {name: value for name, value in os.environ.items() if name not in _FOREIGN}

    def note(self, text: str) -> None:
        with self._log.open("a", encoding="utf-8") as log:
            print(text, file=log)

    def run(self, *command: str | Path, watch: Callable[[str], None] = lambda output: None) -> str:
        """The program's output, of which `watch` gets what there is now and then. Raises if it fails."""
        self.note("+ " + subprocess.list2cmdline(command))
        with self._log.open("ab") as log, self._log.open("rb") as reader:
            reader.seek(0, os.SEEK_END)
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self._log.parent,  # not in a project whose configuration uv would read
                env=self._variables,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
            output = b""
            try:
                while self._is_running(process):
                    output += reader.read()
                    watch(output.decode(errors="replace"))
            finally:
                process.kill()
                process.wait()
            text = (output + reader.read()).decode(errors="replace")
        if process.returncode:
            raise InstallError(_reason(text) or f"{Path(command[0]).name} ended with {process.returncode}")
        return text

    def _is_running(self, process: subprocess.Popen[bytes]) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(WATCH_SECONDS)
        if self._cancelled.is_set():
            raise CancelledError
        return process.returncode is None


def _reason(output: str) -> str:
    """From the first line that tells of an error, or else the last line."""
    lines = [line for line in map(str.strip, output.splitlines()) if line and not line.startswith("progress")]
    marks = ("error", "failed", "\N{MULTIPLICATION SIGN}")
    start = next((number for number, line in enumerate(lines) if line.lower().startswith(marks)), -1)
    return " ".join(" ".join(lines[start:]).split())[:REASON_LENGTH]
