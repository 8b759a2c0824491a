"""The operators that install, repair and remove the backend, and the timer that follows them."""

from typing import Any

import bpy
from bpy.types import Context, Event

from ..backend import preferences
from ..backend.install_client import POLL_SECONDS, Installation
from ..backend.installer.messages import Order
from ..backend.installer.steps import OFFLINE
from ..backend.job import session

latest: Installation | None = None  # running or ended


def running() -> Installation | None:
    return latest if latest and latest.news.state == "running" else None


def start(order: Order) -> Installation:
    global latest
    session.close()  # a worker holds the environment's files open
    latest = Installation(preferences.home(), order)
    return latest


def stop() -> None:
    if latest:
        latest.cancel()
    if bpy.app.timers.is_registered(_follow):
        bpy.app.timers.unregister(_follow)


def _follow() -> float | None:
    """A timer rather than a modal operator, so that an install goes on when another file is opened."""
    shown = latest.news
    if latest.poll() != shown:
        _redraw()
    return POLL_SECONDS if running() else None


def _redraw() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if area.type == "PREFERENCES" or (area.type, region.type) == ("VIEW_3D", "UI"):
                    region.tag_redraw()


class _Action(bpy.types.Operator):
    """From a script it waits, and raises if it fails. From a button it returns at once."""

    action = "install"
    _is_button = False

    @classmethod
    def poll(cls, context: Context) -> bool:
        if running() or session.job:
            cls.poll_message_set("A job is running" if session.job else "The installer is running")
            return False
        order = preferences.install_order(context, cls.action)
        if cls is Install and not (order.is_online or order.wheels):
            cls.poll_message_set(OFFLINE)
            return False
        return True

    def invoke(self, context: Context, event: Event) -> set[Any]:
        self._is_button = True
        return self.execute(context)

    def execute(self, context: Context) -> set[Any]:
        try:
            installation = start(preferences.install_order(context, self.action))
        except OSError as error:
            self.report({"ERROR"}, f"The installer cannot start: {error}")
            return {"CANCELLED"}
        if self._is_button:
            bpy.app.timers.register(_follow, persistent=True)
            _redraw()
            return {"FINISHED"}
        news = installation.wait()
        self.report({"INFO" if news.state == "done" else "ERROR"}, news.message)
        return {"FINISHED" if news.state == "done" else "CANCELLED"}


class Install(_Action):
    """Put torch and the other packages that the add-on needs into a folder of its own, and test them"""

    bl_idname = "part.install_backend"
    bl_label = "Install Backend"


class Repair(_Action):
    """Test the backend, and install it again if it fails or other packages are wanted"""

    bl_idname = "part.repair_backend"
    bl_label = "Repair"


class Remove(_Action):
    """Delete the backend and its downloads"""

    bl_idname = "part.remove_backend"
    bl_label = "Remove"
    action = "remove"

    def invoke(self, context: Context, event: Event) -> set[Any]:
        self._is_button = True
        return context.window_manager.invoke_confirm(self, event, title="Remove the backend?")


class CancelInstall(bpy.types.Operator):
    """Stop the install. Packages that have been downloaded are kept for the next try"""

    bl_idname = "part.cancel_install"
    bl_label = "Cancel"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return running() is not None

    def execute(self, context: Context) -> set[Any]:
        latest.cancel()
        return {"FINISHED"}


CLASSES = (Install, Repair, Remove, CancelInstall)
