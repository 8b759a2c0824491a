import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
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


@pytest.mark.parametrize("suffix", ["nbc", "nbi"])
@pytest.mark.parametrize("spoil", [lambda data: b"", lambda data: data[:-100] + bytes(100)])
def test_an_entry_that_is_cut_short_is_compiled_again(run, tmp_path, suffix, spoil):
    run("first")
    for path in (tmp_path / "cache").glob(f"*/*.{suffix}"):
        path.write_bytes(spoil(path.read_bytes()))
    assert run("first") == ["1.0", "0"]


def test_an_unwritable_cache_only_costs_time(run, tmp_path):
    (tmp_path / "cache").touch()
    assert [run("first"), run("first")] == [["1.0", "0"]] * 2
    assert not list(tmp_path.rglob("*.nbi"))


def test_only_our_own_oldest_versions_are_removed(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    old = [tmp_path / f"part-core-{number:016x}" for number in range(kernel_cache.VERSIONS + 2)]
    others = [tmp_path / "part-core-notes", tmp_path / "scipy_0123"]
    for age, folder in enumerate(old + others):
        folder.mkdir()
        os.utime(folder, (1e9 - age, 1e9 - age))
    own = kernel_cache.own_folder.__wrapped__()
    assert set(tmp_path.iterdir()) == {own, *old[: kernel_cache.VERSIONS - 1], *others}


def test_the_callers_own_kernels_keep_their_cache():
    compiled(shutil.copy)
    assert os.environ.get("NUMBA_CACHE_LOCATOR_CLASSES", "") == numba.config.CACHE_LOCATOR_CLASSES
