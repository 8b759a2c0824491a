"""Thousands of unrelated objects, as a CAD import gives, are one job."""

import cProfile
import math
import pstats

import bpy
import pytest

from part_core import protocol
from tests.blender_addon.scenes import (
    assert_same_surface,
    link,
    mesh_object,
    rock,
    select,
    start,
    triangles,
    wait,
)


def imported(parts, count):
    """Selected objects with a mesh each, and their poses applied."""
    objects = [link(f"Solid {number}", parts[number % len(parts)].data.copy()) for number in range(count)]
    for number, obj in enumerate(objects):
        obj.data.vertices.foreach_set("co", [x + 3 * number for v in obj.data.vertices for x in v.co])
    select(*objects)
    return objects


def test_they_are_one_job_and_their_results_share_one_parent_collection(addon, kit):
    parts = [rock(f"Rock {seed}", kit, seed) for seed in range(3)]
    targets = imported(parts, 150)
    job = wait(start(addon))
    assert job.place(bpy.context) == []
    assert [len(shapes) for shapes in (protocol.read_job(job.folder).targets, job.snapshot.parts)] == [150, 3]
    assert bpy.context.scene.collection.children.keys() == ["Kit", "Assemblies"]
    parent = bpy.data.collections["Assemblies"]
    for number, target in enumerate(targets):
        assert [obj.data for obj in parent.children[f"{target.name} Assembly"].objects] == [
            parts[number % 3].data
        ]
    assert_same_surface(parent.all_objects, triangles(targets))
    assert len(bpy.data.objects) == 3 + 2 * 150


def test_the_calls_that_the_add_on_makes_grow_linearly(addon, kit):
    parts = [rock("Rock", kit), rock("Unknown", seed=1)]

    def calls(count):
        imported(parts, count)
        profile = cProfile.Profile()
        job = wait(profile.runcall(start, addon))
        profile.runcall(protocol.read_job, job.folder)
        profile.runcall(job.place, bpy.context)
        return pstats.Stats(profile).total_calls

    calls(2)
    assert calls(200) < 10.5 * calls(20)


def test_an_unusable_target_is_a_warning_and_the_others_are_rebuilt(addon, kit):
    good, flat, broken = imported([rock("Rock", kit)], 3)
    flat.scale.z, broken.data.vertices[0].co.x = 0, math.nan
    line = mesh_object("Line", [(0, 0, 0), (1, 0, 0), (2, 0, 0)], [(0, 1, 2)])
    select(good, flat, broken, line, mesh_object("Nothing", [], []))
    assert sorted(wait(start(addon)).place(bpy.context)) == [
        "Line: no geometry, none of its faces has an area, so it is left out",
        "Nothing: no faces or points to rebuild, so it is left out",
        "Solid 1: its scale is zero, so it is left out",
        "Solid 2: a coordinate is NaN or infinite, so it is left out",
    ]
    assert_same_surface(bpy.data.collections["Solid 0 Assembly"].objects, triangles([good]))


def test_a_target_that_fails_in_the_worker_is_a_warning_and_the_job_is_kept(addon, kit):
    imported([rock("Rock", kit)], 3)
    job = wait(start(addon))
    protocol.write_failure(job.folder, 1, "MemoryError: no room")
    (warning,) = job.place(bpy.context)
    assert warning.startswith("Solid 1: The worker failed: MemoryError: no room. Its log is ")
    assert bpy.data.collections["Assemblies"].children.keys() == ["Solid 0 Assembly", "Solid 2 Assembly"]
    addon.backend.job.session.close()
    assert (job.folder / protocol.MANIFEST).exists()


def test_the_console_has_the_warnings_that_are_too_many_to_report(kit, capfd):
    rock("Rock", kit)
    imported([rock("Unknown", seed=1)], 30)
    assert bpy.ops.part.assemble(library="Kit", match="exact") == {"FINISHED"}
    assert "Solid 29: no part of the library fits it" in capfd.readouterr().out
    assert bpy.context.scene.assemble_from_library.summary.coverage == pytest.approx(0)
