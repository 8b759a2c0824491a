import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from part_core.geometry import poses
from part_core.geometry.boxes import oriented_boxes
from part_core.geometry.normals import fit_planes
from part_core.geometry.pairs import pair_frames
from part_core.geometry.sampling import farthest_points, sample_triangles


def rigid(seed):
    rng = np.random.default_rng(seed)
    return poses.join(Rotation.from_quat(rng.normal(size=4)).as_matrix(), rng.normal(size=3))


def test_there_are_24_distinct_turns():
    assert len(np.unique(poses.TURNS.astype(int), axis=0)) == 24
    np.testing.assert_allclose(np.linalg.det(poses.TURNS), 1)


@pytest.mark.parametrize("seed", range(5))
def test_the_box_of_a_turned_box_is_that_box(seed):
    mesh, pose = trimesh.creation.box([0.2, 3, 1]), rigid(seed)
    (found,), (half,) = oriented_boxes(
        [poses.apply(pose, mesh.vertices)], pose[None, :, :1].swapaxes(1, 2), 8
    )
    np.testing.assert_allclose(half, [1.5, 0.5, 0.1], atol=1e-3)
    np.testing.assert_allclose(found[:, 3], pose[:, 3], atol=1e-3)
    assert np.linalg.det(found[:, :3]) == pytest.approx(1)


def test_samples_follow_area_and_lie_on_their_triangles():
    triangles = np.array([[[0, 0, 0], [1, 0, 0], [0, 1, 0]], [[0, 0, 1], [3, 0, 1], [0, 1, 1]]], float)
    points, normals, area = sample_triangles(triangles, 400, np.random.default_rng(0))
    upper = points[points[:, 2] == 1]
    assert (area, len(upper)) == (2, 300)
    np.testing.assert_allclose(upper.mean(0), triangles[1].mean(0), atol=0.02)
    assert (upper[:, 0] / 3 + upper[:, 1] <= 1).all()
    np.testing.assert_allclose(np.abs(normals[:, 2]), 1)


def test_farthest_points_take_the_ends_then_the_middle():
    line = np.linspace([0, 0, 0], [1, 0, 0], 11, dtype=np.float32)
    first, second, third = farthest_points(line, 3)
    assert ({first, second}, third) == ({0, 10}, 5)


def test_planes_report_normals_density_and_noise():
    rng = np.random.default_rng(0)
    planes = fit_planes(np.column_stack([rng.random((4000, 2)), rng.normal(0, 0.002, 4000)]))
    assert np.median(np.abs(planes.normals[:, 2])) > 0.99
    assert np.sum(planes.spacing**2) == pytest.approx(1, rel=0.15)
    assert planes.noise == pytest.approx(0.002, rel=0.25)


@pytest.mark.parametrize("seed", range(3))
def test_a_pair_keeps_its_key_and_carries_its_frame_through_a_rigid_motion(seed):
    rng, pose = np.random.default_rng(seed), rigid(seed).astype(np.float32)
    points, normals = (
        rng.normal(size=(40, 3)).astype(np.float32),
        poses.unit(rng.normal(size=(40, 3)).astype(np.float32)),
    )
    first, second = np.arange(20), np.arange(20, 40)
    frames, keys = pair_frames(points, normals, first, second)
    moved_frames, moved_keys = pair_frames(poses.apply(pose, points), normals @ pose[:, :3].T, first, second)
    assert len(keys) > 15
    np.testing.assert_allclose(moved_keys, keys, atol=1e-4)
    np.testing.assert_allclose(moved_frames, poses.compose(pose, frames), atol=1e-4)


@pytest.mark.parametrize(("noise", "thickness"), [(0, 0.01), (0, 0.03), (0.002, 0), (0.004, 0)])
def test_noise_is_measured_and_a_thin_board_is_none(noise, thickness):
    rng = np.random.default_rng(0)
    heights = rng.normal(0, noise, 3000) + thickness * rng.integers(2, size=3000)
    found = fit_planes(np.column_stack([rng.random((3000, 2)), heights])).noise
    assert found == pytest.approx(noise, rel=0.2, abs=1e-6)
