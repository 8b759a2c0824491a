from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import trimesh

from benchmarks.blockout import faults, overlap, solids
from part_core import modular
from part_core.demo.blockout import DOOR, WINDOW, Wall, blockout, boxes, kit
from part_core.errors import InputError
from part_core.library import Library
from part_core.library.stock import stocked
from part_core.modular.frame import about_up, translation
from part_core.settings import Settings
from part_core.shape import Shape, rotation_between

PARTS = {shape.name: shape for shape in kit()}
WALLS = {"wall": 9, "wall_double": 2, "wall_half": 2, "wall_door": 2, "wall_window": 4}
FLOORS = {"floor": 7, "floor_double": 2, "floor_half": 3}


@pytest.fixture(scope="module")
def modules():
    return Library.index(kit())


def dress(target, library, **settings):
    settings = Settings(**{"grid": 2.0} | settings)
    found = modular.dress(target, *stocked(library, settings), settings)
    return found if isinstance(found, str) else found[:2]


def counts(placements):
    return Counter(placement.part for placement in placements)


def moved(shape, matrix, **changes):
    return replace(shape, vertices=trimesh.transform_points(shape.vertices, matrix), **changes)


def room(width, depth, *openings):
    ends = [Wall(1, x, 0, depth) for x in (0, width)]
    return [Wall(0, 0, 0, width, openings), Wall(0, depth, 0, width), *ends]


def bounds(placements, part):
    placed = solids([p for p in placements if p.part == part], PARTS)
    return np.array([[own.min((0, 1)), own.max((0, 1))] for own in placed])


def united(shape):
    """The skin of a shape made of boxes, as a Boolean union gives it."""
    corners = shape.triangles().reshape(-1, 36, 3).round(6)
    cuts = [np.unique(corners[..., axis]) for axis in range(3)]
    solid = np.zeros([len(cut) - 1 for cut in cuts], bool)
    for box in corners:
        spans = (np.searchsorted(cut, [own.min(), own.max()]) for cut, own in zip(cuts, box.T, strict=True))
        solid[tuple(slice(*span) for span in spans)] = True
    quads = []
    for axis, step in enumerate(np.eye(3, dtype=int)):
        for at in np.argwhere(np.diff(solid, axis=axis, prepend=False, append=False)):
            quads.append([[cut[i] for cut, i in zip(cuts, end, strict=True)] for end in (at, at + 1 - step)])
    skin = boxes("united", quads)
    return Shape("united", *np.unique(skin.vertices, axis=0, return_inverse=True))


