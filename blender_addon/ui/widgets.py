"""What the panels and their buttons share."""

import textwrap
from typing import Any

import bpy
from bpy.types import Context, UILayout

CHARACTER_WIDTH = 7  # pixels at a UI scale of 1, on the generous side: a label does not wrap by itself


class Sidebar:
    bl_space_type: Any = "VIEW_3D"
    bl_region_type: Any = "UI"
    bl_category = "Assemble"


def allows(operator: Any, obstacle: str) -> bool:
    """For a `poll`. A disabled button's tooltip gives the obstacle."""
    if obstacle:
        operator.poll_message_set(obstacle)
    return not obstacle


def redraw(context: Context) -> None:
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if area.type == "VIEW_3D" and region.type == "UI":
                    region.tag_redraw()


def draw_text(layout: UILayout, context: Context, text: str) -> None:
    column = layout.column(align=True)
    width = context.region.width / context.preferences.system.ui_scale / CHARACTER_WIDTH - 6
    for line in textwrap.wrap(text, max(10, int(width))):
        column.label(text=line, translate=False)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def length_text(context: Context, length: float) -> str:
    """In the scene's units."""
    units = context.scene.unit_settings
    if units.system == "NONE":
        return f"{length:.2g}"
    return bpy.utils.units.to_string(units.system, "LENGTH", length * units.scale_length, precision=2)


def factor_text(factor: float) -> str:
    times = f"{float(f'{max(factor, 1 / factor):.3g}'):,g}"
    return f"\N{MULTIPLICATION SIGN}{times}" if factor >= 1 else f"\N{DIVISION SIGN}{times}"
