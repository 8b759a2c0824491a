"""Assemble from Library: rebuild the selected objects as linked duplicates of a kit's parts."""

import bpy

from . import commands, install_operators, job, operators, panels, preferences, properties

_CLASSES = (
    *preferences.CLASSES,
    *install_operators.CLASSES,
    *properties.CLASSES,
    *operators.CLASSES,
    *panels.CLASSES,
)


@bpy.app.handlers.persistent
def _forget_error(*_: object) -> None:
    job.session.error = ""


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(cls)
    setattr(bpy.types.Scene, properties.NAME, bpy.props.PointerProperty(type=properties.SceneProperties))
    bpy.app.handlers.load_post.append(_forget_error)
    commands.register()


def unregister() -> None:
    commands.unregister()
    install_operators.stop()
    job.session.close()
    bpy.app.handlers.load_post.remove(_forget_error)
    delattr(bpy.types.Scene, properties.NAME)
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
