"""What a .blend stores stays readable. make_sample.py wrote the sample, with Blender 4.2."""

import shutil
from pathlib import Path

import bpy
import pytest

from tests.blender_addon.scenes import inventory, reopen

SAMPLE = Path(__file__).parent / "data" / "format-1.blend"


@pytest.fixture
def panel(tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(shutil.copy(SAMPLE, tmp_path)))
    return bpy.context.scene.assemble_from_library


def test_the_sample_keeps_its_settings_and_is_redone_around_what_was_locked_and_moved(panel):
    assert (panel.format, panel.library.name, panel.preset, panel.colour_by) == (
        1,
        "Kit",
        "exact-copies",
        "PART",
    )
    assert (panel.match, panel.scale, panel.rotation, panel.effort) == ("exact", "fixed", "upright", "fast")
    assert (panel.proposers, panel.mirror, panel.seed, panel.poor_fit) == ({"exact"}, True, 7, 75)
    assert [(row.name, row.count, row.is_limited) for row in panel.parts] == [
        ("Post", 3, True),
        ("Top", 1, False),
    ]
    result = bpy.data.collections["Target Assembly"].objects
    before = {obj.session_uid: obj.name for obj in result}
    bpy.ops.part.redo()
    assert {before.get(obj.session_uid) for obj in result} == {"Post.001", "Post.002", None}
    assert sorted(obj.get("part_name", obj.name) for obj in result) == [
        *["Post"] * 3,
        "Target Remainder",
        "Top",
    ]


def test_what_a_newer_version_stored_is_left_alone(panel):
    panel.format, before = 2, inventory()
    with pytest.raises(RuntimeError, match="saved by a newer version"):
        bpy.ops.part.redo()
    panel.format, bpy.data.collections["Target Assembly"]["part_format"] = 1, 2
    with bpy.context.temp_override(selected_objects=[bpy.data.objects["Target"]]):
        bpy.ops.part.assemble()
    assert before[0] < inventory()[0]
    assert "Target Assembly.001" in bpy.data.collections


def test_settings_are_saved_with_the_format(tmp_path):
    bpy.context.scene.assemble_from_library.seed = 3
    reopen(tmp_path / "settings.blend")
    assert bpy.context.scene.assemble_from_library.format == 1
