"""The operators: Assemble from Library, and Cancel."""

import time
from typing import Any

import bpy
from bpy.types import Context, Event

from . import preferences, properties
from .core import InputError
from .job import Job, session
from .worker_client import WorkerError

POLL_SECONDS = 0.1
MAX_WARNINGS = 20  # thousands of targets may have one each; the rest go to the console
_EXPECTED = (InputError, WorkerError, OSError)


class Assemble(bpy.types.Operator):
    """Rebuild each selected object as linked duplicates of the library's parts, in a new collection"""

    bl_idname = "part.assemble"
    bl_label = "Assemble from Library"
    bl_options = {"UNDO"}  # noqa: RUF012 - Blender's declaration

    library: bpy.props.StringProperty(
        name="Library",
        description="Name of the collection of parts; the panel's if empty",
        options={"SKIP_SAVE"},
    )
    preset: properties.preset_property({"SKIP_SAVE"})

    @classmethod
    def poll(cls, context: Context) -> bool:
        if session.job:
            cls.poll_message_set("A job is running")
        elif not context.selected_objects:
            cls.poll_message_set("Select the objects to rebuild")
        return not session.job and bool(context.selected_objects)

    def execute(self, context: Context) -> set[Any]:
        """From a script: wait for the result."""
        try:
            job = self._start(context)
            while not job.poll():
                time.sleep(POLL_SECONDS)
            return self._place(context, job)
        except _EXPECTED as error:
            return self._fail(error)
        finally:
            session.end_job()

    def invoke(self, context: Context, event: Event) -> set[Any]:
        """From the button: return at once, and look at the job on a timer."""
        try:
            self._job = self._start(context)
        except _EXPECTED as error:
            _redraw(context)
            return self._fail(error)
        if context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        self._timer = context.window_manager.event_timer_add(POLL_SECONDS, window=context.window)
        context.window_manager.modal_handler_add(self)
        _redraw(context)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[Any]:
        outcome, shown = {"CANCELLED"}, self._job.event
        try:
            if session.job is not self._job or (event.type, event.value) == ("ESC", "PRESS"):
                self.report({"INFO"}, "Assembly cancelled")
            elif event.type == "TIMER" and self._job.poll() and _may_add_objects(context):
                outcome = self._place(context, self._job)
            else:
                outcome = {"PASS_THROUGH"}
        except _EXPECTED as error:
            self._fail(error)
        finally:
            if outcome != {"PASS_THROUGH"}:
                self.cancel(context)
        if self._job.event != shown:
            _redraw(context)
        return outcome

    def cancel(self, context: Context) -> None:
        """Blender also calls this when it loads another file or closes the window."""
        context.window_manager.event_timer_remove(self._timer)
        if session.job is self._job:
            session.end_job()
        _redraw(context)

    def _start(self, context: Context) -> Job:
        panel = properties.of(context.scene)
        library = bpy.data.collections.get(self.library) if self.library else panel.library
        if library is None:
            raise InputError(f"{self.library}: no such collection" if self.library else "Choose a library")
        session.error = ""
        settings = properties.read_settings(self.properties, panel, preferences.of(context))
        session.job = Job(context, library, settings)
        return session.job

    def _place(self, context: Context, job: Job) -> set[Any]:
        warnings = job.place(context)
        for warning in warnings[:MAX_WARNINGS]:
            self.report({"WARNING"}, warning)
        if rest := warnings[MAX_WARNINGS:]:
            print(*rest, sep="\n")
            self.report({"WARNING"}, f"{len(warnings):,} warnings in all: the system console has the rest")
        return {"FINISHED"}

    def _fail(self, error: Exception) -> set[Any]:
        session.error = str(error)
        self.report({"ERROR"}, session.error)
        return {"CANCELLED"}


properties.add_settings(Assemble, {"SKIP_SAVE"})


class Cancel(bpy.types.Operator):
    """Stop the running job and leave the scene as it is (Esc)"""

    bl_idname = "part.cancel"
    bl_label = "Cancel"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return session.job is not None

    def execute(self, context: Context) -> set[Any]:
        session.end_job()
        return {"FINISHED"}


def _may_add_objects(context: Context) -> bool:
    """An undo step taken in another mode would miss the new objects, and one during a drag would split it."""
    dragging = any(op.bl_idname.startswith("TRANSFORM_OT") for op in context.window.modal_operators)
    return context.mode == "OBJECT" and not dragging


def _redraw(context: Context) -> None:
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if area.type == "VIEW_3D" and region.type == "UI":
                    region.tag_redraw()


CLASSES = (Assemble, Cancel)
