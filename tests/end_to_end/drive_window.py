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
# Pixels below the top of the sidebar, and from its left if not in the middle: no API tells where a button is.
ASSEMBLE, CANCEL, ADD_DEMO, SETTINGS, ADVANCED = 163, 193, 193, 227, 451
COLOUR_BY_PART, COLOUR_OFF, SHOW_TARGET = (421, 157), (421, 102), (446, 116)
REFINE, FIND_RUNNERS_UP, SWAP_ALL, REDO = 477, 529, (526, 226), 677
RESULT, PARTS_LIST, FIT_UNITS = 201, 227, 199
session = sys.modules["bl_ext.user_default.assemble_from_library"].backend.job.session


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


def click(depth, across=130):
    yield from redraw()
    region = sidebar()
    scale = bpy.context.preferences.system.ui_scale
    yield from tap("LEFTMOUSE", region.x + int(across * scale), region.y + region.height - int(depth * scale))


def press(key, **modifiers):
    yield from tap(key, viewport().x + 200, viewport().y + 60, **modifiers)


def until(condition, seconds=20, may_fail=False):
    deadline = time.monotonic() + seconds
    while not condition():
        assert may_fail or not session.error, session.error
        assert time.monotonic() < deadline, "timed out"
        yield 0.05


def screenshot(name):
    yield from redraw()
    save_screen(name)


def save_screen(name):
    """From Xvfb's framebuffer, an XWD file: Blender's own screenshots are black there."""
    dump = (SHOTS / "Xvfb_screen0").read_bytes()
    header = struct.unpack_from(">25I", dump)
    width, height, start = header[4], header[5], header[0] + 12 * header[19]
    bgra = np.frombuffer(dump, np.uint8, width * height * 4, start).reshape(height, width, 4)
    image = bpy.data.images.new(name, width, height)
    rgba = np.dstack([bgra[::-1, :, 2::-1] / 255, np.ones((height, width))])
    image.pixels.foreach_set(rgba.astype(np.float32).ravel())
    image.save(filepath=str(SHOTS / f"{name}.png"))
    bpy.data.images.remove(image)


def stored():
    return window().scene.assemble_from_library


def used():
    return {row.name: row.count for row in stored().parts if row.count}


def instances():
    collection = bpy.data.collections.get("Chair Assembly")
    return len(collection.objects) if collection else 0


def select(name):
    view_layer = window().view_layer
    for obj in view_layer.objects:
        obj.select_set(obj.name == name)
    view_layer.objects.active = view_layer.objects[name]


def start_job():
    bpy.data.objects["Chair"].hide_set(False, view_layer=window().view_layer)
    select("Chair")
    yield from click(ASSEMBLE)
    yield from until(lambda: session.job and not session.job.holds_scene)


def start_held_job():
    """A job that cannot finish before the test has done what it wants: it waits for Object Mode."""
    yield from start_job()
    select("Foot")  # a small mesh, which is quick to draw
    with bpy.context.temp_override(window=window(), area=viewport()):
        bpy.ops.object.mode_set(mode="EDIT")
    yield 0.3


def leave_edit_mode():
    yield from press("TAB")
    yield from until(lambda: bpy.data.objects["Foot"].mode == "OBJECT")


def stopped():
    return not session.job and not window().modal_operators


def undo_result(objects):
    yield from press("Z", ctrl=True)
    yield from until(lambda: "Chair Assembly" not in bpy.data.collections)
    assert set(bpy.data.objects.keys()) == objects
    assert stored().summary.instances == 0


def open_panel():
    with bpy.context.temp_override(window=window()):
        viewport().spaces.active.show_region_ui = True
    yield from (0.5, 0.5)  # the tabs exist once the sidebar has been drawn
    sidebar().active_panel_category = "Assemble"


def cancelling(objects):
    for stop in (press("ESC"), click(CANCEL)):
        yield from start_held_job()
        assert session.job
        yield from stop
        yield from until(stopped)
        yield from leave_edit_mode()
        assert set(bpy.data.objects.keys()) == objects


