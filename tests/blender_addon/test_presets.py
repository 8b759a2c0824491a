import bpy

from part_core import Settings, protocol
from tests.blender_addon.scenes import joined, rock


def test_choosing_a_preset_sets_the_settings_and_undoes_the_one_before():
    def shown():
        return panel.match, panel.rotation, panel.scale, panel.mirror, panel.fit_units, panel.seed

    panel = bpy.context.scene.assemble_from_library
    panel.seed, panel.preset = 4, "exact-copies"
    assert shown() == ("exact", "free", "stretch", True, False, 4)
    panel.preset = "room-scan"
    assert shown() == ("closest", "upright", "fixed", False, False, 4)
    panel.preset = "none"
    assert shown() == ("auto", "free", "fixed", False, False, 4)


def test_keywords_override_a_preset_which_overrides_the_panel(addon, kit):
    def sent(**keywords):
        assert bpy.ops.part.assemble(library="Kit", **keywords) == {"FINISHED"}
        (manifest,) = addon.backend.job.session.worker.folder.glob("job-*/job.json")
        return protocol.read_job(manifest.parent).settings

    joined(rock("Rock", kit))
    addon.backend.job.session.close()
    panel = bpy.context.scene.assemble_from_library
    panel.preset, panel.seed = "room-scan", 4
    assert sent(preset="exact-copies", mirror=False) == Settings(match="exact", scale="stretch", seed=4)
    assert panel.preset == "room-scan"
    panel.preset, panel.scale = "exact-copies", "fixed"
    assert sent() == Settings(match="exact", mirror=True, seed=4)
