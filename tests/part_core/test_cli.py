import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
import trimesh

from part_core import Assembly, Settings, cli, demo
from part_core.formats.read import read_shape

OFFSETS = [(0, 0, 9), (7, 0, 9)]
PLACES = ("--library", "kit", "--out", "out")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the command beside kit/ and pair.ply. Returns the status and the lines of stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    Path("kit/rocks").mkdir(parents=True)
    rock = trimesh.convex.convex_hull(np.random.default_rng(0).normal(size=(12, 3)))
    rock.export("kit/rocks/big.ply")
    trimesh.creation.box().export("kit/box.stl")
    trimesh.util.concatenate(rock.copy().apply_translation(offset) for offset in OFFSETS).export("pair.ply")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["part-core", *arguments])
        with pytest.raises(SystemExit) as ending:
            sys.exit(cli.execute())
        output = capsys.readouterr()
        return ending.value.code, output.out.splitlines(), output.err.splitlines()

    return run


def test_a_target_gives_its_result_and_one_line(run):
    status, (line,), errors = run("assemble", "pair.ply", *PLACES)
    assert (status, errors) == (0, [])
    assert "2 placements of 1 part" in line
    assert [file.name for file in Path("out").iterdir()] == ["pair.json"]
    placements = Assembly.from_json(Path("out/pair.json").read_text()).placements
    assert {p.part for p in placements} == {"rocks/big"}
    np.testing.assert_allclose(sorted(p.matrix[:3, 3].tolist() for p in placements), OFFSETS, atol=1e-4)


@pytest.mark.parametrize(("up", "axis"), [("auto", 1), ("y", 2)])
def test_exports_follow_the_up_axis(run, up, axis):
    assert run("assemble", "pair.ply", *PLACES, "--export", "glb,CSV, png", "--up", up)[0] == 0
    assert {file.suffix for file in Path("out").iterdir()} == {".json", ".glb", ".csv", ".png"}
    assert read_shape("out/pair.glb").vertices.mean(axis=0)[axis] == pytest.approx(9, abs=1)


def test_a_bad_target_does_not_stop_the_others(run):
    status, lines, errors = run("assemble", "gone.ply", "pair.ply", *PLACES)
    assert (status, errors) == (2, ["error: gone.ply: no such file or folder"])
    assert lines[1:] == ["1 done, 0 skipped, 1 failed", "failed: gone.ply"]
    assert Path("out/pair.json").exists()


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
@pytest.mark.parametrize("streams", [">&-", ">&- 2>&-", "| true"])
def test_the_work_is_done_though_nobody_reads_stdout(run, streams):
    shutil.copy("pair.ply", "second.ply")
    script = f'{{ "$@"; echo $? > status; }} {streams}'
    command = [sys.executable, "-m", "part_core", "assemble", "pair.ply", "second.ply", *PLACES]
    assert subprocess.run(["sh", "-c", script, "sh", *command], capture_output=True).stderr == b""
    assert Path("status").read_text().strip() == "0"
    assert sorted(file.name for file in Path("out").iterdir()) == ["pair.json", "second.json"]


def test_the_line_says_what_was_assumed_and_what_to_try(run):
    Path("kit/rocks/big.ply").unlink()
    status, (line,), _ = run("assemble", "pair.ply", *PLACES, "--match", "exact")
    assert status == 0 and "0.0% covered, job: copies" in line and "Try match set to auto" in line
    stored = json.loads(Path("out/pair.json").read_text())
    assert (stored["job"], stored["ignored"]) == ("copies", 0) and all(
        note in line for note in stored["notes"]
    )


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("--library", "gone"),
        ("--out", "pair.ply"),
        ("--export", "fbx"),
        ("--match", "best"),
        ("--proposers", "psychic"),
        ("--seed", "one"),
        ("--jobs", "-1"),
        ("--tolerance", "nan"),
        ("--inventory", "pair.ply"),
        ("--weights", "pair.ply"),
        ("--weights", "gone.safetensors"),
    ],
)
def test_a_bad_option_is_one_line_and_status_2(run, option, value):
    status, lines, (error,) = run("assemble", "pair.ply", *PLACES, option, value)
    assert (status, lines) == (2, [])
    assert value in error or option in error
    assert not Path("out").exists()


def test_settings_reach_the_pipeline(run):
    assert (
        run("assemble", "pair.ply", *PLACES, "--proposers", "exact,geometric", "--match", "closest")[0] == 0
    )
    assert {p.proposer for p in Assembly.from_json(Path("out/pair.json").read_text()).placements} == {
        "geometric"
    }


def test_an_inventory_limits_the_parts(run):
    Path("stock.json").write_text('{"rocks/big": 1}', "utf-8-sig")
    status, (line,), _ = run("assemble", "pair.ply", *PLACES, "--inventory", "stock.json", "--use-all")
    assert status == 0 and "1 placement of 1 part, 50.0%" in line


def test_replay_refuses_a_folder_without_a_job(run):
    status, _, (error,) = run("replay", "kit")
    assert status == 2 and "kit" in error


def test_the_demo_rebuilds_its_chair(run):
    assert run("demo")[0] == 0
    assert {file.suffix for file in Path("demo").glob("chair.*")} == {".ply", ".json", ".png", ".glb", ".csv"}
    found = Assembly.from_json(Path("demo/chair.json").read_text()).placements
    assert Counter(p.part for p in found) == Counter(p.part for p in demo.layout())


def test_help_and_the_manual_list_every_setting():
    shown = subprocess.check_output([sys.executable, "-m", "part_core", "assemble", "--help"], text=True)
    manual = (Path(__file__).parents[2] / "docs/command-line.md").read_text("utf-8")
    for setting in fields(Settings):
        option = f"--{setting.name.replace('_', '-')}"
        assert option in shown and option in manual
