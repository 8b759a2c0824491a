"""What no part explains comes back as a mesh, so that result plus remainder is the whole target."""

import bpy
import numpy as np
import pytest

from part_core import protocol
from part_core.assembly import Assembly, Placement
from tests.blender_addon.looks import assert_looks_like, box, corners, dressed, level, polygons, pose
from tests.blender_addon.scenes import (
    POSES,
    assemble,
    inventory,
    link,
    mesh_object,
    rock,
    select,
    start,
    wait,
)


@pytest.fixture
def part(kit):
    return dressed(rock("Rock", kit), "Granite")


def remainder():
    return bpy.data.collections["Target Assembly"].objects["Target Remainder"]


def statue(name="Statue", collection=None, uv="UVMap", **attributes):
    """Smooth, with a sharp edge, a flat face, two materials and colours; and like no part."""
    mesh = dressed(box(name, (1, 2, 3), collection, **attributes), "Bronze", "Patina", uv=uv).data
    mesh.shade_smooth()
    mesh.polygons[2].use_smooth, mesh.edges[3].use_edge_sharp = False, True
    rng = np.random.default_rng(0)
    for layer, kind, domain in (("Dirt", "FLOAT_COLOR", "POINT"), ("Paint", "BYTE_COLOR", "CORNER")):
        colours = mesh.color_attributes.new(layer, kind, domain).data
        colours.foreach_set("color", rng.random(4 * len(colours)))
    mesh.color_attributes.default_color_name = "Paint"
    return bpy.data.objects[name]


def colours(mesh, name):
    return sorted(element.color[:] for element in mesh.color_attributes[name].data)


def placed_with(addon, left, placements=(), match="exact"):
    """The remainder for a result of the test's own choosing."""
    job = wait(start(addon, match=match, proposers=("exact",)))
    protocol.write_result(job.folder, 0, Assembly(tuple(placements), 0.5, np.array(left)))
    job.place(bpy.context)
    return remainder()


def test_the_remainder_keeps_polygons_materials_uvs_colours_and_shading(part):
    source = statue()
    target = level((source, pose(0, 9)), (part, POSES[0]), (part, POSES[1]))
    target.data.color_attributes.default_color_name = "Paint"
    frame = POSES[1]
    target.data.transform(frame.inverted())
    target.matrix_world = frame
    before = corners([target])

    result = assemble()
    assert len(result) == 3
    assert_looks_like(result, before)
    assert np.array_equal(corners([target]), before)
    mesh = remainder().data
    assert [len(face.vertices) for face in mesh.polygons] == [4] * 6
    assert [(uv.name, uv.active_render) for uv in mesh.uv_layers] == [("Lightmap", False), ("UVMap", True)]
    assert {uv.vector[:] for uv in mesh.uv_layers["Lightmap"].uv} == {(0.25, 0.25)}
    assert [colours(mesh, name) for name in ("Dirt", "Paint")] == [
        colours(source.data, n) for n in ("Dirt", "Paint")
    ]
    assert mesh.color_attributes.default_color_name == "Paint"
    assert sum(edge.use_edge_sharp for edge in mesh.edges) == 1 or bpy.app.version < (4, 5)
    assert np.allclose(remainder().matrix_world, target.matrix_world, atol=1e-5)
    assert mesh.texspace_size[:] == pytest.approx(target.data.texspace_size[:])
    assert remainder().visible_get() and not remainder().hide_render
    assert not mesh.validate()


def test_there_is_none_when_nothing_is_left(part):
    level((part, POSES[0]))
    assemble()
    assert "Target Remainder" not in {*bpy.data.objects.keys(), *bpy.data.meshes.keys()}


def test_smooth_shading_stays_as_it_was_along_the_cut(addon, part):
    target = select(statue("Target"))
    assert_looks_like(
        [placed_with(addon, [0, 1, 6, 7])], corners([target]).reshape(6, 4, -1)[[0, 3]].reshape(8, -1)
    )


def test_a_partly_explained_polygon_leaves_only_its_other_triangles(kit):
    polygons("Shard", [(0, 0, 0), (3, 0, 0), (2, 1, 0)], [(0, 1, 2)], kit)
    points = [(0, 0, 0), (3, 0, 0), (2, 1, 0), (-1, 3, 0)]
    target = select(dressed(polygons("Target", points, [(0, 1, 2, 3)]), "Glass"))
    assert [face.vertices[:] for face in target.data.loop_triangles] == [(0, 1, 2), (0, 2, 3)]
    assert len(assemble()) == 2
    rows = corners([remainder()])
    assert rows[:, :3].tolist() == [[0, 0, 0], [2, 1, 0], [-1, 3, 0]]
    assert rows[:, 12:14].tolist() == [[0, 0], [2, 1], [-1, 3]]


