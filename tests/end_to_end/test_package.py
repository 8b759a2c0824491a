"""part-core installed outside the checkout. Only its dependencies come from this environment."""

import json
import subprocess
import sys
import sysconfig
import venv
from collections import Counter
from pathlib import Path

import pytest

from build_addon import ROOT
from part_core import demo

OFFLINE = ("--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir")


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True, timeout=400).stdout


def built_wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, ROOT, cwd=folder)
    return next(folder.glob("*.whl"))


def git_url(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_the_demo_runs_with_the_shipped_weights(tmp_path, source):
    home = tmp_path / "env"
    venv.create(home, symlinks=sys.platform != "win32")
    paths = sysconfig.get_paths("venv", {"base": str(home)})
    scripts, packages = Path(paths["scripts"]), Path(paths["purelib"])
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    run(
        scripts / "python", "-m", "pip", "install", *OFFLINE, "--ignore-installed", source(tmp_path), cwd=home
    )

    report = run(scripts / "part-core", "doctor", "--quick", cwd=tmp_path)
    assert f"weights: {packages.resolve() / 'part_core' / 'weights' / 'part.safetensors'}" in report
    run(scripts / "part-core", "demo", cwd=tmp_path)
    placements = json.loads((tmp_path / "demo" / "chair.json").read_text())["placements"]
    assert Counter(p["part"] for p in placements) == Counter(p.part for p in demo.layout())
