"""The sidebar panel, and its settings."""

import bpy
from bpy.types import Context, UILayout

from ..backend.job import SceneJob, session
from ..scene import kit, properties, read
from . import backend_panel, library_operators, operators
from .widgets import Sidebar, counted, draw_text, factor_text

# The settings that are folded away once, in groups. All but these and the tolerance are folded twice.
GROUPS = (("match", "effort"), ("rotation", "grid"), ("scale", "mirror", "fit_units"))
ADVANCED = [
    name for name in properties.IN_PANEL if name != "tolerance" and not any(name in g for g in GROUPS)
]


class MainPanel(Sidebar, bpy.types.Panel):
    bl_idname = "PART_PT_assemble"
    bl_label = "Assemble from Library"

    def draw(self, context: Context) -> None:
        layout, stored = self.layout, properties.of(context.scene)
        if not (session.job or backend_panel.draw_backend(layout, context)):
            return
        layout.context_pointer_set(operators.FROM_PANEL, context.scene)
        _draw_inputs(layout.column(), context)
        if session.job:
            _draw_progress(layout, context, session.job)
            return
        button = layout.row()
        button.scale_y = 1.5
        button.operator(operators.Assemble.bl_idname)
        if session.error:
            _draw_error(layout.box(), context)
        if not stored.library:
            layout.operator(library_operators.AddDemo.bl_idname, icon="SCENE_DATA")


class SettingsPanel(Sidebar, bpy.types.Panel):
    bl_idname = "PART_PT_settings"
    bl_label = "Settings"
    bl_order = 3
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012 - Blender's declaration

    def draw(self, context: Context) -> None:
        for group in GROUPS:
            _draw_settings(self.layout.column(), context, list(group))
        if properties.of(context.scene).library:  # else the main panel offers it
            self.layout.operator(library_operators.AddDemo.bl_idname, icon="SCENE_DATA")


class AdvancedPanel(Sidebar, bpy.types.Panel):
    bl_idname = "PART_PT_advanced"
    bl_parent_id = SettingsPanel.bl_idname
    bl_label = "Advanced"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012 - Blender's declaration

    def draw(self, context: Context) -> None:
        _draw_settings(self.layout.column(), context, ADVANCED)


def _draw_settings(layout: UILayout, context: Context, names: list[str]) -> None:
    layout.use_property_split, layout.use_property_decorate = True, False
    layout.enabled = session.job is None
    for name in names:
        layout.column().prop(properties.of(context.scene), name)


def _draw_inputs(layout: UILayout, context: Context) -> None:
    stored, job = properties.of(context.scene), session.job
    layout.enabled = job is None
    if job and job.snapshot:
        parts, targets = len(job.snapshot.parts), job.snapshot.names
    else:
        chosen = read.candidates(list(context.selected_objects))
        parts = len(kit.families(stored.library, chosen)) if stored.library else None
        targets = [obj.name for obj in chosen]
    row = layout.row(align=True)
    row.prop(stored, "library", text="", placeholder="Library")
    row.operator(library_operators.UseCatalog.bl_idname, text="", icon="ASSET_MANAGER")
    if parts is None:
        layout.label(text="Choose a library", icon="INFO")
    else:
        layout.label(text=counted(parts, "part"), icon="MESH_DATA" if parts else "ERROR")
    if targets:
        text = targets[0] if len(targets) == 1 else counted(len(targets), "target")
        layout.label(text=text, icon="OBJECT_DATA", translate=False)
    else:
        layout.label(text="Select a target", icon="INFO")
    _draw_settings(layout.column(), context, ["preset"])
    _draw_settings(layout.column(), context, ["tolerance"])


def _draw_progress(layout: UILayout, context: Context, job: SceneJob) -> None:
    row = layout.row()
    row.scale_y = 1.5
    label, done = job.progress
    is_waiting = job.event.state == "done" and context.mode != "OBJECT"
    row.progress(factor=done, text="Waiting for Object Mode" if is_waiting else label)
    if job.holds_scene:
        layout.label(text="Esc cancels", icon="INFO")
    else:
        layout.operator(operators.Cancel.bl_idname, icon="CANCEL")


def _draw_error(layout: UILayout, context: Context) -> None:
    if session.units:
        factor = "" if session.units == 1 else f" ({factor_text(session.units)})"
        layout.operator(operators.FitUnits.bl_idname, text=f"Fit Units{factor} and Assemble")
    message = layout.column()
    message.alert = True
    draw_text(message, context, session.error)


CLASSES = (MainPanel, SettingsPanel, AdvancedPanel)
