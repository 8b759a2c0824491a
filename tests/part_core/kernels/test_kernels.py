"""The kernels on the CPU, against plain geometry."""

import numpy as np
import pytest
import trimesh
from scipy.spatial import cKDTree

from part_core.geometry import poses
from part_core.kernels import lookup, voxels
from part_core.kernels.cpu import CPU
from part_core.kernels.interface import Anchors, Reaches, Sites
from part_core.search import objective


def test_the_grid_finds_the_nearest_sample():
    points = np.random.default_rng(0).uniform(2, 17, (200, 3)).astype(np.float32)
    normals = np.tile(np.float32([0, 0, 1]), (200, 1))
    nearest, distance = voxels.nearest_surfels(CPU, points, normals, np.zeros(200, np.float32), (20, 20, 20))
    nodes = np.indices(nearest.shape).reshape(3, -1).T
    gaps = np.linalg.norm(points[nearest.ravel()] - nodes, axis=1)
    excess = gaps - cKDTree(points).query(nodes)[0]
    assert np.median(excess) < 1e-5 and np.quantile(excess, 0.99) < 1
    np.testing.assert_allclose(distance.ravel(), gaps, atol=1e-4)


def test_match_ranks_true_poses_by_area_and_lists_a_part_once(context, truth):
    both = Anchors(
        np.tile(truth.part, 2), np.concatenate([truth.pose, truth.pose + np.float32([0, 0, 0, 9])])
    )
    at = Sites(np.eye(3, 4, dtype=np.float32)[None], np.array([0]), np.array([len(both.part)]))
    worth, kinds = np.ones(len(context.surface.proxy), np.float32), np.unique(truth.part)
    (best,) = context.kernels.match(both, at, worth, context.surface.tolerance, len(kinds) + 1)
    assert best[-1] == -1 and best.max() < len(truth)
    assert sorted(both.part[best[:-1]]) == kinds.tolist()
    assert both.part[best[0]] == kinds[context.library.table.area[kinds].argmax()]


def test_probe_is_the_mean_over_the_samples(context, nudged):
    field, table = context.surface.field, context.library.table
    reaches = Reaches(*np.float32(context.surface.tolerance * np.array([0.5, 1.5, 0.7, 1])))
    worth, rows = np.random.default_rng(0).random(len(field.surfels), np.float32), []
    for part, pose in zip(nudged.part, nudged.pose, strict=True):
        points, normals = poses.apply(pose, table.samples[part]), table.normals[part] @ pose[:, :3].T
        for point, normal in zip(points, normals, strict=True):
            surfel, distance, _, free_space = lookup.to_target(field, tuple(point))
            misfit = free_space * np.clip((distance - reaches.misfit) / reaches.ramp, 0, 1)
            fit = lookup.agreement(field, surfel, tuple(normal)) * max(1 - (distance / reaches.gain) ** 2, 0)
            rows.append((distance <= reaches.on, misfit, worth[surfel] * fit))
    plain = np.reshape(rows, (len(nudged), -1, 3)).mean(1).T
    assert (plain.mean(1) > 0.05).all()
    probed = context.kernels.probe(nudged.part, nudged.pose, len(points), reaches, worth)
    np.testing.assert_allclose(
        probed, plain, atol=0.01
    )  # a sample on the border of two cells may go either way


def test_qualities_and_gains_follow_from_the_distances(context, nudged):
    kernels, surfels, grading = context.kernels, np.arange(0, 4000, 2), objective.grading(context)
    steps = kernels.cover(nudged.part, nudged.pose, surfels, grading.reach) * 255.5 / grading.reach
    quality = kernels.grade(nudged.part, nudged.pose, surfels, grading._replace(twist=np.float32(0)))
    assert (quality == grading.qualities[steps.astype(int)])[quality > 0].mean() > 0.99
    twisted = kernels.grade(nudged.part, nudged.pose, surfels, grading)
    assert (twisted < quality).sum() > 100 * max((twisted > quality).sum(), 1)
    held, weight = np.random.default_rng(0).uniform(0, 200, (2, len(surfels)))
    np.testing.assert_allclose(
        kernels.gains(quality, held, weight), np.maximum(quality - held, 0) @ weight, 1e-4
    )


def test_cover_is_the_distance_to_the_mesh(context, nudged):
    distances = context.kernels.cover(nudged.part, nudged.pose, np.arange(60), 10)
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
