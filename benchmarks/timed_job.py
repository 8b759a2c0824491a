"""The process of `trial.run`. It prints its figures as JSON."""

import json
import os
import sys
import time
from pathlib import Path


def _measure(folder: Path) -> dict[str, float]:
    began = time.perf_counter()
    from part_core import pipeline, protocol, worker
    from part_core.progress import silent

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
        "gigabytes": _peak_kibibytes() * 1024 / 1e9,
    }


def _peak_kibibytes() -> int:
    """`ru_maxrss` would start from the parent's size."""
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


if __name__ == "__main__":
    if cores := int(sys.argv[2]):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    print(json.dumps(_measure(Path(sys.argv[1]))))
