import csv

import numpy as np
import pytest
import trimesh
from PIL import Image

from part_core import Assembly, InputError, Placement, Shape
from part_core.formats.write import SIGNATURES, result_paths, write_atomically, write_result

BOX = trimesh.creation.box((1, 2, 3))
PARTS = {name: Shape(name, BOX.vertices, BOX.faces) for name in ("legs/é", "=SUM(A1)", "unused")}
TARGET = Shape("target", BOX.vertices, BOX.faces)
POSES = [trimesh.transformations.compose_matrix(angles=(n, 0.3, 0), translate=(n, 2, 5)) for n in range(3)]
ASSEMBLY = Assembly(
    tuple(map(Placement, ("legs/é", "legs/é", "=SUM(A1)"), POSES, (1, 0.5, 0.9), ["exact"] * 3)), 0.9
)


@pytest.mark.parametrize(("up", "to_gltf"), [("y", np.eye(3)), ("z", [(1, 0, 0), (0, 0, 1), (0, -1, 0)])])
def test_the_scene_is_instanced_and_y_up(tmp_path, up, to_gltf):
    write_result(tmp_path / "a.glb", ASSEMBLY, Shape("target", BOX.vertices, up=up), PARTS)
    scene = trimesh.load_scene(tmp_path / "a.glb")
    assert set(scene.geometry) == {"legs/é", "=SUM(A1)"}
    for node, pose in zip(("legs/é.001", "legs/é.002", "=SUM(A1).003"), POSES, strict=True):
        np.testing.assert_allclose(scene.graph[node][0][:3], to_gltf @ pose[:3], atol=1e-9)


def test_the_parts_list_counts_and_keeps_names_as_text(tmp_path):
    write_result(tmp_path / "a.csv", ASSEMBLY, TARGET, PARTS)
    assert list(csv.reader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())) == [
        ["part", "count", "mean_fit", "lowest_fit"],
        ["'=SUM(A1)", "1", "0.9000", "0.9000"],
        ["legs/é", "2", "0.7500", "0.5000"],
    ]


@pytest.mark.parametrize("assembly", [ASSEMBLY, Assembly((), 0)], ids=["placed", "empty"])
def test_results_beside_their_target_may_be_written_again(tmp_path, assembly):
    arguments = ([tmp_path / "a.obj"], tmp_path / "kit", tmp_path, [suffix[1:] for suffix in SIGNATURES])
    (paths,) = result_paths(*arguments)
    for path in paths:
        write_result(path, assembly, TARGET, PARTS)
    assert result_paths(*arguments) == [paths]
    assert sorted(tmp_path.iterdir()) == sorted(paths)
    with Image.open(tmp_path / "a.png") as image:
        colourful = np.ptp(np.asarray(image), axis=2) > 40
    assert colourful.any() == bool(assembly.placements)


@pytest.mark.parametrize(
    ("targets", "out", "kind", "cause"),
    [
        (["a/chair.obj", "b/Chair.ply"], "out", "json", "would replace that of"),
        (["chair.glb"], ".", "glb", "would replace this input"),
        (["chair.obj"], ".", "png", "would replace this file"),
        (["chair.obj"], "kit/out", "glb", "part of the library"),
    ],
)
def test_results_that_would_do_harm_are_refused(tmp_path, targets, out, kind, cause):
    for name in ("chair.glb", "chair.png"):
        (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=cause):
        result_paths([tmp_path / target for target in targets], tmp_path / "kit", tmp_path / out, [kind])


def test_a_write_that_fails_midway_leaves_the_old_file(tmp_path):
    resource = pytest.importorskip("resource")
    path = tmp_path / "a.json"
    path.write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"a\.json"):
            write_atomically(path, bytes(2000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
