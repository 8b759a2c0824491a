"""Other coordinates, units and up axes give the same assembly, from the files to the exports."""

from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.spatial import cKDTree

from part_core import Assembly
from part_core.formats.gltf_file import Document
from part_core.formats.read import read_shape
from part_core.shape import rotation_between

SURVEY = np.array([400_000.123, 5_400_000.456, 312.789])
Y_UP = rotation_between("z", "y")[:3, :3]


def save(path, vertices, faces):
    lines = [f"v {x!r} {y!r} {z!r}" for x, y, z in np.asarray(vertices).tolist()]
    Path(path).write_text("\n".join(lines + [f"f {a} {b} {c}" for a, b, c in faces + 1]))


def placements():
    return Assembly.from_json(Path("out/site.json").read_text()).placements


@pytest.mark.parametrize("kit_offset", [0, SURVEY], ids=["kit at the origin", "kit cut from the survey"])
def test_survey_coordinates_keep_their_millimetres(batch, kit_offset):
    rocks = batch.rock + batch.rock.copy().apply_translation((7.001, 0, 0))
    site, pictures = rocks + batch.stray, []
    Path("kit/rock.ply").unlink()
    save("kit/rock.obj", batch.rock.vertices + kit_offset, batch.rock.faces)
    for offset in (0, SURVEY):
        save("in/site.obj", site.vertices + offset, site.faces)
        assert batch.run("--export", "glb,png", "--up", "z")[0] == 0
        with Image.open("out/site.png") as image:
            pictures.append(np.asarray(image, int))
    assert len(placements()) == 2
    exported = read_shape("out/site.glb").vertices @ Y_UP
    assert cKDTree(exported).query(rocks.vertices + SURVEY)[0].max() < 1e-4
    *nodes, root = Document(Path("out/site.glb")).tree["nodes"]
    assert max(np.abs(node["matrix"]).max() for node in nodes) < 10 and root["children"] == [0, 1]
    left = read_shape("out/site.remainder.obj")
    np.testing.assert_array_equal(left.triangles(), batch.stray.triangles + SURVEY)
    assert (np.abs(pictures[0] - pictures[1]) > 8).mean() < 1e-3


def test_a_point_list_at_survey_coordinates(batch):
    points = trimesh.sample.sample_surface(batch.rock, 3000, seed=0)[0] + SURVEY
    stray = trimesh.sample.sample_surface(batch.stray, 200, seed=0)[0] + SURVEY
    np.savetxt("in/site.xyz", [*points, *stray], "%.4f", ",", header="X,Y,Z", comments="")
    assert batch.run("--match", "closest", "--proposers", "geometric", "--effort", "fast")[0] == 0
    (placement,) = placements()
    placed = trimesh.transform_points(batch.rock.vertices, placement.matrix)
    np.testing.assert_allclose(placed - SURVEY, batch.rock.vertices, atol=0.01)
    np.testing.assert_allclose(read_shape("out/site.remainder.ply").vertices, stray, rtol=0, atol=1e-4)


@pytest.mark.parametrize("rotation", ["free", "upright"])
def test_a_y_up_kit_with_a_z_up_target_in_millimetres(batch, rotation):
    rock = batch.rock.copy().apply_scale(1000)
    Path("kit/rock.ply").unlink()
    trimesh.Trimesh(rock.vertices @ Y_UP.T, rock.faces).export("kit/rock.glb")
    pose = trimesh.transformations.compose_matrix(angles=(0, 0, 0.7), translate=(5000, 0, 300))
    rock.apply_transform(pose).export("in/site.STL", "stl")
    assert batch.run("--rotation", rotation, "--export", "glb")[0] == 0
    (placement,) = placements()
    np.testing.assert_allclose(placement.matrix, pose @ rotation_between("y", "z"), atol=1e-3)
    assert cKDTree(read_shape("out/site.glb").vertices).query(rock.vertices @ Y_UP.T)[0].max() < 0.01
