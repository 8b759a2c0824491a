from dataclasses import replace

import numpy as np
import pytest

from part_core import demo
from part_core.errors import InputError
from part_core.geometry import poses
from part_core.progress import silent
from part_core.revise.runners_up import runners_up
from part_core.settings import Settings
from part_core.shape import rotation_between

TRUE = {placement.part: placement for placement in demo.layout()}


@pytest.mark.parametrize(
    ("true", "wrong"), [("leg_turned", "leg_tapered"), ("leg_turned", "leg_turned_short")]
)
@pytest.mark.parametrize("units", [1, 100])
def test_the_true_part_is_the_first_runner_up_of_a_wrong_one(chair, library, true, wrong, units):
    scale = np.diag([units] * 3 + [1])
    placed = replace(TRUE[true], part=wrong, matrix=scale @ TRUE[true].matrix)
    target = replace(chair, vertices=chair.vertices * units)
    found = runners_up(target, library, Settings(), placed, silent).placements
    assert found[0].part == true and found[0].fit > 0.8
    ends = np.array([[0, 0, 0], [0, 0, 0.4]])
    assert poses.apply(found[0].matrix[:3], ends) == pytest.approx(
        poses.apply(placed.matrix[:3], ends), abs=0.01 * units
    )
    assert len({wrong, *(each.part for each in found)}) == 6
    assert [each.fit for each in found] == sorted((each.fit for each in found), reverse=True)


def test_only_parts_in_stock_are_offered(chair, library):
    settings = Settings(inventory={"seat_shield": 1, "seat_round": 1, "seat_wide": 0})
    found = runners_up(chair, library, settings, TRUE["seat_shield"], silent).placements
    assert [each.part for each in found] == ["seat_round"]


def test_an_instance_far_from_the_target_is_refused(chair, library):
    away = TRUE["leg_turned"].matrix.copy()
    away[0, 3] += 9
    with pytest.raises(InputError, match="chair: it is nowhere near"):
        runners_up(chair, library, Settings(), replace(TRUE["leg_turned"], matrix=away), silent)


def test_fits_are_measured_at_the_given_tolerance(chair, library):
    def fits(tolerance):
        found = runners_up(chair, library, Settings(tolerance=tolerance), TRUE["leg_turned"], silent)
        assert found.tolerance == pytest.approx(tolerance)
        return {each.part: each.fit for each in found.placements}

    assert fits(0.001)["leg_tapered"] < 0.6 < 0.95 < fits(0.02)["leg_tapered"]


def test_upright_runners_up_follow_the_given_up_axis(chair, library):
    stand = rotation_between("z", "y")
    target = replace(chair, vertices=poses.apply(stand[:3], chair.vertices))
    placed = replace(TRUE["seat_shield"], matrix=stand @ TRUE["seat_shield"].matrix)
    found = runners_up(target, library, Settings(up="y", rotation="upright"), placed, silent).placements
    assert found[0].part.startswith("seat")
    np.testing.assert_allclose([each.matrix[:3, 2] for each in found], [[0, 1, 0]] * len(found), atol=1e-6)
