"""The operators that provide a library: from a catalog, or with the demo."""

from typing import Any

import bpy
from bpy.types import Context, Event
from mathutils import Euler

from ..backend.job import session
from ..core import InputError
from ..scene import catalogs, demo, properties
from .widgets import allows, counted, redraw

_items: list[tuple[str, str, str]] = []  # Blender reads an enum's strings after the callback has returned


def _catalog_items(_: Any, context: Context | None) -> list[tuple[str, str, str]]:
    found = [(catalog.name, catalog.name, "") for catalog in catalogs.available(context or bpy.context)]
    if found != _items:
        _items[:] = found
    return _items


class UseCatalog(bpy.types.Operator):
    """Use a catalog of the Asset Browser as the library. Choose it again when its assets have changed"""

    bl_idname = "part.use_catalog"
    bl_label = "Use Asset Catalog"
    bl_options = {"UNDO"}  # noqa: RUF012 - Blender's declaration
    bl_property = "catalog"

    catalog: bpy.props.EnumProperty(name="Catalog", items=_catalog_items)

    def invoke(self, context: Context, event: Event) -> set[Any]:
        if not catalogs.available(context):
            self.report({"WARNING"}, "This file has no assets, and no asset library has a catalog")
            return {"CANCELLED"}
        context.window_manager.invoke_search_popup(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Context) -> set[Any]:
        try:
            chosen = next((each for each in catalogs.available(context) if each.name == self.catalog), None)
            if chosen is None:
                raise InputError("Choose a catalog")
            library, warnings = catalogs.gather(chosen)
        except InputError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        properties.of(context.scene).library = library
        self.report({"INFO"}, f"{chosen.name}: {counted(len(library.objects), 'asset')}")
        for warning in warnings:
            self.report({"WARNING"}, warning)
        redraw(context)
        return {"FINISHED"}


class AddDemo(bpy.types.Operator):
    """Add a scene with a chair and a kit, ready to assemble. Your own scenes stay as they are"""

    bl_idname = "part.add_demo"
    bl_label = "Add Demo Scene"
    bl_options = {"UNDO"}  # noqa: RUF012 - Blender's declaration

    @classmethod
    def poll(cls, context: Context) -> bool:
        if session.job:
            return allows(cls, "A job is running")
        return allows(cls, "" if context.mode == "OBJECT" else "Switch to Object Mode")

    def execute(self, context: Context) -> set[Any]:
        session.forget()
        window = context.window or context.window_manager.windows[0]
        window.scene = demo.add(context)
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                view = area.spaces.active.region_3d  # type: ignore[attr-defined]
                view.view_location, view.view_distance = (0.8, -0.1, 0.3), 3.4
                view.view_rotation, view.view_perspective = Euler((1.15, 0, -0.35)).to_quaternion(), "PERSP"
        return {"FINISHED"}


CLASSES = (UseCatalog, AddDemo)
