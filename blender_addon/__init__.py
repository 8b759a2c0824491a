"""Assemble from Library: rebuild the selected objects as linked duplicates of a kit's parts."""

import bpy

from . import job, operators, panels, preferences, properties

_CLASSES = (*preferences.CLASSES, *properties.CLASSES, *operators.CLASSES, *panels.CLASSES)


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(cls)
    setattr(bpy.types.Scene, properties.NAME, bpy.props.PointerProperty(type=properties.SceneProperties))


def unregister() -> None:
    job.session.close()
    delattr(bpy.types.Scene, properties.NAME)
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
