"""Scenes as artists have them: the result must show what the target shows.

A test named `row_N` is for that row of the table "How a scene is read" in docs/blender-scenes.md.
"""

import bmesh
import bpy
import numpy as np
import pytest
from mathutils import Matrix

from tests.blender_addon.scenes import (
    POSES,
    assemble,
    assert_same_surface,
    inventory,
    joined,
    link,
    mesh_object,
    node_modifier,
    reopen,
    rock,
    select,
    triangles,
)


def assert_rebuilds(target, **keywords):
    result = assemble(target.name, **keywords)
    assert_same_surface(result, triangles([target]))
    return result


def exported(addon):
    """The job that the add-on would send."""
    context = bpy.context
    return addon.scene.read.read(context, context.selected_objects, bpy.data.collections["Kit"])


@pytest.mark.parametrize("hidden", ["excluded", "collection disabled", "object disabled", "not in the scene"])
def test_a_hidden_kit_keeps_its_modifiers_and_scale_after_reopening(kit, tmp_path, hidden):
    part = rock("Rock", kit, scale=(2, 1, 0.5))
    part.modifiers.new("Array", "ARRAY").relative_offset_displace = (1.2, 0.3, 0)
    joined(part)
    bpy.context.view_layer.layer_collection.children["Kit"].exclude = hidden == "excluded"
    kit.hide_viewport = hidden == "collection disabled"
    part.hide_viewport = hidden == "object disabled"
    if hidden == "not in the scene":
        kit.use_fake_user = True
        bpy.context.scene.collection.children.unlink(kit)
    reopen(tmp_path / "hidden.blend")
    objects, meshes, collections, trees = inventory()

    result = assert_rebuilds(bpy.data.objects["Target"])
    assert [(obj.data.name, len(obj.modifiers)) for obj in result] == [("Rock", 1)] * 2
    assert inventory() == [
        objects | {o.name for o in result},
        meshes,
        collections | {"Target Assembly"},
        trees,
    ]
    assert not bpy.data.objects["Rock"].visible_get()


@pytest.mark.parametrize("scale", [(0.01, 0.01, 0.01), (-1, 2, 1)])
def test_a_part_is_matched_at_its_visible_size_and_stays_untouched(kit, scale):
    part = rock("Rock", kit, scale=scale, location=(3, 4, 5), rotation_euler=(1, 2, 3))
    before = triangles([part])
    assert {obj.data for obj in assert_rebuilds(joined(part))} == {part.data}
    assert np.array_equal(triangles([part]), before)


def test_a_stretched_target_gets_plain_unparented_parts(kit):
    target = joined(rock("Rock", kit))
    stretch = Matrix.LocRotScale((1, 2, 3), POSES[0].to_quaternion(), (3, -1, 0.5))
    target.data.transform(stretch.inverted())
    target.matrix_world = stretch
    for obj in assert_rebuilds(target):
        assert obj.parent is None
        assert obj.scale[:] == pytest.approx((1, 1, 1), abs=1e-4)


def test_a_sheared_part_keeps_its_shear(kit):
    part = rock("Rock", kit, parent=link("Stretch", None, scale=(3, 1, 1)), rotation_euler=(0, 0.4, 0.7))
    assert_rebuilds(joined(part))


def test_shape_keys_count(kit):
    part = rock("Rock", kit)
    part.shape_key_add(name="Basis")
    key = part.shape_key_add(name="Spike")
    key.data[0].co *= 2
    key.value = 0.7
    assert {obj.data for obj in assert_rebuilds(joined(part))} == {part.data}


def test_a_modifier_that_refers_to_another_object_is_baked_into_one_shared_mesh(kit):
    part = rock("Rock", kit)
    part.data.materials.append(bpy.data.materials.new("Stone"))
    part.modifiers.new("Mirror", "MIRROR").mirror_object = link("Plane", None, location=(-0.5, 0, 0))
    target = joined(part)
    kit.hide_viewport = True
    first, second = assert_rebuilds(target)
    assert first.data == second.data != part.data
    assert list(first.data.materials) == [bpy.data.materials["Stone"]]
    assert (len(first.modifiers), len(part.modifiers)) == (0, 1)


def test_baking_keeps_the_instances_that_geometry_nodes_make(kit):
    part = mesh_object("Scatter", [(0, 0, 0), (0, 3, 1)], [], kit)
    tree, (scatter,) = node_modifier(part, "GeometryNodeInstanceOnPoints")
    info = tree.nodes.new("GeometryNodeObjectInfo")
    info.transform_space = "RELATIVE"
    info.inputs["Object"].default_value = rock("Pebble", location=(1, 0, 0))
    tree.links.new(info.outputs["Geometry"], scatter.inputs["Instance"])
    assert_rebuilds(joined(part))
    assert bpy.data.node_groups.keys() == ["Nodes"]


