import json

import numpy as np
import pytest

from part_core import protocol
from part_core.assembly import Assembly
from part_core.errors import InputError
from part_core.settings import Settings
from part_core.shape import Shape

CORNERS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1 / 3]]) + 1e6
UV = np.arange(12).reshape(2, 3, 2) / 7
JOB = protocol.Job(
    targets=(Shape("scan é/椅子", CORNERS, up="y"),),
    parts=(
        Shape("../a", CORNERS, [[0, 1, 2]]),
        Shape("b", 2 * CORNERS, [[0, 1, 3], [1, 2, 3]], "z", ("", "Grün"), [1, 0], UV),
    ),
    settings=Settings(match="exact", proposers=("exact",), seed=7),
)


def test_a_job_comes_back_exactly_and_no_name_reaches_the_file_system(tmp_path):
    protocol.write_job(tmp_path / "job", JOB)
    job = protocol.read_job(tmp_path / "job")
    assert job.settings == JOB.settings
    assert len(job.targets) == 1
    for read, written in zip(job.targets + job.parts, JOB.targets + JOB.parts, strict=True):
        assert (read.name, read.up, read.materials) == (written.name, written.up, written.materials)
        for array in ("vertices", "faces", "material", "uv"):
            assert np.array_equal(getattr(read, array), getattr(written, array))
    assert {path.name for path in tmp_path.rglob("*")} == {"job", "job.json", "arrays.npz"}


def newer_format(folder):
    manifest = json.loads((folder / "job.json").read_text())
    (folder / "job.json").write_text(json.dumps(manifest | {"format": 99}))


def pickled_arrays(folder):
    np.savez(folder / "arrays.npz", **{"targets.0.vertices": np.array([{}], object)})


def truncated_arrays(folder):
    (folder / "arrays.npz").write_bytes((folder / "arrays.npz").read_bytes()[:200])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (newer_format, "job format 99 is not known"),
        (pickled_arrays, "allow_pickle"),
        (truncated_arrays, "cannot be read"),
        (lambda folder: (folder / "job.json").write_text("{"), "cannot be read"),
        (lambda folder: (folder / "job.json").unlink(), "it has no job.json"),
    ],
)
def test_a_damaged_job_is_refused_by_name(tmp_path, damage, cause):
    protocol.write_job(tmp_path, JOB)
    damage(tmp_path)
    with pytest.raises(InputError, match=cause) as refusal:
        protocol.read_job(tmp_path)
    assert str(tmp_path) in str(refusal.value)


def test_a_remainder_comes_back_and_a_replay_leaves_nothing_of_the_run_before(tmp_path):
    protocol.write_failure(tmp_path, 0, "zu groß")
    assert protocol.read_failure(tmp_path, 0) == "zu groß"
    for left in ([2, 5, 2**40], []):
        protocol.write_result(tmp_path, 0, Assembly((), 0.5, np.array(left, np.int64)))
        assert protocol.read_result(tmp_path, 0).remainder.tolist() == left
        assert protocol.read_failure(tmp_path, 0) == ""
    protocol.write_failure(tmp_path, 0, "again")
    assert [path.name for path in tmp_path.iterdir()] == ["failure-0.txt"]


@pytest.mark.parametrize("length", [5, 10_000])
def test_the_latest_of_many_events_is_read_whatever_its_length(tmp_path, length):
    last = protocol.Event("refused", "x" * length)
    (tmp_path / protocol.EVENTS).write_bytes(protocol.Event("running").to_line() * 5000 + last.to_line())
    assert protocol.latest_event(tmp_path) == last


def test_a_half_written_event_is_not_read(tmp_path):
    first, second = protocol.Event("running", "One", 0.25), protocol.Event("done", done=1.0)
    lines = first.to_line() + second.to_line()
    assert protocol.latest_event(tmp_path) is None
    for length, expected in ((5, None), (len(lines) - 1, first), (len(lines), second)):
        (tmp_path / protocol.EVENTS).write_bytes(lines[:length])
        assert protocol.latest_event(tmp_path) == expected
