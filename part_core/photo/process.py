"""The process that runs hunyuan.py, from the side of the one that waits for it."""

import json
import os
import queue
import subprocess
import tempfile
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from part_core.errors import InputError
from part_core.progress import Progress

SCRIPT = Path(__file__).with_name("hunyuan.py")
POLL_SECONDS = 0.2  # a Progress cancels by raising, so it is called this often even when there is no news
MAX_REASON = 300  # characters; weights that do not fit give a list of every tensor


class LiftError(RuntimeError):
    """The photo environment failed or died."""


class Process:
    """It ends when it is closed, and when this process does, since that closes its input."""

    def __init__(self, python: str, is_online: bool) -> None:
        self._python = python
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - lives until `close`
        offline = {} if is_online else {"HF_HUB_OFFLINE": "1"}  # a model's config may name further models
        self._process = subprocess.Popen(
            [python, "-I", "-X", "utf8", str(SCRIPT)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={**os.environ, "HF_HUB_DISABLE_TELEMETRY": "1", **offline},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._answers: queue.Queue[dict[str, Any] | None] = queue.Queue()
        threading.Thread(target=self._listen, daemon=True).start()

    def ask(self, request: Mapping[str, object], label: str, progress: Progress) -> None:
        """Returns when it is done. Raises InputError if the environment lacks a package, else LiftError."""
        assert self._process.stdin
        with suppress(OSError):  # it has died, as the answers will tell
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()
        answer: dict[str, Any] | None = {"label": label, "done": 0.0}
        while answer and "error" not in answer:
            progress(answer["label"], answer["done"])
            with suppress(queue.Empty):
                answer = self._answers.get(timeout=POLL_SECONDS)
        if answer is None:
            raise LiftError(f"Hunyuan3D stopped with status {self._process.wait()}{self._last_words()}")
        reason = " ".join(answer["error"].split())[:MAX_REASON]
        if answer["is_import"]:
            raise InputError(f"{self._python}: not a working environment with hy3dgen: {reason}")
        if reason:
            raise LiftError(f"Hunyuan3D failed: {reason}")

    def close(self) -> None:
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()  # on Windows, the kill reaches only a virtual environment's launcher
        self._process.kill()
        self._process.wait()
        self._log.close()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                with suppress(ValueError, TypeError):  # a wrapper may print before the script starts
                    self._answers.put(dict(json.loads(line)))
        self._answers.put(None)

    def _last_words(self) -> str:
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        return f": {lines[-1][:MAX_REASON]}" if lines else ""
