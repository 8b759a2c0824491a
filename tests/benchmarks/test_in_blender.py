"""The Blender benchmark runs and judges rightly. Nothing here depends on how long anything takes."""

import re
import subprocess
import sys

import numpy as np
from PIL import Image

from benchmarks.in_blender import share_that_differs
from build_addon import ROOT


def test_a_tiny_welded_level_is_recovered_and_renders_alike(tmp_path):
    options = ["--instances", "12", "--kinds", "8", "--pixels", "160", "--out", tmp_path]
    command = [sys.executable, "-m", "benchmarks.in_blender", *options]
    said = subprocess.run(
        command, cwd=ROOT, check=True, timeout=900, stdout=subprocess.PIPE, text=True
    ).stdout
    assert re.search(r"Separate by Loose Parts, unwelded: .* 12 objects", said)
    assert re.search(r"Merge by Distance removed [1-9]", said)
    assert len(re.findall(r"press.* ratio \d", said)) == 3
    assert "Result: 12 instances, 0 approximate, 0 faces left" in said
    assert float(re.search(r"Pixels that differ: ([\d.]+)%", said)[1]) < 0.5
    picture = np.asarray(Image.open(tmp_path / "result.png").convert("RGB"), int)
    assert (np.ptp(picture, axis=2) > 20).mean() > 0.1  # the textures are in view


def test_the_share_counts_pixels_that_differ_in_any_channel(tmp_path):
    pixels = np.zeros((10, 10, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    pixels[0, :3, 2], pixels[1] = 200, 2
    Image.fromarray(pixels).save(tmp_path / "b.png")
    assert [share_that_differs(tmp_path / "a.png", tmp_path / "b.png", by) for by in (0, 2)] == [0.13, 0.03]
