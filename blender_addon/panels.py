"""The sidebar panel."""

import textwrap
from typing import Any

import bpy
from bpy.types import Context, UILayout

from . import environment, kit, operators, preferences, properties, scene_read
from .job import Job, session

CHARACTER_WIDTH = 7  # pixels at a UI scale of 1, on the generous side: a label does not wrap by itself


class MainPanel(bpy.types.Panel):
    bl_idname = "PART_PT_assemble"
    bl_label = "Assemble from Library"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Assemble"

    def draw(self, context: Context) -> None:
        layout, stored = self.layout, properties.of(context.scene)
        inputs = layout.column()
        inputs.enabled = session.job is None
        inputs.prop(stored, "library", text="", placeholder="Library")
        inputs.prop(stored, "preset", text="")
        if job := session.job:
            _draw_counts(inputs, len(job.snapshot.parts), job.snapshot.names)
            _draw_progress(layout, context, job)
            return
        targets = scene_read.candidates(list(context.selected_objects))
        parts = len(kit.families(stored.library, targets)) if stored.library else None
        _draw_counts(inputs, parts, [obj.name for obj in targets])
        button = layout.row()
        button.scale_y = 1.5
        button.operator(operators.Assemble.bl_idname)
        if not environment.chosen_interpreter(preferences.python(context)):
            _draw_text(layout, context, "Choose the Python that has part-core's dependencies:")
            layout.prop(preferences.of(context), "python", text="")
        elif session.error:
            box = layout.box()
            box.alert = True
            _draw_text(box, context, session.error)
        elif stored.summary.targets:
            _draw_summary(layout.box().column(align=True), stored.summary)


class SettingsPanel(bpy.types.Panel):
    bl_idname = "PART_PT_settings"
    bl_parent_id = MainPanel.bl_idname
    bl_label = "Settings"
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012 - Blender's declaration

    def draw(self, context: Context) -> None:
        self.layout.use_property_split = True
        self.layout.use_property_decorate = False
        self.layout.enabled = session.job is None
        for name in properties.IN_PANEL:
            self.layout.column().prop(properties.of(context.scene), name)


def _draw_counts(layout: UILayout, parts: int | None, targets: list[str]) -> None:
    if parts is None:
        layout.label(text="Choose a library", icon="INFO")
    else:
        layout.label(text=_count(parts, "part"), icon="ASSET_MANAGER")
    if not targets:
        layout.label(text="Select a target", icon="INFO")
    else:
        text = targets[0] if len(targets) == 1 else _count(len(targets), "target")
        layout.label(text=text, icon="OBJECT_DATA", translate=False)


def _draw_progress(layout: UILayout, context: Context, job: Job) -> None:
    row = layout.row()
    row.scale_y = 1.5
    waiting = job.event.state == "done" and context.mode != "OBJECT"
    row.progress(factor=job.event.done, text="Waiting for Object Mode" if waiting else job.event.message)
    layout.operator(operators.Cancel.bl_idname, icon="CANCEL")


def _draw_summary(layout: UILayout, summary: Any) -> None:
    if not summary.instances:
        layout.label(text="No part fits", icon="ERROR")
        return
    layout.label(text=f"{_count(summary.instances, 'instance')} of {_count(summary.kinds, 'part')}")
    layout.label(text=f"{summary.approximate:,} approximate" if summary.approximate else "All exact")
    layout.label(text=f"{'Lowest coverage' if summary.targets > 1 else 'Coverage'} {summary.coverage:.1%}")
    layout.label(text=f"Worst fit {summary.worst_fit:.1%}")


def _draw_text(layout: UILayout, context: Context, text: str) -> None:
    column = layout.column(align=True)
    width = context.region.width / context.preferences.system.ui_scale / CHARACTER_WIDTH - 6
    for line in textwrap.wrap(text, max(10, int(width))):
        column.label(text=line, translate=False)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


CLASSES = (MainPanel, SettingsPanel)
