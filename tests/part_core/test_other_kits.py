"""Kits that lack the true parts, or their size."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from benchmarks import rooms
from part_core import Assembly, InputError, Placement, Settings, Shape, assemble, demo
from part_core.demo import blockout
from part_core.geometry import poses
from part_core.library import Library
from part_core.result import notes, structure
from part_core.target import shells
from tests.part_core.shapes import ODD_KIT, TABLE, box, cloud, moved, turned, union

QUICK = {"effort": "fast", "match": "closest"}


def corners(result, kit):
    parts = {part.name: part for part in kit}
    return np.concatenate([poses.apply(p.matrix[:3], parts[p.part].vertices) for p in result.placements])


@pytest.mark.parametrize("seed", range(2))
def test_stretched_parts_make_a_symmetric_table_that_stands(seed):
    askew = Rotation.from_quat(np.random.default_rng(seed).normal(size=4)).as_matrix()
    kit, heading = [turned(part, askew) for part in ODD_KIT], poses.about_z(0.4 + seed)
    result = assemble(turned(TABLE, heading), kit, Settings(scale="stretch", match="closest", seed=seed))
    assert sorted(p.part for p in result.placements) == ["board", *["post"] * 4]
    placed = corners(result, kit) @ heading
    assert cKDTree(placed).query(TABLE.vertices)[0].max() < 0.06
    for mirror in ([-1, 1, 1], [1, -1, 1]):
        assert cKDTree(placed).query(placed * mirror)[0].max() < 0.015
    assert (result.structure.bodies, result.structure.overlaps, result.structure.stands) == (1, (), True)


@pytest.mark.parametrize("scale", ["fixed", "uniform"])
def test_no_part_is_scaled_more_freely_than_asked(scale):
    result = assemble(TABLE, ODD_KIT, Settings(scale=scale, **QUICK))
    scales = np.linalg.svd([p.matrix[:3, :3] for p in result.placements], compute_uv=False)
    np.testing.assert_allclose(scales, scales[:, :1] * np.ones(3) if scale == "uniform" else 1, rtol=1e-9)
    assert min(np.linalg.det(p.matrix) for p in result.placements) > 0
    assert scales.max() <= 3 + 1e-9
    assert result.coverage > 0.6


@pytest.mark.parametrize("rotation", ["upright", "quarter"])
def test_parts_of_a_kit_with_y_up_stay_upright(rotation):
    stand = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    kit, settings = [turned(part, stand) for part in ODD_KIT], {"library_up": "y", "scale": "stretch"}
    result = assemble(
        turned(TABLE, poses.about_z(0.3)), kit, Settings(rotation=rotation, **settings, **QUICK)
    )
    axes = np.array([p.matrix[:3, :3] / poses.scales(p.matrix[:3]) for p in result.placements])
    np.testing.assert_allclose(axes[:, 2, 1], 1, atol=1e-6)
    assert result.coverage > 0.9
    if rotation == "quarter":
        np.testing.assert_allclose(np.sin(2 * (np.arctan2(axes[:, 1, 0], axes[:, 0, 0]) - 0.3)), 0, atol=0.02)


def test_a_part_of_the_other_hand_is_mirrored_only_if_allowed():
    hook = union(
        box("", [1, 0.1, 0.1]),
        box("", [0.1, 0.5, 0.1], [0.45, 0.3, 0]),
        box("", [0.1, 0.1, 0.3], [-0.45, 0, 0.2]),
    )
    target = turned(hook, np.diag([1, -1, 1]))
    (found,) = assemble(target, [hook], Settings(mirror=True, match="closest")).placements
    np.testing.assert_allclose(found.matrix, np.diag([1, -1, 1, 1]), atol=0.01)
    assert all(np.linalg.det(p.matrix) > 0 for p in assemble(target, [hook], Settings(**QUICK)).placements)


@pytest.mark.parametrize("size", [[0.5, 0.4, 0.3], [0.9, 0.7, 0.5]])
def test_an_inner_shell_is_ignored_and_the_result_says_so(size):
    outer, inner = box("outer", [1, 0.8, 0.6]), box("inner", size)
    lining, contents = shells.enclosed(union(outer, inner, box("", [0.2] * 3, [1, 0, 0])))
    assert (lining.tolist(), contents.any()) == ([False] * 12 + [True] * 12 + [False] * 12, False)
    result = assemble(union(outer, inner), [outer, inner], Settings(**QUICK))
    assert ([p.part for p in result.placements], result.coverage) == (["outer"], 1)
    assert result.ignored == pytest.approx(inner.areas().sum() / union(outer, inner).areas().sum())
    assert result.notes == (notes.SHELLS,)


def test_a_speck_inside_a_solid_is_ignored():
    outer = box("outer", [1, 0.8, 0.6])
    vertices = np.vstack([outer.vertices, [[0.3, 0, 0], [0.31, 0, 0], [0.32, 0, 0]]])
    result = assemble(Shape("t", vertices, [*outer.faces, (8, 9, 10)]), [outer], Settings(**QUICK))
    assert ([p.part for p in result.placements], result.coverage) == (["outer"], 1)


def test_what_stands_or_hangs_in_a_closed_room_is_no_shell():
    room, shelf = box("", [4, 3, 2.5], [0, 0, 1.25]), box("", [1.5, 1, 0.01], [1, 0, 0.15])
    lamp, picture = box("", [0.3] * 3, [0, 0, 1.25]), box("", [1, 0.03, 0.6], [0, 1.35, 1.4])
    lining, contents = shells.enclosed(union(room, moved(TABLE, [-1, 0, 0]), shelf, lamp, picture))
    assert not lining.any() and contents[12:].all()


def test_a_chair_in_a_closed_room_is_rebuilt(chair, library):
    result = assemble(
        union(chair, box("", [2.4, 2, 2], [0.3, 0.2, 1])), library, Settings(proposers=("geometric",))
    )
    assert Counter(p.part for p in result.placements) == Counter(p.part for p in demo.layout())
    assert result.notes == (notes.BACKGROUND,) and result.ignored > 0.9


def test_a_closed_room_that_faces_outwards_is_a_room_if_it_is_furnished():
    target = union(moved(TABLE, [0.5, 0.2, 0]), box("", [4, 3, 2.5], [0, 0, 1.25]))
    result = assemble(target, [TABLE], Settings(rotation="upright", match="closest"))
    assert (len(result.placements), result.notes) == (1, (notes.BACKGROUND,))


def test_a_cloud_of_a_cabinet_is_no_room():
    kit = [box("shelf", [0.8, 0.4, 0.02]), box("side", [0.02, 0.4, 0.7]), box("back", [0.84, 0.02, 0.7])]
    places = (
        [(0, (0, 0, z)) for z in (-0.34, 0, 0.34)]
        + [(1, (x, 0, 0)) for x in (-0.41, 0.41)]
        + [(2, (0, 0.21, 0))]
    )
    one = union(*(moved(kit[part], at) for part, at in places))
    target = cloud(union(one, moved(one, [0.84, 0, 0])), 20_000)
    result = assemble(target, kit, Settings(rotation="upright"))
    assert (len(result.placements), result.ignored) == (12, 0) and result.coverage > 0.95


def test_an_empty_room_gets_no_furniture_and_says_why():
    kit = rooms.furniture(8, 0)
    result = assemble(cloud(box("", [4, 3, 2.4], [0, 0, 1.2]), 40_000), kit, Settings(rotation="upright"))
    assert result.placements == () and result.ignored > 0.95 and notes.BACKGROUND in result.notes


@pytest.mark.parametrize("limits", [{"block": 0}, {"board": 1}, {"post": 4}])
def test_a_limit_on_some_stock_leaves_the_result_symmetric(limits):
    inventory = {part.name: 100 for part in ODD_KIT} | limits
    result = assemble(TABLE, ODD_KIT, Settings(scale="stretch", match="closest", inventory=inventory))
    placed = corners(result, ODD_KIT)
    for mirror in ([-1, 1, 1], [1, -1, 1]):
        assert cKDTree(placed).query(placed * mirror)[0].max() < 0.015


@pytest.mark.parametrize("posts", [1, 3, 5])
def test_symmetry_places_no_more_than_the_stock(posts):
    settings = Settings(scale="stretch", inventory={"board": 1, "post": posts}, **QUICK)
    assert Counter(p.part for p in assemble(TABLE, ODD_KIT, settings).placements) == {
        "board": 1,
        "post": min(posts, 4),
    }


def held(*places):
    library = Library.index([box("slab", [1, 1, 0.2]), box("cube", [0.15] * 3)])
    found = [
        Placement(name, trimesh.transformations.translation_matrix(at), 1, "learned") for name, at in places
    ]
    result = Assembly(tuple(found), 1, structure=structure.of(found, library, "z"))
    assert Assembly.from_json(result.to_json()).structure == result.structure
    return (
        result.structure.contacts,
        result.structure.overlaps,
        result.structure.bodies,
        result.structure.stands,
    )


def test_contacts_overlaps_and_standing_are_reported():
    slab = ("slab", (0, 0, 0))
    assert held(slab, ("cube", (0, 0, 0.175))) == (((0, 1),), (), 1, True)
    assert held(slab, ("cube", (0, 0, 0.4))) == ((), (), 2, False)
    assert held(slab, ("cube", (0, 0, 0))) == (((0, 1),), ((1, 0),), 1, True)
    assert held(slab, ("cube", (0.4, 0, -0.175))) == (((0, 1),), (), 1, False)


def test_a_room_gets_its_furniture_and_nothing_for_walls_or_clutter():
    kit = rooms.furniture(8, 0)
    target, true = rooms.scan(kit, 2, 0)
    result = assemble(target, kit, Settings(rotation="upright"))
    found = result.placements
    assert result.notes[0] == notes.BACKGROUND and 0.5 < result.ignored < 0.95
    assert sorted(p.part for p in found) == sorted(kit[part].name for part, _ in true)
    for part, matrix in true:
        nearest = min(found, key=lambda p: np.linalg.norm(p.matrix[:3, 3] - matrix[:3, 3]))
        placed, wanted = (poses.apply(m[:3], kit[part].vertices) for m in (nearest.matrix, matrix))
        assert np.quantile(cKDTree(wanted).query(placed)[0], 0.9) < 0.05
        np.testing.assert_allclose(nearest.matrix[2], [0, 0, 1, 0], atol=0.01)
    with pytest.raises(InputError, match="1,000 times too large"):
        assemble(replace(target, vertices=target.vertices * 1000), kit, Settings(rotation="upright"))


@pytest.mark.parametrize("scale", ["fixed", "stretch"])
def test_a_blockout_is_dressed_by_the_pipeline(scale):
    result = assemble(blockout.blockout(), blockout.kit(), Settings(rotation="quarter", scale=scale))
    assert {p.proposer for p in result.placements} == {"modular"}
    assert (result.job, result.notes) == ("dress", ()) and result.tolerance > 0
    assert result.coverage > 0.99


def test_the_true_parts_stay_when_the_kit_lacks_some(chair):
    kit = [part for part in demo.kit() if not part.name.startswith(("slat", "crest"))]
    found = assemble(chair, kit).placements
    true = [p for p in demo.layout() if p.part in {part.name for part in kit}]
    assert 6 < len(true) < len(demo.layout())
    for own in true:
        centre = next(part for part in kit if part.name == own.part).vertices.mean(0)[None]
        gaps = [
            np.linalg.norm(poses.apply(p.matrix[:3] - own.matrix[:3], centre))
            for p in found
            if p.part == own.part
        ]
        assert min(gaps) < 0.01


def test_a_target_that_is_no_blockout_keeps_its_few_copies_and_is_no_room():
    crate, cabinet = box("crate", [0.2, 0.15, 0.1]), box("", [1.2, 0.9, 0.9], [0, 0, -0.5])
    settings = Settings(rotation="quarter", scale="stretch", effort="fast")
    assert "exact" in {
        p.proposer
        for p in assemble(union(crate, TABLE), [crate], replace(settings, scale="fixed")).placements
    }
    result = assemble(cabinet, ODD_KIT, replace(settings, match="closest", rotation="upright"))
    assert result.placements and result.ignored == 0  # as a room, it would be all floor and walls


def test_the_paper_s_optimiser_is_refused_where_it_would_undo_a_setting():
    with pytest.raises(InputError, match="paper cannot keep to scale"):
        Settings(optimiser="paper", scale="stretch")


def test_a_heap_of_scanner_misses_far_away_changes_nothing(chair, library):
    points = np.vstack([chair.vertices[::4] + 40, np.zeros((80, 3))])
    assert len(assemble(Shape("scan", points), library).placements) == len(demo.layout())