def assembling(objects):
    yield from start_held_job()
    yield from screenshot("running")
    yield from until(lambda: session.job.event.state == "done", 300)
    assert not instances()
    yield from leave_edit_mode()
    yield from until(stopped)
    assert instances() == stored().summary.instances == 13
    yield from undo_result(objects)
    yield from press("Z", ctrl=True, shift=True)
    yield from until(lambda: instances() == 13)


def refining():
    select("Chair")
    bpy.data.objects["Chair"].location.x -= 0.65  # the result lies exactly on it
    yield from screenshot("result")
    yield from click(*SHOW_TARGET)
    yield from click(*COLOUR_BY_PART)
    yield from until(lambda: viewport().spaces.active.shading.color_type == "OBJECT")
    assert bpy.data.objects["Chair"].hide_get()
    yield from click(*COLOUR_OFF)
    yield from click(REFINE)
    select("Leg Turned.001")
    yield from screenshot("instance")
    yield from click(FIND_RUNNERS_UP)
    yield from until(lambda: session.offer, 90)
    yield from screenshot("offer")
    before, runner_up = used(), list(session.offer.options)[1]
    yield from click(*SWAP_ALL)
    yield from until(lambda: used().get(runner_up) == 4)
    swapped, run = used(), stored().summary.run
    yield from screenshot("swapped")
    yield from click(REDO)
    yield from until(lambda: stored().summary.run != run, 90)
    assert used() == swapped
    yield from press("Z", ctrl=True)
    yield from until(lambda: stored().summary.run == run)
    yield from press("Z", ctrl=True)
    yield from until(lambda: used() == before)
    yield from click(RESULT)
    yield from click(PARTS_LIST)
    stored().parts["Leg Turned"].is_limited, stored().parts["Leg Turned"].stock = True, 4
    yield from screenshot("parts")
    yield from click(PARTS_LIST)


def fitting_units():
    giant = bpy.data.objects.new("Giant", bpy.data.objects["Post"].data)
    window().scene.collection.objects.link(giant)
    giant.scale, giant.location.y = (100, 100, 100), 50
    window().view_layer.update()
    select("Giant")
    yield from click(ASSEMBLE)
    yield from until(lambda: session.units, 90, may_fail=True)
    yield from press("ESC")  # closes the report
    yield from screenshot("units")
    yield from click(FIT_UNITS)
    yield from until(lambda: not session.error, may_fail=True)
    yield from until(lambda: "Giant Assembly" in bpy.data.collections, 30)


def noting():
    stored().fit_units = False
    for row in stored().parts:
        row.is_limited, row.stock = row.name.startswith("Seat"), 0
    for collection in [c for c in bpy.data.collections if "Assembly" in c.name]:
        bpy.data.batch_remove([*collection.objects, collection])
    yield from start_job()
    yield from until(lambda: stored().summary.notes, 120)
    yield from click(RESULT)
    yield from screenshot("notes")


def steps():
    yield from open_panel()
    yield from screenshot("start")
    yield from click(ASSEMBLE)
    assert not (session.job or session.error)  # it is disabled without a library
    yield from click(ADD_DEMO)
    yield from until(lambda: stored().library)
    for header in (SETTINGS, ADVANCED):
        yield from click(header)
    yield from screenshot("settings")
    yield from click(SETTINGS)
    objects = set(bpy.data.objects.keys())
    yield from cancelling(objects)
    yield from assembling(objects)
    yield from refining()
    yield from fitting_units()
    yield from noting()

    yield from start_held_job()
    bpy.ops.wm.read_homefile()
    yield from until(stopped)
    assert not instances()
    assert "torch" not in sys.modules
    print("PASSED")


def advance(remaining=steps()):  # noqa: B008 - one generator for all calls
    status = 0
    try:
        return next(remaining)
    except StopIteration:
        pass
    except Exception:  # noqa: BLE001 - Blender would print it and run on for ever
        traceback.print_exc()
        save_screen("failure")
        status = 1
    sys.stdout.flush()
    os._exit(status)


bpy.app.timers.register(advance, first_interval=1, persistent=True)
