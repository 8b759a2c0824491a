"""What a user would notice, on the demo chair."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from part_core import Assembly, InputError, Settings, Shape, assemble, demo
from part_core.assembly import SURE
from part_core.geometry.poses import apply
from part_core.geometry.sampling import sample_triangles
from part_core.paper.network import weights
from part_core.result import notes
from part_core.search import loop
from part_core.shape import rotation_between
from part_core.training.targets import sample

KIT = {shape.name: shape for shape in demo.kit()}
SAME = np.eye(4)


def assert_is_the_chair(result, back=SAME, units=1.0, tolerance=0.008):
    """`back` takes the target to the demo's frame, and `units` is the kit's scale."""

    def bounds(placement, matrix):
        points = apply(matrix[:3], KIT[placement.part].vertices)
        return np.array([points.min(0), points.max(0)])

    grow = np.diag([units, units, units, 1])
    found = [(p.part, bounds(p, back @ p.matrix @ grow)) for p in result.placements]
    assert sorted(part for part, _ in found) == sorted(p.part for p in demo.layout())
    for true in demo.layout():
        gaps = [np.abs(box - bounds(true, true.matrix)).max() for part, box in found if part == true.part]
        assert min(gaps) < tolerance, true.part


def test_a_skin_is_rebuilt_from_its_true_parts(chair, library):
    result = assemble(chair, library)
    assert_is_the_chair(result)
    assert result.coverage > 0.99
    assert min(p.fit for p in result.placements) > 0.95


def test_a_joined_mesh_is_rebuilt_exactly(joined, library):
    result = assemble(joined, library)
    assert_is_the_chair(result, tolerance=1e-9)
    assert {p.proposer for p in result.placements} == {"exact"}


def test_closest_needs_no_exact_copies(joined, library):
    result = assemble(joined, library, Settings(match="closest"))
    assert_is_the_chair(result)
    assert "exact" not in {p.proposer for p in result.placements}


def test_a_point_cloud_is_rebuilt(joined, library):
    points = sample_triangles(joined.triangles(), 10_000, np.random.default_rng(0))[0]
    assert_is_the_chair(assemble(Shape("cloud", points), library))


@pytest.mark.parametrize("up", ["z", "y"])
def test_a_noisy_scan_from_above_is_rebuilt(joined, library, up):
    rng, corners = np.random.default_rng(0), joined.triangles()
    centre = (joined.vertices.min(0) + joined.vertices.max(0)) / 2
    radius = np.linalg.norm(joined.vertices - centre, axis=1).max()
    points = sample((corners - centre) / radius, np.zeros(len(corners), int), "scan", 10_000, rng)[0]
    stand = rotation_between("z", up)
    result = assemble(Shape("scan", apply(stand[:3], points * radius + centre), up=up), library)
    assert_is_the_chair(result, np.linalg.inv(stand), tolerance=0.04 * radius)


def test_more_effort_takes_more_rounds(chair, library):
    rounds = []
    for effort in ("fast", "thorough"):
        labels = []
        result = assemble(chair, library, Settings(effort=effort), lambda label, _: labels.append(label))  # noqa: B023
        rounds.append(labels.count("Searching for parts"))
        assert result.coverage > 0.98
    assert 0 < rounds[0] <= 2 < rounds[1]


def test_the_order_in_which_proposers_finish_does_not_matter(chair, library, monkeypatch):
    expected = assemble(chair, library).to_json()
    monkeypatch.setattr(loop, "side_by_side", lambda steps: [step() for step in [*steps][::-1]][::-1])
    assert assemble(chair, library).to_json() == expected


def test_parts_may_be_point_clouds(chair):
    rng = np.random.default_rng(0)
    used = {p.part for p in demo.layout()}
    clouds = [Shape(name, sample_triangles(KIT[name].triangles(), 4000, rng)[0]) for name in sorted(used)]
    assert_is_the_chair(assemble(chair, clouds), tolerance=0.015)


@pytest.mark.parametrize(("seed", "units"), [(1, 1000.0), (2, 0.01)])
def test_rigid_motion_units_and_order_do_not_matter(chair, seed, units):
    rng, move = np.random.default_rng(seed), np.eye(4)
    move[:3, :3] = units * Rotation.from_quat(rng.normal(size=4)).as_matrix()
    move[:3, 3] = units * rng.normal(0, 1e5, 3)
    target = Shape("moved", apply(move[:3], chair.vertices), rng.permutation(chair.faces))
    kit = [Shape(name, units * KIT[name].vertices, KIT[name].faces) for name in rng.permutation(list(KIT))]
    assert_is_the_chair(assemble(target, kit, Settings(seed=seed)), np.linalg.inv(move), units)


def test_a_skin_rounded_far_from_the_origin_holds_no_exact_copies(chair, library):
    far = Shape("far", (chair.vertices + 3e4).astype(np.float32), chair.faces)
    assert assemble(far, library, Settings(match="exact")).placements == ()


def test_the_same_seed_gives_the_same_result(chair, library):
    assert (
        assemble(chair, library, Settings(seed=3)).to_json()
        == assemble(chair, library, Settings(seed=3)).to_json()
    )


def test_a_missing_seat_is_said_in_the_notes(chair, library):
    """Boards in its place may each fit well, so the figures alone would not show it."""
    whole = assemble(chair, library)
    result = assemble(chair, [shape for name, shape in KIT.items() if "seat" not in name])
    assert (whole.job, whole.notes, whole.ignored) == ("rebuild", (), 0)
    assert result.notes[0] in (notes.SOME_LACKING, notes.ALL_LACKING) and result.notes[1] == notes.WIDENED
    assert result.tolerance == pytest.approx(2 * whole.tolerance)
    assert result.coverage < 0.97


def test_a_missing_crest_shows_as_a_gap(chair):
    result = assemble(chair, [shape for name, shape in KIT.items() if "crest" not in name])
    assert result.coverage < 0.97 and result.notes
    sure = Counter(p.part for p in result.placements if p.confidence >= SURE)
    assert not sure - Counter(p.part for p in demo.layout())


@pytest.mark.parametrize("form", ["joined", "chair"])
@pytest.mark.parametrize("sides", [(1, 1), (1, -1), (1, -1, 1, -1)], ids=["doubled", "two-sided", "both"])
def test_faces_that_are_stored_twice_get_their_part_once(request, library, form, sides):
    target = request.getfixturevalue(form)
    faces = np.random.default_rng(0).permutation(np.vstack([target.faces[:, ::side] for side in sides]))
    stock = Counter(p.part for p in demo.layout())
    for settings in (Settings(), Settings(inventory=stock, scale="stretch", mirror=True))[
        : 1 + (form == "joined")
    ]:
        result = assemble(replace(target, faces=faces), library, settings)
        assert_is_the_chair(result)
        assert result.coverage > 0.99 and result.job == {"joined": "copies", "chair": "rebuild"}[form]


@pytest.mark.parametrize("share", [0.3, 0.6, 0.8])
@pytest.mark.parametrize("side", [1, -1], ids=["doubled", "two-sided"])
def test_a_partly_doubled_mesh_gets_each_part_once(joined, library, side, share):
    again = joined.faces[np.random.default_rng(0).random(len(joined.faces)) < share, ::side]
    result = assemble(replace(joined, faces=np.vstack([joined.faces, again])), library)
    assert_is_the_chair(result)
    assert (result.job, len(result.remainder)) == ("copies", 0)


@pytest.mark.parametrize(
    ("form", "settings", "words"),
    [
        ("chair", {"match": "exact"}, "No part has an exact copy in the target. Try match set to auto"),
        ("cloud", {"match": "exact"}, "A point cloud holds no exact copies"),
        ("joined", {"inventory": {"leg_turned": 4}}, "The stock of leg_turned ran out"),
        (
            "chair",
            {"rotation": "quarter", "effort": "fast"},
            "not dressed as a blockout: the library has no wall",
        ),
    ],
)
def test_an_empty_or_poor_result_says_why(request, chair, library, form, settings, words):
    target = Shape("cloud", chair.vertices) if form == "cloud" else request.getfixturevalue(form)
    result = assemble(target, library, Settings(**settings))
    assert words in " ".join(result.notes)
    stored = Assembly.from_json(result.to_json())
    assert (stored.job, stored.tolerance, stored.notes) == (result.job, result.tolerance, result.notes)


def test_the_papers_optimiser_can_finish_a_job():
    box = trimesh.creation.box([1, 0.6, 0.3])
    points = sample_triangles(box.triangles, 400, np.random.default_rng(0))[0] + 3
    (placed,) = assemble(
        Shape("t", points), [Shape("box", box.vertices, box.faces)], Settings(optimiser="paper")
    ).placements
    np.testing.assert_allclose(
        np.abs(apply(placed.matrix[:3], box.vertices) - 3), np.abs(box.vertices), atol=0.03
    )


TRIANGLE = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0.0]])
DEGENERATE = {
    "triangle": Shape("triangle", TRIANGLE, [[0, 1, 2]]),
    "sliver": Shape("sliver", TRIANGLE * [1, 1e-6, 1], [[0, 1, 2]]),
    "two points": Shape("two points", TRIANGLE[:2]),
    "line": Shape("line", np.linspace([0, 0, 0], [1, 1, 1], 50)),
    "repeated points": Shape("repeated points", np.tile(TRIANGLE, (40, 1))),
}


@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_shapes_give_a_valid_result(name):
    result = assemble(DEGENERATE[name], list(DEGENERATE.values()), Settings(match="closest"))
    assert 0 <= result.coverage <= 1
    assert all(np.linalg.det(p.matrix) == pytest.approx(1) for p in result.placements)


def test_the_network_alone_finds_most_of_the_chair(chair, library):
    result = assemble(chair, library, Settings(proposers=("learned",)))
    assert {p.proposer for p in result.placements} == {"learned"}
    assert result.coverage > 0.8


def test_the_papers_method_places_the_networks_own_choice(chair, library):
    rough, fitted = (
        assemble(chair, library, Settings(method="paper", optimiser=o)) for o in ("none", "fast")
    )
    assert [p.part for p in rough.placements] == [p.part for p in fitted.placements] != []
    assert fitted.coverage > rough.coverage


def test_missing_weights_are_an_error_not_a_fall_back(chair, library, tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "SHIPPED", tmp_path / "gone.safetensors")
    with pytest.raises(InputError, match="no such weights file"):
        assemble(chair, library)


def test_a_stray_point_stays_in_the_remainder(chair, library):
    points = np.vstack([chair.vertices[::4], chair.vertices.max(0) + 0.1])
    result = assemble(Shape("cloud", points), library, Settings(proposers=("geometric",), effort="fast"))
    assert len(points) - 1 in result.remainder
    assert result.coverage > 0.9
