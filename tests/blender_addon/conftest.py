"""The built zip, installed into the bpy wheel with a scratch profile. Jobs run in the real worker."""

import importlib
import os
import sys
import tempfile
from pathlib import Path

import pytest

import build_addon

MODULE = "bl_ext.user_default.assemble_from_library"
# The environments of the other bpy wheels have no torch.
WORKER_PYTHON = os.environ.get("PART_CORE_PYTHON", sys.executable)
# bpy reads the variable on import, so before the test modules load. The odd name is part of every test.
_profile = tempfile.TemporaryDirectory(prefix="Blender prófile 椅 ")
os.environ["BLENDER_USER_RESOURCES"] = _profile.name
bpy = importlib.import_module("bpy")


@pytest.fixture(scope="session")
def addon_zip():
    return build_addon.build(Path(_profile.name))


@pytest.fixture(scope="session")
def addon(addon_zip):
    bpy.ops.extensions.package_install_files(
        filepath=str(addon_zip), repo="user_default", enable_on_install=True
    )
    yield sys.modules[MODULE]
    bpy.ops.preferences.addon_disable(module=MODULE)  # bpy hangs at exit if classes are still registered
    _profile.cleanup()


@pytest.fixture(autouse=True)
def empty_scene(addon, monkeypatch):
    monkeypatch.setenv("PART_CORE_PYTHON", WORKER_PYTHON)
    bpy.ops.wm.read_homefile(use_empty=True)


@pytest.fixture
def kit(empty_scene):
    collection = bpy.data.collections.new("Kit")
    bpy.context.scene.collection.children.link(collection)
    return collection
