import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import bpy

from build_addon import ROOT


def test_blender_validates_the_zip(addon_zip):
    tool = next(Path(bpy.utils.resource_path("LOCAL")).glob("scripts/*/bl_pkg/cli/blender_ext.py"))
    subprocess.run([sys.executable, tool, "validate", addon_zip], check=True, timeout=60)


def test_the_zip_holds_the_core_the_weights_and_both_licences_at_the_cores_version(addon_zip):
    with zipfile.ZipFile(addon_zip) as archive:
        names = set(archive.namelist())
        manifest = tomllib.loads(archive.read("blender_manifest.toml").decode())
    weights = {f"backend/part_core/weights/{path.name}" for path in (ROOT / "weights").glob("*.*")}
    assert weights
    assert weights | {"LICENSE", "backend/part_core/LICENSE", "backend/part_core/worker.py"} <= names
    assert not any(name.endswith((".pyc", ".nbi", ".nbc")) for name in names)
    assert manifest["version"] == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