def test_a_polygon_with_a_triangle_without_area_stays_whole(addon, part):
    target = select(polygons("Target", [(0, 0, 0), (1, 0, 0), (1, 0, 0), (2, 2, 0), (0, 3, 0)], [range(5)]))
    left = [face.index for face in target.data.loop_triangles if face.area]
    assert len(left) == 2
    assert [len(face.vertices) for face in placed_with(addon, left).data.polygons] == [5]


def test_a_target_of_instances_leaves_one_mesh_that_looks_like_them(part):
    pile = bpy.data.collections.new("Pile")
    link("Known", part.data, pile, location=(0, -5, 0))
    statue("Mirrored", pile, scale=(-1, 2, 1), location=(5, 0, 0))
    statue("Other UVs", pile, uv="st", rotation_euler=(1, 2, 3))
    box("Bare", 1, pile, location=(0, 7, 0))
    target = link("Target", None, instance_type="COLLECTION", instance_collection=pile, matrix_world=POSES[1])
    result = assemble(select(target).name)
    assert (len(result), len(remainder().data.polygons)) == (2, 18)
    assert_looks_like(result, corners([target]))
    assert not remainder().data.validate()


def test_modifiers_and_a_mirrored_sheared_transform_are_in_the_remainder(part):
    stretch = link("Stretch", None, scale=(-3, 1, 1))
    target = select(statue("Target", parent=stretch, rotation_euler=(0, 0.4, 0.7)))
    target.modifiers.new("Smooth", "SUBSURF")
    assert_looks_like(assemble(), corners([target]))
    assert len(remainder().data.polygons) == 24


@pytest.mark.parametrize("change", ["edited", "deleted"])
def test_it_is_cut_from_the_target_as_it_was_when_the_job_began(addon, part, change):
    target = level((statue(), pose(0, 9)), (part, POSES[1]))
    before, job = corners([target]), start(addon)
    if change == "edited":
        target.data.clear_geometry()
        target.location.x = 7
    else:
        bpy.data.batch_remove([target.data, target])
    bpy.data.materials["Bronze"].name = "Brass"
    wait(job).place(bpy.context)
    assert_looks_like(bpy.data.collections["Target Assembly"].objects, before)


def test_a_cloud_leaves_its_points_with_their_colours(addon, part):
    points = np.random.default_rng(0).random((50, 3)).astype(np.float32)
    scan = select(mesh_object("Target", points, []))
    layer = scan.data.color_attributes.new("Scan", "FLOAT_COLOR", "POINT")
    layer.data.foreach_set("color", np.column_stack([points, np.ones(50)]).ravel())
    mesh = placed_with(addon, [3, 7, 49]).data
    assert [list(vertex.co) for vertex in mesh.vertices] == points[[3, 7, 49]].tolist()
    assert [list(point.color[:3]) for point in mesh.color_attributes["Scan"].data] == points[
        [3, 7, 49]
    ].tolist()


@pytest.mark.parametrize("proposers", [["geometric"], ["geometric", "exact"], []])
def test_the_remainder_shows_whatever_was_placed(addon, part, proposers):
    select(statue("Target"))
    placements = [Placement("Rock", np.eye(4), 0.9, proposer) for proposer in proposers]
    obj = placed_with(addon, [0], placements, match="auto")
    assert obj.visible_get() and not obj.hide_render


def test_remainders_of_several_targets_each_have_their_own_mesh_and_place(addon, part):
    targets = [statue("A", location=(1, 0, 0)), dressed(rock("B", seed=3, location=(0, 4, 0)), "Moss")]
    select(*targets)
    job, before = wait(start(addon, match="auto", proposers=("exact",))), inventory()[0]
    for number, target in enumerate(job.snapshot.targets):
        whole = np.arange(len(target.shape.faces))
        protocol.write_result(
            job.folder, number, Assembly((Placement("Rock", np.eye(4), 1, "learned"),), 0, whole)
        )
    job.place(bpy.context)
    assert inventory()[0] - before == {"Rock.001", "Rock.002", "A Remainder", "B Remainder"}
    for target in targets:
        obj = bpy.data.objects[f"{target.name} Remainder"]
        assert_looks_like([obj], corners([target]))
