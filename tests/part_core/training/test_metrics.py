import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from part_core.geometry import poses
from part_core.shape import Shape
from part_core.training.metrics import Scores, chamfer, score, shape_miou
from part_core.training.truth import Truth


def box(*sides):
    mesh = trimesh.creation.box(sides)
    return Shape("box", mesh.vertices, mesh.faces)


def sheet(side):
    corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) * side / 2
    return Shape("sheet", corners, [[0, 1, 2], [0, 2, 3]])


def at(x, y, z, turn=(0, 0, 0)):
    return poses.join(Rotation.from_rotvec(turn, degrees=True).as_matrix(), np.array([x, y, z], float))


def truth_of(placed):
    parts = list(dict.fromkeys(shape for shape, _ in placed))
    part = np.array([parts.index(shape) for shape, _ in placed])
    return Truth("truth", tuple(parts), part, np.array([pose for _, pose in placed]))


TOP, LEG = box(1, 0.6, 0.04), box(0.05, 0.05, 0.6)
TABLE = [(TOP, at(0, 0, 0.62)), *((LEG, at(x, y, 0.3)) for x in (-0.4, 0.4) for y in (-0.25, 0.25))]


def shares(result, placed=TABLE):
    scores = score(truth_of(placed), result)
    return scores.pa, scores.ca, scores.sr


def test_chamfer_is_squared_and_sums_the_two_means():
    assert chamfer(np.array([[0, 0, 0], [3, 0, 0]]), np.array([[1, 0, 0]])) == (1 + 4) / 2 + 1


def test_the_truth_in_any_order_is_perfect():
    scores = score(truth_of(TABLE), TABLE[::-1])
    assert (scores.pa, scores.ca, scores.sr, scores.contacts, scores.part_scd) == (100, 100, 100, 4, 0)
    assert 0 < scores.scd < 0.5


@pytest.mark.parametrize("side", [1, 250])
@pytest.mark.parametrize(("lift", "pa"), [(0.07, 100), (0.071, 0)])
def test_a_lifted_sheet_is_twice_the_squared_lift_away_in_any_unit(side, lift, pa):
    part = sheet(side)
    scores = score(truth_of([(part, at(0, 0, 0))]), [(part, at(0, 0, lift * side))])
    assert scores.part_scd == pytest.approx(2000 * lift**2, rel=1e-3)
    assert scores.scd == pytest.approx(2000 * lift**2, abs=0.5)
    assert scores.pa == scores.sr == pa
    assert np.isnan(scores.ca)


def test_scd_is_measured_to_the_given_target():
    part = sheet(2)
    scores = score(truth_of([(part, at(0, 0, 0))]), [(part, at(0, 0, 0))], np.array([[0.0, 0, 2]]))
    assert scores.scd == pytest.approx(1000 * (1 + 1 / 6 + 1), rel=0.01)


def test_an_empty_result_is_a_point_at_the_centre():
    assert shares([]) == (0, 0, 0)
    assert score(truth_of([(sheet(1), at(5, 0, 0))]), []).scd == pytest.approx(1000 / 6, rel=0.01)


def test_a_missing_or_stray_leg_costs_one_part_and_one_contact():
    assert shares(TABLE[:-1]) == (80, 75, 0)
    assert shares([*TABLE[:-1], (LEG, at(0.4, 0.25, 0))]) == (80, 75, 0)


def test_one_part_answers_for_one_only_and_extra_parts_cost_only_scd():
    part = sheet(1)
    assert shares([(part, at(0, 0, 0))], [(part, at(0, 0, 0)), (part, at(0, 0, 0.01))])[0] == 50
    scores = score(truth_of(TABLE), [*TABLE, (LEG, at(2, 0, 0))])
    assert (scores.pa, scores.ca, scores.sr) == (100, 100, 100)
    assert scores.scd > 100


def test_matching_makes_as_many_parts_right_as_it_can():
    part = sheet(1)
    true = [(part, at(0, 0, 0)), (part, at(0, 0, 0.06))]
    assert shares([(part, at(0, 0, 0)), (part, at(0, 0, -0.06))], true)[0] == 100


def test_contacts_survive_moving_the_whole():
    assert shares([(shape, poses.compose(at(0, 0, 0.5), pose)) for shape, pose in TABLE]) == (0, 100, 0)


def test_retrieved_parts_count_in_any_frame():
    result = []
    for seed, (shape, pose) in enumerate(TABLE):
        frame = poses.join(Rotation.random(random_state=seed).as_matrix(), np.array([3.0, -2, seed]))
        twin = Shape("twin", poses.apply(frame, shape.vertices), shape.faces[::-1])
        result.append((twin, poses.compose(pose, poses.invert(frame))))
    assert shares(result) == (100, 100, 100)


def test_a_retrieved_leg_that_is_too_short_loses_its_contact():
    assert shares([*TABLE[:-1], (box(0.05, 0.05, 0.3), TABLE[-1][1])])[1] == 75


@pytest.mark.parametrize(("sections", "spin"), [(64, 45), (64, 25), (4, 90), (3, 120)])
def test_a_symmetric_part_keeps_its_contacts_when_turned_onto_itself(sections, spin):
    mesh = trimesh.creation.cylinder(0.5, 0.04, sections)
    top = Shape("top", mesh.vertices, mesh.faces)
    leg = (LEG, at(0.4, 0, 0.3))
    result = [(top, at(0, 0, 0.62, (0, 0, spin))), (LEG, at(0.4, 0, 0.3, (180, 0, 0)))]
    assert shares(result, [(top, at(0, 0, 0.62)), leg]) == (100, 100, 100)


def test_a_quarter_turn_of_an_oblong_top_loses_its_contacts():
    assert shares([(TOP, at(0, 0, 0.62, (0, 0, 90))), *TABLE[1:]]) == (80, 0, 0)


def test_a_cloud_can_be_a_retrieved_part():
    mesh = trimesh.Trimesh(TOP.vertices, TOP.faces)
    cloud = Shape("cloud", trimesh.sample.sample_surface(mesh, 700, seed=0)[0])
    assert shares([(cloud, TABLE[0][1]), *TABLE[1:]]) == (100, 100, 100)


def test_a_row_averages_shapes_but_pools_contacts():
    row = Scores.over([Scores(1, 2, 100, 100, 1, 1), Scores(3, 4, 50, 0, 3, 0), Scores(2, 0, 0, 50, 0, 0)])
    assert (row.scd, row.part_scd, row.pa, row.sr, row.ca) == (2, 2, 50, 50, 25)


@pytest.mark.parametrize(
    ("true", "predicted", "expected"),
    [
        ([0, 0, 7, 7], [5, 5, 2, 2], 1),
        ([0, 0, 0, 1], [0, 0, 1, 1], (2 / 3 + 1 / 2) / 2),
        ([0, 0, 1, 1], [3, 3, 3, 3], (1 / 2 + 0) / 2),
        ([0, 0, 0, 0], [0, 0, 1, 2], 1 / 2),
        ([0, 0, 0, 0, 0, 1, 1], [0, 0, 0, 1, 1, 0, 0], (2 / 5 + 2 / 5) / 2),  # greedy matching takes 3 / 7
        ([0, 0, 1, 1], [0, 0, -1, -1], 1 / 2),
        ([0, 0, -1, -1], [0, 0, 0, 1], 2 / 3),
        ([0, 1], [-1, -1], 0),
        ([-1], [0], np.nan),
    ],
)
def test_shape_miou(true, predicted, expected):
    assert shape_miou(np.array(true), np.array(predicted)) == pytest.approx(expected, nan_ok=True)
