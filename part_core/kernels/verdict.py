"""What the self-test found of this card, kept on disk.

It runs in a process of its own, so that a card that crashes or hangs costs no job, and one that fails it
is left without a context.
"""

import json
import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

from part_core.kernels import card
from part_core.progress import Progress
from part_core.storage import kernel_cache

PATIENCE = 600  # seconds, nearly all for compiling the kernels of both devices on a slow machine
POLL_SECONDS = 0.2
START = "import sys; sys.path[:] = sys.argv[1:]; from part_core.gpu_test import main; main()"


class Verdict(NamedTuple):
    fault: str = ""  # why the card did not give the CPU's answer
    speedup: float = 0.0  # otherwise, the CPU's time over the card's

    @property
    def is_better(self) -> bool:
        return self.speedup > 1


def remembered() -> Verdict | None:
    data = kernel_cache.store().load(_key())
    return Verdict(*json.loads(data)) if data else None


def renewed(progress: Progress) -> Verdict:
    """Runs the self-test. That the card is full or taken, as during a render, is not remembered."""
    verdict = _tested(progress)
    if not is_transient(verdict.fault):
        kernel_cache.store().save(_key(), json.dumps(verdict).encode())
    return verdict


def is_transient(fault: str) -> bool:
    words = fault.lower().replace("_", " ")
    return any(sign in words for sign in ("out of memory", "alloc failed", "unavailable"))


def _key() -> str:
    return f"verdict/{card.fingerprint()}"


def _tested(progress: Progress) -> Verdict:
    began = time.monotonic()
    with subprocess.Popen(
        [sys.executable, *(["-I"] if sys.flags.isolated else []), "-c", START, *sys.path],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as process:
        try:
            while time.monotonic() - began < PATIENCE:
                progress("Testing the GPU", 0)
                with suppress(subprocess.TimeoutExpired):
                    output = process.communicate(timeout=POLL_SECONDS)[0]
                    if process.returncode:
                        return Verdict(f"its self-test stopped with status {process.returncode}")
                    return Verdict(*json.loads(output.splitlines()[-1]))
            return Verdict(f"its self-test did not end within {PATIENCE} s")
        finally:
            process.kill()
