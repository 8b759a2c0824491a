"""A kit whose objects hang from one root, as Sketchfab exports them."""

import trimesh

from part_core import assemble
from part_core.formats.read import read_parts
from part_core.shape import Shape

SIZES = {"crate": (1, 1, 1), "plank": (0.2, 2, 0.1), "post": (0.3, 0.3, 3)}


def saved(path, pitch):
    scene = trimesh.Scene()
    scene.graph.update("Sketchfab_model")
    scene.graph.update("RootNode", "Sketchfab_model")
    for number, (name, size) in enumerate(SIZES.items()):
        scene.graph.update(name, "RootNode", translation=(pitch * number, 0, 0))
        scene.add_geometry(trimesh.creation.box(size), f"Object_{number}", parent_node_name=name)
    scene.export(path)
    return path


def test_objects_that_lie_apart_are_the_parts(tmp_path, caplog):
    parts = read_parts(saved(tmp_path / "kit.glb", pitch=3))
    assert {part.name: part.vertices[:, 0].mean().round(3) for part in parts} == {
        "crate": 0,
        "plank": 3,
        "post": 6,
    }
    assert "so each is a part" in caplog.text


def test_objects_that_touch_stay_one_part_and_a_poor_result_says_so(tmp_path, caplog):
    path, crate = saved(tmp_path / "kit.glb", pitch=0), trimesh.creation.box()
    assert len(read_parts(path)) == 1 and "together they are one part" in caplog.text
    notes = assemble(Shape("crate", crate.vertices, crate.faces), path).notes
    assert any("If that is a whole kit under one parent" in note for note in notes)
