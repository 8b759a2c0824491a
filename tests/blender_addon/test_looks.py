"""Materials and UVs choose among equal shapes, and scaled or mirrored copies look like their target."""

import math

import bpy
import numpy as np
import pytest
from mathutils import Matrix

from benchmarks import blender_level
from benchmarks.in_blender import MAX_DIFFERENT, SAME_COLOUR, share_that_differs
from part_core.shape import Shape
from tests.blender_addon.looks import assert_looks_like, box, corners, dressed, level, material, pose
from tests.blender_addon.scenes import POSES, assemble, joined, link, node_modifier, rock, select, triangles

QUARTER = math.pi / 2


def sent(addon):
    context = bpy.context
    return (
        addon.scene.read.read(context, context.selected_objects, bpy.data.collections["Kit"]).targets[0].shape
    )


def test_a_welded_floor_of_symmetric_tiles_keeps_each_texture_s_turn(kit):
    tile = dressed(box("Tile", (1, 1, 0.1), kit), "Marble")
    wall = dressed(box("Wall", (1, 0.2, 2), kit, location=(0, 0.4, 1.05)), "Brick", "Plaster")
    bpy.context.view_layer.update()
    floor = [(tile, pose(x, y, turn=(x + 2 * y) * QUARTER)) for x in range(4) for y in range(3)]
    placed = floor + [(wall, pose(x, 2)) for x in range(4)]
    unwelded = corners([level(*placed, name="Unwelded")])
    assert len(level(*placed, weld=True).data.vertices) < 8 * len(placed) / 2

    result = assemble(match="auto")
    assert_looks_like(result, unwelded)
    assert [obj["part_exact"] for obj in result] == [True] * 16
    assert bpy.context.scene.assemble_from_library.summary.approximate == 0


def test_equal_shapes_are_told_apart_by_materials_of_the_mesh_or_the_object(kit):
    oak, pine = (dressed(box(name, (1, 2, 3), kit), name) for name in ("Oak", "Pine"))
    painted = link("Painted", oak.data, kit)
    painted.material_slots[0].link = "OBJECT"
    painted.material_slots[0].material = material("Paint")
    stand_in = dressed(box("Stand-in", (1, 2, 3)), "Paint")
    target = level((pine, pose(0)), (stand_in, pose(5)), (oak, pose(10)), (pine, pose(15)))

    def names(result):
        assert_looks_like(result, corners([target]))
        return [obj["part_name"] for obj in sorted(result, key=lambda obj: obj.location.x)]

    assert names(assemble()) == ["Pine", "Painted", "Oak", "Pine"]
    bpy.data.collections["Target Assembly"].name = "Earlier"
    oak.data.materials[0], pine.data.materials[0] = (
        material("Pine"),
        material("Oak"),
    )  # the same worker sees it
    assert names(assemble()) == ["Oak", "Painted", "Pine", "Oak"]


def test_of_parts_that_look_alike_the_least_turned_is_placed(kit):
    standing = box("Standing", (1, 2, 3), kit)
    lying = box("Lying", (3, 2, 1), kit)
    level((lying, pose(0)), (standing, pose(9)))
    result = sorted(assemble(), key=lambda obj: obj.location.x)
    assert [obj["part_name"] for obj in result] == ["Lying", "Standing"]
    assert np.allclose([obj.rotation_euler for obj in result], 0, atol=1e-5)


def test_a_mirrored_object_s_uvs_and_materials_follow_its_reversed_faces(addon, kit):
    rock("Rock", kit)
    target = select(dressed(box("Target", (1, 2, 3), scale=(-1, 1, 1)), *"ABCDEF"))
    target.data.materials[1] = None
    shape = sent(addon)
    a, b, c = shape.triangles().transpose(1, 0, 2)
    assert (np.einsum("ij,ij->i", np.cross(b - a, c - a), a) > 0).all()
    assert shape.uv == pytest.approx(shape.triangles() @ [[-1, 0], [0, 1], [0.37, 0.61]], abs=1e-6)
    assert [shape.materials[index] for index in shape.material[::2]] == ["A", "", *"CDEF"]


