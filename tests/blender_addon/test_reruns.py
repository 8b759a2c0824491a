"""Running again replaces only what the last run made and the artist has left alone."""

from collections import Counter

import bpy
import pytest
from mathutils import Matrix

from tests.blender_addon.looks import box, level, material, pose
from tests.blender_addon.scenes import (
    assemble,
    assert_same_surface,
    inventory,
    joined,
    link,
    reopen,
    rock,
    select,
    start,
    triangles,
    wait,
)

ROW = [Matrix.Translation((4 * x, 0, 0)) for x in range(3)]


@pytest.fixture
def target(kit):
    panel = bpy.context.scene.assemble_from_library
    panel.library, panel.match = kit, "exact"
    return joined(rock("Rock", kit), poses=ROW)


def instances(name="Target Assembly"):
    found = [obj for obj in bpy.data.collections[name].objects if "part_name" in obj]
    return sorted(found, key=lambda obj: obj.matrix_world.translation.x)


def uids(objects):
    return {obj.session_uid for obj in objects}


def own_mesh(obj):
    obj.data = obj.data.copy()
    obj.data.vertices[0].co.z += 0.01


def own_material(obj):
    obj.material_slots[0].link = "OBJECT"
    obj.material_slots[0].material = material("Gold")


def refile(obj):
    obj.users_collection[0].objects.unlink(obj)
    bpy.context.scene.collection.objects.link(obj)


TOUCHES = {
    "locked": lambda obj: obj.__setitem__("part_locked", True),
    "nudged": lambda obj: setattr(obj.location, "z", obj.location.z + 0.05),
    "scaled": lambda obj: setattr(obj, "scale", (1, 1, 1.1)),
    "renamed": lambda obj: setattr(obj, "name", "Mine"),
    "edited": own_mesh,
    "parented": lambda obj: setattr(obj, "parent", link("Handle", None)),
    "given a child": lambda obj: link("Lamp", None, parent=obj),
    "given a modifier": lambda obj: obj.modifiers.new("Bevel", "BEVEL"),
    "modifier changed": lambda obj: setattr(obj.modifiers[0], "min_vertices", 5),
    "given a material": own_material,
    "given a colour": lambda obj: setattr(obj, "color", (1, 0, 0, 1)),
    "given a property": lambda obj: obj.__setitem__("part_number", 7),
    "animated": lambda obj: obj.keyframe_insert("location"),
    "constrained": lambda obj: obj.constraints.new("LIMIT_SCALE"),
    "aimed at": lambda obj: setattr(link("Eye", None).constraints.new("TRACK_TO"), "target", obj),
    "not rendered": lambda obj: setattr(obj, "hide_render", True),
    "linked elsewhere too": lambda obj: bpy.context.scene.collection.objects.link(obj),
    "moved elsewhere": refile,
}


def test_each_kind_of_touch_keeps_an_instance_and_its_place_is_not_filled_again(kit, tmp_path):
    part = rock("Rock", kit)
    part.data.materials.append(material("Stone"))
    part.modifiers.new("Triangulate", "TRIANGULATE")
    joined(part, poses=[Matrix.Translation((4 * x, 0, 0)) for x in range(len(TOUCHES) + 2)])
    assemble()
    for (touch, change), obj in zip(TOUCHES.items(), instances(), strict=False):
        change(obj)
        obj.id_properties_ui("part_fit").update(description=touch)  # a label that is no touch itself
    reopen(tmp_path / "touched.blend")
    before = {
        obj.session_uid: obj.id_properties_ui("part_fit").as_dict().get("description")
        for obj in bpy.data.objects
        if "part_fit" in obj
    }

    assemble()
    now = uids(obj for obj in bpy.data.objects if "part_fit" in obj)
    assert {before[uid] for uid in now & before.keys()} == TOUCHES.keys()
    assert len(now) == bpy.context.scene.assemble_from_library.summary.instances == len(TOUCHES) + 2
    assert bpy.context.scene.assemble_from_library.summary.coverage == pytest.approx(1)


def test_an_untouched_result_is_replaced_whole_and_leaves_nothing_behind(kit):
    body = rock("Body", kit, rotation_euler=(0, 0, 0.6))
    body.modifiers.new("Mirror", "MIRROR").mirror_object = link("Plane", None, location=(-0.5, 0, 0))
    lid = rock("Lid", kit, seed=1, parent=body, location=(0, 0, 2))
    whole = joined(body, lid, name="Whole", poses=ROW[:1])
    target = level((whole, pose(scale=(2, 0.7, 1.3))), (whole, pose(12)), (rock("Odd", seed=2), pose(0, 12)))
    first, before = uids(assemble(scale="stretch")), list(map(len, inventory()))
    assert len(first) == 2 * 2 + 1 + 1  # with a holder for the shear, and the remainder
    target.name = "Wall"
    bpy.ops.part.colour_by(mode="FIT")
    bpy.ops.part.show_remainder(show=False)
    bpy.ops.part.assemble(library="Kit", match="exact", scale="stretch")
    result = bpy.data.collections["Target Assembly"].objects
    assert not first & uids(result)
    assert list(map(len, inventory())) == before
    assert "Wall Remainder" in result
    assert_same_surface(result, triangles([target]))


