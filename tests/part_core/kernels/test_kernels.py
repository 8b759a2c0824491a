"""The compiled kernels against the batched ones, and both against plain geometry."""

import weakref

import numpy as np
import pytest
import torch
import trimesh
from torch.utils._python_dispatch import TorchDispatchMode

from part_core.errors import InputError
from part_core.geometry import poses
from part_core.kernels import batched, devices
from part_core.kernels.batched_lookup import resident
from part_core.kernels.interface import Anchors, Freedom, Masks, Sites
from part_core.search.propose import sites

CUDA = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA"))


@pytest.fixture(scope="module", params=["cpu", CUDA])
def other(request, context):
    kernels = batched.BatchedKernels(context.surface.field, context.library.table, request.param)
    kernels.points = 40_000  # so that every call takes several batches
    return kernels


def test_match_is_equal(context, other):
    anchors, at = sites.creases(context, np.full(context.surface.count, 1 / context.surface.count))
    worth = np.random.default_rng(0).random(len(context.surface.proxy), np.float32)
    (best, gain), (their_best, their_gain) = (
        kernels.match(anchors, at, worth, context.surface.tolerance, 3)
        for kernels in (context.kernels, other)
    )
    assert (best >= 0).mean() > 0.5
    assert (best == their_best).mean() > 0.99  # a sample on the border of two cells may round either way
    np.testing.assert_allclose(
        gain[best == their_best], their_gain[best == their_best], atol=0.02 * gain.max()
    )


def test_probe_is_equal(context, other, nudged):
    ours, theirs = (kernels.probe(nudged.part, nudged.pose, 128) for kernels in (context.kernels, other))
    same = ours[0] == theirs[0]
    assert same.mean() > 0.995
    for a, b in zip(ours[1:], theirs[1:], strict=True):
        assert np.isclose(a[same], b[same], atol=1e-4).mean() > 0.999


@pytest.mark.parametrize("twist", [0, 0.005])
def test_cover_is_equal(context, other, nudged, twist):
    ours, theirs = (
        k.cover(nudged.part, nudged.pose, np.arange(0, 4000, 2), 0.03, twist)
        for k in (context.kernels, other)
    )
    near = ours < 0.03
    assert near.sum() > 2000
    # Beside an edge two triangles are equally near, and their normals differ.
    assert np.isclose(ours, theirs, atol=1e-5)[near].mean() >= (0.8 if twist else 1)
    np.testing.assert_allclose(ours, theirs, atol=twist + 1e-5)


@pytest.mark.parametrize("count", [0, 3000])
def test_fit_is_equal(context, other, truth, nudged, count):
    owner = context.kernels.cover(truth.part, truth.pose, np.arange(3000), 0.03, 0).argmin(0).astype(np.int32)
    label = np.where(np.arange(len(truth)) % 2, np.arange(len(truth)), -1).astype(np.int32)
    masks = Masks(np.full(len(truth), count), label, owner)
    scales = np.array([2, 1, 0.5, 0.3]) * context.surface.tolerance
    start, ours, theirs = (
        poses.apply(pose, context.library.table.samples[truth.part])
        for pose in (
            nudged.pose,
            *(k.fit(nudged.part, nudged.pose, scales, 64, masks) for k in (context.kernels, other)),
        )
    )
    moved, apart = (np.median(np.linalg.norm(ours - points, axis=2).mean(1)) for points in (start, theirs))
    assert apart < 0.03 * moved


def test_nothing_in_gives_nothing_out(context, other, truth):
    none = truth[np.zeros(0, int)]
    masks = Masks(np.zeros(0, np.int64), none.part, np.zeros(10, np.int32))
    at = Sites(truth.pose[:1], np.zeros(1, np.int64), np.zeros(1, np.int64))
    for kernels in (context.kernels, other):
        best, _ = kernels.match(Anchors(none.part, none.pose), at, np.ones(1, np.float32), 1, 2)
        assert best.tolist() == [[-1, -1]]
        assert kernels.cover(none.part, none.pose, np.arange(10), 1, 0).shape == (0, 10)
        assert kernels.probe(none.part, none.pose, 8)[1].shape == (0, 8)
        assert kernels.fit(none.part, none.pose, np.ones(1), 8, masks).shape == (0, 3, 4)


