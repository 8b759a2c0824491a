"""The CUDA launcher against the CPU's: on numba's simulator, and on a card where there is one."""

import weakref
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import trimesh

from benchmarks.simulator import Simulated, simulated
from part_core import Settings, Shape, assemble, gpu_test
from part_core.geometry import poses
from part_core.kernels import devices, verdict, voxels
from part_core.kernels.block import KERNELS
from part_core.kernels.cpu import CPU, Cpu
from part_core.kernels.cuda import LANES
from part_core.kernels.interface import Anchors, Freedom, Grading, Masks, Sites
from part_core.progress import silent
from part_core.search import objective
from part_core.search.propose import sites
from tests.part_core.test_pipeline import assert_is_the_chair

needs_card = pytest.mark.skipif(bool(devices.obstacle()), reason=devices.obstacle())


@pytest.fixture(params=["simulator", pytest.param("card", marks=needs_card)])
def device(request):
    if request.param == "card":
        yield devices.resolve("cuda")
    else:
        with simulated(lanes=3) as device:  # which divides no count evenly
            yield device


@pytest.fixture(scope="module")
def expected(chair, library):
    return gpu_test.answers(chair, library, CPU)


def test_cuda_gives_the_cpus_answers_and_the_same_bits_again(chair, library, device, expected):
    first, second = (gpu_test.answers(chair, library, device) for _ in range(2))
    assert gpu_test.disagreements(expected, first) == []
    for name in expected:
        np.testing.assert_array_equal(first[name].values, second[name].values, name)


@pytest.fixture
def both(context, device):
    """The kernels on the CPU and on CUDA. The tests that take it are stricter than the self-test."""
    return context.kernels, replace(context.kernels, device=device)


def test_match_is_equal_on_cuda(context, both):
    anchors, at = sites.creases(context, np.full(context.surface.count, 1 / context.surface.count))
    worth = np.random.default_rng(0).random(len(context.surface.proxy), np.float32)
    best, their_best = (k.match(anchors, at, worth, context.surface.tolerance, 3) for k in both)
    assert (best >= 0).mean() > 0.5
    assert (best == their_best).mean() > 0.99  # a sample on the border of two cells may round either way


def test_probe_is_equal_on_cuda(context, both, nudged):
    """One more sample at a time, so that the differences of the sums are the samples' own values."""
    worth, counts = np.random.default_rng(0).random(len(context.surface.proxy), np.float32), range(1, 33)
    ours, theirs = (
        np.diff(
            [n * np.array(objective.probed(on, nudged, n, worth=worth)) for n in counts], axis=0, prepend=0
        )
        for on in (replace(context, kernels=kernels) for kernels in both)
    )
    assert np.isclose(ours, theirs, atol=1e-4).mean() > 0.999


@pytest.mark.parametrize("scales", [1, [0.9, 0.97, 0.93]])
def test_cover_is_equal_on_cuda(both, nudged, scales):
    pose = poses.join(nudged.pose[..., :3] * scales, nudged.pose[..., 3])
    ours, theirs = (k.cover(nudged.part, pose, np.arange(0, 4000, 2), 0.03) for k in both)
    assert (ours < 0.03).sum() > 2000
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_a_twist_is_equal_on_cuda(both, nudged):
    grading = Grading(np.float32(0.03), np.float32(0.005), np.arange(256, dtype=np.uint8))
    ours, theirs = (
        k.device.get(k.grade(nudged.part, nudged.pose, np.arange(0, 4000, 2), grading)).astype(int)
        for k in both
    )
    near = ours < 255
    assert near.sum() > 2000
    # Beside an edge two triangles are equally near, and their normals differ.
    assert (ours == theirs)[near].mean() >= 0.8
    np.testing.assert_allclose(ours, theirs, atol=np.ceil(255.5 * grading.twist / grading.reach))


@pytest.mark.parametrize("count", [0, 3000])
def test_fit_is_equal_on_cuda(context, both, truth, nudged, count):
    owner = context.kernels.cover(truth.part, truth.pose, np.arange(3000), 0.03).argmin(0).astype(np.int32)
    label = np.where(np.arange(len(truth)) % 2, np.arange(len(truth)), -1).astype(np.int32)
    masks = Masks(np.full(len(truth), count), label, owner)
    scales = np.array([2, 1, 0.5, 0.3]) * context.surface.tolerance
    start, ours, theirs = (
        poses.apply(pose, context.library.table.samples[truth.part])
        for pose in (nudged.pose, *(k.fit(nudged.part, nudged.pose, scales, 64, masks) for k in both))
    )
    moved, apart = (np.median(np.linalg.norm(ours - points, axis=2).mean(1)) for points in (start, theirs))
    assert apart < 0.03 * moved


