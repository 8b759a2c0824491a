"""No file is replaced or removed unless the same target's run wrote it, and it is unchanged since."""

import errno
import json
import shutil
import tempfile
from pathlib import Path

import pytest

from part_core import pipeline

EVERY = ("--export", "glb,csv,png")
NAMES = ["0.csv", "0.glb", "0.json", "0.png", "0.remainder.ply"]


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def names():
    return sorted(path.name for path in Path("out").iterdir())


@pytest.fixture
def refusal(batch, monkeypatch):
    """The error of a run that must end before any work, and change nothing."""
    batch.write(1)

    def refusal(*options):
        before = files()
        with monkeypatch.context() as patch:
            patch.setattr(pipeline, "prepare", None)
            status, lines, (error,) = batch.run(*options)
        assert (status, lines, files()) == (2, [], before)
        return error

    return refusal


@pytest.mark.parametrize("name", NAMES)
def test_a_file_of_somebody_else_is_not_replaced(refusal, name):
    Path("out").mkdir()
    Path("out", name).write_text('{"placements": [], "generator":"part-core"}')
    assert f"{name}: this file is not on record as an output" in refusal(*EVERY)


@pytest.mark.parametrize("name", NAMES)
def test_a_file_that_was_edited_is_not_replaced(batch, refusal, name):
    batch.run(*EVERY)
    path = Path("out", name)
    path.write_bytes(path.read_bytes().replace(b'"fit": 1', b'"fit": 0') + b"\n" * (name != "0.json"))
    assert f"{name}: this file has changed" in refusal(*EVERY, "--redo")


@pytest.mark.parametrize("kind", ["folder", "link"])
def test_neither_is_a_folder_or_a_link(refusal, kind):
    Path("out").mkdir()
    path = Path("out/0.remainder.ply")
    path.mkdir() if kind == "folder" else path.symlink_to("nowhere")
    assert "0.remainder.ply: this file is not on record as an output" in refusal()


def test_the_inventory_is_not_replaced_by_the_result(refusal):
    Path("out").mkdir()
    Path("out/0.json").write_text('{"rock": 1}')
    assert "would replace this input" in refusal("--inventory", "out/0.json")


def test_an_earlier_parts_list_that_is_the_inventory_stays(batch, refusal):
    batch.run(*EVERY)
    assert "would replace this input" in refusal("--inventory", "out/0.csv", *EVERY)
    assert batch.run("--inventory", "out/0.csv")[0] == 0
    assert names() == ["0.csv", "0.json", "0.remainder.ply"]


def test_another_target_of_the_same_name_does_not_replace_the_result(batch, refusal):
    batch.run()
    Path("in").rename("first")
    Path("in").mkdir()
    batch.arguments = ("assemble", "first", *batch.arguments[2:])
    assert batch.run("--redo")[0] == 0  # it has only moved
    batch.rock.export("in/0.ply")
    batch.arguments = ("assemble", "in", *batch.arguments[2:])
    assert "which is that of ../first/0.ply" in refusal("--redo")


def test_a_project_may_move_and_then_have_its_target_edited(batch, tmp_path_factory, monkeypatch):
    batch.write(1)
    batch.run(*EVERY)
    monkeypatch.chdir(shutil.copytree(".", tmp_path_factory.mktemp("moved") / "project"))
    batch.rock.export("in/0.ply")
    assert batch.run(*EVERY)[0] == 0
    assert names() == NAMES[:-1]


def test_a_rerun_removes_the_files_that_it_does_not_renew_unless_they_were_edited(batch):
    batch.write(1)
    batch.run(*EVERY)
    Path("out/0.png").write_text("painted over")
    assert batch.run("--seed", "1", "--no-remainder")[0] == 0
    assert names() == ["0.json", "0.png"]


def test_a_file_that_appears_during_the_work_is_not_replaced(batch, monkeypatch):
    def assemble(*arguments, real=pipeline.assemble):
        Path("out").mkdir()
        Path("out/0.glb").write_text("mine")
        return real(*arguments)

    batch.write(1)
    monkeypatch.setattr(pipeline, "assemble", assemble)
    assert batch.run(*EVERY)[0] == 2
    assert (names(), Path("out/0.glb").read_text()) == (["0.glb"], "mine")


def test_a_result_of_the_first_release_is_renewed(batch):
    batch.write(1)
    batch.run(*EVERY)
    stored = json.loads(Path("out/0.json").read_text())
    first = {
        name: stored[name] for name in ("format", "coverage", "units", "structure", "placements", "files")
    }
    Path("out/0.json").write_text(json.dumps(first | {"fingerprint": "of other code"}))
    assert batch.run("--export", "glb")[0] == 0
    assert names() == ["0.glb", "0.json", "0.remainder.ply"]


def test_a_folder_that_cannot_be_written_is_found_first(refusal, monkeypatch):
    def deny(**_):  # permissions would not stop a test that runs as root
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(tempfile, "TemporaryFile", deny)
    assert "out: nothing can be written there (Permission denied)" in refusal()


def test_so_is_a_file_in_the_way_of_the_folder(refusal):
    Path("out").touch()
    assert "not a folder" in refusal("--out", "out/deep")
