"""Runs inside a Blender window under Xvfb, and uses the add-on with simulated clicks and keys.

Each `yield` gives Blender's main loop that many seconds. Screenshots go to the folder SHOTS.
"""

import os
import struct
import sys
import time
import traceback
from pathlib import Path

import bpy
import numpy as np

SHOTS = Path(os.environ["SHOTS"])
# Pixels below the top of the sidebar: no API tells where a button is.
ASSEMBLE_BUTTON, CANCEL_BUTTON, SETTINGS_HEADER = 144, 174, 180
session = sys.modules["bl_ext.user_default.assemble_from_library"].job.session


def window():
    return bpy.context.window_manager.windows[0]


def viewport():
    return next(area for area in window().screen.areas if area.type == "VIEW_3D")


def sidebar():
    return next(region for region in viewport().regions if region.type == "UI")


def tap(key, x, y, **modifiers):
    window().event_simulate("MOUSEMOVE", "NOTHING", x=x, y=y)
    yield 0.1
    for value in ("PRESS", "RELEASE"):
        window().event_simulate(key, value, x=x, y=y, **modifiers)
        yield 0.05


def redraw():
    viewport().tag_redraw()
    yield from (0.2, 0.2)  # the second pass of the main loop comes after the frame has been shown


def click(depth):
    yield from redraw()
    region = sidebar()
    y = region.y + region.height - int(depth * bpy.context.preferences.system.ui_scale)
    yield from tap("LEFTMOUSE", region.x + region.width // 2, y)


def press(key, **modifiers):
    yield from tap(key, viewport().x + 200, viewport().y + 60, **modifiers)


def until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert not session.error, session.error
        assert time.monotonic() < deadline, "timed out"
        yield 0.05


def screenshot(name):
    """From Xvfb's framebuffer, an XWD file: Blender's own screenshots are black there."""
    yield from redraw()
    dump = (SHOTS / "Xvfb_screen0").read_bytes()
    header = struct.unpack_from(">25I", dump)
    width, height, start = header[4], header[5], header[0] + 12 * header[19]
    bgra = np.frombuffer(dump, np.uint8, width * height * 4, start).reshape(height, width, 4)
    image = bpy.data.images.new(name, width, height)
    rgba = np.dstack([bgra[::-1, :, 2::-1] / 255, np.ones((height, width))])
    image.pixels.foreach_set(rgba.astype(np.float32).ravel())
    image.save(filepath=str(SHOTS / f"{name}.png"))
    bpy.data.images.remove(image)


def instances():
    collection = bpy.data.collections.get("Chair Assembly")
    return len(collection.objects) if collection else 0


def select(name):
    view_layer = window().view_layer
    for obj in view_layer.objects:
        obj.select_set(obj.name == name)
    view_layer.objects.active = view_layer.objects[name]


def start_job():
    select("Chair")
    yield from click(ASSEMBLE_BUTTON)
    yield from until(lambda: session.job)


def start_held_job():
    """A job that cannot finish before the test has done what it wants: it waits for Object Mode."""
    yield from start_job()
    select("shelf")  # a small mesh, which is quick to draw
    with bpy.context.temp_override(window=window(), area=viewport()):
        bpy.ops.object.mode_set(mode="EDIT")
    yield 0.3


def leave_edit_mode():
    yield from press("TAB")
    yield from until(lambda: bpy.data.objects["shelf"].mode == "OBJECT")


def stopped():
    return not session.job and not window().modal_operators


def undo_result(objects):
    yield from press("Z", ctrl=True)
    yield from until(lambda: "Chair Assembly" not in bpy.data.collections)
    assert set(bpy.data.objects.keys()) == objects
    assert bpy.context.scene.assemble_from_library.summary.instances == 0


def open_panel():
    with bpy.context.temp_override(window=window()):
        viewport().spaces.active.show_region_ui = True
    yield from (0.5, 0.5)  # the tabs exist once the sidebar has been drawn
    sidebar().active_panel_category = "Assemble"


def steps():
    yield from open_panel()
    yield from click(SETTINGS_HEADER)
    yield from screenshot("settings")
    yield from click(SETTINGS_HEADER)
    objects = set(bpy.data.objects.keys())

    for stop in (press("ESC"), click(CANCEL_BUTTON)):
        yield from start_held_job()
        yield from screenshot("running")
        assert session.job
        yield from stop
        yield from until(stopped)
        yield from leave_edit_mode()
        assert set(bpy.data.objects.keys()) == objects

    yield from start_job()
    yield from until(stopped, 300)
    placed = instances()
    assert placed == bpy.context.scene.assemble_from_library.summary.instances > 0

    yield from undo_result(objects)
    yield from press("Z", ctrl=True, shift=True)
    yield from until(lambda: instances() == placed)
    bpy.data.objects["Chair"].location.x -= 0.7  # the result lies exactly on it
    yield from screenshot("result")
    yield from undo_result(objects)

    yield from start_held_job()
    yield from until(lambda: session.job.event.state == "done", 300)
    yield from screenshot("waiting")
    assert not instances()
    yield from leave_edit_mode()
    yield from until(lambda: instances() == placed)
    yield from undo_result(objects)

    yield from start_held_job()
    bpy.ops.wm.read_homefile()
    yield from until(stopped)
    assert not instances()

    yield from open_panel()
    yield from click(ASSEMBLE_BUTTON)
    yield from until(lambda: session.error == "Choose a library")
    yield from screenshot("refused")
    bpy.ops.wm.read_homefile()
    assert not session.error
    assert "torch" not in sys.modules
    print(f"PASSED with {placed} instances")


def advance(remaining=steps()):  # noqa: B008 - one generator for all calls
    status = 0
    try:
        return next(remaining)
    except StopIteration:
        pass
    except Exception:  # noqa: BLE001 - Blender would print it and run on for ever
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    os._exit(status)


bpy.app.timers.register(advance, first_interval=1, persistent=True)