@pytest.mark.parametrize("scales", [1, 3])
def test_scaled_parts_are_fitted_back_alike_on_cuda(context, both, truth, scales):
    owner = context.kernels.cover(truth.part, truth.pose, np.arange(6000), 0.03).argmin(0).astype(np.int32)
    masks = Masks(np.full(len(truth), 6000), np.arange(len(truth), dtype=np.int32), owner)
    wrong = np.random.default_rng(0).uniform(0.9, 0.97, (len(truth), 1, scales))
    start = poses.join(truth.pose[..., :3] * wrong, truth.pose[..., 3]).astype(np.float32)
    steps = np.array([4, 3, 2, 2, 1, 1]) * context.surface.tolerance
    ours, theirs = (
        k.fit(truth.part, start, steps, 64, masks, Freedom(scales=scales, most=np.float32(3))) for k in both
    )
    before, after, apart = (
        np.median(np.abs(poses.scales(a) - b))
        for a, b in ((start, 1), (ours, 1), (ours, poses.scales(theirs)))
    )
    assert after < before / 3
    assert apart < before / 30


def test_a_fit_keeps_to_its_freedom_on_the_cpu_and_cuda(context, both, nudged):
    only_z = tuple(np.float32([0, 0, 1]))
    masks = Masks(np.full(len(nudged), 2000), np.full(len(nudged), -1, np.int32), np.zeros(2000, np.int32))
    scales = np.full(3, context.surface.tolerance)
    for kernels in both:
        pose = kernels.fit(nudged.part, nudged.pose, scales, 32, masks, Freedom(only_z))
        np.testing.assert_allclose(pose[:, 2, :3], nudged.pose[:, 2, :3], atol=1e-6)
        assert np.abs(pose - nudged.pose).max() > 1e-3


def test_cuda_launches_and_waits_no_more_for_more_candidates_or_steps(context, nudged):
    anchors, at = sites.creases(context, np.full(context.surface.count, 1 / context.surface.count))
    counts = []
    for copies in (1, 8):
        device, some = Mock(wraps=CPU, lanes=1), nudged[np.tile(np.arange(len(nudged)), copies)]
        kernels = replace(context.kernels, device=device)
        masks = Masks(np.full(len(some), 300), np.full(len(some), -1, np.int32), np.zeros(300, np.int32))
        many = Sites(*(np.concatenate([array[:3]] * copies) for array in at))
        kernels.match(anchors, many, np.ones(len(context.surface.proxy), np.float32), 0.01, 2)
        kernels.fit(some.part, some.pose, np.full(copies, 0.01), 8, masks)
        objective.probed(replace(context, kernels=kernels), some, 8)
        kernels.cover(some.part, some.pose, np.arange(300), 0.03)
        counts.append((device.launch.call_count, device.get.call_count))
    assert counts == [(4, 4), (4, 4)]


