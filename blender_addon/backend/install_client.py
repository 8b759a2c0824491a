"""Starts the installer's process and asks how it stands. Only `wait` waits for the work."""

import contextlib
import json
import subprocess
import sys
import time
import uuid
from collections.abc import Callable
from pathlib import Path

from . import environment
from .installer.home import Home
from .installer.messages import News, Order

POLL_SECONDS = 0.25
# Appended, so that no module of the add-on hides one of the standard library.
_START = "import sys; sys.path.append(sys.argv[1]); from installer.process import main; main(*sys.argv[2:])"


class Installation:
    """One Order being carried out."""

    def __init__(self, home: Home, order: Order) -> None:
        self.order = order
        self.news = News("running", "Starting")
        self._output = home.user_folder / f"install-{uuid.uuid4().hex}.txt"
        arguments = (str(Path(__file__).parent), str(home.user_folder), order.to_json())
        with self._output.open("wb") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-X", "utf8", "-c", _START, *arguments],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env=environment.worker_variables(home.user_folder),  # the self-test fills the worker's caches
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )

    def poll(self) -> News:
        """The state is `running` until the process has ended, and so has let go of its files."""
        if self.news.state != "running":
            return self.news
        status = self.process.poll()  # read first: the last line comes before the exit
        last = ["", *self._output.read_text(encoding="utf-8", errors="replace").splitlines()][-1]
        with contextlib.suppress(ValueError, TypeError):  # half a line, or a traceback
            news = News(**json.loads(last))
            if news.state == "running" or status is not None:
                self.news = news
        if status is not None:
            if self.news.state == "running":
                detail = "" if last.startswith("{") else f" {last}"
                self.news = News("failed", f"The installer stopped with status {status}{detail}")
            self.cancel()
            with contextlib.suppress(OSError):
                self._output.unlink()
        return self.news

    def wait(self, tell: Callable[[News], None] = lambda news: None) -> News:
        told = None
        try:
            while (news := self.poll()).state == "running":
                if news != told:
                    tell(told := news)
                time.sleep(POLL_SECONDS)
        finally:
            self.cancel()
        return news

    def cancel(self) -> None:
        if self.process.stdin:
            self.process.stdin.close()
