"""The worker's process, when it or Blender dies and when CUDA fails in it."""

import os
import select
import subprocess
import sys
from pathlib import Path

import bpy
import pytest

from tests.blender_addon.scenes import assemble, joined, rock, start, wait

# Stands for a Blender that has started a worker. The worker inherits its output, and so holds that open.
BLENDER = "import subprocess, sys; w = subprocess.Popen(sys.argv[1:], stdin=-1); print(flush=True); w.wait()"
FULL_GPU = """
from part_core import pipeline

def assemble(target, library, settings, *rest, real=pipeline._assemble):
    if settings.device == "auto":
        raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
    return real(target, library, settings, *rest)

pipeline._assemble = assemble
main()
"""


@pytest.fixture(autouse=True)
def target(addon, kit):
    addon.backend.job.session.close()
    yield joined(rock("Rock", kit))
    addon.backend.job.session.close()


def test_the_artist_is_told_that_the_cpu_took_over(addon, monkeypatch):
    monkeypatch.setattr(
        addon.backend.environment, "_START", addon.backend.environment._START.replace("; main()", FULL_GPU)
    )
    warnings = wait(start(addon)).place(bpy.context)
    assert warnings == ["CUDA failed, so the CPU did the work: CUDA out of memory"]
    assert len(bpy.data.collections["Target Assembly"].objects) == 2


def test_a_dead_worker_is_reported_with_its_log_and_the_next_ignores_python_path(
    addon, tmp_path, monkeypatch
):
    (tmp_path / "numpy.py").write_text("raise ImportError('the wrong numpy')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PYTHONHOME", str(tmp_path))
    job = start(addon)
    addon.backend.job.session.worker.process.kill()
    with pytest.raises(addon.backend.worker_client.WorkerError, match="The worker stopped") as caught:
        wait(job)
    assert Path(str(caught.value).partition("Its log is ")[2]).is_file()
    assert len(assemble()) == 2


@pytest.mark.skipif(os.name != "posix", reason="waits on a pipe")
def test_the_worker_exits_when_blender_is_killed(addon):
    command = addon.backend.environment.worker_command(Path(os.environ["PART_CORE_PYTHON"]))
    with subprocess.Popen([sys.executable, "-c", BLENDER, *command], stdout=-1, stderr=-2) as blender:
        assert blender.stdout.readline() == b"\n"
        blender.kill()
        assert select.select([blender.stdout], [], [], 60)[0]
        assert blender.stdout.read() == b""


def test_the_caches_are_in_the_user_folder_unless_they_are_placed(addon, tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR")
    monkeypatch.setenv("PART_CORE_CACHE", "elsewhere")
    variables = addon.backend.environment.worker_variables(tmp_path)
    assert variables["NUMBA_CACHE_DIR"] == str(tmp_path / "kernels")
    assert variables["PART_CORE_CACHE"] == "elsewhere"
