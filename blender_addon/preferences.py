"""The add-on's preferences."""

import os
import textwrap
from pathlib import Path
from typing import Any

import bpy

from . import environment, properties
from .core import REMOVER_TERMS, SHAPE_TERMS, Setup

PACKAGE = str(__package__)
TERMS_WIDTH = 70  # characters that fit the window at its usual size: a label does not wrap by itself


class Preferences(bpy.types.AddonPreferences):
    bl_idname = PACKAGE

    python: bpy.props.StringProperty(
        name="Worker Python",
        description="The Python of an environment that has part-core's dependencies (torch, numba, scipy)",
        subtype="FILE_PATH",
    )
    photo_python: bpy.props.StringProperty(
        name="Photo Python",
        description="The Python of an environment that has hy3dgen. Only reference images need it",
        subtype="FILE_PATH",
    )
    photo_weights: bpy.props.StringProperty(
        name="Photo Weights",
        description="Where the models for photos are, or are to go; the add-on's own folder if empty",
        subtype="DIR_PATH",
    )
    photo_download: bpy.props.BoolProperty(
        name="Accept the Terms and Download When Needed", description=f"{SHAPE_TERMS} {REMOVER_TERMS}"
    )

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(self, "python")
        if override := os.environ.get(environment.VARIABLE):
            self.layout.label(text=f"{environment.VARIABLE} overrides this: {override}", icon="INFO")
        for name in properties.PREFERRED:
            self.layout.prop(self, name)
        photos = self.layout.box()
        photos.prop(self, "photo_python")
        photos.prop(self, "photo_weights")
        terms = photos.column(align=True)
        for line in textwrap.wrap(f"{SHAPE_TERMS} {REMOVER_TERMS}", TERMS_WIDTH):
            terms.label(text=line)
        photos.prop(self, "photo_download")
        if self.photo_download and not bpy.app.online_access:
            photos.label(text="Nothing is downloaded while online access is off", icon="INFO")


properties.add_settings(Preferences, set(), properties.PREFERRED)


def of(context: bpy.types.Context) -> Any:
    return context.preferences.addons[PACKAGE].preferences


def python(context: bpy.types.Context) -> str:
    """The file browser may have stored the path relative to the .blend."""
    return bpy.path.abspath(of(context).python)


def photo_setup(context: bpy.types.Context) -> Setup:
    stored = of(context)
    interpreter, weights = map(bpy.path.abspath, (stored.photo_python, stored.photo_weights))
    return Setup(interpreter, weights, stored.photo_download and bpy.app.online_access)


def user_folder() -> Path:
    return Path(bpy.utils.extension_path_user(PACKAGE, create=True))


CLASSES = (Preferences,)