@pytest.mark.parametrize("seed", range(8))
def test_two_rooms_are_dressed_without_gap_or_overlap_wherever_they_stand(modules, seed):
    rng = np.random.default_rng(seed)
    target = [blockout(), blockout(thickness=0), united(blockout()), blockout(thickness=0.5)][seed % 4]
    up = "zy"[seed // 4]
    pose = rotation_between("z", up) @ translation(rng.uniform(-300, 300, 3)) @ about_up(rng.uniform(0, 7))
    target = moved(target, pose, up=up, faces=rng.permuted(rng.permutation(target.faces), axis=1))
    target = replace(target, vertices=target.vertices.astype(np.float32))
    placements, left = dress(target, modules, grid=[2.0, 0, 1, 0.5][seed // 2], rotation="quarter")
    assert counts(placements) == WALLS | FLOORS
    assert not left.any()
    assert min(p.fit for p in placements) > 0.9
    assert np.allclose([np.linalg.svd(p.matrix[:3, :3])[1] for p in placements], 1)
    back = [replace(p, matrix=np.linalg.inv(pose) @ p.matrix) for p in placements]
    assert faults([np.round(own, 3) for own in solids(back, PARTS)]) == (0, 0, 0)


def test_the_measures_notice_a_missing_a_doubled_and_a_wrong_piece(modules):
    placements, _ = dress(blockout(), modules)
    double = next(p for p in placements if p.part == "wall_double")
    others = [p for p in placements if p is not double]
    assert faults(solids(others, PARTS)).gap == pytest.approx(12, abs=0.7)
    assert faults(solids([*placements, double], PARTS)).overlap == pytest.approx(4 * 3 * 0.2)
    shut = [replace(p, part="wall") if p.part == "wall_door" else p for p in placements]
    assert faults(solids(shut, PARTS)).blocked == pytest.approx(2 * 0.7 * 1.9, abs=0.1)


@pytest.mark.parametrize("scale", ["fixed", "stretch"])
def test_the_corners_of_an_l_shaped_room_are_filled_once(modules, scale):
    walls = [Wall(0, 0, 0, 8), Wall(0, 4, 4, 8), Wall(0, 8, 0, 4), Wall(1, 0, 0, 8), Wall(1, 4, 4, 8)]
    placements, _ = dress(blockout([*walls, Wall(1, 8, 0, 4)]), modules, scale=scale)
    placed = solids([p for p in placements if p.part.startswith("wall")], PARTS)
    assert counts(placements) == {"wall_double": 8, "floor_double": 4}
    assert overlap(placed) == 0
    # Each piece has its end against a neighbour, or a neighbour against its side, over the whole thickness.
    grown = [own + np.array([[-0.001, -0.001, 0], [0.001, 0.001, 0]]) for own in placed]
    assert overlap(grown) == pytest.approx(8 * 0.002 * 0.202 * 3)


def test_a_kit_may_have_any_pivots_headings_and_up_axis(modules):
    rng = np.random.default_rng(0)
    poses = {
        name: rotation_between("z", "y") @ translation(rng.uniform(-9, 9, 3)) @ about_up(rng.uniform(0, 7))
        for name in PARTS
    }
    unnamed = {f"part {number}": name for number, name in enumerate(PARTS)}
    library = Library.index([moved(PARTS[old], poses[old], up="y", name=new) for new, old in unnamed.items()])
    placements, _ = dress(blockout(), library, grid=0, rotation="quarter")
    back = [replace(p, part=unnamed[p.part], matrix=p.matrix @ poses[unnamed[p.part]]) for p in placements]
    assert counts(back) == WALLS | FLOORS
    assert faults(solids(back, PARTS)) == (0, 0, 0)


def test_one_sided_walls_face_the_room():
    planes = [boxes("wall", [((0, 0, 0), (2, 0, 3))]), boxes("floor", [((0, 0, 0), (2, 2, 0))])]
    placements, left = dress(blockout(room(4, 6)), Library.index(planes))
    assert counts(placements) == {"wall": 10, "floor": 6}
    assert not left.any()
    for matrix in (p.matrix for p in placements if p.part == "wall"):
        assert matrix[:3, 1] @ ([2, 3, 0] - matrix[:3, 3]) >= 2 - 1e-6


@pytest.mark.parametrize("middle", [2.6, 3.4])
def test_a_door_to_one_side_of_its_piece_is_turned_to_suit(middle):
    door = boxes("d", [((0, 0, 0), (0.2, 0.2, 3)), ((0.2, 0, 2.2), (1, 0.2, 3)), ((1, 0, 0), (2, 0.2, 3))])
    placements, _ = dress(blockout(room(6, 4, (middle, 0.8, 0, 2.2))), Library.index([PARTS["wall"], door]))
    (matrix,) = (p.matrix for p in placements if p.part == "d")
    assert (matrix @ [0.6, 0.1, 0, 1])[0] == pytest.approx(middle, abs=0.101)


def test_a_glazed_window_is_no_variant_of_a_solid_wall():
    glazed = boxes("g", [*solids_of(PARTS["wall_window"]), ((0.4, -0.01, 1), (1.6, 0.01, 2.2))])
    library = Library.index([PARTS["wall"], glazed])
    for seed in range(4):
        placements, _ = dress(blockout(room(6, 4, (3, *WINDOW))), library, seed=seed)
        assert counts(placements) == {"wall": 9, "g": 1}


def solids_of(shape):
    return [(box.min(0), box.max(0)) for box in shape.triangles().reshape(-1, 36, 3)]


def test_an_opening_stays_open_if_the_kit_has_no_piece_for_it(modules):
    target = blockout()
    placements, left = dress(
        target, modules, inventory=dict.fromkeys([*WALLS, *FLOORS], 99) | {"wall_door": 0}
    )
    found = faults(solids(placements, PARTS))
    assert found.blocked == 0
    assert found.gap == pytest.approx(2 * (6 - 1.3 * 2.35), abs=0.2)
    assert counts(placements)["wall_window"] == 4
    assert 0 < target.areas()[left].sum() < 0.25 * target.areas().sum()


def test_the_inventory_is_kept_to_and_variants_make_up_for_it(modules):
    inventory = WALLS | FLOORS | {"wall_double": 1, "wall": 5, "wall_corniced": 6}
    placements, left = dress(blockout(), modules, inventory=inventory)
    assert counts(placements) == inventory
    assert not left.any()
    assert faults(solids(placements, PARTS)).gap == 0


def test_another_seed_may_choose_another_variant(modules):
    used = [counts(dress(blockout(room(2, 2)), modules, seed=seed)[0]) for seed in range(1, 9)]
    assert {(found["wall"], found["wall_corniced"]) for found in used} == {(4, 0), (0, 4)}


def test_a_run_off_the_grid_is_reported_or_else_closed_by_stretching(modules):
    walls = room(8.5, 4, (3, *DOOR))
    target = blockout(walls, thickness=0)
    placements, left = dress(target, modules)
    assert np.allclose([np.linalg.det(p.matrix) for p in placements], 1)
    assert faults(solids(placements, PARTS), walls).gap == pytest.approx(0.5 * (3 + 3 + 4), abs=0.7)
    assert left[target.triangles()[..., 2].max(1) == 0].any()  # the floor
    assert not left[np.ptp(target.triangles()[..., 0], axis=1) == 0].any()  # the end walls
    placements, left = dress(target, modules, scale="stretch")
    assert faults(solids(placements, PARTS), walls) == (0, 0, 0)
    assert not left.any()
    assert np.ptp(bounds(placements, "wall_door")[0, :, 0]) == pytest.approx(2)


def test_nothing_is_stretched_that_fits_as_it_is(modules):
    placements, _ = dress(blockout(), modules, scale="stretch")
    assert counts(placements) == WALLS | FLOORS
    assert np.allclose([np.linalg.det(p.matrix) for p in placements], 1)


def test_a_door_off_the_grid_is_where_the_blockout_has_it(modules):
    walls = room(12, 4, (3.5, *DOOR), (8, *WINDOW))
    placements, _ = dress(blockout(walls), modules, scale="stretch")
    assert bounds(placements, "wall_door")[0, :, 0] == pytest.approx([2.5, 4.5], abs=0.101)
    assert faults(solids(placements, PARTS), walls) == (0, 0, 0)


@pytest.mark.parametrize(("height", "pitch"), [(3, 3), (2.85, 3), (3.1, 3.1)])
@pytest.mark.parametrize("is_united", [False, True])
def test_storeys_are_stacked(modules, height, pitch, is_united):
    target = blockout(storeys=3, height=height)
    placements, left = dress(united(target) if is_united else target, modules)
    assert counts(placements) == {part: 3 * count for part, count in (WALLS | FLOORS).items()}
    assert not left.any()
    feet = np.sort(bounds(placements, "wall_door")[:, 0, 2])
    assert feet == pytest.approx(np.repeat([0, pitch, 2 * pitch], 2), abs=0.003)
    assert np.sort(bounds(placements, "wall_double")[:, 0, 2]) == pytest.approx(feet, abs=0.003)


def test_a_platform_gets_a_floor_of_its_own(modules):
    solid = [*solids_of(blockout(room(8, 8))), ((2, 2, 0), (4, 4, 0.4))]
    placements, _ = dress(boxes("stage", solid), modules)
    assert bounds(placements, "floor_double")[:, 1, 2] == pytest.approx([0] * 4, abs=1e-6)
    assert bounds(placements, "floor")[:, 1] == pytest.approx(np.array([[4, 4, 0.4]]))


def test_walls_drawn_inside_the_grid_lines_and_a_stairwell_and_a_prop(modules):
    walls = [((0, y, 0), (8, y + 0.3, 6)) for y in (0, 7.7)] + [
        ((x, 0, 0), (x + 0.3, 8, 6)) for x in (0, 7.7)
    ]
    floors = [((0, 0, -0.2), (8, 8, 0)), ((0, 0, 2.8), (8, 4, 3)), ((0, 4, 2.8), (4, 8, 3))]
    placements, left = dress(boxes("hall", [*walls, *floors, ((3, 3, 0), (3.4, 3.4, 0.4))]), modules)
    assert counts(placements) == {"wall_double": 16, "floor_double": 7}
    assert not left[:-12].any()
    assert left[-12:].sum() >= 10


def test_a_thousand_pieces(modules):
    doors = tuple((middle, *DOOR) for middle in range(3, 72, 6))
    walls = [Wall(along, line, 0, 72, doors) for along in range(2) for line in range(0, 73, 6)]
    placements, left = dress(blockout(walls), modules)
    assert counts(placements) == {"floor_double": 324, "wall_door": 312, "wall_double": 286, "wall": 52}
    assert not left.any()
    assert faults(solids(placements, PARTS), walls).gap == 0


def test_what_is_no_blockout_or_no_kit_is_refused_with_its_cause(modules, library):
    sphere = trimesh.creation.icosphere(2, 3)
    cases = [
        (Shape("ball", sphere.vertices, sphere.faces), modules, "ball has no upright wall"),
        (Shape("scan", blockout().vertices), modules, "scan is a point cloud"),
        (moved(blockout(), np.diag([1000, 1000, 1000, 1])), modules, "Are the units the same"),
        (blockout(), library, "the library has no wall or floor"),
        (blockout(room(1, 1), thickness=0, height=1), modules, "no piece in stock fits"),
    ]
    for target, parts, cause in cases:
        assert isinstance(dress(target, parts, grid=0, rotation="quarter"), str)
        with pytest.raises(InputError, match=cause):
            dress(target, parts)