def test_collection_instances_work_as_part_and_as_target(kit):
    pile = bpy.data.collections.new("Pile")
    rock("A", pile, seed=1)
    rock("B", pile, seed=2, location=(0, 2, 0))
    link("Part", None, kit, instance_type="COLLECTION", instance_collection=pile)
    target = link("Target", None, instance_type="COLLECTION", instance_collection=pile, matrix_world=POSES[1])
    (copy,) = assert_rebuilds(select(target))
    assert copy.instance_collection == pile


def test_instances_of_geometry_nodes_count_once_each(addon, kit):
    pebble = rock("Pebble", kit)
    target = select(mesh_object("Target", [(0, 0, 0), (0, 3, 1), (4, 0, 0)], []))
    tree, (scatter,) = node_modifier(target, "GeometryNodeInstanceOnPoints")
    info = tree.nodes.new("GeometryNodeObjectInfo")
    info.inputs["Object"].default_value = pebble
    tree.links.new(info.outputs["Geometry"], scatter.inputs["Instance"])
    assert [obj.data for obj in assert_rebuilds(target)] == [pebble.data] * 3


@pytest.mark.parametrize("factor", [100, 1 / 1000, 25.4])
def test_a_difference_in_units_is_named_and_one_button_fits_it(addon, kit, factor):
    part = rock("Rock", kit)
    target = joined(part)
    target.data.transform(Matrix.Scale(factor, 4))
    panel, before = bpy.context.scene.assemble_from_library, inventory()
    panel.library, panel.match = kit, "exact"
    with pytest.raises(RuntimeError, match=f"it seems {max(factor, 1 / factor):,g} times too"):
        bpy.ops.part.assemble()
    assert inventory() == before
    assert addon.backend.job.session.units == pytest.approx(factor, rel=1e-3)

    assert bpy.ops.part.fit_units() == {"FINISHED"}
    result = list(bpy.data.collections["Target Assembly"].objects)
    assert_same_surface(result, triangles([target]), tolerance=1e-3 * factor)
    assert (panel.summary.units, addon.backend.job.session.units) == (pytest.approx(factor, rel=1e-3), 0)
    assert part.scale[:] == (1, 1, 1)

    result[0]["part_locked"] = True
    bpy.ops.part.redo()
    assert_same_surface(result[0].users_collection[0].objects, triangles([target]), tolerance=1e-3 * factor)


def test_a_bevelled_curve_counts_once(addon, kit):
    curve = bpy.data.curves.new("Pipe", "CURVE")
    curve.dimensions, curve.bevel_depth, curve.bevel_resolution = "3D", 0.2, 1
    points = curve.splines.new("POLY").points
    points.add(2)
    points.foreach_set("co", [0, 0, 0, 1, 1, 0.2, 0, 1, 1.5, 2, 0.7, 1])
    target = joined(link("Pipe", curve, kit))
    assert len(exported(addon).parts[0].shape.faces) == 2 * 6 * 2  # segments, sides, triangles
    assert {obj.data for obj in assert_rebuilds(target)} == {curve}


def test_a_root_and_its_children_are_one_part_and_helpers_only_come_along(kit):
    root = link("Crate", None, kit, location=(0, 5, 0), scale=(1, 2, 1))
    body = rock("Body", kit, seed=1, parent=root, rotation_euler=(0.2, 0.3, 0.4))
    lid = rock("Lid", kit, seed=2, parent=body, location=(0, 0, 1.5))
    rock("UCX_Body_01", kit, seed=3, parent=root, hide_render=True)
    rock("Body_LOD1", kit, seed=4, parent=root)
    rock("Spare", kit, seed=5, parent=root, hide_viewport=True)
    target = joined(body, lid)

    result = assemble()
    assert len(result) == 2 * 6
    assert sum(obj.parent is None for obj in result) == 2
    assert_same_surface([obj for obj in result if obj.data in (body.data, lid.data)], triangles([target]))
    assert [obj.hide_render for obj in result if obj.name.startswith("UCX_")] == [True, True]


def test_a_boolean_cutter_is_a_part_only_while_it_is_shown_solid(addon, kit):
    part = rock("Rock", kit)
    part.modifiers.new("Cut", "BOOLEAN").object = rock("Cutter", kit, seed=1, location=(0.8, 0, 0))
    target = joined(part)
    assert [found.shape.name for found in exported(addon).parts] == ["Cutter", "Rock"]
    bpy.context.view_layer.layer_collection.children["Kit"].exclude = True
    assert len(exported(addon).parts) == 2
    bpy.data.objects["Cutter"].display_type = "WIRE"
    assert [found.shape.name for found in exported(addon).parts] == ["Rock"]
    assert_rebuilds(target)


def link_kit_from(path, kit):
    source = rock("Rock", seed=1)
    mesh = source.data
    bpy.data.libraries.write(str(path), {source})
    bpy.data.batch_remove([source, mesh])
    with bpy.data.libraries.load(str(path), link=True) as (_, loaded):
        loaded.objects = ["Rock"]
    kit.objects.link(loaded.objects[0])
    return loaded.objects[0]


