from pathlib import Path

import pytest

from part_core import InputError
from part_core.batch.plan import plan
from part_core.batch.sizing import worker_count
from part_core.formats.write import SIGNATURES


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(*names, content=b"mine"):
        for path in map(Path, names):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

    return make


@pytest.mark.parametrize(
    ("targets", "out", "exports", "cause"),
    [
        (["a/chair.obj", "b/Chair.ply"], "out", [], "would replace that of"),
        (["."], "out", [], "would replace that of"),
        (["a.gltf", "a.remainder.obj"], "out", ["glb"], "would replace that of"),
        (["chair.glb"], ".", ["glb"], "would replace this input"),
        (["chair.stl", "out/chair.remainder.ply"], "out", [], "would replace this input"),
        (["chair.obj"], "kit/out", ["glb"], "chair.glb: this result would become a part"),
        (["chair.obj"], "kit/out", [], "remainder.obj: this result would become a part"),
        (["notes"], "out", [], "notes: no targets"),
    ],
)
def test_results_that_would_do_harm_are_refused(files, targets, out, exports, cause):
    files("chair.glb", "chair.obj", "chair.png", "out/chair.remainder.ply", "notes/a.txt")
    with pytest.raises(InputError, match=cause):
        plan(list(map(Path, targets)), Path("kit"), Path(out), exports)


@pytest.mark.parametrize("out", [".", "out"])
def test_a_folder_gives_its_targets_but_neither_parts_nor_earlier_results(files, out):
    files("a.OBJ", "a.mtl", "._a.obj", "deep/a.gltf", "kit/leg.stl")
    files(f"{out}/a.glb", f"{out}/deep/a.remainder.glb", content=SIGNATURES[".glb"])
    files(f"{out}/a.remainder.obj", content=SIGNATURES[".obj"])
    tasks = plan([Path()], Path("kit"), Path(out), ["glb"])
    assert [(task.target, task.result, task.remainder) for task in tasks] == [
        (Path("a.OBJ"), Path(out, "a.json"), Path(out, "a.remainder.obj")),
        (Path("deep/a.gltf"), Path(out, "deep/a.json"), Path(out, "deep/a.remainder.glb")),
    ]


def test_a_folders_models_that_are_not_read_are_named(files, caplog):
    files("in/a.obj", "in/a.blend", "in/notes.txt", "in/more/b.fbx")
    assert [task.target for task in plan([Path("in")], Path("kit"), Path("out"), [])] == [Path("in/a.obj")]
    assert "left out more/b.fbx: this format needs Blender" in caplog.text
    with pytest.raises(InputError, match=r"no targets.*b\.fbx: this format needs Blender"):
        plan([Path("in/more")], Path("kit"), Path("out"), [])


@pytest.mark.parametrize(
    ("sizes", "count"),
    [
        ([1000] * 15, 1),
        ([1000] * 24, 3),
        ([1000] * 5000, 16),
        ([1000] * 5000 + [300_000_000], 2),
    ],
)
def test_workers_are_as_many_as_targets_cores_and_memory_allow(sizes, count):
    assert worker_count(sizes, cores=16, memory=32e9) == count
