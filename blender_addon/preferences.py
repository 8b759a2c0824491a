"""The add-on's preferences."""

import os
from pathlib import Path
from typing import Any

import bpy

from . import environment, properties

PACKAGE = str(__package__)


class Preferences(bpy.types.AddonPreferences):
    bl_idname = PACKAGE

    python: bpy.props.StringProperty(
        name="Worker Python",
        description="The Python of an environment that has part-core's dependencies (torch, numba, scipy)",
        subtype="FILE_PATH",
    )

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(self, "python")
        if override := os.environ.get(environment.VARIABLE):
            self.layout.label(text=f"{environment.VARIABLE} overrides this: {override}", icon="INFO")
        for name in properties.PREFERRED:
            self.layout.prop(self, name)


properties.add_settings(Preferences, set(), properties.PREFERRED)


def of(context: bpy.types.Context) -> Any:
    return context.preferences.addons[PACKAGE].preferences


def python(context: bpy.types.Context) -> str:
    """The file browser may have stored the path relative to the .blend."""
    return bpy.path.abspath(of(context).python)


def user_folder() -> Path:
    return Path(bpy.utils.extension_path_user(PACKAGE, create=True))


CLASSES = (Preferences,)
