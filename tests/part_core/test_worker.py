import json
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest

from part_core import demo, protocol, worker
from part_core.errors import InputError
from part_core.progress import silent
from part_core.settings import Settings
from part_core.shape import Shape

WEDGE = Shape(
    "wedge", [[0, 0, 0], [1, 0, 0], [0, 2, 0], [0, 0, 3]], [[0, 2, 1], [0, 1, 3], [1, 2, 3], [2, 0, 3]]
)
JOB = protocol.Job(
    tuple(Shape(f"at {x}", WEDGE.vertices + np.array([x, 0, 0]), WEDGE.faces) for x in (5, 9)),
    (WEDGE,),
    Settings(match="exact"),
)
PATIENCE = 300  # seconds; the first job may compile kernels


def start(idle_seconds=PATIENCE):
    code = f"from part_core.worker import main; main({idle_seconds})"
    return subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, bufsize=0)


@pytest.fixture(scope="module")
def process():
    with start() as started:
        yield started


def submit(process, folder, job=JOB):
    protocol.write_job(folder, job)
    process.stdin.write(protocol.Request("run", str(folder)).to_line())


def wait_for(folder, wanted=lambda event: event.state != "running"):
    deadline = time.monotonic() + PATIENCE
    while not ((event := protocol.latest_event(folder)) and wanted(event)):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return event


def offsets(folder):
    return [p.matrix[0, 3] for target in range(2) for p in protocol.read_result(folder, target).placements]


def test_each_target_gets_its_result_and_progress_is_reported(process, tmp_path):
    submit(process, tmp_path)
    assert wait_for(tmp_path).state == "done"
    assert offsets(tmp_path) == pytest.approx([5, 9], abs=1e-4)
    shares = [json.loads(line)["done"] for line in (tmp_path / protocol.EVENTS).read_text().splitlines()]
    assert shares == sorted(shares)
    assert any(0 < share < 1 for share in shares)


def test_the_worker_outlives_refused_cancelled_and_withdrawn_jobs(process, tmp_path):
    submit(process, tmp_path / "empty", replace(JOB, parts=()))
    assert wait_for(tmp_path / "empty") == protocol.Event("refused", "the library is empty")

    submit(process, tmp_path / "long", replace(JOB, targets=JOB.targets * 500))
    wait_for(tmp_path / "long", lambda event: event.done > 0)
    process.stdin.write(protocol.Request("cancel", str(tmp_path / "long")).to_line())
    assert wait_for(tmp_path / "long").state == "cancelled"
    assert not protocol.result_path(tmp_path / "long", 999).exists()

    process.stdin.write(protocol.Request("run", str(tmp_path / "withdrawn")).to_line())
    submit(process, tmp_path / "good")
    assert wait_for(tmp_path / "good").state == "done"


def test_the_worker_exits_in_mid_job_when_its_input_closes(tmp_path):
    with start() as process:
        submit(process, tmp_path, replace(JOB, targets=JOB.targets * 500))
        wait_for(tmp_path, lambda event: event.done > 0)
        process.stdin.close()
        assert process.wait(30) == 0
    assert protocol.latest_event(tmp_path).state == "running"


def test_the_worker_exits_when_idle():
    with start(idle_seconds=0.1) as process:
        assert process.wait(PATIENCE) == 0


def test_the_index_is_kept_until_the_library_changes():
    runner = worker.Runner()
    first = runner.index([WEDGE], silent)
    assert runner.index([replace(WEDGE)], silent) is first
    larger = runner.index([replace(WEDGE, vertices=2 * WEDGE.vertices)], silent)
    assert larger.shapes[0].vertices.max() == 6
    assert runner.index([replace(larger.shapes[0], name="renamed")], silent).shapes[0].name == "renamed"


def test_the_index_is_renewed_when_only_materials_or_uvs_change():
    runner, uv = worker.Runner(), np.full((4, 3, 2), np.nan)
    shape, library = WEDGE, runner.index([WEDGE], silent)
    for change in (
        {"materials": ("oak", "pine"), "material": [0, 0, 0, 1]},
        {"materials": ("oak", "ash")},
        {"material": [0, 0, 1, 1]},
        {"uv": uv},
        {"uv": np.ones_like(uv)},
        {"uv": None},
    ):
        shape, before = replace(shape, **change), library
        library = runner.index([shape], silent)
        assert library is not before
        assert runner.index([replace(shape)], silent) is library


def test_one_target_that_fails_spares_the_others_but_a_job_without_any_result_fails(tmp_path, monkeypatch):
    def assemble(target, *arguments, real=worker.assemble):
        if target.name == "at 5":
            raise MemoryError("no room")
        return real(target, *arguments)

    monkeypatch.setattr(worker, "assemble", assemble)
    protocol.write_job(tmp_path, JOB)
    worker.replay(tmp_path, silent)
    assert [protocol.read_failure(tmp_path, target) for target in (0, 1)] == ["MemoryError: no room", ""]
    assert protocol.read_result(tmp_path, 1).placements[0].matrix[0, 3] == pytest.approx(9, abs=1e-4)

    protocol.write_job(tmp_path, replace(JOB, targets=JOB.targets[:1] * 2))
    with pytest.raises(MemoryError):
        worker.replay(tmp_path, silent)


def test_a_setting_that_no_target_could_use_refuses_the_job(tmp_path):
    protocol.write_job(tmp_path, replace(JOB, settings=Settings(inventory={"cube": 1})))
    with pytest.raises(InputError, match="no part named cube"):
        worker.replay(tmp_path, silent)
    assert not protocol.read_failure(tmp_path, 0)


SECOND_PRESS = """
import sys
from pathlib import Path
from numba.core.caching import Cache
from part_core import worker
from part_core.library import index
from part_core.paper.network import weights
from part_core.storage import cache

def press(folder):
    runner.run(Path(folder), lambda *_: None)
    return set(sys.modules)

runner = worker.Runner()
modules = press(sys.argv[1])
# Any call of these now fails: kernels, the index and its tables, and the weights.
Cache.load_overload = cache.cached = index.pair_frames = weights.Weights.read = None
assert press(sys.argv[2]) == modules
"""


@pytest.mark.parametrize("is_stocked", [False, True])
def test_a_second_press_imports_compiles_and_indexes_nothing(chair, tmp_path, is_stocked):
    stock = {placement.part: 9 for placement in demo.layout()} if is_stocked else None
    folders = [tmp_path / "first", tmp_path / "second"]
    for seed, folder in enumerate(folders):
        target = replace(chair, vertices=chair.vertices + seed)
        protocol.write_job(
            folder, protocol.Job((target,), tuple(demo.kit()), Settings(inventory=stock, seed=seed))
        )
    subprocess.run([sys.executable, "-c", SECOND_PRESS, *folders], check=True, timeout=PATIENCE)
    assert protocol.read_result(folders[1], 0).coverage > 0.99


def test_replay_runs_a_job_folder_from_the_command_line(tmp_path):
    protocol.write_job(tmp_path, JOB)
    subprocess.run([sys.executable, "-m", "part_core", "replay", tmp_path], check=True, timeout=PATIENCE)
    assert offsets(tmp_path) == pytest.approx([5, 9], abs=1e-4)
