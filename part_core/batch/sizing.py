"""How many local processes a batch is worth."""

import math
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

TARGETS_A_WORKER = 8  # fewer do not repay its start of about 3 s, as one process uses every core already
WORKER_BYTES = 700e6
BYTES_A_FILE_BYTE = 30  # the peak while a large binary target is worked, by the size of its file
MEMORY_SHARE = 0.75  # the rest is for this process and other programs


def worker_count(sizes: Sequence[int], cores: int, memory: float) -> int:
    """For targets whose files have these sizes. 1 is this process alone."""
    fitting = MEMORY_SHARE * memory / (WORKER_BYTES + BYTES_A_FILE_BYTE * max(sizes, default=0))
    return max(1, int(min(cores, len(sizes) // TARGETS_A_WORKER, fitting)))


def memory_limit() -> float:
    """Bytes: the machine's or a container's, and infinite where the system does not tell."""
    limits = [math.inf]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    with suppress(ValueError, OSError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)
