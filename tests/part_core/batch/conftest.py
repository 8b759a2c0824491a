import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh

from part_core import Assembly, cli
from part_core.formats.read import read_shape


class Batch:
    """kit/rock.ply, and in/N.ply: the rock at X = 10 N, and a triangle that is no part."""

    arguments = ("assemble", "in", "--library", "kit", "--out", "out", "--match", "exact")
    rock = trimesh.convex.convex_hull(np.random.default_rng(0).normal(size=(12, 3)))
    stray = trimesh.Trimesh([(0, 9, 0), (1, 9, 0), (0, 9, 2)], [(0, 1, 2)])

    def __init__(self, monkeypatch, capsys):
        self._monkeypatch, self._capsys = monkeypatch, capsys
        Path("kit").mkdir()
        Path("in").mkdir()
        self.rock.export("kit/rock.ply")

    def write(self, count):
        for number in range(count):
            (self.rock.copy().apply_translation((10 * number, 0, 0)) + self.stray).export(f"in/{number}.ply")

    def run(self, *options):
        """The status, and the lines of stdout and stderr."""
        self._monkeypatch.setattr(sys, "argv", ["part-core", *self.arguments, *options])
        status, output = cli.execute(), self._capsys.readouterr()
        return status, output.out.splitlines(), output.err.splitlines()

    def check(self, count):
        for number in range(count):
            (placement,) = Assembly.from_json(Path(f"out/{number}.json").read_text()).placements
            np.testing.assert_allclose(placement.matrix[:3, 3], (10 * number, 0, 0), atol=1e-3)
            left = read_shape(f"out/{number}.remainder.ply")
            np.testing.assert_array_equal(left.triangles(), self.stray.triangles)


@pytest.fixture
def batch(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Batch(monkeypatch, capsys)
