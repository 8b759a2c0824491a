"""Writes data/format-N.blend, a result as the present format stores it. Samples of earlier formats stay.

Run it with the bpy 4.2 wheel, so that every supported Blender opens the file:

    python -m tests.blender_addon.make_sample
"""

import sys
from pathlib import Path

from benchmarks.in_blender import MODULE, installed


def build(bpy):
    from tests.blender_addon.looks import box, dressed, level, pose

    kit = bpy.data.collections.new("Kit")
    bpy.context.scene.collection.children.link(kit)
    post, top = dressed(box("Post", (0.4, 0.5, 3), kit), "Oak"), box("Top", (9, 4, 0.3), kit)
    odd = box("Odd", (1, 1.5, 2))
    level(*((post, pose(x)) for x in (-3, 0, 3)), (top, pose(z=1.65)), (odd, pose(0, 9)))
    bpy.data.objects.remove(odd)
    panel = bpy.context.scene.assemble_from_library
    panel.library, panel.preset = kit, "exact-copies"
    panel.scale, panel.rotation, panel.effort, panel.proposers = "fixed", "upright", "fast", {"exact"}
    panel.seed, panel.poor_fit = 7, 75
    bpy.ops.part.assemble()
    panel.parts["Post"].is_limited, panel.parts["Post"].stock = True, 3
    bpy.data.objects["Post.001"]["part_locked"] = True
    bpy.data.objects["Post.002"].location.z += 0.125
    bpy.ops.part.colour_by(mode="PART")


def main():
    with installed(keep_caches=True) as bpy:
        build(bpy)
        path = Path(__file__).parent / "data" / f"format-{sys.modules[MODULE].scene.records.FORMAT}.blend"
        # The scene alone: a whole file would hold its own path, and the file browser's.
        bpy.data.libraries.write(str(path), {bpy.context.scene}, compress=True)


if __name__ == "__main__":
    main()
