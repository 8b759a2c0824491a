"""The operators that work on a result without the worker."""

from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event, Object

from ..backend.job import session
from ..core import InputError
from ..scene import colours, kit, properties, records, summary, swapping
from .widgets import allows, counted


class _OnResult:
    bl_options: Any = {"UNDO"}  # noqa: RUF012 - Blender's declaration

    @classmethod
    def obstacle(cls, context: Context) -> str:
        return "" if properties.of(context.scene).summary.targets else "There is no result yet"

    @classmethod
    def poll(cls, context: Context) -> bool:
        if session.job:
            return allows(cls, "A job is running")
        return allows(cls, "Switch to Object Mode" if context.mode != "OBJECT" else cls.obstacle(context))


def _is_poor(root: Object, context: Context) -> bool:
    return 100 * summary.standing(context.scene, root) < properties.of(context.scene).poor_fit


class SelectPoorFits(_OnResult, bpy.types.Operator):
    """Select the instances of the latest result whose confidence is too low. The worst becomes active"""

    bl_idname = "part.select_poor_fits"
    bl_label = "Select Poor Fits"

    def execute(self, context: Context) -> set[Any]:
        poor = [root for root in summary.instances(context.scene) if _is_poor(root, context)]
        shown = [root for root in poor if root.visible_get()]
        for obj in context.selected_objects:
            obj.select_set(False)
        for root in shown:
            root.select_set(True)
        if shown:
            context.view_layer.objects.active = min(
                shown, key=lambda root: summary.standing(context.scene, root)
            )
        hidden = f", of which {len(poor) - len(shown):,} hidden" * (len(shown) < len(poor))
        self.report({"INFO"}, counted(len(poor), "poor fit") + hidden)
        return {"FINISHED"}


class ColourBy(_OnResult, bpy.types.Operator):
    """Colour the results in Solid shading. No material is changed"""

    bl_idname = "part.colour_by"
    bl_label = "Colour By"

    mode: EnumProperty(name="Colour By", items=properties.COLOUR_MODES)

    def execute(self, context: Context) -> set[Any]:
        colours.show(context.scene, self.mode)
        return {"FINISHED"}


class ShowRemainder(_OnResult, bpy.types.Operator):
    """Show or hide what no part explains"""

    bl_idname = "part.show_remainder"
    bl_label = "Show Remainder"

    show: BoolProperty(name="Show", default=True, options={"SKIP_SAVE"})

    def execute(self, context: Context) -> set[Any]:
        scene = context.scene
        remainders = [
            root
            for root in records.roots(scene, summary.latest(scene))
            if records.has(root, records.REMAINDER)
        ]
        if not remainders:
            self.report({"INFO"}, "The parts explain everything: there is no remainder")
            return {"CANCELLED"}
        for obj in remainders:
            obj.hide_viewport = obj.hide_render = not self.show
        summary.note_remainder(scene, self.show)
        return {"FINISHED"}


class ShowTarget(_OnResult, bpy.types.Operator):
    """Show or hide the targets, which the result lies exactly on. The same as their eye in the Outliner"""

    bl_idname = "part.show_target"
    bl_label = "Show Target"

    show: BoolProperty(name="Show", default=True, options={"SKIP_SAVE"})

    def execute(self, context: Context) -> set[Any]:
        targets = {collection.get(records.TARGET) for collection in summary.latest(context.scene)}
        for target in targets.intersection(context.view_layer.objects):
            target.hide_set(not self.show)
            target.select_set(self.show)
        return {"FINISHED"}


