import json

import numpy as np
import pytest

from part_core import protocol
from part_core.errors import InputError
from part_core.settings import Settings
from part_core.shape import Shape

CORNERS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1 / 3]]) + 1e6
JOB = protocol.Job(
    targets=(Shape("scan é/椅子", CORNERS, up="y"),),
    parts=(Shape("../a", CORNERS, [[0, 1, 2]]), Shape("b", 2 * CORNERS, [[0, 1, 3], [1, 2, 3]])),
    settings=Settings(match="exact", proposers=("exact",), seed=7),
)


def test_a_job_comes_back_exactly_and_no_name_reaches_the_file_system(tmp_path):
    protocol.write_job(tmp_path / "job", JOB)
    job = protocol.read_job(tmp_path / "job")
    assert job.settings == JOB.settings
    assert len(job.targets) == 1
    for read, written in zip(job.targets + job.parts, JOB.targets + JOB.parts, strict=True):
        assert (read.name, read.up) == (written.name, written.up)
        assert np.array_equal(read.vertices, written.vertices)
        assert np.array_equal(read.faces, written.faces)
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


def test_a_half_written_event_is_not_read(tmp_path):
    first, second = protocol.Event("running", "One", 0.25), protocol.Event("done", done=1.0)
    lines = first.to_line() + second.to_line()
    assert protocol.latest_event(tmp_path) is None
    for length, expected in ((5, None), (len(lines) - 1, first), (len(lines), second)):
        (tmp_path / protocol.EVENTS).write_bytes(lines[:length])
        assert protocol.latest_event(tmp_path) == expected
