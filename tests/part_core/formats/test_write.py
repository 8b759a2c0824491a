import csv

import numpy as np
import pytest
import trimesh
from PIL import Image

from part_core import Assembly, Placement, Shape
from part_core.formats.gltf_file import Document
from part_core.formats.read import read_shape
from part_core.formats.write import encode_export, is_output
from part_core.storage.atomic import write_files

BOX = trimesh.creation.box((1, 2, 3))
PARTS = {name: Shape(name, BOX.vertices, BOX.faces) for name in ("legs/é", "=SUM(A1)", "unused")}
TARGET = Shape("target", BOX.vertices, BOX.faces)
POSES = [trimesh.transformations.compose_matrix(angles=(n, 0.3, 0), translate=(n, 2, 5)) for n in range(3)]
ASSEMBLY = Assembly(
    tuple(map(Placement, ("legs/é", "legs/é", "=SUM(A1)"), POSES, (1, 0.5, 0.9), ["exact"] * 3)), 0.9
)


def write_export(path, *result):
    path.write_bytes(encode_export(path, *result))


@pytest.mark.parametrize(("up", "to_gltf"), [("y", np.eye(3)), ("z", [(1, 0, 0), (0, 0, 1), (0, -1, 0)])])
def test_the_scene_is_instanced_and_y_up(tmp_path, up, to_gltf):
    write_export(tmp_path / "a.glb", ASSEMBLY, Shape("target", BOX.vertices, up=up), PARTS)
    scene = trimesh.load_scene(tmp_path / "a.glb")
    assert set(scene.geometry) == {"legs/é", "=SUM(A1)"}
    for node, pose in zip(("legs/é.001", "legs/é.002", "=SUM(A1).003"), POSES, strict=True):
        np.testing.assert_allclose(scene.graph[node][0][:3], to_gltf @ pose[:3], atol=1e-9)


def test_the_parts_list_counts_and_keeps_names_as_text(tmp_path):
    write_export(tmp_path / "a.csv", ASSEMBLY, TARGET, PARTS)
    assert list(csv.reader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())) == [
        ["part", "count", "mean_fit", "lowest_fit", "lowest_confidence"],
        ["'=SUM(A1)", "1", "0.9000", "0.9000", "0.9000"],
        ["legs/é", "2", "0.7500", "0.5000", "0.5000"],
    ]


@pytest.mark.parametrize("assembly", [ASSEMBLY, Assembly((), 0)], ids=["placed", "empty"])
def test_an_exported_mesh_is_known_for_an_output(tmp_path, assembly):
    paths = [tmp_path / f"a.{kind}" for kind in ("csv", "glb", "png")]
    for path in paths:
        write_export(path, assembly, TARGET, PARTS)
    assert sorted(filter(is_output, tmp_path.iterdir())) == [tmp_path / "a.glb"]
    with Image.open(tmp_path / "a.png") as image:
        colourful = np.ptp(np.asarray(image), axis=2) > 40
    assert colourful.any() == bool(assembly.placements)


@pytest.mark.parametrize(
    ("linear", "nodes"),
    [
        (np.diag([2, 3, 0.5]), 1),
        (np.diag([-1, 1, 1]), 1),
        ([(1, 0.4, 0), (0, 2, 0.3), (0, 0, 1)], 2),
        ([(-1, 0.4, 0), (0, 2, 0.3), (0, 0, 1)], 2),
    ],
    ids=["stretched", "mirrored", "sheared", "sheared and mirrored"],
)
def test_any_matrix_is_exported_by_nodes_without_shear(tmp_path, linear, nodes):
    matrix, path = POSES[1].copy(), tmp_path / "a.glb"
    matrix[:3, :3] = matrix[:3, :3] @ linear
    assembly = Assembly((Placement("legs/é", matrix, 1, "exact"),), 1)
    write_export(path, assembly, Shape("target", BOX.vertices, up="y"), PARTS)
    expected = BOX.copy().apply_transform(matrix)
    np.testing.assert_allclose(
        trimesh.load_mesh(path, process=False).triangles, expected.triangles, atol=1e-9
    )
    np.testing.assert_allclose(read_shape(path).triangles(), expected.triangles, atol=1e-9)
    axes = [np.reshape(node["matrix"], (4, 4))[:3, :3] for node in Document(path).tree["nodes"]]
    np.testing.assert_allclose([np.triu(own @ own.T, 1) for own in axes], np.zeros((nodes, 3, 3)), atol=1e-9)


def test_a_write_that_fails_midway_leaves_the_old_file(tmp_path):
    resource = pytest.importorskip("resource")
    path = tmp_path / "a.json"
    path.write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"a\.json"):
            write_files({path: bytes(2000)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