class Lock(_OnResult, bpy.types.Operator):
    bl_idname = "part.lock"
    bl_label = "Lock Instances"

    which: EnumProperty(
        name="Which",
        items=(
            ("SELECTED", "Lock", "Keep the selected instances when the result is redone"),
            (
                "GOOD",
                "Lock Good Fits",
                "Keep every instance that is not a poor fit when the result is redone",
            ),
            ("UNLOCK", "Unlock", "Let the selected instances be replaced, unless you have changed them"),
        ),
        options={"SKIP_SAVE"},
    )

    @classmethod
    def description(cls, context: Context, keywords: Any) -> str:
        return keywords.bl_rna.properties["which"].enum_items[keywords.which].description

    def execute(self, context: Context) -> set[Any]:
        if self.which == "GOOD":
            roots = {root for root in summary.instances(context.scene) if not _is_poor(root, context)}
        else:
            roots = set(filter(None, map(records.instance_of, context.selected_objects)))
        if not roots:
            self.report({"WARNING"}, "No fit is good" if self.which == "GOOD" else "No instance is selected")
            return {"CANCELLED"}
        for root in roots:
            root[records.LOCKED] = self.which != "UNLOCK"
        summary.recount(context.scene)
        self.report({"INFO"}, f"{counted(len(roots), 'instance')} {'un' * (self.which == 'UNLOCK')}locked")
        return {"FINISHED"}


class Swap(_OnResult, bpy.types.Operator):
    bl_idname = "part.swap"
    bl_label = "Swap Part"

    part: StringProperty(name="Part", description="One of the runners-up that were found")
    all_of_kind: BoolProperty(name="All of Its Kind", options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: Context, keywords: Any) -> str:
        which = "every instance of the active one's part" if keywords.all_of_kind else "the active instance"
        return f"Put {keywords.part or 'a runner-up'} in the place of {which}, and lock it"

    @classmethod
    def obstacle(cls, context: Context) -> str:
        is_offered = session.offer and session.offer.is_for(records.instance_of(context.active_object))
        return "" if is_offered else "Find the runners-up of an instance first"

    def execute(self, context: Context) -> set[Any]:
        root = records.instance_of(context.active_object)
        try:
            if self.part not in session.offer.options:
                raise InputError(f"{self.part}: not among {', '.join(session.offer.options)}")
            swapped, left = swapping.swap(context, session.offer, root, self.part, self.all_of_kind)
        except InputError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        spared = f"; {left:,} that you locked or changed stay" * bool(left)
        self.report({"INFO"}, f"{counted(swapped, 'instance')} swapped{spared}")
        row = properties.of(context.scene).parts[self.part]
        if properties.is_over_stock(row, properties.of(context.scene)):
            self.report({"WARNING"}, f"{row.name}: {row.count:,} are placed, and the stock is {row.stock:,}")
        return {"FINISHED"}


class Recount(_OnResult, bpy.types.Operator):
    """List the library's parts, and count the instances as they are now"""

    bl_idname = "part.recount"
    bl_label = "Refresh"

    @classmethod
    def obstacle(cls, context: Context) -> str:
        return ""

    def execute(self, context: Context) -> set[Any]:
        library, results = properties.of(context.scene).library, records.results(context.scene)
        targets = filter(None, (collection.get(records.TARGET) for collection in results))
        names = [family.root.name_full for family in kit.families(library, targets)] if library else None
        summary.recount(context.scene, names)
        return {"FINISHED"}


class ExportPartsList(_OnResult, bpy.types.Operator):
    """Write the parts of the latest result, with their counts, fits and stock, for a spreadsheet"""

    bl_idname = "part.export_parts_list"
    bl_label = "Export CSV"
    bl_options = set()  # noqa: RUF012 - Blender's declaration

    filepath: StringProperty(name="File Path", subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.csv", options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    def invoke(self, context: Context, event: Event) -> set[Any]:
        self.filepath = self.filepath or str(Path(bpy.data.filepath or "parts").with_suffix(".csv"))
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, context: Context) -> bool:
        before, self.filepath = self.filepath, bpy.path.ensure_ext(self.filepath, ".csv")
        return before != self.filepath

    def execute(self, context: Context) -> set[Any]:
        path = Path(bpy.path.ensure_ext(bpy.path.abspath(self.filepath), ".csv"))
        try:
            path.write_bytes(summary.csv(context.scene))
        except OSError as error:
            self.report({"ERROR"}, f"{path}: {error.strerror}")
            return {"CANCELLED"}
        self.report({"INFO"}, f"Wrote {path}")
        return {"FINISHED"}


CLASSES = (SelectPoorFits, ColourBy, ShowRemainder, ShowTarget, Lock, Swap, Recount, ExportPartsList)