def test_a_material_that_geometry_nodes_set_is_read(addon, kit):
    rock("Rock", kit)
    target = select(box("Target", 1))
    assert (sent(addon).materials, sent(addon).uv) == ((), None)
    _, (node,) = node_modifier(target, "GeometryNodeSetMaterial")
    node.inputs["Material"].default_value = material("Rust")
    shape = sent(addon)
    assert [shape.materials[index] for index in shape.material] == ["Rust"] * 12


@pytest.mark.parametrize(
    ("scale", "keywords"),
    [
        ((2.5, 2.5, 2.5), {"scale": "uniform"}),
        ((-1, 1, 1), {"mirror": True}),
        ((2, 0.7, 1.3), {"scale": "stretch"}),
        ((2, -0.7, 1.3), {"scale": "stretch", "mirror": True}),
    ],
)
@pytest.mark.parametrize("turn", [0, 0.6])
def test_scaled_mirrored_and_sheared_copies_look_like_the_target(kit, scale, keywords, turn):
    part = dressed(rock("Rock", kit, rotation_euler=(0, 0, turn)), "Granite", "Moss")
    bpy.context.view_layer.update()
    target = level((part, POSES[0] @ pose(scale=scale)), (part, POSES[1]))
    result = assemble(**keywords)
    assert_looks_like(result, corners([target]))
    assert [obj.data for obj in result if obj.data] == [part.data] * 2
    is_sheared = bool(turn) and keywords.get("scale") == "stretch"
    assert sum(obj.type == "EMPTY" for obj in result) == is_sheared


def test_mirrored_and_sheared_copies_and_the_remainder_render_like_the_target(kit, tmp_path):
    kit.name = "Unused"
    surfaces = [triangles([rock("Source", seed=seed)]).reshape(-1, 3) for seed in (1, 2)]
    part, unknown = blender_level.kit([Shape(str(n), s, np.arange(len(s))) for n, s in enumerate(surfaces)])
    part.rotation_euler.z = 0.6
    bpy.context.view_layer.update()
    poses = (pose(scale=(-1, 1, 1)), pose(0, 0.5, scale=(1.5, -0.7, 2)))
    target = level(*((part, matrix) for matrix in poses), (unknown, pose(-2, -1)))
    bpy.data.objects.remove(unknown)
    result = assemble(scale="stretch", mirror=True)
    assert sorted(obj.type for obj in result) == ["EMPTY", "MESH", "MESH", "MESH"]

    blender_level.set_up_render([target], 160)
    pictures = [tmp_path / f"{name}.png" for name in ("target", "result", "parts")]
    parts = [obj for obj in result if "part_name" in obj]
    for path, shown in zip(pictures, ([target], result, parts), strict=True):
        blender_level.render(shown, path)
    whole, without_remainder = (share_that_differs(pictures[0], path, SAME_COLOUR) for path in pictures[1:])
    assert whole < MAX_DIFFERENT < without_remainder


def test_a_stretched_part_takes_its_turned_children_along(kit):
    body = dressed(rock("Body", kit, seed=1), "Steel")
    lid = dressed(
        rock("Lid", kit, seed=2, parent=body, location=(0, 0, 2), rotation_euler=(0.3, 0, 0.8)), "Tin"
    )
    bpy.context.view_layer.update()
    matrix = POSES[1] @ Matrix.Diagonal((-1.5, 1, 2, 1))
    target = level((body, matrix), (lid, matrix))
    assert_looks_like(assemble(scale="stretch", mirror=True), corners([target]))


def test_approximate_placements_are_marked_and_counted(kit):
    first, second = rock("First", kit, seed=1), rock("Second", kit, seed=2)
    worn = joined(second, name="Worn", poses=POSES[1:])
    worn.modifiers.new("Remesh", "REMESH").voxel_size = 0.04
    worn = link(
        "Remeshed", bpy.data.meshes.new_from_object(worn.evaluated_get(bpy.context.evaluated_depsgraph_get()))
    )
    level((first, pose()), (worn, pose()))
    result = assemble(match="auto", proposers={"exact", "geometric"})
    marks = {obj["part_name"]: obj["part_exact"] for obj in result if "part_name" in obj}
    assert marks == {"First": True, "Second": False}
    summary = bpy.context.scene.assemble_from_library.summary
    assert (summary.instances, summary.approximate) == (2, 1)