def test_cover_is_the_distance_to_the_mesh(context, nudged):
    distances = context.kernels.cover(nudged.part, nudged.pose, np.arange(60), 10, 0)
    for row, part, pose in zip(distances, nudged.part, nudged.pose, strict=True):
        to_target = poses.compose(pose.astype(float), poses.invert(context.library.parts[part].to_file))
        corners = poses.apply(to_target, context.library.shapes[part].triangles())
        for point, distance in zip(context.surface.points, row, strict=False):
            closest = trimesh.triangles.closest_point(
                1000 * corners, np.tile(1000 * point, (len(corners), 1))
            )
            assert distance == pytest.approx(
                np.nanmin(np.linalg.norm(closest / 1000 - point, axis=1)), abs=2e-5
            )


class Waits(TorchDispatchMode):
    """Counts the operations after which the host must wait for a device."""

    count = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        by_mask = "index" in str(operation) and any(
            getattr(index, "dtype", None) == torch.bool
            for arg in args
            if isinstance(arg, list)
            for index in arg
        )
        self.count += by_mask or any(name in str(operation) for name in ("nonzero", "local_scalar", "unique"))
        return operation(*args, **kwargs or {})


def test_the_batched_kernels_wait_no_more_for_more_candidates(context, nudged):
    kernels, counts = batched.BatchedKernels(context.surface.field, context.library.table, "cpu"), []
    anchors, at = sites.creases(context, np.full(context.surface.count, 1 / context.surface.count))
    for copies in (1, 8):
        some = nudged[np.tile(np.arange(len(nudged)), copies)]
        masks = Masks(np.full(len(some), 300), np.full(len(some), -1, np.int32), np.zeros(300, np.int32))
        many = Sites(*(np.concatenate([array[:3]] * copies) for array in at))
        with Waits() as waits:
            kernels.match(anchors, many, np.ones(len(context.surface.proxy), np.float32), 0.01, 2)
            kernels.fit(some.part, some.pose, np.array([0.01]), 8, masks)
            kernels.probe(some.part, some.pose, 8)
            kernels.cover(some.part, some.pose, np.arange(300), 0.03, 0)
        counts.append(waits.count)
    assert counts[0] == counts[1] > 0


def test_a_table_stays_on_the_device_while_it_lives():
    table = np.arange(5.0)
    copy = weakref.ref(resident(table, "cpu"))
    assert resident(table, "cpu") is copy()
    del table
    assert copy() is None


def test_auto_is_cuda_only_where_it_works():
    assert devices.resolve("cpu") == "cpu"
    assert devices.resolve("auto") == ("cuda" if torch.cuda.is_available() else "cpu")
    if not torch.cuda.is_available():
        with pytest.raises(InputError, match="CUDA does not work here"):
            devices.resolve("cuda")


@pytest.mark.parametrize("scales", [1, 3])
def test_scaled_parts_are_fitted_back_alike(context, other, truth, scales):
    owner = context.kernels.cover(truth.part, truth.pose, np.arange(6000), 0.03, 0).argmin(0).astype(np.int32)
    masks = Masks(np.full(len(truth), 6000), np.arange(len(truth), dtype=np.int32), owner)
    wrong = np.random.default_rng(0).uniform(0.9, 0.97, (len(truth), 1, scales))
    start = poses.join(truth.pose[..., :3] * wrong, truth.pose[..., 3]).astype(np.float32)
    steps, free = (
        np.array([4, 3, 2, 2, 1, 1]) * context.surface.tolerance,
        Freedom(scales=scales, most=np.float32(3)),
    )
    ours, theirs = (k.fit(truth.part, start, steps, 64, masks, free) for k in (context.kernels, other))
    before, after, apart = (
        np.median(np.abs(poses.scales(a) - b))
        for a, b in ((start, 1), (ours, 1), (ours, poses.scales(theirs)))
    )
    assert after < before / 3
    assert apart < before / 30
    covers = [k.cover(truth.part, start, np.arange(2000), 0.03, 0) for k in (context.kernels, other)]
    assert np.isclose(*covers, atol=1e-5).mean() > 0.999


def test_a_fit_keeps_to_its_freedom(context, other, nudged):
    only_z, level = tuple(np.float32([0, 0, 1])), tuple(np.float32([1, 1, 0]))
    masks = Masks(np.full(len(nudged), 2000), np.full(len(nudged), -1, np.int32), np.zeros(2000, np.int32))
    for kernels in (context.kernels, other):
        pose = kernels.fit(
            nudged.part, nudged.pose, np.full(3, context.surface.tolerance), 32, masks, Freedom(only_z, level)
        )
        np.testing.assert_allclose(pose[:, 2], nudged.pose[:, 2], atol=1e-6)
        assert np.abs(pose - nudged.pose).max() > 1e-3
