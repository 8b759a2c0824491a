"""Everything around the model, which stand_in.py imitates."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import trimesh

import part_core
from part_core import Assembly, InputError, Settings, cli, pipeline
from part_core.formats.read import read_shape
from part_core.photo.inputs import Setup
from tests.part_core.photo import stand_in
from tests.part_core.photo.stand_in import calls, give_weights, picture

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the stand-in is started by a shell script")
EXTENTS = (2, 1, 0.5)  # of the box that the stand-in makes of `picture`
HERE = Path()


@pytest.fixture(autouse=True)
def weights(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("kit").mkdir()
    trimesh.Trimesh(stand_in.BOX_CORNERS * EXTENTS / 2 + 5, stand_in.BOX_FACES).export("kit/box.obj")
    return stand_in.install(tmp_path, monkeypatch)


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*arguments):
        common = ["--library", "kit", "--out", "out", "--match", "exact"]
        monkeypatch.setattr(sys, "argv", ["part-core", "assemble", *common, *arguments])
        status, output = cli.execute(), capsys.readouterr()
        return status, output.out.splitlines(), output.err.splitlines()

    return run


@pytest.fixture
def solved(monkeypatch):
    """The up axis and `fit_units` of each target that reaches the solver."""
    seen, assemble = {}, pipeline.assemble

    def watch(target, library, settings, progress):
        seen[target.name] = pipeline.up_of(target, settings), settings.fit_units
        return assemble(target, library, settings, progress)

    monkeypatch.setattr(pipeline, "assemble", watch)
    return seen


def is_running(pid):
    listed = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True)
    return listed.stdout.strip()[:1] not in ("", "Z")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_the_matrices_refer_to_the_lifted_mesh_beside_them(run, weights, solved):
    give_weights(weights)
    picture("Crate.PNG")
    assert run("Crate.PNG", "kit/box.obj", "--up", "z")[0] == 0
    assert solved == {"Crate.lifted": ("y", True), "box": ("z", False)}
    lifted = read_shape("out/Crate.lifted.glb").vertices
    np.testing.assert_allclose(np.ptp(lifted, axis=0), EXTENTS)
    (placement,) = Assembly.from_json(Path("out/Crate.json").read_text()).placements
    placed = trimesh.transform_points(read_shape("kit/box.obj").vertices, placement.matrix)
    np.testing.assert_allclose([placed.min(axis=0), placed.max(axis=0)], lifted[[0, -1]], atol=1e-4)


def test_python_takes_a_photo_too(weights, solved):
    give_weights(weights)
    assembly = part_core.assemble(picture("crate.png"), "kit", Settings(match="exact"))
    assert [p.part for p in assembly.placements] == ["box"] and solved == {"crate.png": ("y", True)}


def test_nothing_is_downloaded_without_consent_and_the_terms_are_told(run, weights, caplog):
    picture("cut.png")
    picture("snap.JPG", background="white", quality=100)
    status, _, (cut, snap) = run("cut.png", "snap.JPG")
    assert (status, calls(HERE), weights.exists()) == (2, [], False)
    for words in ("4.9 GB", "European Union", "United Kingdom", "South Korea", "--photo-download"):
        assert words in cut and words in snap
    assert "176 MB" in snap and "176 MB" not in cut

    assert run("cut.png", "--photo-download")[0] == 0
    assert "South Korea" in caplog.text and not (weights / "u2net.onnx").exists()
    status, _, (snap,) = run("snap.JPG")
    assert status == 2 and "176 MB" in snap and "4.9 GB" not in snap
    assert run("snap.JPG", "--photo-download")[0] == 0
    np.testing.assert_allclose(np.ptp(read_shape("out/snap.lifted.glb").vertices, axis=0), EXTENTS)
    assert sum(call.startswith("download") for call in calls(HERE)) == 4


def test_one_load_serves_every_photo_and_a_lift_is_not_repeated(run, weights):
    give_weights(weights)
    photos = str(picture("a.png")), str(picture("b.png", "black"))
    assert run(*photos)[1][-1] == "2 done, 0 skipped, 0 failed"
    load, first, second = calls(HERE)
    assert (load, first) == ("load offline=1", second) and not is_running(first.split()[1])
    Path("out/a.lifted.glb").unlink()
    assert run(*photos)[1][-1] == "1 done, 1 skipped, 0 failed"
    assert len(calls(HERE)) == 3 and Path("out/a.lifted.glb").exists()
    picture("b.png", "white")
    assert run(*photos)[1][-1] == "1 done, 1 skipped, 0 failed"
    assert len(calls(HERE)) == 5


def test_a_lift_that_dies_does_not_stop_the_others(run, weights):
    give_weights(weights)
    status, lines, errors = run(str(picture("blue.png", "blue")), "gone.jpeg", str(picture("fine.png")))
    assert status == 1 and "1 done, 0 skipped, 2 failed" in lines
    assert "blue.png" in errors[0] and "status 7" in errors[0] and "gone.jpeg: No such file" in errors[1]


def test_images_in_a_folder_are_no_targets(run):
    picture("kit/box.png")
    assert run("kit")[0] == 0
    assert [file.name for file in Path("out").iterdir()] == ["box.json"]
    Path("photos").mkdir()
    picture("photos/a.png")
    assert "photos must be named one by one" in run("photos")[2][0]


def test_neither_the_photo_nor_a_model_of_the_lifted_name_is_replaced(run):
    picture("a.png")
    assert "a.png: a result would replace this input" in run("a.png", "--out", ".", "--export", "png")[2][0]
    Path("out").mkdir()
    Path("out/a.lifted.glb").write_bytes(b"mine")
    assert "a.lifted.glb: this file is not on record as an output" in run("a.png")[2][0]


@pytest.mark.parametrize(
    ("python", "message"),
    [("", "--photo-python"), ("gone", "does not exist"), (sys.executable, "No module named 'hy3dgen'")],
    ids=["none", "gone", "bare"],
)
def test_a_wrong_environment_is_bad_input(weights, monkeypatch, python, message):
    give_weights(weights)
    monkeypatch.delenv("PART_CORE_PHOTO_PYTHON")
    with pytest.raises(InputError, match=message):
        part_core.lift(picture("a.png"), Setup(python))


def test_cancelling_stops_a_model_that_says_nothing(weights):
    def progress(label, done):
        labels.append(label)
        if labels.count("Lifting the photo") == 2:
            raise KeyboardInterrupt

    labels = []
    give_weights(weights)
    with pytest.raises(KeyboardInterrupt):
        part_core.lift(picture("red.png", "red"), progress=progress)
    assert not is_running(calls(HERE)[-1].split()[1])


def test_the_model_ends_with_a_parent_that_is_killed(weights):
    give_weights(weights)
    picture("red.png", "red")
    code = "import part_core; part_core.lift('red.png')"
    with subprocess.Popen([sys.executable, "-c", code], env={**os.environ, "TMPDIR": str(HERE)}) as parent:
        try:
            wait_until(lambda: len(calls(HERE)) == 2)
            pid = calls(HERE)[-1].split()[1]
            assert is_running(pid)
        finally:
            parent.kill()
    wait_until(lambda: not is_running(pid))