def test_a_linked_part_is_told_from_a_local_one_of_the_same_name(kit, tmp_path):
    linked = link_kit_from(tmp_path / "rocks.blend", kit)
    assert rock("Rock", kit, seed=2).name == linked.name
    assert {obj.data for obj in assert_rebuilds(joined(linked))} == {linked.data}


def test_a_missing_linked_file_is_named(kit, tmp_path):
    joined(link_kit_from(tmp_path / "rocks.blend", kit))
    (tmp_path / "rocks.blend").unlink()
    reopen(tmp_path / "scene.blend")
    with pytest.raises(RuntimeError, match=r"Rock: it is linked from .*rocks\.blend"):
        assemble()


def test_a_scene_far_from_the_origin_loses_no_detail(addon, kit):
    part = rock("Rock", kit, scale=(0.01, 0.01, 0.01))
    target = joined(part, poses=POSES[:1])
    near = exported(addon)
    part.location, target.location = (-3e4, 0, 0), (2e4, 1e4, 0)
    far = exported(addon)
    assert np.array_equal(far.targets[0].shape.vertices, near.targets[0].shape.vertices)
    assert np.array_equal(far.parts[0].shape.vertices, near.parts[0].shape.vertices)
    assert_same_surface(assemble(), triangles([target]), tolerance=2e-3)  # float32 steps by 2 mm out there


def test_edits_count_while_still_in_edit_mode(kit):
    target = joined(rock("Rock", kit))
    expected = triangles([target]) + np.array([0, 0, 4])
    bpy.ops.object.mode_set(mode="EDIT")
    edited = bmesh.from_edit_mesh(target.data)
    bmesh.ops.translate(edited, verts=edited.verts, vec=(0, 0, 4))
    bmesh.update_edit_mesh(target.data)
    assert_same_surface(assemble(), expected)


def test_the_target_and_earlier_results_are_left_out_of_the_library(addon, kit):
    target = joined(rock("Rock", kit))
    kit.objects.link(target)
    assert len(assert_rebuilds(target)) == 2
    kit.children.link(bpy.data.collections["Target Assembly"])
    link("Lamp", bpy.data.lights.new("Lamp", "POINT"), kit)
    mesh_object("Nothing", [], [], kit)
    snapshot = exported(addon)
    assert [part.shape.name for part in snapshot.parts] == ["Rock"]
    assert snapshot.warnings == ("Nothing: no faces or points, so it is left out",)


@pytest.mark.parametrize("form", ["vertices", "point cloud object", "points from nodes"])
def test_a_scan_without_faces_is_a_target(kit, form):
    if form == "point cloud object" and bpy.app.version < (4, 5):
        pytest.skip("this Blender cannot convert a mesh to a point cloud")
    part = rock("Rock", kit)
    rock("Decoy", kit, seed=1, scale=(1, 0.5, 2))
    surface = triangles([joined(part, name="Truth", poses=POSES[:1])])
    rng = np.random.default_rng(0)
    areas = np.linalg.norm(np.cross(surface[:, 1] - surface[:, 0], surface[:, 2] - surface[:, 0]), axis=1)
    chosen = surface[rng.choice(len(surface), 10_000, p=areas / areas.sum())]
    points = np.einsum("nc,ncx->nx", rng.dirichlet(np.ones(3), len(chosen)), chosen)
    scan = select(mesh_object("Target", points, []))
    if form == "points from nodes":
        node_modifier(scan, "GeometryNodeMeshToPoints")
    if form == "point cloud object":
        bpy.ops.object.convert(target="POINTCLOUD")
        assert scan.type == "POINTCLOUD"
    assert_same_surface(assemble(match="auto"), surface, tolerance=0.03)


def test_a_copy_keeps_materials_and_pivot_but_nothing_that_would_move_or_hide_it(kit):
    part = rock("Rock", kit, parent=link("Shelf", None, location=(0, 0, 7)), delta_scale=(2, 2, 2))
    part.data.materials.append(None)
    part.material_slots[0].link = "OBJECT"
    part.material_slots[0].material = bpy.data.materials.new("Moss")
    part.keyframe_insert("location")
    part.constraints.new("COPY_ROTATION").target = link("Compass", None, rotation_euler=(0, 1, 0))
    part.hide_render = part.hide_select = True
    target = joined(part)

    result = assemble()
    bpy.context.scene.frame_set(20)
    assert_same_surface(result, triangles([target]))
    for obj in result:
        assert (obj.data, obj.material_slots[0].material.name) == (part.data, "Moss")
        assert not (obj.parent or obj.animation_data or obj.constraints or obj.hide_render or obj.hide_select)
    assert part.parent and part.animation_data and part.constraints and part.hide_render
