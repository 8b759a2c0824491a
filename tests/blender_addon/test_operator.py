"""The operator as scripts call it, and what happens around a running job."""

import dataclasses
import math
import os
import sys
import venv
from pathlib import Path

import bpy
import pytest
from mathutils import Matrix

from build_addon import ROOT
from part_core import protocol
from part_core.settings import Settings
from tests.blender_addon.scenes import (
    assemble,
    assert_same_surface,
    inventory,
    joined,
    rock,
    select,
    start,
    triangles,
    wait,
)


@pytest.fixture
def target(kit):
    return joined(rock("Rock", kit))


def test_each_selected_object_gets_a_collection_of_linked_duplicates(kit):
    parts = [rock("Stein ü", kit, seed=1), rock("岩/2", kit, seed=2)]
    targets = [joined(part, name=f"Wand {part.name}") for part in parts]
    select(*targets)
    assert bpy.ops.part.assemble(library="Kit") == {"FINISHED"}
    for part, target in zip(parts, targets, strict=True):
        result = (
            bpy.context.scene.collection.children["Assemblies"].children[f"{target.name} Assembly"].objects
        )
        assert_same_surface(result, triangles([target]))
        assert [(obj.data, obj["part_name"]) for obj in result] == [(part.data, part.name)] * 2
        assert min(obj["part_fit"] for obj in result) > 0.99
    summary = bpy.context.scene.assemble_from_library.summary
    assert (summary.targets, summary.instances, summary.kinds) == (2, 4, 2)
    assert summary.coverage > 0.99
    assert set(bpy.context.selected_objects) == set(targets)


def test_a_thousand_duplicates_are_placed(addon, kit):
    poses = [Matrix.Translation((3 * x, 3 * y, 0)) for x in range(40) for y in range(25)]
    joined(rock("Rock", kit), poses=poses)
    job = wait(start(addon))
    job.place(bpy.context)
    assert len(bpy.data.collections["Target Assembly"].objects) == 1000


def test_keywords_override_the_panel_for_one_call(addon, kit, target):
    def sent():
        (manifest,) = addon.backend.job.session.worker.folder.glob("job-*/job.json")
        return protocol.read_job(manifest.parent).settings

    addon.backend.job.session.close()
    panel = bpy.context.scene.assemble_from_library
    panel.library, panel.seed, panel.effort = kit, 5, "fast"
    bpy.ops.part.assemble(seed=8, proposers={"exact"}, tolerance=0.25)
    assert sent() == Settings(seed=8, proposers=("exact",), tolerance=0.25, effort="fast")
    bpy.ops.part.assemble()
    assert sent() == Settings(seed=5, effort="fast")
    keywords = bpy.ops.part.assemble.get_rna_type().properties.keys()
    assert {setting.name for setting in dataclasses.fields(Settings)} < set(keywords)


def test_the_preferred_weights_are_used_and_must_exist(addon, kit, target, tmp_path, request):
    preferences = addon.backend.preferences.of(bpy.context)
    request.addfinalizer(lambda: preferences.property_unset("weights"))
    preferences.weights = str(tmp_path / "mine.safetensors")
    with pytest.raises(RuntimeError, match=r"mine\.safetensors: no such weights file"):
        bpy.ops.part.assemble(library="Kit")
    shipped = ROOT / "weights" / "part.safetensors"
    assert bpy.ops.part.assemble(library="Kit", weights=str(shipped)) == {"FINISHED"}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda part, target: setattr(bpy.data.collections["Kit"], "name", "Set"), "Kit: no such collection"),
        (lambda part, target: bpy.data.objects.remove(part), "Kit: the library has no parts"),
        (lambda part, target: select(part), r"no parts besides the selected targets \(Rock\)"),
        (lambda part, target: setattr(part, "scale", (1, 0, 1)), "Rock: its scale is zero"),
        (lambda part, target: setattr(target, "scale", (0, 0, 0)), "Target: its scale is zero"),
        (
            lambda part, target: part.data.vertices.foreach_set("co", [math.nan, *range(35)]),
            "Rock: a coordinate is NaN",
        ),
        (lambda part, target: target.data.clear_geometry(), "Target: no faces or points"),
        (lambda part, target: target.select_set(False), "Select the objects to rebuild"),
    ],
)
def test_bad_input_is_refused_by_name_and_changes_nothing(kit, target, spoil, message):
    spoil(bpy.data.objects["Rock"], target)
    kit.hide_viewport = "selected" not in message
    before = inventory()
    with pytest.raises(RuntimeError, match=message):
        assemble()
    assert inventory() == before


