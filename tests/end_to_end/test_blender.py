"""The built zip in a real Blender, named by the variable BLENDER: headless, and in a window."""

import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import build_addon
from part_core import demo

BLENDER = os.environ.get("BLENDER")
BATCH = build_addon.ROOT / "blender_addon" / "batch.py"
TRUE_PARTS = Counter(placement.part for placement in demo.layout())
PATIENCE = 400  # seconds; the first job compiles the kernels

pytestmark = pytest.mark.skipif(not BLENDER, reason="set BLENDER to a Blender executable")


def blender(profile, *arguments, prefix=(), **variables):
    variables |= {"BLENDER_USER_RESOURCES": str(profile), "PART_CORE_PYTHON": sys.executable}
    finished = subprocess.run(
        [*prefix, BLENDER, *arguments],
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=PATIENCE,
    )
    print(finished.stdout)
    return finished


def script(profile, *arguments):
    finished = blender(profile, "--background", "--python-exit-code", "1", *arguments)
    assert finished.returncode == 0
    return finished.stdout


def batch(profile, *arguments):
    return blender(profile, "--background", "--python", BATCH, "--", *arguments)


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("profile")
    addon = build_addon.build(folder)
    assert blender(folder, "--command", "extension", "validate", addon).returncode == 0
    blender(folder, "--command", "extension", "install-file", "-r", "user_default", "-e", addon)
    code = (
        "import bpy; preferences = bpy.context.preferences;"
        "preferences.view.show_splash = False;"
        "preferences.system.viewport_aa = 'FXAA';"  # several samples a frame are slow without a GPU
        "bpy.ops.wm.save_userpref()"
    )
    script(folder, "--python-expr", code)
    return folder


@pytest.fixture(scope="module")
def scene(profile, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scene é")
    demo.write_inputs(folder)
    code = (
        "import bpy, pathlib, runpy;"
        f"example = runpy.run_path({str(build_addon.ROOT / 'docs' / 'demo_blend.py')!r});"
        f"example['import_scene'](pathlib.Path({str(folder)!r}));"
        "example['frame_view']();"
        f"bpy.ops.wm.save_as_mainfile(filepath={str(folder / 'scene.blend')!r})"
    )
    script(profile, "--python-expr", code)
    return folder / "scene.blend"


def test_the_batch_script_rebuilds_the_chair(profile, scene, tmp_path):
    output, before = tmp_path / "new" / "out.blend", scene.read_bytes()
    finished = batch(
        profile, scene, "--targets", "Chair", "--library", "Kit", "--output", output, "--seed", "1"
    )
    assert finished.returncode == 0
    code = (
        "import bpy, json;"
        "print('MESHES', json.dumps([o.data.name for o in bpy.data.collections['Chair Assembly'].objects]))"
    )
    meshes = script(profile, output, "--python-expr", code).partition("MESHES")[2].splitlines()[0]
    assert Counter(json.loads(meshes)) == TRUE_PARTS
    assert scene.read_bytes() == before
    assert "0.0% ignored, job: rebuild" in finished.stdout

    again = (scene, "--targets", "Chair", "--library", "Kit", "--output", output, "--match", "exact")
    output.with_suffix(".blend1").write_text("mine")
    assert "Try match set to auto" in batch(profile, *again).stdout
    assert output.with_suffix(".blend1").read_text() == "mine"
    output.write_bytes(edited := output.read_bytes() + b"edited")
    refusal = batch(profile, *again)
    assert (refusal.returncode, output.read_bytes()) == (2, edited)
    assert "has changed since it was written" in refusal.stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (("--targets", "Sofa"), 2, "has no object Sofa"),
        (("--targets", "Chair", "--library", "Box"), 1, "Box: no such collection"),
        (
            ("--targets", "Chair", "--match", "exact", "--proposers", "geometric"),
            1,
            "rules out the proposers",
        ),
    ],
)
def test_the_batch_script_fails_with_a_status_and_no_output(
    profile, scene, tmp_path, arguments, status, message
):
    finished = batch(profile, scene, *arguments, "--output", tmp_path / "out.blend")
    assert finished.returncode == status
    assert message in finished.stdout
    assert not list(tmp_path.iterdir())


def test_the_batch_script_fails_without_the_add_on(scene, tmp_path):
    finished = batch(tmp_path, scene, "--targets", "Chair", "--output", tmp_path / "out.blend")
    assert finished.returncode == 1
    assert "is not installed" in finished.stdout


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs xvfb-run")
def test_the_buttons_escape_and_undo_work_in_a_window(profile, tmp_path):
    screen = ("xvfb-run", "-a", "-s", f"-screen 0 1280x900x24 -nocursor -fbdir {tmp_path}")
    window = ("--enable-event-simulate", "--window-geometry", "0", "0", "1280", "900")
    drive = Path(__file__).with_name("drive_window.py")
    finished = blender(profile, *window, "--python", drive, prefix=screen, SHOTS=str(tmp_path))
    assert finished.returncode == 0
    assert "PASSED" in finished.stdout
    assert "Traceback" not in finished.stdout  # Blender only prints the errors of a panel's draw
