"""The operators that run a job, and Cancel."""

import time
from typing import TYPE_CHECKING, Any

import bpy
from bpy.types import Context, Event

from ..backend import follow_ups, preferences
from ..backend.job import SceneJob, session
from ..backend.worker_client import WorkerError
from ..core import InputError
from ..scene import properties, records
from .widgets import allows, redraw

if TYPE_CHECKING:
    _Base = bpy.types.Operator
else:  # Blender takes properties only from those bases that are not its own types
    _Base = object

POLL_SECONDS = 0.1  # of a script
TICK_SECONDS = 0.02  # of the interface
MAX_WARNINGS = 20  # thousands of targets may have one each; the rest go to the console
FROM_PANEL = "assemble_panel"  # in the context of the panel's buttons, which cannot name a library
_EXPECTED = (InputError, WorkerError, OSError)
_HARMLESS = ("TIMER", "MOUSEMOVE", "INBETWEEN", "MIDDLEMOUSE", "WHEEL", "TRACKPAD", "NDOF_MOTION", "WINDOW")


class _Runs(_Base):
    """What they share. An argument that is left out takes its value from the panel."""

    job_class = SceneJob

    library: bpy.props.StringProperty(
        name="Library",
        description="Name of the collection of parts; the panel's if empty",
        options={"SKIP_SAVE"},
    )
    preset: properties.preset_property({"SKIP_SAVE"})

    @classmethod
    def obstacle(cls, context: Context) -> str:
        return "" if context.selected_objects else "Select the objects to rebuild"

    @classmethod
    def poll(cls, context: Context) -> bool:
        if session.job:
            return allows(cls, "A job is running")
        if getattr(context, FROM_PANEL, None) and not properties.of(context.scene).library:
            return allows(cls, "Choose a library")
        return allows(cls, cls.obstacle(context))

    def execute(self, context: Context) -> set[Any]:
        """From a script: wait for the result."""
        try:
            job = self._start(context, in_steps=False)
            while not job.poll():
                time.sleep(POLL_SECONDS)
            return self._finish(job.place(context))
        except _EXPECTED as error:
            return self._fail(error)
        finally:
            session.end_job()

    def invoke(self, context: Context, event: Event) -> set[Any]:
        """From the button: return at once, and go on with the job on a timer."""
        redraw(context)
        try:
            if context.mode != "OBJECT":
                bpy.ops.object.mode_set(mode="OBJECT")
            self._job = self._start(context, in_steps=True)
            self._job.advance(context)
        except _EXPECTED as error:
            session.end_job()
            return self._fail(error)
        self._timer = context.window_manager.event_timer_add(TICK_SECONDS, window=context.window)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[Any]:
        """While objects are being made, edits are held off, so that the result is one undo step."""
        outcome, shown = {"CANCELLED"}, self._job.progress
        try:
            if session.job is not self._job or (event.type, event.value) == ("ESC", "PRESS"):
                self.report({"INFO"}, "Assembly cancelled")
            elif event.type == "TIMER" and self._job.advance(context, _may_add_objects(context)):
                outcome = self._finish(self._job.warnings)
            elif self._job.holds_scene and not event.type.startswith(_HARMLESS):
                outcome = {"RUNNING_MODAL"}
            else:
                outcome = {"PASS_THROUGH"}
        except _EXPECTED as error:
            self._fail(error)
        finally:
            if outcome <= {"CANCELLED", "FINISHED"}:
                self.cancel(context)
        if self._job.progress != shown:
            redraw(context)
        return outcome

    def cancel(self, context: Context) -> None:
        """Blender also calls this when it loads another file or closes the window."""
        context.window_manager.event_timer_remove(self._timer)
        if session.job is self._job:
            session.end_job()
        redraw(context)

    def _start(self, context: Context, in_steps: bool) -> SceneJob:
        session.forget()
        panel = properties.of(context.scene)
        if panel.format > records.FORMAT:
            raise InputError(f"{context.scene.name}: it was saved by a newer version of the add-on")
        library = bpy.data.collections.get(self.library) if self.library else panel.library
        if library is None:
            raise InputError(f"{self.library}: no such collection" if self.library else "Choose a library")
        settings = properties.read_settings(self.properties, panel, preferences.of(context))
        session.job = self.job_class(context, library, settings, in_steps)
        return session.job

    def _finish(self, warnings: list[str]) -> set[Any]:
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


properties.add_settings(_Runs, {"SKIP_SAVE"})


class Assemble(_Runs, bpy.types.Operator):
    """Rebuild each selected object as linked duplicates of the library's parts"""

    bl_idname = "part.assemble"
    bl_label = "Assemble from Library"
    bl_options = {"UNDO"}  # noqa: RUF012 - Blender's declaration


class FitUnits(_Runs, bpy.types.Operator):
    """Turn on Fit Units and assemble again. The duplicates are scaled, and the kit stays as it is"""

    bl_idname = "part.fit_units"
    bl_label = "Fit Units and Assemble"
    bl_options = {"UNDO"}  # noqa: RUF012 - Blender's declaration

    def _start(self, context: Context, in_steps: bool) -> SceneJob:
        properties.of(context.scene).fit_units = True
        return super()._start(context, in_steps)


class Redo(_Runs, bpy.types.Operator):
    """Assemble the latest result again, around the instances that you have locked or changed"""

    bl_idname = "part.redo"
    bl_label = "Redo the Rest"
    bl_options = {"UNDO"}  # noqa: RUF012 - Blender's declaration
    job_class = follow_ups.Redo

    @classmethod
    def obstacle(cls, context: Context) -> str:
        return "" if properties.of(context.scene).summary.targets else "There is no result yet"


class FindRunnersUp(_Runs, bpy.types.Operator):
    """List the parts that come closest to the active instance, so that one can take its place"""

    bl_idname = "part.find_runners_up"
    bl_label = "Find Runners-up"
    job_class = follow_ups.RunnersUp

    @classmethod
    def obstacle(cls, context: Context) -> str:
        return "" if records.instance_of(context.active_object) else "Select an instance of a result"


class Cancel(bpy.types.Operator):
    """Stop the running job and leave the scene as it is (Esc)"""

    bl_idname = "part.cancel"
    bl_label = "Cancel"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return allows(cls, "" if session.job else "No job is running")

    def execute(self, context: Context) -> set[Any]:
        session.end_job()
        return {"FINISHED"}


def _may_add_objects(context: Context) -> bool:
    """An undo step taken in another mode would miss the new objects, and one during a drag would split it."""
    dragging = any(op.bl_idname.startswith("TRANSFORM_OT") for op in context.window.modal_operators)
    return context.mode == "OBJECT" and not dragging


CLASSES = (Assemble, FitUnits, Redo, FindRunnersUp, Cancel)
