"""Scans as sensors make them, under default settings."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from benchmarks import cases, scans, scenes, scoring
from part_core import Assembly, Settings, Shape, assemble, demo
from part_core.assembly import SURE
from part_core.demo.skin import surface_net
from part_core.formats import tables
from part_core.geometry import poses
from part_core.library import Library
from part_core.result import notes
from part_core.target import background, shells
from tests.part_core.shapes import ODD_KIT, TABLE, box, cloud, moved, turned, union

KIT = {shape.name: shape for shape in demo.kit()}
SOFA = replace(
    union(box("", [1.6, 0.8, 0.4], [0, 0, 0.2]), box("", [1.6, 0.2, 0.4], [0, 0.3, 0.6])), name="sofa"
)
DESK = replace(TABLE, name="desk")
HOOK = replace(
    union(box("", [0.3, 0.08, 0.06], [0, 0, 0.03]), box("", [0.06, 0.2, 0.15], [0.12, 0.14, 0.075])),
    name="hook",
)


def judged(result, kit, true, target, tolerance):
    return scoring.judge(
        true, scoring.found_parts(result, {part.name: part for part in kit}), target, tolerance
    )


def at(shape, place, heading=0.0, scale=1.0):
    return shape, poses.join(poses.about_z(heading) * scale, np.array(place, float))


def furnished(true):
    """A closed room of 5 by 4 metres around them, as a mesh."""
    pieces = (replace(shape, vertices=poses.apply(pose, shape.vertices)) for shape, pose in true)
    return union(box("", [5, 4, 2.5], [0, 0, 1.25]), *pieces)


def test_a_photogrammetry_mesh_on_its_ground_is_rebuilt_at_any_angle(chair, library):
    rng, centre = np.random.default_rng(0), (chair.vertices.min(0) + chair.vertices.max(0)) / 2
    radius = np.linalg.norm(chair.vertices - centre, axis=1).max()
    vertices, faces = scans.captured(((chair.vertices - centre) / radius, chair.faces), rng)
    true = [(KIT[p.part], p.matrix[:3]) for p in demo.layout()]
    target, true = cases.tumbled(Shape("capture", vertices * radius + centre, faces), true, rng)
    result = assemble(target, library)
    assert judged(result, demo.kit(), true, target, 0.03 * radius).f1 > 90
    assert result.notes[0] == notes.BACKGROUND and result.ignored > 0.4 and result.structure.stands


def test_things_on_a_table_are_found_among_unknown_ones_in_one_picture():
    rng = np.random.default_rng(0)
    things = scenes.things(cases.whole("", 16, 0), rng)
    target, true = cases.tumbled(*scenes.tabletop(things[:8], things[8:], rng), rng)
    result = assemble(target, things[:8])
    verdict = judged(result, things, true, target, scenes.TOLERANCE)
    assert verdict.f1 > 80 and result.notes[:2] == (notes.BACKGROUND, notes.UNKNOWN) and result.coverage > 0.9
    assert not any(
        p.confidence >= SURE and wrong for p, wrong in zip(result.placements, verdict.wrong, strict=True)
    )


@pytest.mark.parametrize(
    ("form", "rotation", "tilt"), [("cloud", "free", 130), ("cloud", "upright", 8), ("mesh", "upright", 70)]
)
def test_a_tilted_room_gets_its_furniture_and_what_stands_on_that(form, rotation, tilt):
    true = [at(DESK, [1, 0.5, 0], 0.4), at(HOOK, [1.1, 0.4, 0.75], 1), at(SOFA, [-1.2, -1, 0], 3)]
    turn, room = Rotation.from_euler("x", tilt, degrees=True).as_matrix(), furnished(true)
    target = turned(cloud(room, 150_000) if form == "cloud" else room, turn)
    result = assemble(target, [DESK, HOOK, SOFA], Settings(rotation=rotation, match="closest"))
    true = [(shape, turn @ pose) for shape, pose in true]
    assert scoring.same(true, scoring.found_parts(result, {s.name: s for s, _ in true})).any(1).all()
    assert len(result.placements) == 3 and (notes.LEVELLED in result.notes) == (rotation == "upright")


def test_furniture_that_the_library_only_resembles_is_scaled_and_a_ball_is_not():
    true = [at(DESK, [1, 0.5, 0], 0.4, [1.25, 0.9, 1.05]), at(SOFA, [-1.2, -1, 0], 3, [0.8, 1.15, 1.1])]
    ball = trimesh.creation.icosphere(3, 0.35)
    target = cloud(furnished([*true, at(Shape("", ball.vertices, ball.faces), [-1.3, 1, 0.35])]), 100_000)
    result = assemble(target, [DESK, SOFA], Settings(rotation="upright", scale="stretch"))
    assert scoring.same(true, scoring.found_parts(result, {"desk": DESK, "sofa": SOFA}), 0.05).any(1).all()
    assert len(result.placements) == 2 and notes.UNKNOWN in result.notes


@pytest.mark.parametrize("height", [0, 1.5], ids=["flat", "hilly"])
def test_a_terrain_is_not_searched(joined, library, height):
    grid = np.indices((101, 101)).reshape(2, -1).T / 2 - 25
    first = np.arange(101 * 101).reshape(101, 101)[:-1, :-1].reshape(-1, 1)
    hills = height * (np.cos(grid / 5).prod(1) - 1)
    terrain = Shape("", np.column_stack([grid, hills]), first + np.array([0, 101, 102, 0, 102, 1]))
    labels = []
    result = assemble(union(joined, terrain), library, Settings(), lambda label, _: labels.append(label))
    assert Counter(p.part for p in result.placements) == Counter(p.part for p in demo.layout())
    assert "Searching for parts" not in labels and result.ignored > 0.99 and result.coverage == 1
    assert len(result.remainder) == len(terrain.faces)


def test_without_a_background_the_floor_is_built_too():
    floor = Shape("floor", [[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], [[0, 1, 2], [0, 2, 3]])
    target = cloud(union(floor, box("", [0.2] * 3, [0, 0, 0.1])), 20_000)
    auto, none = (
        assemble(target, ODD_KIT, Settings(background=each, effort="fast")) for each in ("auto", "none")
    )
    assert [p.part for p in auto.placements] == ["block"] and auto.ignored > 0.9
    assert none.ignored == 0 and none.coverage > 0.5


def test_a_table_top_that_is_in_the_kit_is_a_part():
    top, rng = box("top", [1.6, 1, 0.04], [0, 0, -0.02]), np.random.default_rng(0)
    points = scans.picture(union(top, HOOK).triangles(), rng, 3, 400, 0.001)
    result = assemble(Shape("view", points), [top, HOOK], Settings(proposers=("geometric",)))
    assert (sorted(p.part for p in result.placements), result.ignored) == (["hook", "top"], 0)
    other = assemble(Shape("view", points, up="y"), [top, HOOK], Settings(proposers=("geometric",)))
    assert [p.matrix.tolist() for p in other.placements] == [p.matrix.tolist() for p in result.placements]


def test_a_top_of_two_leaves_is_no_ground():
    leaf, rng = box("leaf", [0.7, 0.9, 0.06]), np.random.default_rng(0)
    top = union(*(moved(leaf, [x, 0, 0]) for x in (-0.35, 0.35)))
    target = Shape("view", scans.picture(top.triangles(), rng, 3, 300, 0.001))
    assert background.of(target, target.sizes() > 0, Library.index([leaf]), rng)
    result = assemble(target, [leaf], Settings(proposers=("geometric",)))
    assert (len(result.placements), result.ignored) == (2, 0)


def test_a_cloud_of_a_table_is_approximated_top_and_all():
    result = assemble(cloud(TABLE, 10_000), ODD_KIT, Settings(effort="fast", scale="stretch"))
    assert result.ignored == 0 and result.coverage > 0.9


def test_random_points_get_no_parts_and_are_told_why(library):
    result = assemble(Shape("noise", np.random.default_rng(0).random((20_000, 3))), library)
    assert (result.placements, result.coverage, result.notes[0]) == ((), 0, notes.SHAPELESS)


def test_the_scale_of_a_part_is_solved_from_one_side():
    brick = box("brick", [1, 0.5, 0.3])
    points = scans.picture(1.2 * brick.triangles(), np.random.default_rng(1), 3, 300, 0.002)
    (found,) = assemble(Shape("view", points), [brick], Settings(scale="uniform")).placements
    np.testing.assert_allclose(poses.scales(found.matrix[:3]), 1.2, rtol=0.02)
    np.testing.assert_allclose(found.matrix[:3, 3], 0, atol=0.02)


def test_a_second_skin_is_found_however_thin_the_wall():
    outer = box("", [1, 0.8, 0.6])
    lining = shells.enclosed(union(outer, box("", [0.998, 0.798, 0.598]))).shells
    assert lining.tolist() == [False] * 12 + [True] * 12


def test_a_second_skin_is_found_when_holes_join_it_to_the_first():
    solid = np.zeros((44, 44, 44), bool)
    solid[2:42, 2:42, 2:42], solid[4:40, 4:40, 4:40] = True, False
    solid[10:12, 10:12, :10] = solid[30:32, 25:27, :10] = False
    hollow = Shape("", *surface_net(solid))
    depth = np.abs(hollow.spots() - 21.5).max(1)
    lining = shells.enclosed(hollow).shells
    assert lining[depth < 18.1].mean() > 0.97 and not lining[depth > 19.9].any()


def test_confidence_tells_a_true_part_from_a_twin_that_fits_as_well(chair, library):
    """From one side, a block could as well be the deeper one."""
    assert np.median([p.confidence for p in assemble(chair, library).placements]) > SURE
    kit = [box("deep", [1, 0.6, 0.5]), box("shallow", [1, 0.6, 0.3])]
    top, side = np.mgrid[-0.5:0.5:150j, -0.3:0.3:90j]
    lid = Shape("lid", np.column_stack([top.ravel(), side.ravel(), np.full(top.size, 3)]))
    result = assemble(lid, Library.index(kit), Settings(proposers=("geometric",)))
    assert all(p.confidence < SURE for p in result.placements) and result.notes


def test_confidence_is_stored_and_counted_in_the_summary(joined, library):
    exact = assemble(joined, library)
    assert {p.confidence for p in exact.placements} == {1} and "to check" not in tables.account(exact)
    result = replace(exact, placements=(replace(exact.placements[0], confidence=0.25), *exact.placements[1:]))
    assert Assembly.from_json(result.to_json()).placements[0].confidence == 0.25
    assert "1 to check" in tables.account(result) and b",1.0000,1.0000,0.2500" in tables.parts_list(result)
