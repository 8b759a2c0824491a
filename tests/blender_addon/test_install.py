"""The installer with the real uv, on one tiny package and a self-test that this package steers.

tests/end_to_end/test_install.py installs the real packages.
"""

import importlib
import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import bpy
import pytest

from tests import wheels

PATIENCE = 60  # seconds
CLI = """
import os, pathlib, sys, time

def main():
    import tiny
    if hold := os.environ.get("HOLD"):
        pathlib.Path(hold).write_text(str(os.getpid()))
        print("progress 0.50")
        time.sleep(120)
    if tiny.FAULT:
        sys.exit(f"failed  self-test: {tiny.FAULT}")
    print("ok      versions: torch 9.9, trimesh 1\\nok      device: CPU")
"""
posix_only = pytest.mark.skipif(os.name != "posix", reason="uses signals or a shell script")


def tiny(folder, fault="", tag="py3-none-any"):
    return str(wheels.write(folder, "tiny", "1.0", {"tiny.py": f"FAULT = {fault!r}"}, tag).parent)


@pytest.fixture
def stored(addon, tmp_path, monkeypatch):
    """The preferences, with a folder of wheels chosen and no backend yet."""
    monkeypatch.setenv("PATH", str(Path(os.environ["PART_CORE_PYTHON"]).parent), prepend=os.pathsep)  # for uv
    monkeypatch.delenv("PART_CORE_PYTHON")
    bundle = addon.backend.installer.home.BUNDLE
    real = bundle.rename(bundle.with_name("real backend"))
    (bundle / "part_core").mkdir(parents=True)
    (bundle / "part_core" / "__init__.py").touch()
    (bundle / "part_core" / "cli.py").write_text(CLI)
    (bundle / "requirements.txt").write_text("tiny\n")
    (bundle / "cuda.txt").write_text("numba-cuda==1\n")
    stored = addon.backend.preferences.of(bpy.context)
    stored.wheels = tiny(tmp_path / "whéels 1")
    yield stored
    addon.ui.install_operators.stop()
    addon.ui.install_operators.latest = None
    stored.wheels = stored.python = ""
    stored.torch = "auto"
    bpy.context.preferences.system.use_online_access = False
    shutil.rmtree(addon.backend.preferences.home().folder, ignore_errors=True)
    shutil.rmtree(bundle)
    real.rename(bundle)


@pytest.fixture
def home(addon, stored):
    return addon.backend.preferences.home()


@pytest.fixture
def drawn(addon, stored):
    """Whether the panel is ready, its words, and its buttons."""

    panel = importlib.import_module(f"{addon.__name__}.ui.backend_panel")

    def draw(function="draw_backend"):
        layout = MagicMock()
        system = SimpleNamespace(ui_scale=1)
        preferences = SimpleNamespace(addons=bpy.context.preferences.addons, system=system)
        is_ready = getattr(panel, function)(
            layout, SimpleNamespace(preferences=preferences, region=SimpleNamespace(width=280))
        )
        words = " ".join(call.kwargs.get("text", "") for call in layout.mock_calls)
        return is_ready, words, [call.args[0] for call in layout.mock_calls if call[0].endswith("operator")]

    return draw


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def held(addon, tmp_path, monkeypatch):
    """An install that stays in its self-test, and the number of that process."""
    with monkeypatch.context() as patch:
        patch.setenv("HOLD", str(tmp_path / "pid"))
        installation = addon.ui.install_operators.start(
            addon.backend.preferences.install_order(bpy.context, "install")
        )
    until(lambda: installation.poll().done == pytest.approx(0.8))
    return installation, int((tmp_path / "pid").read_text())