def test_the_cuda_self_test_runs_every_kernel_and_notices_any_that_errs(chair, library, expected):
    class Faulty(Cpu):
        """Leaves the second half of one kernel's items undone."""

        def launch(self, kernel, count, *arguments):
            super().launch(kernel, count // 2 if kernel is broken else count, *arguments)
            if kernel is broken is voxels.hand_on:  # the next kernel indexes with these
                arguments[1][arguments[1] < 0] = 0

        def empty(self, shape, dtype):
            return np.zeros(shape, dtype)

    for broken in KERNELS:
        assert gpu_test.disagreements(expected, gpu_test.answers(chair, library, Faulty())), broken.__name__


@pytest.mark.parametrize("scales", [0, 1, 3])
def test_a_step_of_a_whole_cuda_block_on_the_simulator_is_the_cpus_to_rounding(context, nudged, scales):
    some, owner = nudged[np.arange(4)], np.arange(2000, dtype=np.int32) % 2
    masks = Masks(np.array([0, 1, 2000, 2000]), np.array([-1, -1, -1, 1], np.int32), owner)
    step = (some.part, some.pose, np.array([2 * context.surface.tolerance]), 100, masks)
    freedom = Freedom(scales=scales, most=np.float32(3))
    with simulated(LANES) as device:
        theirs = replace(context.kernels, device=device).fit(*step, freedom)
    assert (np.abs(theirs - some.pose).max((1, 2)) > 1e-3).all()
    np.testing.assert_allclose(theirs, context.kernels.fit(*step, freedom), atol=1e-5)


def test_of_equal_anchors_cuda_takes_the_first(context, device):
    anchors, at = sites.creases(context, np.full(context.surface.count, 1 / context.surface.count))
    doubled = Anchors(*(np.repeat(column[:2000], 2, 0) for column in anchors))
    at = Sites(at.pose[:8], np.zeros(8, np.int64), np.full(8, 4000))
    worth, kernels = np.ones(len(context.surface.proxy), np.float32), replace(context.kernels, device=device)
    best = kernels.match(doubled, at, worth, context.surface.tolerance, 3)
    assert (best >= 0).sum() > 8
    assert not (best[best >= 0] % 2).any()


def test_nothing_in_gives_nothing_out_on_the_cpu_and_cuda(context, both, truth):
    none, surfels, grading = truth[np.zeros(0, int)], np.arange(10), objective.grading(context)
    masks = Masks(np.zeros(0, np.int64), none.part, np.zeros(10, np.int32))
    at = Sites(truth.pose[:1], np.zeros(1, np.int64), np.zeros(1, np.int64))
    for kernels in both:
        best = kernels.match(Anchors(none.part, none.pose), at, np.ones(1, np.float32), 1, 2)
        assert best.tolist() == [[-1, -1]]
        assert kernels.cover(none.part, none.pose, surfels, 1).shape == (0, 10)
        assert objective.probed(replace(context, kernels=kernels), none, 8).on.shape == (0,)
        assert kernels.fit(none.part, none.pose, np.ones(1), 8, masks).shape == (0, 3, 4)
        quality = kernels.grade(truth.part, truth.pose, surfels[:0], grading)
        assert kernels.gains(quality, np.zeros(0), np.zeros(0)).tolist() == [0] * len(truth)


def test_a_table_crosses_to_cuda_once_and_stays_while_it_lives(device):
    table = Anchors(np.arange(5, dtype=np.int32), np.zeros((5, 3, 4), np.float32))
    copy = weakref.ref(device.resident(table).part)
    assert device.resident(table).part is copy()
    assert device.get(copy()).tolist() == [0, 1, 2, 3, 4]
    del table
    assert copy() is None


def test_whatever_a_cuda_launch_raises_is_known_as_cudas(context, truth, monkeypatch):
    monkeypatch.setattr(Simulated, "_start", lambda *_: {}["no such entry point"])
    with pytest.raises(RuntimeError, match=r"^CUDA: 'no such entry point'"):
        replace(context.kernels, device=Simulated()).cover(truth.part, truth.pose, np.arange(3), 1)


def test_cuda_on_the_simulator_assembles_a_stool():
    top, leg = trimesh.creation.box((0.4, 0.3, 0.05)), trimesh.creation.box((0.06, 0.06, 0.4))
    kit = [Shape(name, mesh.vertices, mesh.faces) for name, mesh in (("top", top), ("leg", leg))]
    places = [[0, 0, 0.225], [-0.12, 0, 0], [0.12, 0, 0]]
    whole = trimesh.util.concatenate(
        [m.copy().apply_translation(at) for m, at in zip((top, leg, leg), places, strict=True)]
    )
    cloud = Shape("stool", trimesh.sample.sample_surface(whole, 3000, seed=0)[0])
    with simulated(lanes=2, blocks=1):
        result = assemble(cloud, kit, Settings(device="cuda", effort="fast"))
    found = sorted((round(each.matrix[0, 3], 2), each.part, each.matrix[:3, 3]) for each in result.placements)
    assert [name for _, name, _ in found] == ["leg", "top", "leg"]
    np.testing.assert_allclose([at for *_, at in found], np.array(places)[[1, 0, 2]], atol=0.003)


@needs_card
@pytest.mark.parametrize("optimiser", ["auto", "paper"])
def test_cuda_rebuilds_the_chair_and_repeats_itself(chair, library, optimiser):
    first, second = (assemble(chair, library, Settings(device="cuda", optimiser=optimiser)) for _ in range(2))
    assert first.to_json() == second.to_json()
    if optimiser == "auto":
        assert_is_the_chair(first)


@needs_card
def test_the_card_passes_the_cuda_self_test():
    found = verdict.renewed(silent)
    assert (found.fault, found.speedup > 0) == ("", True)
