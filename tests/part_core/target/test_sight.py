"""Where the sensor was, and the free space that follows."""

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from benchmarks import scans
from part_core import Shape
from part_core.geometry.normals import fills_a_volume
from part_core.geometry.sampling import sample_triangles
from part_core.target import depth, sensor
from part_core.target.surface import Surface
from part_core.training import targets
from tests.part_core.shapes import TABLE, box, cloud, moved, union

CENTRED = moved(TABLE, [0, 0, -0.4])
UNDER, ABOVE = np.array([0, 0, 0.22]), np.array([0, 0, 0.42])  # its top


def turn(seed):
    return Rotation.from_quat(np.random.default_rng(seed).normal(size=4)).as_matrix()


def is_free(surface, place):
    return bool(surface.clearance(place - surface.centre) > 0.03)


@pytest.mark.parametrize("seed", range(3))
def test_the_eye_of_one_picture_is_found_in_any_frame(seed):
    rng, corners = np.random.default_rng(seed), CENTRED.triangles()
    points = rng.permutation(scans.picture(corners, rng, 3, 300, 0.002))
    eye = Surface.sample(Shape("view", points @ turn(seed).T + 5), 0, rng)
    position = (eye.sight.surroundings.eye[:3] / eye.sight.surroundings.eye[3] + eye.centre - 5) @ turn(seed)
    rng = np.random.default_rng(seed)  # as `picture` draws it
    azimuth = rng.uniform(0, 2 * np.pi)
    true = np.array([np.cos(azimuth), np.sin(azimuth), rng.uniform(0.3, 1.4)])
    assert position @ true / np.linalg.norm(position) / np.linalg.norm(true) > np.cos(np.radians(5))
    assert np.linalg.norm(position) == pytest.approx(3, rel=0.3)


def test_a_camera_at_the_origin_is_found_after_its_points_were_thinned_out():
    points = scans.picture(CENTRED.triangles(), np.random.default_rng(0), 3, 500, 0.001)
    rng = np.random.default_rng(0)
    azimuth = rng.uniform(0, 2 * np.pi)
    toward = np.array([np.cos(azimuth), np.sin(azimuth), rng.uniform(0.3, 1.4)])
    points -= 3 * toward / np.linalg.norm(toward)
    points = rng.permutation(points[np.unique(np.rint(points / 0.012), axis=0, return_index=True)[1]])
    eye = sensor.eye(points, 0.011, 0.001, np.zeros(3))
    np.testing.assert_allclose(eye[:3] / eye[3], 0, atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_the_space_under_a_top_is_known_only_if_its_underside_was_seen(seed):
    rng, corners = np.random.default_rng(seed), CENTRED.triangles().astype(np.float32)
    points = targets.sample(corners, np.zeros(len(corners), int), "scan", 10_000, rng)[0]
    scan = Surface.sample(Shape("scan", points @ turn(seed).T), 0, rng)
    solid = Surface.sample(Shape("solid", CENTRED.vertices @ turn(seed).T, CENTRED.faces), 0, rng)
    assert scan.sight.surroundings.eye is None
    assert [is_free(each, turn(seed) @ at) for each in (scan, solid) for at in (ABOVE, UNDER)] == [1, 0, 1, 1]


def test_views_reach_into_an_open_box_only_through_its_opening():
    closed = box("", [1, 1, 1])
    views = np.column_stack([np.vstack([np.eye(3), -np.eye(3)]), np.zeros(6)])
    lenses, lidless = depth.cameras(views, 0.02), closed.only(np.flatnonzero(closed.spots()[:, 2] < 0.4))
    for shape, expected in ((closed, []), (lidless, [2])):
        pictures = depth.pictures(lenses, cloud(shape, 30_000).vertices, 1.2, 100)
        assert np.flatnonzero(depth.in_sight(lenses, pictures, np.zeros((1, 3)))).tolist() == expected


def test_a_bumpy_mesh_has_noise_and_a_clean_one_none():
    rng = np.random.default_rng(0)
    vertices, faces = trimesh.remesh.subdivide_to_size(TABLE.vertices, TABLE.faces, 0.03)
    clean, bumpy = (
        Surface.sample(Shape("", vertices + rng.normal(0, spread, vertices.shape), faces), 0, rng).noise
        for spread in (0, 0.003)
    )
    assert clean < 1e-6 and 0.001 < bumpy < 0.004


def test_only_points_without_a_surface_fill_a_volume():
    rng = np.random.default_rng(0)
    stack = union(*(moved(TABLE, [1.3 * x, 0.8 * y, 0.76 * z]) for x, y, z in np.ndindex(3, 4, 4)))
    crowd = sample_triangles(stack.triangles(), 150_000, rng)[0] + rng.normal(0, 0.001, (150_000, 3))
    fuzzy = np.column_stack([rng.random((30_000, 2)), rng.normal(0, 0.02, 30_000)])
    assert not fills_a_volume(crowd, rng) and not fills_a_volume(fuzzy, rng)
    assert fills_a_volume(rng.random((5000, 3)), rng) and fills_a_volume(rng.normal(size=(2000, 3)), rng)