def test_install_backend_gives_the_worker_a_python_and_remove_takes_it_away(addon, home, drawn):
    is_ready, words, buttons = drawn()
    assert (is_ready, buttons[0]) == (False, "part.install_backend")
    assert "The backend is not installed" in words
    assert bpy.ops.part.install_backend() == {"FINISHED"}
    assert drawn() == (True, "", [])
    _, words, buttons = drawn("draw_preferences")
    assert "torch 9.9, CPU" in words
    assert buttons[:3] == ["part.repair_backend", "part.remove_backend", "wm.path_open"]
    python = addon.backend.environment.find_interpreter(addon.backend.preferences.python(bpy.context))
    assert python.is_relative_to(home.environment)
    subprocess.run([python, "-I", "-c", "import tiny"], check=True)
    assert list(home.folder.iterdir()) == [home.environment]

    assert bpy.ops.part.remove_backend() == {"FINISHED"}
    assert not home.folder.exists()
    assert drawn()[2][0] == "part.install_backend"


def test_a_backend_is_ready_only_after_its_self_test(addon, stored, drawn, tmp_path):
    stored.wheels = tiny(tmp_path / "bad", fault="the kernels crash")
    with pytest.raises(RuntimeError, match="self-test: the kernels crash"):
        bpy.ops.part.install_backend()
    is_ready, words, buttons = drawn()
    assert (is_ready, buttons[0]) == (False, "part.repair_backend")
    assert "the kernels crash" in words
    assert addon.backend.preferences.python(bpy.context) == ""


@posix_only
@pytest.mark.parametrize("how", ["cancelled", "failed"])
def test_an_interrupted_install_offers_repair(addon, home, drawn, tmp_path, monkeypatch, how):
    installation, self_test = held(addon, tmp_path, monkeypatch)
    assert drawn() == (False, " Compiling and testing ", ["part.cancel_install"])
    if how == "cancelled":
        bpy.ops.part.cancel_install()  # closes the installer's input, as Blender's death does
    else:
        installation.process.kill()
        os.kill(self_test, 9)
    assert installation.wait().state == how
    if how == "cancelled":
        with pytest.raises(ProcessLookupError):
            os.kill(self_test, 0)
    assert home.fault() == "The install did not finish"
    assert drawn()[2][0] == "part.repair_backend"
    bpy.ops.part.repair_backend()
    assert drawn()[0]


def test_a_second_blender_cannot_remove_what_the_first_is_installing(addon, home, tmp_path, monkeypatch):
    first, _ = held(addon, tmp_path, monkeypatch)
    second = type(first)(home, addon.backend.preferences.install_order(bpy.context, "remove"))
    assert "Another Blender is installing" in second.wait().message
    assert home.staging.exists()
    first.cancel()
    first.wait()


@posix_only
def test_after_a_blender_upgrade_repair_needs_no_download(stored, home, drawn):
    bpy.ops.part.install_backend()
    python = home.environment / "bin" / "python"
    python.unlink()
    python.symlink_to("/old/blender/python")
    is_ready, words, buttons = drawn()
    assert (is_ready, buttons[0]) == (False, "part.repair_backend")
    assert "Blender upgrade" in words
    stored.wheels = ""
    bpy.ops.part.repair_backend()
    assert drawn()[0]
    subprocess.run([python, "-I", "-c", "import tiny"], check=True)


def test_offline_nothing_is_tried_and_an_existing_python_is_accepted(addon, stored, home, drawn):
    stored.wheels = ""
    assert not bpy.app.online_access
    assert "needs online access" in drawn()[1]
    for operator in (bpy.ops.part.install_backend, bpy.ops.part.repair_backend):
        with pytest.raises(RuntimeError, match="Online access is off"):
            operator()
    assert not home.folder.exists()
    stored.python = sys.executable
    assert drawn()[0]
    stored.python = "/no/python"
    assert not drawn()[0]


def test_repair_replaces_damaged_packages_and_those_of_an_older_add_on(addon, home):
    bpy.ops.part.install_backend()
    (module,) = home.environment.rglob("tiny.py")
    module.unlink()
    bpy.ops.part.repair_backend()
    assert module.exists()
    addon.backend.installer.home.REQUIREMENTS.write_text("tiny==1.0\n")
    assert "needs other packages" in home.fault()
    bpy.ops.part.repair_backend()
    assert home.fault() == ""


