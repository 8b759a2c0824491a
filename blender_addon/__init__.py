"""Assemble from Library: rebuild the selected objects as linked duplicates of a kit's parts."""

import bpy

from . import commands
from .backend import job
from .scene import properties, records
from .ui import (
    install_operators,
    library_operators,
    operators,
    panels,
    preferences,
    result_operators,
    result_panels,
)

_CLASSES = (
    *preferences.CLASSES,
    *install_operators.CLASSES,
    *properties.CLASSES,
    *operators.CLASSES,
    *library_operators.CLASSES,
    *result_operators.CLASSES,
    *panels.CLASSES,
    *result_panels.CLASSES,
)


@bpy.app.handlers.persistent
def _before_load(*_: object) -> None:
    job.session.end_job()
    job.session.forget()


@bpy.app.handlers.persistent
def _before_undo(*_: object) -> None:
    """Undo from another window or a script would take the objects away from under a job that holds them."""
    if job.session.job and job.session.job.holds_scene:
        job.session.end_job()


@bpy.app.handlers.persistent
def _before_save(*_: object) -> None:
    records.release_deleted_targets()
    for scene in bpy.data.scenes:
        if not scene.library and scene.is_property_set(properties.NAME):
            properties.of(scene).format = max(properties.of(scene).format, records.FORMAT)


_HANDLERS = (
    (bpy.app.handlers.load_pre, _before_load),
    (bpy.app.handlers.undo_pre, _before_undo),
    (bpy.app.handlers.redo_pre, _before_undo),
    (bpy.app.handlers.save_pre, _before_save),
)


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(cls)
    setattr(bpy.types.Scene, properties.NAME, bpy.props.PointerProperty(type=properties.SceneProperties))
    for handlers, handler in _HANDLERS:
        handlers.append(handler)
    commands.register()


def unregister() -> None:
    commands.unregister()
    install_operators.stop()
    job.session.close()
    for handlers, handler in _HANDLERS:
        handlers.remove(handler)
    delattr(bpy.types.Scene, properties.NAME)
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
