"""The add-on's page in Blender's preferences."""

import textwrap

import bpy

from ..backend.installer.builds import BUILDS
from ..backend.preferences import PACKAGE
from ..core import REMOVER_TERMS, SHAPE_TERMS
from ..scene import properties
from .backend_panel import draw_preferences

TERMS_WIDTH = 70  # characters that fit the window at its usual size: a label does not wrap by itself


class Preferences(bpy.types.AddonPreferences):
    bl_idname = PACKAGE

    python: bpy.props.StringProperty(
        name="Existing Python",
        description="The Python of an environment with torch, numba and the other packages that part-core "
        "needs, to use in place of the installed backend",
        subtype="FILE_PATH",
    )
    torch: bpy.props.EnumProperty(
        name="Torch Build",
        description="What Install Backend and Repair download. Automatic goes by the NVIDIA driver",
        items=[(name, label, "") for name, label in BUILDS.items()],
    )
    wheels: bpy.props.StringProperty(
        name="Wheels Folder",
        description="Install from the wheels in this folder, without going online",
        subtype="DIR_PATH",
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
        draw_preferences(self.layout.box(), context)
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


CLASSES = (Preferences,)
