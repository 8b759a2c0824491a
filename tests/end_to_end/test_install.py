"""From an empty profile to an assembled chair in a real Blender, by the commands of docs/headless.md."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import build_addon
from part_core import demo
from tests import wheels

BLENDER = shutil.which(os.environ.get("BLENDER", "no Blender"))
PAGE = (build_addon.ROOT / "docs" / "headless.md").read_text(encoding="utf-8")
COMMANDS = dict(re.findall(r"^## ([^\n]+)\n(?:(?!\n## ).)*?```sh\n(.*?)```", PAGE, re.MULTILINE | re.DOTALL))
PATIENCE = 1800  # seconds, for gigabytes of downloads
SCENE = f"""
import bpy, pathlib, runpy
runpy.run_path({str(build_addon.ROOT / "docs" / "demo_blend.py")!r})["import_scene"](pathlib.Path.cwd())
bpy.ops.wm.save_as_mainfile(filepath=str(pathlib.Path("scene.blend").absolute()))
"""
MESHES = """
import bpy, json
print("MESHES", json.dumps([obj.data.name for obj in bpy.data.collections["Chair Assembly"].objects]))
"""

pytestmark = pytest.mark.skipif(not BLENDER or os.name != "posix", reason="needs BLENDER and a POSIX shell")


class Machine:
    """A folder to work in, with an empty profile."""

    def __init__(self, folder):
        self.folder, self.profile = folder, folder / "prófile 椅"
        self.profile.mkdir()
        self.variables = {name: value for name, value in os.environ.items() if name != "PART_CORE_PYTHON"}
        # This Python's own installation comes first, as compiled kernels are shared only with that one.
        path = [str(Path(sys.base_prefix, "bin")), os.defpath]
        self.variables |= {"BLENDER_USER_RESOURCES": str(self.profile), "PATH": os.pathsep.join(path)}

    def run(self, *command, status=0):
        finished = subprocess.run(
            command, cwd=self.folder, env=self.variables, stdout=-1, stderr=-2, text=True, timeout=PATIENCE
        )
        print(finished.stdout)
        assert finished.returncode == status
        return finished.stdout

    def follow(self, heading, status=0):
        script = f'blender() {{ "$0" "$@"; }}\n{COMMANDS[heading]}'
        return self.run("sh", "-ec", script, Path(BLENDER).absolute(), status=status)

    def python(self, code, *files):
        return self.run(BLENDER, "--background", *files, "--python-exit-code", "1", "--python-expr", code)

    def build_the_zip(self):
        uv = wheels.repack(self.folder, "uv")
        build_addon.build(self.folder / "dist", dict.fromkeys(["linux-arm64", *build_addon.PLATFORMS], uv))

    def assemble_the_chair(self):
        demo.write_inputs(self.folder)
        self.python(SCENE)
        assert "assembled.blend: 15 instances" in self.follow("Assemble")
        meshes = json.loads(self.python(MESHES, "assembled.blend").partition("MESHES")[2].splitlines()[0])
        assert Counter(meshes) == Counter(placement.part for placement in demo.layout())


@pytest.fixture
def machine(tmp_path):
    (tmp_path / "work").mkdir()
    yield Machine(tmp_path / "work")
    shutil.rmtree(tmp_path / "work")  # gigabytes


@pytest.fixture
def online_machine(machine):
    """With the released zip, and torch from the package index, which a mirror serves too."""
    machine.run(sys.executable, build_addon.ROOT / "build_addon.py", "--out", "dist")
    machine.follow("Install the add-on")
    machine.python(
        "import bpy; addon = bpy.context.preferences.addons['bl_ext.user_default.assemble_from_library'];"
        "addon.preferences.torch = 'default'; bpy.ops.wm.save_userpref()"
    )
    return machine


def test_every_command_of_the_page_is_run():
    source = Path(__file__).read_text(encoding="utf-8")
    assert len(COMMANDS) == PAGE.count("```sh")
    assert set(COMMANDS) == set(re.findall(r'follow\("([\w -]+)"', source))


def test_an_empty_profile_gets_a_backend_from_wheels_and_assembles(machine):
    machine.build_the_zip()
    wheels.repack_all(machine.folder / "wheels", build_addon.backend_requirements())
    machine.follow("Install the add-on")
    assert "not installed" in machine.follow("Check the backend", status=1)
    refusal = machine.run(BLENDER, "--offline-mode", "--command", "assemble_backend", "install", status=1)
    assert "Online access is off" in refusal

    output = machine.follow("Install from that folder")
    assert re.search(r"Unpacking \d+\.\d of \d+\.\d GB", output)
    assert "The backend is ready: torch 2." in output
    assert str(machine.profile) in machine.follow("Check the backend")
    machine.assemble_the_chair()

    machine.follow("Remove the backend")
    assert not list(machine.profile.rglob("torch"))
    assert "press Install Backend" in machine.follow("Assemble", status=1)


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs xvfb-run")
def test_in_a_window_an_install_runs_beside_the_interface_and_can_be_cancelled(machine):
    machine.build_the_zip()
    wheels.write(machine.folder / "wheels", "tiny", "1.0", {"tiny.py": ""})
    machine.follow("Install the add-on")
    drive = Path(__file__).with_name("drive_install.py")
    output = machine.run("xvfb-run", "-a", "timeout", "120", BLENDER, "--python", drive)
    assert "PASSED" in output
    assert "Traceback" not in output  # Blender only prints the errors of a panel's draw


@pytest.mark.online
def test_the_online_install_leaves_nothing_to_compile(online_machine):
    del online_machine.variables["NUMBA_CACHE_DIR"]
    assert "The backend is ready: torch 2." in online_machine.follow("Install the backend")
    kernels = set(online_machine.profile.rglob("kernels/*.entry"))
    online_machine.assemble_the_chair()
    assert kernels == set(online_machine.profile.rglob("kernels/*.entry")) != set()


@pytest.mark.online
def test_downloaded_wheels_are_enough_without_a_network(online_machine):
    online_machine.follow("Fill a folder with wheels")
    assert "not installed" in online_machine.follow("Check the backend", status=1)
    assert "The backend is ready: torch 2." in online_machine.follow("Install from that folder")
