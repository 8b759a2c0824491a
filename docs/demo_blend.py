"""Make chair.blend from the files of `part-core demo`, through the add-on, with the bpy wheel as Blender.

python docs/demo_blend.py ADDON_ZIP DEMO_FOLDER
"""

import colorsys
import os
import sys
import tempfile
from pathlib import Path

HUE_STEP = 0.618  # the golden ratio keeps neighbours apart
GAP = 0.1  # metres between the parts on the floor
ROW_LENGTH = 1.5  # metres


def import_scene(folder: Path) -> None:
    """The chair, selected, beside a collection Kit whose parts lie in rows and differ in colour."""
    import bpy

    bpy.data.batch_remove(list(bpy.data.objects))
    kit = bpy.data.collections.new("Kit")
    bpy.context.scene.collection.children.link(kit)
    x, y, depth = 0.0, -1.0, 0.0
    for number, path in enumerate(sorted((folder / "kit").glob("*.ply"))):
        bpy.ops.wm.ply_import(filepath=str(path))
        part = bpy.context.object
        part.users_collection[0].objects.unlink(part)
        kit.objects.link(part)
        material = bpy.data.materials.new(part.name)
        material.diffuse_color = (*colorsys.hsv_to_rgb(number * HUE_STEP % 1, 0.8, 0.9), 1)
        part.data.materials.append(material)
        if x + part.dimensions.x > ROW_LENGTH:
            x, y, depth = 0.0, y + depth + GAP, 0.0
        low = part.bound_box[0]
        part.location = (x + 0.55 - low[0], y - low[1], -low[2])
        x, depth = x + part.dimensions.x + GAP, max(depth, part.dimensions.y)
    bpy.ops.wm.ply_import(filepath=str(folder / "chair.ply"))
    bpy.context.object.name = "Chair"
    bpy.context.scene.assemble_from_library.library = kit


def frame_view() -> None:
    import bpy
    from mathutils import Euler

    for area in (area for screen in bpy.data.screens for area in screen.areas if area.type == "VIEW_3D"):
        view = area.spaces.active.region_3d
        view.view_location, view.view_distance = (0.5, -0.1, 0.5), 3.2
        view.view_rotation = Euler((1.12, 0.0, -0.3)).to_quaternion()


def main(addon: Path, folder: Path) -> None:
    from part_core.errors import InputError
    from part_core.storage.ledger import Ledger

    ledger = Ledger(folder, "chair.blend")
    try:
        ledger.require_replaceable([folder / "chair.blend"])
    except InputError as error:
        sys.exit(f"error: {error}")
    with tempfile.TemporaryDirectory() as profile:
        os.environ["BLENDER_USER_RESOURCES"] = profile  # read by the import; spares the user's own profile
        os.environ["PART_CORE_PYTHON"] = sys.executable
        import bpy

        bpy.ops.extensions.package_install_files(
            filepath=str(addon), repo="user_default", enable_on_install=True
        )
        try:
            import_scene(folder)
            bpy.ops.part.assemble(library="Kit")
            bpy.data.objects["Chair"].location.x -= 0.7  # the result lies exactly on it
            frame_view()
            bpy.context.preferences.filepaths.save_version = 0
            with ledger.saving(folder / "chair.blend"):
                bpy.ops.wm.save_as_mainfile(filepath=str(folder / "chair.blend"))
        finally:  # bpy hangs at exit if classes are still registered
            bpy.ops.preferences.addon_disable(module="bl_ext.user_default.assemble_from_library")


if __name__ == "__main__":
    main(*(Path(argument).absolute() for argument in sys.argv[1:]))
