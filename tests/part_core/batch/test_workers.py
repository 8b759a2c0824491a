"""Real processes and a real Dask cluster on the loopback interface, with some of them killed."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import distributed
import psutil
import pytest

from part_core import Settings
from part_core.batch import cluster, processes
from part_core.batch.plan import plan
from part_core.batch.resume import BatchSpec
from part_core.batch.sizing import worker_count
from part_core.batch.work import attempt_in_worker
from part_core.geometry.threads import THREADS
from part_core.kernels import devices

COUNT = 40  # targets: enough that most still wait when the first is done
PATIENCE = 60  # seconds


@contextmanager
def started(batch, *options):
    """The command, once it has finished its first target."""
    command = [sys.executable, "-m", "part_core", *batch.arguments, *options]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "1 placement" in process.stdout.readline()
            yield process
        finally:
            if process.poll() is None:
                process.kill()


def workers_of(process):
    return [child for child in process.children() if "--multiprocessing-fork" in child.cmdline()]


@pytest.mark.parametrize(
    ("speedup", "options", "workers"),
    [(1.5, (), [(3, "cpu")]), (4, (), []), (4, ("--jobs", "2"), [(2, "cpu")])],
)
def test_cpu_workers_replace_cuda_unless_it_outruns_them(batch, monkeypatch, speedup, options, workers):
    def run(spec, tasks, count, _):
        started.append((count, spec.device))
        yield from ((task, attempt_in_worker(spec, task)) for task in tasks)

    started = []
    monkeypatch.setattr("part_core.batch.run.worker_count", lambda *_: 3)
    monkeypatch.setattr("part_core.kernels.devices.speedup", lambda _: speedup)
    monkeypatch.setattr("part_core.batch.work._libraries", {})  # this process stands in for a worker
    monkeypatch.setattr(processes, "run", run)
    batch.write(3)
    assert (batch.run(*options)[0], started) == (0, workers)
    batch.check(3)


def test_a_demand_for_cuda_outweighs_any_number_of_workers():
    assert (
        devices.speedup("cuda") > worker_count([1000] * 5000, cores=16, memory=32e9) > devices.speedup("cpu")
    )


def test_a_killed_worker_loses_no_target(batch):
    batch.write(COUNT)
    Path("in/cut.ply").write_text("ply\n")
    with started(batch, "--jobs", "2") as process:
        first, second = workers_of(process)
        assert int(second.environ()["NUMBA_NUM_THREADS"]) == max(1, THREADS // 2)
        first.kill()
        lines = process.stdout.read().splitlines()
        assert process.wait(PATIENCE) == 2
    assert lines[-2:] == [f"{COUNT} done, 0 skipped, 1 failed", f"failed: {Path('in/cut.ply')}"]
    batch.check(COUNT)


def test_workers_end_with_a_killed_command_and_the_next_run_resumes(batch):
    batch.write(COUNT)
    with started(batch, "--jobs", "2") as process:
        workers = workers_of(process)
        process.kill()
        process.communicate(timeout=PATIENCE)  # every worker holds stdout open until it ends
    finished = len(list(Path("out").glob("*.json")))
    assert len(workers) == 2 and 0 < finished < COUNT
    assert batch.run("--jobs", "1")[1][-1] == f"{COUNT - finished} done, {finished} skipped, 0 failed"
    batch.check(COUNT)


class Fatal:
    """Ends the process that unpickles it, as a crash in compiled code would."""

    def __reduce__(self):
        return os._exit, (7,)


def test_a_target_that_kills_its_workers_fails_alone(batch):
    batch.write(2)
    fatal, sound = plan([Path("in")], Path("kit"), Path("out"), [])
    job = BatchSpec.of(Path("kit"), Settings(match="exact"))
    ended = processes.run(job, [replace(fatal, exports=(Fatal(),)), sound], count=1, cores=1)
    assert [outcome.message.partition(",")[0] for _, outcome in ended] == [
        f"{fatal.target}: its worker died twice",
        "1 placement of 1 part",
    ]


def test_a_worker_refuses_a_library_that_has_changed(batch):
    batch.write(1)
    job = BatchSpec.of(Path("kit"), Settings(match="exact"))
    batch.stray.export("kit/stray.ply")
    outcome = attempt_in_worker(job, *plan([Path("in")], Path("kit"), Path("out"), []))
    assert outcome.is_bad_input and "another library" in outcome.message


def test_a_cluster_finishes_the_batch_without_a_killed_worker(batch, tmp_path, monkeypatch):
    batch.write(COUNT)
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    local["scheduler_kwargs"]["dashboard_address"] = "127.0.0.1:0"  # its HTTP routes are served regardless
    monkeypatch.chdir("kit")  # workers have a working folder of their own
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=2, local_directory=tmp_path, **local
    ) as own:
        monkeypatch.chdir(tmp_path)
        with started(batch, "--scheduler", own.scheduler_address) as process:
            busiest = max(own.scheduler.workers.values(), key=lambda worker: len(worker.processing))
            assert busiest.processing
            psutil.Process(own.workers[busiest.name].pid).kill()
            lines = process.stdout.read().splitlines()
            assert process.wait(PATIENCE) == 0
    assert lines[-1] == f"{COUNT} done, 0 skipped, 0 failed"
    batch.check(COUNT)
    assert batch.run()[1][-1] == f"0 done, {COUNT} skipped, 0 failed"


def test_a_scheduler_that_does_not_answer_is_bad_input(batch, monkeypatch):
    batch.write(1)
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as mute:
        mute.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{mute.getsockname()[1]}"
        status, _, (error,) = batch.run("--scheduler", address)
        assert status == 2 and f"no Dask scheduler answers at {address}" in error
        monkeypatch.setitem(sys.modules, "distributed", None)
        status, _, (error,) = batch.run("--scheduler", address)
        assert status == 2 and "part-core[dask]" in error
