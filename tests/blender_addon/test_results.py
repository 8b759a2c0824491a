"""Looking at a result, swapping its parts and listing them."""

import csv
import re
from types import SimpleNamespace
from unittest.mock import MagicMock

import bpy
import numpy as np
import pytest

from tests.blender_addon.looks import box, dressed, level, pose
from tests.blender_addon.scenes import assemble, assert_same_surface, rock, select, triangles


@pytest.fixture
def panel(kit):
    stored = bpy.context.scene.assemble_from_library
    stored.library, stored.match = kit, "exact"
    return stored


@pytest.fixture
def table(kit, panel):
    """A top on three posts. The kit's near twin of the post lies on its side, around another pivot."""
    post, top = dressed(box("Post", (0.4, 0.5, 3), kit), "Oak"), box("Top", (5, 4, 0.3), kit)
    twin = box("Post Thick", (3, 0.44, 0.54), kit, location=(0, 9, 0))
    twin.data.transform(pose(1, 2, 3))
    rock("Rock", kit)
    level(*((post, pose(x, y)) for x, y in ((-2, -1.5), (0, 1.5), (2, -1.5))), (top, pose(z=1.65)))
    return sorted(assemble(), key=lambda obj: (obj["part_name"], obj.location.x))


def bounds(obj):
    corners = triangles([obj]).reshape(-1, 3)
    return np.array([corners.min(0), corners.max(0)])


def names():
    return sorted(obj["part_name"] for obj in bpy.data.collections["Target Assembly"].objects)


def test_the_summary_tells_whether_the_result_holds_together(kit, panel, table):
    summary = panel.summary
    assert (summary.instances, summary.kinds, summary.bodies, summary.overlaps, summary.stands) == (
        4,
        2,
        1,
        0,
        True,
    )
    level((kit.objects["Post"], pose()), (kit.objects["Top"], pose(9, z=5)), name="Afloat")
    assemble("Afloat")
    assert (summary.instances, summary.bodies, summary.stands) == (2, 2, False)


def drawn(addon):
    """The words of the Result panel."""
    layout, system = MagicMock(), SimpleNamespace(ui_scale=1)
    context = SimpleNamespace(
        scene=bpy.context.scene, preferences=SimpleNamespace(system=system), region=SimpleNamespace(width=280)
    )
    addon.ui.result_panels.ResultPanel.draw(SimpleNamespace(layout=layout), context)
    return " ".join(call.kwargs.get("text", "") for call in layout.mock_calls)


def test_the_panel_says_what_was_assumed_and_what_to_try(addon, kit, panel, table):
    assert (
        re.search(r"Job: Copies .* Coverage 100.0% Within [\d.]+ mm", drawn(addon))
        and not panel.summary.notes
    )
    select(box("Safe", (1, 2, 3), location=(9, 0, 0)), box("Crate", (3, 3, 3), location=(19, 0, 0)))
    bpy.ops.part.assemble()
    assert re.search(
        r"(Safe|Crate) and 1 more: No part has an exact copy .* Try match set to auto", drawn(addon)
    )


def test_the_panel_shows_the_share_that_was_ignored(addon, kit, panel):
    level((box("Crate", (1, 2, 3), kit), pose()), (box("Lining", (0.8, 1.8, 2.8)), pose()))
    assemble(match="closest")
    assert "44.2% ignored" in drawn(addon) and "A second skin inside the target was left out." in drawn(addon)


def test_poor_fits_are_selected_with_the_worst_active_and_the_others_can_be_locked(panel, table):
    table[0]["part_confidence"], table[2]["part_confidence"], table[2]["part_fit"] = 0.85, 0.95, 0.2
    del table[1]["part_confidence"]  # as 0.1.0 stored it
    table[1]["part_fit"] = 0.4
    bpy.ops.part.recount()
    assert panel.summary.unsure == 2
    bpy.ops.part.select_poor_fits()
    assert (set(bpy.context.selected_objects), bpy.context.active_object) == (set(table[:2]), table[1])
    panel.poor_fit = 50
    bpy.ops.part.lock(which="GOOD")
    assert [bool(obj.get("part_locked")) for obj in table] == [True, False, True, True]


def test_colours_go_on_the_result_alone_and_come_off_again(kit, table):
    def others():
        objects = [*kit.objects, bpy.data.objects["Target"]]
        return [(obj.color[:], list(obj.keys()), len(obj.material_slots)) for obj in objects], [
            each.diffuse_color[:] for each in bpy.data.materials
        ]

    shading = next(a for a in bpy.context.window.screen.areas if a.type == "VIEW_3D").spaces.active.shading
    shading.color_type, table[0].color, table[1]["part_confidence"] = "RANDOM", (0, 1, 0, 0.5), 0.3
    before, own = others(), [obj.color[:] for obj in table]
    bpy.ops.part.colour_by(mode="PART")
    assert table[1].color[:] == table[2].color[:] != table[3].color[:]
    bpy.ops.part.colour_by(mode="FIT")
    assert table[1].color[0] > 0.8 > 0.2 > table[2].color[0] == table[3].color[0]
    assert (shading.color_type, others()) == ("OBJECT", before)
    bpy.ops.part.colour_by(mode="NONE")
    assert (shading.color_type, [obj.color[:] for obj in table]) == ("RANDOM", own)


