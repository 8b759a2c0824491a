"""Eq. 5 to 9 on cases worked by hand."""

import numpy as np
import pytest
import torch
import trimesh

from part_core.library.part import Part
from part_core.paper.network.model import Output
from part_core.shape import Shape
from part_core.training.batch import Answers
from part_core.training.criterion import geodesic, losses
from part_core.training.matcher import costs, match
from part_core.training.recipe import Prices
from part_core.training.symmetry import QUATERNIONS, symmetries

STILL, QUARTER, HALF = [0, 0, 0, 1.0], [0, 0, 0.5**0.5, 0.5**0.5], [0, 0, 1.0, 0]  # turns about z
BAR, DOT = [[1.0, 0, 0], [-1, 0, 0]], [[0.0, 0, 0]] * 2


def case(quaternion=STILL, half_turn_is_symmetry=False):
    """A bar at the origin owns one of four points; the rest are strays. The second query finds it."""
    allowed = (
        np.abs(QUATERNIONS @ np.array([STILL, HALF if half_turn_is_symmetry else STILL]).T).max(1) > 0.9999
    )
    answers = Answers(
        valid=torch.tensor([[True]]),
        slot=torch.tensor([[0]]),
        translation=torch.zeros(1, 1, 3),
        quaternion=torch.tensor([[STILL]]),
        symmetries=torch.tensor(allowed)[None, None],
        labels=torch.tensor([[0, -1, -1, -1]]),
        shares=torch.full((1, 4), 0.25),
        samples=torch.tensor([[BAR, DOT]]),
    )
    output = Output(
        retrieval=torch.tensor([[[0.1, 0.1, 0.8], [0.5, 0.3, 0.2]]]).log(),
        translation=torch.tensor([[[3.0, 4, 0], [0, 0, 0.5]]]),
        quaternion=torch.tensor([[STILL, quaternion]]),
        segmentation=torch.tensor([[[0.2, 0.9, 0.9, 0.6], [0.8, 0.1, 0.1, 0.4]]]).log(),
        drafts=[],
        attention=(),
    )
    return output, answers


def test_eq_5_and_6():
    expected = [-3 * 0.1 + 5 - (0.2 - 0.8), -3 * 0.5 + 0.5 - (0.8 - 0.2)]
    assert costs(*case(), Prices())[0, :, 0].tolist() == pytest.approx(expected)
    assert match(*case(), Prices()).tolist() == [[1]]


def test_matching_is_one_to_one_and_skips_padding():
    output, answers = case()
    doubled = {name: getattr(answers, name).repeat_interleave(3, 1) for name in ("slot", "translation")}
    doubled["translation"][0, 0, 0] = 3
    answers = answers._replace(valid=torch.tensor([[True, True, False]]), **doubled)
    assert match(output, answers, Prices())[0, :2].tolist() == [0, 1]


def test_eq_7_to_9():
    terms = losses(*case(QUARTER), Prices())
    turned_bar, dot = 2 * (2 + 0.25), 2 * (1 + 0.25)  # Chamfer distances to the true bar, half a unit above
    expected = {
        "translation": 0.25,
        "rotation_chamfer": 2 * 2,
        "geodesic": 0.5,
        "soft_chamfer": 0.5 * turned_bar + 0.3 * dot + 0.2 * turned_bar,  # empty costs as much as the worst
        "retrieval": -(np.log(0.8) + np.log(0.5)) / 2,
        "segmentation": -np.log(0.8),
    }
    assert {name: getattr(terms, name).item() for name in expected} == pytest.approx(expected, rel=1e-5)
    total = np.dot([1, 10, 0.1, 10, 1, 0.1], list(expected.values()))
    assert terms.total(Prices()).item() == pytest.approx(total, rel=1e-5)


def test_a_symmetry_is_not_an_error_unless_ablated():
    assert losses(*case(HALF, True), Prices()).geodesic.item() == pytest.approx(0, abs=1e-6)
    assert losses(*case(HALF, True), Prices(symmetries=1)).geodesic.item() == pytest.approx(1)
    assert losses(*case(HALF, False), Prices()).geodesic.item() == pytest.approx(1)


def test_the_geodesic_is_eq_7s_arccos_with_a_finite_slope():
    a, b = torch.nn.functional.normalize(
        torch.randn(2, 20, 4, generator=torch.Generator().manual_seed(0)), dim=2
    )
    torch.testing.assert_close(
        geodesic(a, b), (2 * (a * b).sum(1) ** 2 - 1).acos() / torch.pi, atol=1e-4, rtol=0
    )
    geodesic(a.requires_grad_(), a.detach()).sum().backward()
    assert a.grad.isfinite().all()


@pytest.mark.parametrize(
    ("mesh", "turns", "others"),
    [
        (trimesh.creation.box([1, 1, 1]), 24, 0),
        (trimesh.creation.box([2, 1, 1]), 8, 0),
        (trimesh.creation.box([2, 1, 0.5]), 4, 0),
        (trimesh.creation.cylinder(0.5, 2), 8, 40),
        (trimesh.convex.convex_hull(np.random.default_rng(0).normal(size=(9, 3))), 1, 0),
    ],
)
def test_symmetries_are_found(mesh, turns, others):
    found = symmetries(Part.analyse(Shape("part", mesh.vertices, mesh.faces)))
    assert (found[:24].sum(), found[24:].sum()) == (turns, others)
