"""A job in a fresh process, as the add-on's worker runs it, so that start-up and memory are its own."""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from part_core import protocol
from part_core.assembly import Assembly
from part_core.progress import silent
from part_core.settings import Settings
from part_core.shape import Shape


class Trial(NamedTuple):
    first_press: float  # seconds for the first target, with imports and the index
    second_press: float  # for the same again, through the job folder
    search: float  # for the same once more, in the search alone
    seconds: float  # a target, over all of them
    gigabytes: float  # peak
    results: list[Assembly]


def run(targets: Sequence[Shape], kit: Sequence[Shape], settings: Settings, threads: int = 0) -> Trial:
    """With all `threads` if that is 0."""
    limits = dict.fromkeys(("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"), str(threads)) if threads else {}
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        protocol.write_job(folder / "first", protocol.Job(tuple(targets[:1]), tuple(kit), settings))
        protocol.write_job(folder / "all", protocol.Job(tuple(targets), (), settings))
        command = [sys.executable, "-m", __name__, scratch]
        done = subprocess.run(command, env=os.environ | limits, stdout=subprocess.PIPE, check=True)
        results = [protocol.read_result(folder / "all", number) for number in range(len(targets))]
    return Trial(**json.loads(done.stdout), results=results)


def _measure(folder: Path) -> dict[str, float]:
    began = time.perf_counter()
    from part_core import pipeline, worker

    runner, presses = worker.Runner(), []
    for _ in range(2):
        runner.run(folder / "first", silent)
        presses.append(time.perf_counter() - began)
        began = time.perf_counter()
    library = runner.index(protocol.read_job(folder / "first").parts, silent)
    job, seconds = protocol.read_job(folder / "all"), []
    for number, target in enumerate(job.targets):
        began = time.perf_counter()
        assembly = pipeline.assemble(target, library, job.settings)
        seconds.append(time.perf_counter() - began)
        protocol.write_result(folder / "all", number, assembly)
    return {
        "first_press": presses[0],
        "second_press": presses[1],
        "search": seconds[0],
        "seconds": sum(seconds) / len(seconds),
        "gigabytes": _peak_bytes() / 1e9,
    }


def _peak_bytes() -> int:
    """Linux's `ru_maxrss` would start from the parent's size."""
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


if __name__ == "__main__":
    print(json.dumps(_measure(Path(sys.argv[1]))))
