"""The benchmarks run and judge rightly. Nothing here depends on how long anything takes."""

import json
import re
import shlex
import sys
from typing import get_args

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file
from scipy.special import expit
from typer.testing import CliRunner

import dev
from benchmarks import calibration, cases, levels, scoring
from benchmarks.__main__ import app
from part_core import Assembly, Placement, demo
from part_core.geometry import poses
from part_core.library.part import Part
from part_core.search import confidence


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_a_moved_a_missing_and_a_doubled_part_each_count():
    kit = {shape.name: shape for shape in demo.kit()}
    true, chair = [(kit[p.part], p.matrix[:3]) for p in demo.layout()], demo.chair()
    count, moved = len(true), (true[0][0], true[0][1] + [0, 0, 0, 0.05])
    assert scoring.judge(true, true[::-1], chair).f1 == 100
    assert scoring.judge(true, [], chair).f1 == 0
    assert scoring.judge(true, [moved, *true[1:]], chair).f1 == pytest.approx(100 * (count - 1) / count)
    assert scoring.judge(true, true[1:], chair).f1 == pytest.approx(200 * (count - 1) / (2 * count - 1))
    assert scoring.judge(true, [true[0], *true], chair).f1 == pytest.approx(200 * count / (2 * count + 1))


def test_a_skin_lies_on_its_parts():
    (truth,) = cases.Suite.of("", 1, 100, 0).truths
    skin, gaps = cases.target(truth, "skin", 0), []
    for shape, pose in scoring.true_parts(truth):
        part = Part.analyse(shape)
        gaps.append(part.distances(poses.compose(pose, part.to_file), skin.vertices))
    assert np.min(gaps, axis=0).max() < 1e-4
    assert np.linalg.norm(skin.vertices, axis=1).max() == pytest.approx(1, abs=0.02)


def test_the_cuda_timings_run_on_the_simulator(tmp_path):
    run("gpu", tmp_path / "new" / "gpu.json", *dev.DRY_RUN)
    figures = json.loads((tmp_path / "new" / "gpu.json").read_text())
    assert figures["card"] == "numba's simulator"
    assert [(row["device"], row["repeats"], row["f1"] > 0) for row in figures["rows"]] == [
        ("cpu", True, True),
        ("cuda", True, True),
    ]


def test_libraries_are_measured_and_plotted(tmp_path):
    printed = run(
        "libraries", "--sizes", "20,30", "--shapes", 1, "--effort", "fast", "--plot", tmp_path / "p.png"
    )
    assert re.findall(r"(\d+) parts, 1 targets: F1 [1-9]", printed) == ["20", "30"]
    assert Image.open(tmp_path / "p.png").width > 500


def test_a_peer_gets_the_same_files(tmp_path):
    peer = "import pathlib, sys; pathlib.Path(sys.argv[1]).write_text(' '.join(sys.argv[2:]))"
    run("race", shlex.join([sys.executable, "-c", peer, str(tmp_path / "seen")]), "--shapes", 1)
    assert re.fullmatch(r"assemble .*00000.ply --library .*library --out .*", (tmp_path / "seen").read_text())


def test_the_gallery_shows_every_form(tmp_path):
    assert len(run("gallery", tmp_path / "g.png", "--shapes", 1, "--effort", "fast").splitlines()) == 3
    assert len(Image.open(tmp_path / "g.png").getcolors(2**24)) > 100


def test_scans_are_measured_in_every_form(tmp_path):
    quick = "--shapes", 1, "--effort", "fast", "--proposers", "geometric"
    rows = re.findall(r"(\w+): F1 ([\d.]+), sure", run("scans", "--picture", tmp_path / "s.png", *quick))
    assert [name for name, _ in rows] == [*get_args(cases.Form), "tabletop", "room"]
    assert np.median([float(f1) for _, f1 in rows]) > 50
    assert len(Image.open(tmp_path / "s.png").getcolors(2**24)) > 100


def test_a_level_is_measured_at_two_sizes():
    printed = run("level", "--instances", 200, "--kinds", 8)
    assert re.findall(r"(\d+) instances, .*: F1 ([\d.]+)", printed) == [("20", "100.0"), ("200", "100.0")]


def test_a_near_twin_in_the_right_place_is_a_miss():
    kit = levels.kit(8, 0)
    placed = levels.layout(kit, 10, 0)
    found = [
        Placement(kit[(part + 4 * (n < 3)) % 8].name, m, 1, "exact") for n, (part, m) in enumerate(placed)
    ]
    assert levels.f1(kit, placed, Assembly(tuple(found), 1)) == 70


def test_one_thread_is_measured_against_two():
    assert re.match(
        r"1 targets: .* on 1 thread, .* on 2", run("threads", "--shapes", 1, "--proposers", "geometric")
    )


def test_confidence_is_fitted_to_its_labels_and_saved_as_the_search_reads_it(tmp_path):
    rng, shipped = np.random.default_rng(0), load_file(confidence.SHIPPED)
    widths = len(shipped["support.inner"]), len(shipped["confidence.inner"])

    def batch():
        features = rng.normal(3, 2, (600, widths[1]))
        is_right = rng.random(600) < expit(features[:, -1] - 3)
        return calibration.Examples(
            *np.split(features, widths[:1], 1), features[:, 0] > 3, is_right, np.ones(600, bool), np.ones(600)
        )

    calibration.save(
        calibration.fitted(calibration.Examples.join([batch() for _ in range(5)])), tmp_path / "w"
    )
    weights, unseen = load_file(tmp_path / "w"), batch()
    chances = confidence.chances(weights, "confidence", np.hstack([unseen.fit, unseen.rivals]))
    assert {name: value.shape for name, value in weights.items()} == {n: v.shape for n, v in shipped.items()}
    assert np.abs(chances - expit(unseen.rivals[:, -1] - 3)).mean() < 0.08
