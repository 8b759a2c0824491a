"""Repeats, mirrors, twins and one_per_region: each finds a true part from an solution that lacks it."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from part_core import Settings, Shape, assemble, demo
from part_core.geometry import poses
from part_core.geometry.sampling import sample_triangles
from part_core.kernels.bound import Kernels
from part_core.library import Library
from part_core.library.stock import Stock
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.search.propose import geometric, relatives
from part_core.search.solution import Solution
from part_core.target.surface import Surface

# Three arms of unequal length at right angles: no turn makes it its mirror image.
HAND = [([0, 0, 0], [0.8, 0.1, 0.1]), ([0, 0.1, 0], [0.1, 0.5, 0.1]), ([0.7, 0, 0.1], [0.8, 0.1, 0.3])]


def solid(name, boxes, mirror=1):
    mesh = trimesh.util.concatenate([trimesh.creation.box(bounds=box) for box in boxes])
    return Shape(name, mesh.vertices * [1, mirror, 1], mesh.faces)


def cloud(placed):
    corners = np.concatenate([shape.triangles() + shift for shape, shift in placed])
    return Shape("cloud", sample_triangles(corners, 10_000, np.random.default_rng(0))[0])


def context_of(target, kit):
    rng, library = np.random.default_rng(0), Library.index(kit)
    surface = Surface.sample(target, 0, rng)
    bound = Kernels(surface.field, library.table)
    return SearchContext(surface, library, bound, rng, Stock.unlimited(library))


def at(context, part, shift):
    pose = context.library.parts[part].to_file.copy()
    pose[:, 3] += shift - context.surface.centre
    return Candidates.of(np.array([part]), pose[None], "truth")


def holding(context, chosen):
    return replace(Solution.judge(context, chosen), size=len(chosen))


def gap(context, found, true):
    """In radii, of the nearest of `found` that is the same part as the one `true` candidate."""
    part = context.library.parts[true.part[0]]
    points = poses.apply(true.pose[0], part.samples)
    gaps = [part.distances(pose, points).max() for pose in found.pose[found.part == true.part[0]]]
    return min(gaps, default=np.inf) / context.surface.radius


def test_a_mirrored_place_gets_the_other_hand():
    kit = [solid("left", HAND), solid("right", HAND, -1)]
    shifts = np.array([[0, 0.2, 0], [0, -0.2, 0]])
    context = context_of(cloud(zip(kit, shifts, strict=True)), kit)
    found = relatives.propose(context, holding(context, at(context, 0, shifts[0])))
    assert gap(context, found, at(context, 1, shifts[1])) < 0.005


def test_a_twin_with_the_same_box_is_offered_in_place():
    kit = [solid("left", HAND), solid("right", HAND, -1)]
    context = context_of(cloud([(kit[0], np.zeros(3))]), kit)
    true = at(context, 0, np.zeros(3))
    found = relatives.propose(context, holding(context, replace(true, part=np.array([1], np.int32))))
    assert gap(context, found, true) < 0.005


def test_a_part_is_repeated_where_there_is_no_symmetry():
    kit, shifts = [solid("left", HAND)], np.array([[0, 0, 0], [0.3, 0.7, 0.2], [1.1, 0.1, 0.5]])
    context = context_of(cloud((kit[0], shift) for shift in shifts), kit)
    found = relatives.propose(context, holding(context, at(context, 0, shifts[0])))
    assert len(context.surface.mirrors) == 0
    assert max(gap(context, found, at(context, 0, shift)) for shift in shifts[1:]) < 0.005


@pytest.mark.parametrize("seed", range(3))
def test_the_chairs_mirror_is_found_at_any_heading(chair, seed):
    rng = np.random.default_rng(seed)
    turn = Rotation.from_rotvec([0, 0, rng.uniform(0, 6)]).as_matrix()
    surface = Surface.sample(Shape("turned", chair.vertices @ turn.T, chair.faces), 0, rng)
    expected = turn @ np.diag([-1, 1, 1]) @ turn.T
    np.testing.assert_allclose(surface.mirrors[0][:, :3], expected, atol=0.02)


def test_what_is_unexplained_is_tried_as_one_whole_part():
    kit = [solid("left", HAND), solid("slab", [([0, 0, 0], [0.6, 0.6, 0.1])]), *demo.kit()]
    shifts = np.array([[0, 0, 0.4], [0, 0, 0]])
    context = context_of(cloud(zip(kit, shifts, strict=False)), kit)
    found = geometric.one_per_region(context, holding(context, at(context, 1, shifts[1])))
    assert gap(context, found, at(context, 0, shifts[0])) < 0.005


def test_a_target_with_nothing_chosen_is_tried_as_one_part():
    kit = [solid("left", HAND), *demo.kit()]
    context = context_of(cloud([(kit[0], np.zeros(3))]), kit)
    found = geometric.one_per_region(context, holding(context, Candidates.none()))
    assert gap(context, found, at(context, 0, np.zeros(3))) < 0.005


def test_a_bar_that_is_too_long_is_offered_a_shorter_one():
    kit = [solid(name, [([0, 0, 0], [length, 0.1, 0.05])]) for name, length in (("short", 1), ("long", 1.4))]
    context = context_of(cloud([(kit[0], np.zeros(3))]), kit)
    found = geometric.trimmed(context, holding(context, at(context, 1, np.zeros(3))))
    assert gap(context, found, at(context, 0, np.zeros(3))) < 0.005


def test_a_wheel_is_turned_onto_its_spokes():
    spoke = trimesh.creation.box(bounds=[[0, -0.03, -0.03], [1, 0.03, 0.03]])
    wheel = trimesh.creation.annulus(0.95, 1, 0.06) + spoke
    kit = [Shape("wheel", wheel.vertices, wheel.faces)]
    context = context_of(cloud([(kit[0], np.zeros(3))]), kit)
    true = at(context, 0, np.zeros(3))
    rotation = true.pose[..., :3] @ Rotation.from_rotvec([0, 0, 0.8]).as_matrix()
    turned = Candidates.of(true.part, poses.join(rotation, true.pose[..., 3]), "truth")
    assert gap(context, relatives.propose(context, holding(context, turned)), true) < 0.01


def test_slats_are_not_taken_for_the_panel_that_would_cover_them():
    slat, panel = (solid(n, [([0, 0, 0], [1, w, 0.02])]) for n, w in (("slat", 0.12), ("panel", 0.76)))
    target = cloud((slat, np.array([0, 0.16 * k, 0])) for k in range(5))
    result = assemble(target, [slat, panel, *demo.kit()], Settings())
    assert [placement.part for placement in result.placements] == ["slat"] * 5
