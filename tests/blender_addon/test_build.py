import json
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import bpy

import build_addon
from build_addon import ROOT
from tests import wheels


def blender_tool(*arguments):
    tool = next(Path(bpy.utils.resource_path("LOCAL")).glob("scripts/*/bl_pkg/cli/blender_ext.py"))
    subprocess.run([sys.executable, tool, *arguments], check=True, timeout=60)


def test_blender_validates_the_zip(addon_zip):
    blender_tool("validate", addon_zip)


def test_the_zip_holds_the_core_the_weights_and_both_licences_at_the_cores_version(addon_zip):
    with zipfile.ZipFile(addon_zip) as archive:
        names = set(archive.namelist())
        manifest = tomllib.loads(archive.read("blender_manifest.toml").decode())
    weights = {f"bundle/part_core/weights/{path.name}" for path in (ROOT / "weights").glob("*.*")}
    assert weights
    assert weights | {"LICENSE", "bundle/part_core/LICENSE", "bundle/part_core/worker.py"} <= names
    assert not any(name.endswith((".pyc", ".nbi", ".nbc")) for name in names)
    assert manifest["version"] == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]


def test_each_platform_gets_its_own_uv_and_the_index_is_the_one_blender_would_write(tmp_path):
    uv = {name: wheels.write(tmp_path / name, "uv", "1", {"for": name}) for name in build_addon.PLATFORMS}
    index = build_addon.build_repository(tmp_path / "repository", uv)
    ours = json.loads(index.read_text())
    assert [entry["platforms"] for entry in ours["data"]] == [["linux-x64"], ["macos-arm64"], ["windows-x64"]]
    for entry, name in zip(ours["data"], uv, strict=True):
        blender_tool("validate", index.parent / entry["archive_url"])
        with zipfile.ZipFile(index.parent / entry["archive_url"]) as archive:
            bundled = [archive.read(inside) for inside in archive.namelist() if inside.endswith(".whl")]
        assert bundled == [uv[name].read_bytes()]
    index.unlink()
    blender_tool("server-generate", "--repo-dir", index.parent)
    theirs = json.loads(index.read_text())
    theirs["data"].sort(key=lambda entry: entry["platforms"])
    assert ours == {key: theirs[key] for key in ("version", "blocklist", "data")}  # 5.3 adds one for assets