def test_the_remainder_and_the_target_are_shown_and_hidden(kit, panel):
    target = level((rock("Rock", kit), pose()), (rock("Odd", seed=2), pose(9)))
    assemble()
    assert panel.summary.shows_remainder
    for show in (False, True):
        bpy.ops.part.show_remainder(show=show)
        bpy.ops.part.show_target(show=show)
        assert bpy.data.objects["Target Remainder"].visible_get() == target.visible_get() == show


def test_a_runner_up_takes_one_place_or_all_of_its_kind_and_outlasts_a_redo(addon, kit, panel, table):
    places = [bounds(obj) for obj in table[:3]]
    select(table[0])
    assert not bpy.ops.part.swap.poll()
    bpy.ops.part.find_runners_up()
    assert list(addon.backend.job.session.offer.options)[:2] == ["Post", "Post Thick"]

    bpy.ops.part.swap(part="Post Thick")
    assert names() == ["Post", "Post", "Post Thick", "Top"]
    assert bpy.context.active_object.data == kit.objects["Post Thick"].data
    assert bounds(bpy.context.active_object) == pytest.approx(places[0], abs=0.05)
    assert (panel.summary.approximate, panel.parts["Post Thick"].count) == (1, 1)

    bpy.ops.part.swap(part="Post")
    assert (panel.summary.approximate, names().count("Post")) == (0, 3)
    assert bounds(bpy.context.active_object) == pytest.approx(places[0], abs=1e-4)

    bpy.ops.part.swap(part="Post Thick", all_of_kind=True)
    bpy.ops.part.redo()
    assert names() == ["Post Thick"] * 3 + ["Top"]
    swapped = [bounds(obj) for obj in bpy.data.objects if "part_swapped" in obj]
    assert np.array(sorted(swapped, key=lambda box: box[0, 0])) == pytest.approx(np.array(places), abs=0.05)


def test_a_swap_loses_no_work(table):
    first, edited, locked, _ = table
    edited.modifiers.new("Bevel", "BEVEL")
    locked["part_locked"], first.name = True, "Front Left"
    first.location.z += 7
    place = bounds(first)
    select(edited)
    bpy.ops.part.find_runners_up()
    with pytest.raises(RuntimeError, match="you have changed it"):
        bpy.ops.part.swap(part="Post Thick")
    select(first)
    bpy.ops.part.find_runners_up()
    with pytest.raises(RuntimeError, match="Sofa: not among"):
        bpy.ops.part.swap(part="Sofa")
    bpy.ops.part.swap(part="Post Thick", all_of_kind=True)
    assert names() == ["Post", "Post", "Post Thick", "Top"]
    assert bounds(bpy.data.objects["Front Left"]) == pytest.approx(place, abs=0.05)


def test_the_parts_list_counts_what_is_there_and_a_formula_stays_text(kit, panel, tmp_path):
    formula, plain = rock("=SUM(A1)", kit), rock("岩, large", kit, seed=1)
    rock("Unused", kit, seed=2)
    level((formula, pose()), (plain, pose(5)), (plain, pose(10)), (plain, pose(15)))
    bpy.ops.part.recount()
    panel.parts["=SUM(A1)"].is_limited, panel.parts["=SUM(A1)"].stock = True, 4
    bpy.data.objects.remove(next(obj for obj in assemble() if obj.data == plain.data))
    bpy.ops.part.recount()
    assert [(row.name, row.count) for row in panel.parts] == [
        ("岩, large", 2),
        ("=SUM(A1)", 1),
        ("Unused", 0),
    ]
    bpy.ops.part.export_parts_list(filepath=str(tmp_path / "Stück liste"))
    assert list(csv.reader((tmp_path / "Stück liste.csv").read_text("utf-8-sig").splitlines())) == [
        ["part", "count", "mean_fit", "lowest_fit", "stock", "lowest_confidence"],
        ["'=SUM(A1)", "1", "1.0000", "1.0000", "4", "1.0000"],
        ["岩, large", "2", "1.0000", "1.0000", "", "1.0000"],
    ]
    with pytest.raises(RuntimeError, match="No such file or directory"):
        bpy.ops.part.export_parts_list(filepath=str(tmp_path / "absent" / "list.csv"))


def test_the_demo_is_a_scene_of_its_own_whose_chair_is_rebuilt_swapped_and_redone(addon):
    own = bpy.context.scene
    bpy.ops.part.add_demo()
    scene = bpy.context.window.scene
    assert scene != own and not own.objects
    with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
        bpy.ops.part.assemble()
        panel = scene.assemble_from_library
        used = {row.name: row.count for row in panel.parts if row.count}
        assert used == {"Leg Turned": 4, "Stretcher": 4, "Post": 2, "Rail": 2, "Seat Square": 1}
        assert (panel.summary.coverage > 0.98, panel.summary.bodies, panel.summary.stands) == (True, 1, True)

        result = bpy.data.collections["Chair Assembly"].objects
        select(next(obj for obj in result if obj["part_name"] == "Leg Turned"))
        bpy.ops.part.find_runners_up()
        bpy.ops.part.swap(part="Leg Tapered", all_of_kind=True)
        swapped = [obj for obj in result if "part_swapped" in obj]
        legs = triangles(swapped)
        bpy.ops.part.redo()
        used["Leg Tapered"] = used.pop("Leg Turned")
        assert {row.name: row.count for row in panel.parts if row.count} == used
        assert_same_surface(swapped, legs)
