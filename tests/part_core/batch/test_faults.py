"""A full disk or a kill while a target's files replace those of an earlier run."""

import errno
import os
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from part_core.storage import atomic

OPTIONS = ("--export", "glb,csv")
# The command, which is killed at one call of a function of `os`.
KILLED = """
import itertools, os, sys
from part_core.cli import main

name, fatal, calls = sys.argv.pop(), int(sys.argv.pop()), itertools.count()
real = getattr(os, name)
setattr(os, name, lambda *arguments: os._exit(9) if next(calls) == fatal else real(*arguments))
main()
"""


def results():
    return {path.name: path.read_bytes() for path in Path("out").glob("[!.]*")}


@pytest.fixture
def before(batch):
    """The files of a run, whose target has moved since."""
    batch.write(2)
    Path("in/1.ply").replace("in/0.ply")
    assert batch.run(*OPTIONS)[0] == 0
    batch.write(1)
    return results()


@pytest.mark.parametrize("room", range(5))
def test_a_full_disk_leaves_every_file_of_the_earlier_result(batch, before, monkeypatch, room):
    def fsync(_, calls=count()):  # noqa: B008
        if next(calls) >= room:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        status, _, (error,) = batch.run(*OPTIONS)
    assert status == 1 and "No space left" in error and str(Path("out/0.")) in error
    assert results() == before and len(list(Path("out").iterdir())) == 4
    assert batch.run(*OPTIONS)[0] == 0
    batch.check(1)


@pytest.mark.parametrize(("call", "changed"), [("fsync", set()), ("replace", {"0.glb"})])
def test_the_run_after_a_kill_finishes_and_sweeps_up(batch, before, monkeypatch, call, changed):
    command = [sys.executable, "-c", KILLED, *batch.arguments, *OPTIONS, "2", call]
    assert subprocess.run(command, timeout=120).returncode == 9
    assert {name for name, data in results().items() if data != before[name]} == changed
    assert list(Path("out").glob(".*"))
    monkeypatch.setattr(atomic, "ABANDONED_SECONDS", -1)
    monkeypatch.setattr(atomic, "_sweep_once", atomic.sweep)  # as in a new process
    assert "1 placement" in batch.run(*OPTIONS)[1][0]
    batch.check(1)
    assert not list(Path("out").glob(".*"))
