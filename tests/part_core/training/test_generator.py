import numpy as np
import pytest

from part_core.shape import Shape
from part_core.training.generator import generate, solids, vary
from part_core.training.generator.catalogue import FAMILIES
from part_core.training.generator.components import (
    Component,
    Components,
    X,
    Y,
    Z,
    bounds,
    corners,
    move,
    pair,
    turn,
)
from part_core.training.generator.copies import collect
from part_core.training.generator.curves import circle, rectangle, rounded
from part_core.training.generator.splitting import components, touching
from part_core.training.generator.style import Style
from part_core.training.truth import Truth

BENT = rounded([(0, 0, 0), (1, 0, 0), (1, 2, 0), (1, 2, 3)], 0.3)
DONOR = Shape("donor", *solids.cushion((-4, 4), (-3, 3), (-0.2, 0.2), 0.2, 0.2)[0][:2])


@pytest.fixture(scope="module")
def assemblies() -> list[Truth]:
    return [generate(seed) for seed in range(300)]


def posed(truth: Truth) -> Components:
    return [
        Component(truth.parts[index].vertices @ pose[:, :3].T + pose[:, 3], truth.parts[index].faces)
        for index, pose in zip(truth.part, truth.pose, strict=True)
    ]


def assert_valid(truth: Truth) -> None:
    rotations = truth.pose[:, :, :3]
    assert 2 <= len(truth.part) <= 24
    assert set(truth.part) == set(range(len(truth.parts)))
    assert np.allclose(rotations @ rotations.swapaxes(1, 2), np.eye(3))
    assert np.allclose(np.linalg.det(rotations), 1)


def test_every_family_builds_usable_parts() -> None:
    for family in FAMILIES:
        for seed in range(6):
            assert collect(family.__name__, family(Style(np.random.default_rng(seed), seed < 3))).parts


def test_assemblies_are_valid(assemblies: list[Truth]) -> None:
    for truth in assemblies:
        assert_valid(truth)


def test_a_seed_decides_the_assembly() -> None:
    for seed in range(20):
        for a, b in zip(posed(generate(seed, [DONOR])), posed(generate(seed, [DONOR])), strict=True):
            assert np.array_equal(a.vertices, b.vertices)


def test_no_instance_floats(assemblies: list[Truth]) -> None:
    for truth in assemblies:
        assert not components(touching(posed(truth))).any(), truth.name


def test_no_instance_lies_on_another(assemblies: list[Truth]) -> None:
    for truth in assemblies:
        places = np.array([np.cos(piece.vertices @ (3, 5, 7) + 1).mean() for piece in posed(truth)])
        assert len(np.unique(places.round(10))) == len(places), truth.name


@pytest.mark.parametrize(
    "pieces",
    [
        solids.box((1, 0), (0, 2), (0, 3), 0.1),
        solids.cushion((0, 1), (0, 1), (0, 1), 0.3, 0.3),
        solids.bar((0, 0, 1), (1, 1, 0), circle(5)),
        solids.sweep(BENT, rectangle(0.1, 0.2), Z),
        solids.sheet(np.stack([*np.meshgrid([0.0, 1, 2], [0.0, 1]), np.zeros((2, 3))], -1), 0.1),
    ],
)
def test_solids_are_closed_and_face_outwards(pieces: Components) -> None:
    vertices, faces, _ = pieces[0]
    edges = {(a, b) for face in faces for a, b in zip(face, np.roll(face, 1), strict=True)}
    assert edges == {(b, a) for a, b in edges}
    assert np.linalg.det(vertices[faces]).sum() > 0


def test_mirrored_copies_are_one_part_only_if_a_turn_matches_them() -> None:
    legs = corners(solids.post((2, 2, 0), (1, 1, 3), rectangle(0.2, 0.2)))
    twisted = pair(move(solids.sweep(BENT, circle(8) * 0.1, Z), 5))
    truth = collect("mirrored", legs + twisted)
    assert truth.part.tolist() == [0, 0, 0, 0, 1, 2]
    for original, rebuilt in zip(legs + twisted, posed(truth), strict=True):
        assert np.allclose(bounds([original]), bounds([rebuilt]))


def test_a_donor_fills_the_box_of_the_part_that_it_replaces(assemblies: list[Truth]) -> None:
    swapped = 0
    for seed, plain in enumerate(assemblies[:150]):
        truth = generate(seed, [DONOR])
        assert np.array_equal(truth.pose, plain.pose)
        for part, original in zip(truth.parts, plain.parts, strict=True):
            if part.name == DONOR.name:
                swapped += 1
                sides = np.ptp(original.vertices, axis=0)
                assert np.allclose(np.ptp(part.vertices, axis=0), sides, atol=0.25 * sides.max())
    assert swapped


def test_variations_are_valid(assemblies: list[Truth]) -> None:
    rng = np.random.default_rng(0)
    for truth in assemblies[:150]:
        varied = vary(truth, rng, [DONOR])
        assert_valid(varied)
        assert len(varied.part) <= len(truth.part)


def test_a_stretch_splits_only_the_copies_that_it_makes_unequal() -> None:
    rail = solids.box((-1, 1), (1, 1.1), (0, 0.2))
    truth = collect("rails", pair(rail, Y) + pair(turn(rail, Z, np.pi / 2), X))
    assert len(truth.parts) == 1
    outcomes = {tuple(vary(truth, np.random.default_rng(seed)).part) for seed in range(40)}
    assert {outcome for outcome in outcomes if len(outcome) == 4} == {(0, 0, 0, 0), (0, 0, 1, 1)}
