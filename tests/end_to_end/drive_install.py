"""Runs inside a Blender window, and does what the buttons of an install do, with the panels showing.

The self-test is a stand-in that lasts until the file `go` appears. Each `yield` gives the main loop a turn.
"""

import os
import sys
import traceback
from pathlib import Path

import bpy

addon = sys.modules["bl_ext.user_default.assemble_from_library"]
installs, home, go = addon.ui.install_operators, addon.backend.preferences.home(), Path("go").absolute()
SELF_TEST = f"""
import os, time
def main():
    print("progress 0.50")
    while not os.path.exists({str(go)!r}):
        time.sleep(0.1)
"""


def until(condition):
    """Nothing here polls the installer: only the add-on's timer can move it on."""
    while not condition():
        assert installs.latest.news.state != "failed", installs.latest.news.message
        yield 0.1
    yield 0.3


def show_panels():
    window = bpy.context.window_manager.windows[0]
    areas = {area.type: area for area in window.screen.areas}
    with bpy.context.temp_override(window=window):
        areas["VIEW_3D"].spaces.active.show_region_ui = True
        bpy.ops.preferences.addon_show(module=addon.__name__)
    yield from (0.5, 0.5)  # the tabs exist once the sidebar has been drawn
    next(r for r in areas["VIEW_3D"].regions if r.type == "UI").active_panel_category = "Assemble"
    yield 0.3


def steps():
    bundle = addon.backend.installer.home.BUNDLE
    (bundle / "requirements.txt").write_text("tiny\n")
    (bundle / "part_core" / "__init__.py").write_text("")
    (bundle / "part_core" / "cli.py").write_text(SELF_TEST, encoding="utf-8")
    yield from show_panels()
    addon.backend.preferences.of(bpy.context).wheels = str(Path("wheels").absolute())

    bpy.ops.part.install_backend("INVOKE_DEFAULT")
    yield from until(lambda: installs.latest.news.done > 0.7)
    bpy.ops.part.cancel_install()
    yield from until(lambda: installs.latest.news.state == "cancelled")
    assert home.fault() == "The install did not finish"

    bpy.ops.part.repair_backend("INVOKE_DEFAULT")
    go.touch()
    yield from until(lambda: installs.latest.news.state == "done")
    assert not home.fault()
    print("PASSED")


def advance(remaining=steps()):  # noqa: B008 - one generator for all calls
    try:
        return next(remaining)
    except StopIteration:
        pass
    except Exception:  # noqa: BLE001 - Blender would print it and run on for ever
        traceback.print_exc()
    sys.stdout.flush()
    os._exit(0)


bpy.app.timers.register(advance, first_interval=0.5, persistent=True)
