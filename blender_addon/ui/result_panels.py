"""The panels for working with a result."""

from typing import Any

import bpy
from bpy.types import Context, Object, UILayout

from ..backend.job import session
from ..scene import properties, records, summary
from . import operators
from . import result_operators as ops
from .widgets import Sidebar, counted, draw_text, factor_text, length_text


class ResultPanel(Sidebar, bpy.types.Panel):
    bl_idname = "PART_PT_result"
    bl_label = "Result"
    bl_order = 1

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(properties.of(context.scene).summary.targets)

    def draw(self, context: Context) -> None:
        layout, stored = self.layout, properties.of(context.scene)
        _draw_summary(layout.column(align=True), context, stored.summary)
        if stored.summary.notes:
            box = layout.box()
            for note in stored.summary.notes.splitlines():
                draw_text(box, context, note)
        row = layout.split(factor=0.7, align=True)
        row.operator(ops.SelectPoorFits.bl_idname)
        row.prop(stored, "poor_fit", text="")
        row = _labelled(layout, "Colour")
        for mode, label, _ in properties.COLOUR_MODES:
            row.operator(ops.ColourBy.bl_idname, text=label, depress=stored.colour_by == mode).mode = mode
        target = next((c.get(records.TARGET) for c in summary.latest(context.scene)), None)
        row = _labelled(layout, "Show")
        for operator, label, is_shown in (
            (ops.ShowTarget, "Target", bool(target and target.visible_get())),
            (ops.ShowRemainder, "Remainder", stored.summary.shows_remainder),
        ):
            row.operator(operator.bl_idname, text=label, depress=is_shown).show = not is_shown


class RefinePanel(Sidebar, bpy.types.Panel):
    bl_idname = "PART_PT_refine"
    bl_parent_id = ResultPanel.bl_idname
    bl_label = "Swap, Lock and Redo"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012 - Blender's declaration

    def draw(self, context: Context) -> None:
        layout, root = self.layout, records.instance_of(context.active_object)
        layout.context_pointer_set(operators.FROM_PANEL, context.scene)
        if session.offer and session.offer.is_for(root):
            _draw_offer(layout.column(align=True), root)
        else:
            if root:
                layout.label(
                    text=_with_fit(root[records.NAME], summary.standing(context.scene, root)),
                    icon=_lock(root),
                )
            else:
                layout.label(text="Select an instance", icon="INFO")
            layout.operator(operators.FindRunnersUp.bl_idname, icon="VIEWZOOM")
        column = layout.column(align=True)
        row = column.row(align=True)
        row.operator(ops.Lock.bl_idname, text="Lock", icon="LOCKED").which = "SELECTED"
        row.operator(ops.Lock.bl_idname, text="Unlock", icon="UNLOCKED").which = "UNLOCK"
        column.operator(ops.Lock.bl_idname, text="Lock Good Fits").which = "GOOD"
        layout.operator(operators.Redo.bl_idname, icon="FILE_REFRESH")


class PartsPanel(Sidebar, bpy.types.Panel):
    bl_idname = "PART_PT_parts"
    bl_label = "Parts List"
    bl_order = 2
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012 - Blender's declaration

    @classmethod
    def poll(cls, context: Context) -> bool:
        stored = properties.of(context.scene)
        return bool(stored.library or stored.parts)

    def draw(self, context: Context) -> None:
        layout, stored = self.layout, properties.of(context.scene)
        _, count, stock = _columns(layout, 0.41)  # the list has a scroll bar, and these do not
        count.label(text="Used")
        stock.label(text="Stock")
        layout.template_list(PartRows.bl_idname, "", stored, "parts", stored, "active_part", rows=6)
        row = layout.row(align=True)
        row.operator(ops.Recount.bl_idname, icon="FILE_REFRESH")
        row.operator(ops.ExportPartsList.bl_idname, icon="EXPORT")


class PartRows(bpy.types.UIList):
    bl_idname = "PART_UL_parts"

    def draw_item(  # type: ignore[override]
        self,
        context: Context,
        layout: UILayout,
        stored: Any,
        row: Any,
        icon: int,
        owner: Any,
        index_name: str,
    ) -> None:
        name, count, stock = _columns(layout, 0.48)
        name.label(text=row.name, translate=False)
        count.alert = properties.is_over_stock(row, stored)
        count.label(text=f"{row.count:,}")
        stock.prop(row, "is_limited", text="")
        if row.is_limited:
            stock.prop(row, "stock", text="")


def _columns(layout: UILayout, for_name: float) -> tuple[UILayout, UILayout, UILayout]:
    split = layout.split(factor=for_name, align=True)
    name, rest = split.row(), split.split(factor=0.36, align=True)
    return name, rest.row(), rest.row(align=True)


def _labelled(layout: UILayout, text: str) -> UILayout:
    split = layout.split(factor=0.24)
    split.label(text=text)
    return split.row(align=True)


def _draw_summary(layout: UILayout, context: Context, figures: Any) -> None:
    if figures.job:
        layout.label(text=f"Job: {figures.job.title()}")
    if not figures.instances:
        layout.label(text="No part fits", icon="ERROR")
        return
    layout.label(text=f"{counted(figures.instances, 'instance')} of {counted(figures.kinds, 'part')}")
    exactness = f"{figures.approximate:,} approximate" if figures.approximate else "All exact"
    layout.label(text=exactness + f", {figures.locked:,} locked" * bool(figures.locked))
    unsure = f", {figures.unsure:,} to check" if figures.unsure and figures.job != "approximate" else ""
    layout.label(text=f"Worst fit {figures.worst_fit:.1%}{unsure}")
    if figures.units != 1:
        layout.label(text=f"Kit scaled {factor_text(figures.units)}")
    layout = layout.column(align=True)
    layout.active = not figures.is_dated
    layout.label(text=f"{'Lowest coverage' if figures.targets > 1 else 'Coverage'} {figures.coverage:.1%}")
    if figures.tolerance:
        layout.label(text=f"Within {length_text(context, figures.tolerance)}")
    if figures.ignored:
        layout.label(text=f"{'Up to ' if figures.targets > 1 else ''}{figures.ignored:.1%} ignored")
    if figures.bodies:
        layout.label(
            text=f"{counted(figures.bodies, 'body', 'bodies')}, {counted(figures.overlaps, 'overlap')}"
        )
        text, icon = ("It would stand", "CHECKMARK") if figures.stands else ("It would not stand", "ERROR")
        layout.label(text=text, icon=icon)  # type: ignore[arg-type]


def _draw_offer(layout: UILayout, root: Object) -> None:
    for name, option in session.offer.options.items():
        if name == root[records.NAME]:
            layout.label(text=_with_fit(name, option.fit), icon=_lock(root), translate=False)
            continue
        row = layout.split(factor=0.82, align=True)
        row.operator(ops.Swap.bl_idname, text=_with_fit(name, option.fit), translate=False).part = name
        every = row.operator(ops.Swap.bl_idname, text="All")
        every.part, every.all_of_kind = name, True


def _with_fit(name: str, fit: float) -> str:
    return f"{name}  {fit:.0%}"


def _lock(root: Object) -> Any:
    return "LOCKED" if root.get(records.LOCKED) else "UNLOCKED"


CLASSES = (ResultPanel, RefinePanel, PartRows, PartsPanel)
