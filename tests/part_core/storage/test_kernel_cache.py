import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import part_core
from part_core.geometry.compiled import compiled
from part_core.storage import kernel_cache

SCRIPT = """
import numpy as np
from part_core.geometry.keypoints import _normal as kernel
print(kernel((0.0, 0.0, 0.0), (2.0, 0.0, 0.0), (0.0, 2.0, 0.0))[2], sum(kernel.stats.cache_hits.values()))
"""


@pytest.fixture
def run(tmp_path):
    def run(install):
        if not (tmp_path / install).exists():
            shutil.copytree(Path(part_core.__file__).parent, tmp_path / install / "part_core")
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.check_output(
            [sys.executable, "-c", SCRIPT], cwd=tmp_path / install, env=variables, text=True
        ).split()

    return run


def test_code_is_shared_by_installs_until_what_it_inlines_changes(run, tmp_path):
    assert [run("first"), run("second")] == [["1.0", "0"], ["1.0", "1"]]
    vectors = tmp_path / "second/part_core/geometry/vectors.py"
    vectors.write_text(vectors.read_text().replace("math.sqrt(dot(a, a))", "2 * math.sqrt(dot(a, a))"))
    assert run("second") == ["0.5", "0"]


def test_a_damaged_or_unwritable_cache_only_costs_time(run, tmp_path):
    run("first")
    for path in (tmp_path / "cache").iterdir():
        path.write_bytes(path.read_bytes()[:-100] + bytes(100))
    assert run("first") == ["1.0", "0"]
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").touch()
    assert run("first") == ["1.0", "0"]


def test_an_entry_that_is_whole_but_no_code_is_compiled_again(tmp_path, monkeypatch):
    def doubled(x):
        return 2 * x

    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    with monkeypatch.context() as patch:
        patch.setattr(kernel_cache, "serialize", SimpleNamespace(dumps=lambda _: pickle.dumps("no code")))
        compiled(doubled)(1)
    for hits in (0, 1):
        kernel = compiled(doubled)
        assert (kernel(4), sum(kernel.stats.cache_hits.values())) == (8, hits)
