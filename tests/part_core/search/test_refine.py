from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial import cKDTree

from part_core.geometry import poses
from part_core.paper import optimiser
from part_core.search.candidates import Candidates
from part_core.search.refine import centring, fast
from part_core.search.solution import Solution


def errors(context, found, truth):
    """Each part's largest error in extent, which symmetries do not change, in radii."""
    samples = poses.apply(found.pose, context.library.table.samples[found.part])
    gaps = []
    for points, part, pose in zip(samples, truth.part, truth.pose, strict=True):
        local = poses.apply(poses.invert(pose), points)
        gaps.append(np.abs(np.stack([local.min(0), local.max(0)]) - _span(context, part)).max())
    return np.array(gaps) / context.surface.radius


def _span(context, part):
    samples = context.library.table.samples[part]
    return np.stack([samples.min(0), samples.max(0)])


def together(context, candidates):
    judged = Solution.judge(context, candidates)
    return centring.centred(context, fast.fit_together(context, replace(judged, size=len(candidates))))


def test_the_fast_solver_brings_nudged_parts_home(context, truth, nudged):
    found = together(context, fast.fit(context, nudged))
    assert np.median(errors(context, nudged, truth)) > 0.01
    assert np.median(errors(context, found, truth)) < 0.001
    assert errors(context, found, truth).max() < 0.005


def test_the_fast_solver_brings_home_parts_that_are_turned_and_far_off(context, truth):
    rng = np.random.default_rng(0)
    turn = poses.nearest_rotation(np.eye(3) + rng.normal(0, 0.15, (len(truth), 3, 3)))
    rotation = turn @ truth.pose[..., :3] @ rng.choice(poses.TURNS, len(truth))
    shift = truth.pose[..., 3] + rng.normal(0, 0.04 * context.surface.radius, (len(truth), 3))
    owner = replace(Solution.judge(context, truth), size=len(truth)).owner
    found = fast.refine(context, Candidates.of(truth.part, poses.join(rotation, shift), "truth"), owner)
    assert np.median(errors(context, found, truth)) < 0.002
    assert errors(context, found, truth).max() < 0.04


def test_buried_faces_do_not_drag_true_poses_away(context, truth):
    assert errors(context, together(context, truth), truth).max() < 0.005
    assert np.median(errors(context, together(context, truth), truth)) < 0.001


@pytest.mark.parametrize("slide", [-0.025, 0.025])
def test_a_rail_that_is_buried_at_both_ends_is_centred(context, truth, slide):
    is_rail = np.array([context.library.shapes[part].name == "stretcher" for part in truth.part])
    pose = truth.pose.copy()
    pose[is_rail, :, 3] += slide * context.surface.radius * pose[is_rail, :, 0]
    assert errors(context, centring.centred(context, truth.posed(pose)), truth).max() < 0.005


def test_eq_10_on_a_case_worked_by_hand():
    placed = torch.tensor([[[[0.0, 0, 0]], [[3.0, 0, 0]]]])  # two parts of one point
    target = torch.tensor([[1.0, 0, 0], [3.0, 0, 0], [5.0, 0, 0]])
    logits = torch.tensor([[[1.0, 0], [1.0, 0], [0, 1.0]]])  # the middle point is in the wrong mask
    losses = optimiser.losses(placed, target, logits)
    shape = (1 + 0 + 4) / 3 + (1 + 0) / 2
    parts = [1 + (1 + 9) / 2, 4 + 4]
    right, wrong = np.log(1 + np.exp(-1)), np.log(1 + np.e)
    assert losses.shape.item() == pytest.approx(shape)
    assert losses.parts[0].tolist() == pytest.approx(parts)
    assert losses.total().item() == pytest.approx(
        10 * shape + 10 * np.mean(parts) + 0.1 * (2 * right + wrong) / 3
    )


def test_the_24_starts_recover_a_part_that_is_turned_the_wrong_way():
    rng = np.random.default_rng(0)
    parts = (rng.random((2, 30, 3)) ** 3 - 0.25) * [0.8, 0.4, 0.2]
    true = poses.join(np.tile(np.eye(3), (2, 1, 1)), np.array([[-0.6, 0, 0], [0.6, 0, 0]]))
    start = poses.join(poses.TURNS[[7, 13]], true[..., 3] + 0.05)
    target = poses.apply(true, parts).reshape(-1, 3)
    solution = optimiser.optimise(parts, start, target)
    np.testing.assert_allclose(solution.pose, true, atol=0.01)
    assert solution.labels.tolist() == [0] * 30 + [1] * 30


@pytest.mark.parametrize("search", [optimiser.nearest_points, optimiser.nearest_by_all_pairs])
@pytest.mark.parametrize(("count", "width"), [(1, 3), (333, 3), (333, 4)])
def test_both_searches_find_the_nearest_points(search, count, width):
    points, others = torch.randn(2, 2, count, width, generator=torch.Generator().manual_seed(0))
    points[..., 3:], others[..., 3:] = (optimiser.APART * (torch.arange(count)[:, None] % 7),) * 2
    expected = [cKDTree(b).query(a)[1].tolist() for a, b in zip(points, others, strict=True)]
    assert search(points, others).tolist() == expected