def test_a_target_that_no_part_fits_gets_only_a_remainder_and_a_warning(addon, kit):
    rock("Rock", kit)
    select(rock("Target", seed=1))
    assert wait(start(addon)).place(bpy.context) == ["Target: no part of the library fits it"]
    assert bpy.data.collections["Target Assembly"].objects.keys() == ["Target Remainder"]


def test_undo_and_renaming_during_a_job_do_no_harm(addon, target):
    bpy.ops.ed.undo_push(message="Before")
    rock("Mistake")
    bpy.ops.ed.undo_push(message="Mistake")
    job = start(addon)
    bpy.ops.ed.undo()
    assert "Mistake" not in bpy.data.objects
    bpy.data.objects["Target"].name = "Wall"
    bpy.data.objects["Rock"].name = "Boulder"
    rock("Rock", seed=9)
    wait(job).place(bpy.context)
    assert_same_surface(bpy.data.collections["Wall Assembly"].objects, triangles([bpy.data.objects["Wall"]]))


def test_opening_another_file_cancels_the_job(addon, target):
    addon.backend.job.session.job = start(addon)
    bpy.ops.wm.read_homefile(use_empty=True)
    assert addon.backend.job.session.job is None
    assert not bpy.data.objects


def test_a_part_deleted_during_a_job_is_named_and_nothing_is_placed(addon, target):
    job = start(addon)
    bpy.data.objects.remove(bpy.data.objects["Rock"])
    before = inventory()
    with pytest.raises(addon.core.InputError, match="Rock: it was deleted"):
        wait(job).place(bpy.context)
    assert inventory() == before


def test_one_worker_serves_job_after_job_and_ends_with_the_session(addon, target):
    start(addon).cancel()
    process = addon.backend.job.session.worker.process
    assert len(assemble()) == 2
    assert addon.backend.job.session.worker.process is process
    folder = addon.backend.job.session.worker.folder
    addon.backend.job.session.close()
    assert process.poll() is not None
    assert not folder.exists()


def test_a_job_sent_to_a_worker_that_is_just_leaving_goes_to_a_new_one(addon, target):
    assemble()
    leaving = addon.backend.job.session.worker.process
    send = addon.backend.job.session.worker._send

    def leave_first(request):
        del addon.backend.job.session.worker._send
        leaving.stdin.close()
        assert leaving.wait(30) == 0
        leaving.stdin = None
        send(request)

    addon.backend.job.session.worker._send = leave_first
    assert len(protocol.read_result(wait(start(addon)).folder, 0).placements) == 2
    assert addon.backend.job.session.worker.process is not leaving


def test_a_killed_worker_is_reported_with_its_log_and_the_next_job_works(addon, target):
    addon.backend.job.session.close()
    job = start(addon)
    addon.backend.job.session.worker.process.kill()
    with pytest.raises(
        addon.backend.worker_client.WorkerError, match=r"The worker stopped .* Its log is .*worker\.log"
    ):
        wait(job)
    assert len(assemble()) == 2
    addon.backend.job.session.close()
    assert protocol.read_job(job.folder).targets[0].name == "Target"  # kept for a bug report


def test_an_inherited_python_path_does_not_reach_the_worker(addon, target, tmp_path, monkeypatch):
    (tmp_path / "numpy.py").write_text("raise ImportError('the wrong numpy')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PYTHONHOME", str(tmp_path))
    addon.backend.job.session.close()
    assert len(assemble()) == 2


def test_the_interpreter_comes_from_the_variable_or_else_the_preference(addon, target, monkeypatch):
    preferences = addon.backend.preferences.of(bpy.context)
    python = os.environ["PART_CORE_PYTHON"]
    monkeypatch.delenv("PART_CORE_PYTHON")
    with pytest.raises(RuntimeError, match="No Python for the worker"):
        assemble()
    preferences.python = python
    try:
        assert len(assemble()) == 2
        monkeypatch.setenv("PART_CORE_PYTHON", "/no/such/python")
        with pytest.raises(RuntimeError, match="/no/such/python: the worker's Python does not exist"):
            assemble()
    finally:
        preferences.python = ""


def test_a_python_without_the_dependencies_says_what_it_lacks(target, tmp_path, monkeypatch):
    venv.create(tmp_path, symlinks=sys.platform != "win32")
    monkeypatch.setenv("PART_CORE_PYTHON", str(tmp_path / Path(sys.executable).relative_to(sys.prefix)))
    with pytest.raises(RuntimeError, match="No module named 'numpy'"):
        assemble()