def test_a_duplicate_stays_and_the_place_of_one_that_was_carried_off_is_filled(target):
    assemble()
    first, second, _ = instances()
    twin = first.copy()
    first.users_collection[0].objects.link(twin)
    twin.location.y, second.location.y = 20, 30
    result = assemble()
    assert {twin, second} < set(result)
    assert_same_surface(set(result) - {twin, second}, triangles([target]))


def test_an_edited_remainder_and_the_artist_s_own_objects_stay(kit):
    level((rock("Rock", kit), pose()), (rock("Odd", seed=2), pose(9)))
    assemble()
    collection = bpy.data.collections["Target Assembly"]
    remainder, note = collection.objects["Target Remainder"], link("Note", None, collection)
    remainder.data.vertices[0].co.x += 0.01
    assert {remainder, note} < set(assemble())


def test_a_result_that_is_selected_along_with_its_target_is_no_target(target):
    select(target, *assemble())
    assert len(assemble()) == 3
    assert sorted(bpy.data.collections.keys()) == ["Kit", "Target Assembly"]


def test_a_renamed_result_is_set_aside(target):
    first = uids(assemble())
    bpy.data.collections["Target Assembly"].name = "Variant"
    assert len(assemble()) == 3
    assert uids(bpy.data.collections["Variant"].objects) == first


def test_an_instance_that_is_touched_while_the_job_runs_stays(addon, target):
    assemble()
    job = start(addon)
    instances()[0].name = "Mine"
    wait(job).place(bpy.context)
    assert "Mine" in bpy.data.objects


def test_redo_fills_in_around_the_locked_where_the_result_is_though_the_target_was_moved_aside(target):
    expected = triangles([target])
    assemble()
    first, *others = instances()
    gone = uids(others)
    select(first)
    bpy.ops.part.lock()
    target.location.y = 50
    assert bpy.ops.part.redo() == {"FINISHED"}
    assert instances()[0] == first and not gone & uids(instances())
    assert_same_surface(instances(), expected)
    summary = bpy.context.scene.assemble_from_library.summary
    assert (summary.instances, summary.locked, summary.bodies) == (3, 1, 3)

    bpy.ops.part.lock(which="UNLOCK")
    gone = uids(instances())
    bpy.ops.part.redo()
    assert not gone & uids(instances())


@pytest.mark.parametrize(("stock", "placed"), [(2, 2), (1, 1), (0, 1)])
def test_locked_instances_count_against_the_stock(kit, stock, placed):
    rocks, crate = rock("Rock", kit), box("Crate", (1, 2, 3), kit)
    level(*((rocks, matrix) for matrix in ROW), (crate, pose(20)))
    assemble()
    instances()[0]["part_locked"] = True
    row = bpy.context.scene.assemble_from_library.parts["Rock"]
    row.is_limited, row.stock = True, stock
    assert "Target Remainder" in {obj.name for obj in assemble()}
    assert Counter(obj["part_name"] for obj in instances()) == {"Rock": placed, "Crate": 1}


def test_a_deleted_target_is_not_kept_in_the_file_by_its_result(target, tmp_path):
    assemble()
    bpy.ops.object.delete()
    with pytest.raises(RuntimeError, match="its target, has been deleted"):
        bpy.ops.part.redo()
    reopen(tmp_path / "light.blend")
    assert "Target" not in bpy.data.objects
    assert len(instances()) == 3


@pytest.mark.parametrize("is_rerun", [False, True])
def test_a_job_in_steps_can_be_cancelled_at_any_step_and_leaves_the_scene_as_it_was(addon, kit, is_rerun):
    level((rock("Rock", kit), pose()), (rock("Odd", seed=2), pose(9)))
    if is_rerun:
        assemble()
    job, before = wait(start(addon)), inventory()
    for count in range(1, 100):
        stepper = addon.steps.Stepper(job._placing(bpy.context))
        for _ in range(count):
            if not stepper.is_done:
                stepper._step()
        if stepper.is_done:
            break
        stepper.close()
        assert inventory() == before
    assert 5 < count < 99
    assert len(bpy.data.collections["Target Assembly"].objects) == 2
