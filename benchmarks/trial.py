"""A job in a fresh process, as the add-on's worker runs it, so that start-up and memory are its own."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from part_core import protocol
from part_core.assembly import Assembly
from part_core.kernels import devices
from part_core.library import Library
from part_core.progress import silent
from part_core.search.propose import learned
from part_core.settings import Settings
from part_core.shape import Shape


class Trial(NamedTuple):
    first_press: float  # seconds for the first target, with imports and reading the index
    second_press: float  # for the same again, through the job folder
    search: float  # for the same once more, in the search alone
    seconds: float  # a target, over all of them
    gigabytes: float  # peak
    results: list[Assembly]


def run(
    targets: Sequence[Shape],
    kit: Sequence[Shape],
    settings: Settings,
    threads: int = 0,
    warm_up: Shape | None = None,
) -> Trial:
    """With the index on disk, and on as many cores as `threads`, or on all if that is 0.

    The presses are on `warm_up`, or on the first target.
    """
    learned.predictor(Library.index(kit), settings.weights, devices.resolve(settings.device).name, silent)
    limits = dict.fromkeys(("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"), str(threads)) if threads else {}
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        protocol.write_job(folder / "first", protocol.Job((warm_up or targets[0],), tuple(kit), settings))
        protocol.write_job(folder / "all", protocol.Job(tuple(targets), (), settings))
        command = [sys.executable, "-m", "benchmarks.timed_job", scratch, str(threads)]
        done = subprocess.run(command, env=os.environ | limits, stdout=subprocess.PIPE, check=True)
        results = [protocol.read_result(folder / "all", number) for number in range(len(targets))]
    return Trial(**json.loads(done.stdout), results=results)