@pytest.mark.parametrize(
    ("fill", "message"),
    [
        (lambda folder: None, "no wheels in this folder"),
        (lambda folder: wheels.write(folder, "other", "1", {}), "tiny was not found"),
        (lambda folder: (folder / "tiny-2-py3-none-any.whl").write_text("half"), "the wheel is damaged"),
        (lambda folder: tiny(folder, tag="cp399-cp399-any"), r"are for Python 3\.99"),
    ],
)
def test_bad_wheels_are_named_and_leave_the_backend_working(stored, home, tmp_path, fill, message):
    bpy.ops.part.install_backend()
    fill(tmp_path)
    stored.wheels = str(tmp_path)
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.part.repair_backend()
    assert home.fault() == ""


@posix_only
@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the CPU build is the index's own")
def test_automatic_takes_the_index_torch_if_torchs_own_site_is_blocked(stored, home, tmp_path, monkeypatch):
    (tmp_path / "uv").write_text(
        '#!/bin/sh\ncase "$*" in\n'
        "*--torch-backend*) echo 'error: Failed to fetch: https://download.pytorch.org/whl/cpu'; exit 2;;\n"
        f'*) exec "{shutil.which("uv")}" "$@" --no-index --find-links "{stored.wheels}";;\nesac\n'
    )
    (tmp_path / "uv").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    bpy.context.preferences.system.use_online_access = True
    stored.wheels, stored.torch = "", "cu126"
    with pytest.raises(RuntimeError, match="Failed to fetch"):
        bpy.ops.part.install_backend()
    assert "--torch-backend cu126" in home.log.read_text(encoding="utf-8")
    stored.torch = "auto"
    bpy.ops.part.install_backend()
    assert home.fault() == ""


@pytest.mark.parametrize("served", ["13.0", ""])
def test_a_suitable_card_gets_the_cuda_compiler_of_torchs_version(addon, stored, home, monkeypatch, served):
    """The steps run in this process, where a driver can be pretended."""
    steps = importlib.import_module(f"{addon.backend.installer.__name__}.steps")
    (steps.BUNDLE / "part_core" / "kernels.py").write_text(f"class card: cuda_version = lambda: {served!r}")
    monkeypatch.setattr(steps.builds, "has_nvidia_driver", lambda: True)

    def install():
        order, news = addon.backend.preferences.install_order(bpy.context, "install"), []
        home.folder.mkdir(parents=True, exist_ok=True)
        steps.Steps(home, order, steps.Programs(home.log, threading.Event()), news.append).install()
        assert home.fault() == ""
        return sorted(path.stem for path in home.environment.rglob("*cuda*.dist-info")), news[-1]

    monkeypatch.setattr(steps.wheels, "digest", lambda _: "one folder")
    installed, news = install()
    assert (installed, steps.NO_COMPILER in str(news)) == ([], bool(served))
    for name, versions in (("numba-cuda", ("1", "2")), ("cuda-toolkit", ("13.0.3", "13.5"))):
        for version in versions:
            wheels.write(Path(stored.wheels), name, version, {})
    assert install()[0] == (["cuda_toolkit-13.0.3", "numba_cuda-1"] if served else [])


@pytest.mark.parametrize(
    ("system", "has_driver", "wanted", "build"),
    [
        ("linux", False, "auto", "cpu"),
        ("linux", True, "auto", "auto"),
        ("linux", True, "cpu", "cpu"),
        ("linux", False, "cu130", "cu130"),
        ("win32", False, "auto", "default"),
        ("win32", True, "auto", "auto"),
        ("darwin", False, "cu130", "default"),
    ],
)
def test_the_torch_build_suits_the_machine(addon, monkeypatch, system, has_driver, wanted, build):
    builds = addon.backend.installer.builds
    monkeypatch.setattr(builds, "sys", SimpleNamespace(platform=system))
    monkeypatch.setattr(builds, "has_nvidia_driver", lambda: has_driver)
    assert builds.resolve(wanted) == build
