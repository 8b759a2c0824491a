"""Reference images as targets. The model is the imitation in tests/part_core/photo/stand_in.py."""

import json
import os
import time

import bpy
import numpy as np
import pytest

from part_core import protocol, worker
from part_core.progress import silent
from tests.blender_addon.scenes import assemble, joined, link, mesh_object, rock, select, start, triangles
from tests.part_core.photo import stand_in
from tests.part_core.photo.stand_in import calls, give_weights, picture

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the stand-in is started by a shell script")


@pytest.fixture(autouse=True)
def preferences(addon, kit, tmp_path):
    with pytest.MonkeyPatch.context() as patch:  # the preferences, not the environment, are to name them
        weights = stand_in.install(tmp_path, patch)
    stored = addon.backend.preferences.of(bpy.context)
    stored.photo_python, stored.photo_weights = str(tmp_path / "photo python"), str(weights)
    mesh_object("Crate", stand_in.BOX_CORNERS * (3, 0.75, 1.5), stand_in.BOX_FACES, kit)
    yield stored
    for name in ("photo_python", "photo_weights", "photo_download"):
        stored.property_unset(name)
    bpy.context.preferences.system.use_online_access = False


def reference(path, name="Photo"):
    obj = link(
        name, None, empty_display_type="IMAGE", empty_display_size=3, scale=(2, 2, 2), location=(10, 0, 5)
    )
    obj.data = bpy.data.images.load(str(path))
    return select(obj)


def test_a_reference_image_is_rebuilt_upright_where_it_stands(tmp_path):
    give_weights(tmp_path / "photo weights")
    packed = reference(picture(tmp_path / "a.png"))
    packed.data.pack()
    (tmp_path / "a.png").unlink()
    select(packed, reference(picture(tmp_path / "b.png"), "Lost"))
    (tmp_path / "b.png").unlink()
    crate, lifted = assemble("Photo")
    box = [(7, -0.75, 3.5), (13, 0.75, 6.5)]
    for corners in (
        triangles([crate]).reshape(-1, 3),
        [v.co + lifted.location for v in lifted.data.vertices],
    ):
        np.testing.assert_allclose([np.min(corners, axis=0), np.max(corners, axis=0)], box, atol=1e-4)
    assert (crate["part_name"], lifted.name, lifted.hide_viewport) == ("Crate", "Photo Lifted", True)
    assert len(lifted.data.polygons) == 12


def test_a_replay_uses_the_lifted_mesh_and_neither_the_jobs_program_nor_its_consent(addon, tmp_path):
    give_weights(tmp_path / "photo weights")
    reference(picture(tmp_path / "a.png"))
    addon.backend.job.session.close()
    assemble("Photo")
    (folder,) = addon.backend.job.session.worker.folder.glob("job-*")
    protocol.result_path(folder, 0).unlink()
    worker.replay(folder, silent)
    assert [p.part for p in protocol.read_result(folder, 0).placements] == ["Crate"]
    protocol.lifted_path(folder, 0).unlink()
    manifest = json.loads((folder / "job.json").read_text())
    manifest["setup"] |= {"may_download": True, "weights": str(tmp_path / "new")}
    (folder / "job.json").write_text(json.dumps(manifest))
    with pytest.raises(protocol.InputError, match="South Korea"):
        worker.replay(folder, silent)
    assert len(calls(tmp_path)) == 2


def test_a_download_needs_consent_and_online_access(preferences, tmp_path):
    reference(picture(tmp_path / "a.png"))
    for consent, online in ((False, True), (True, False)):
        preferences.photo_download, bpy.context.preferences.system.use_online_access = consent, online
        with pytest.raises(RuntimeError, match=r"4\.9 GB.*South Korea"):
            assemble("Photo")
    assert not calls(tmp_path)
    bpy.context.preferences.system.use_online_access = True
    assert assemble("Photo")[0]["part_name"] == "Crate"


def test_what_no_part_explains_of_a_photo_is_its_remainder(tmp_path):
    give_weights(tmp_path / "photo weights")
    bpy.data.objects.remove(bpy.data.objects["Crate"])
    rock("Rock", bpy.data.collections["Kit"])
    reference(picture(tmp_path / "a.png"))
    remainder, _ = assemble("Photo")
    np.testing.assert_allclose(triangles([remainder]).max(axis=(0, 1)), (13, 0.75, 6.5), atol=1e-4)


def test_an_image_selected_along_with_geometry_is_no_target(kit, tmp_path):
    select(joined(rock("Rock", kit)), reference(picture(tmp_path / "a.png")))
    assert len(assemble()) == 2
    assert bpy.context.scene.assemble_from_library.summary.targets == 1


def test_an_image_that_is_in_no_file_is_refused(tmp_path):
    reference(picture(tmp_path / "a.png")).data = bpy.data.images.new("Sketch", 8, 8)
    with pytest.raises(RuntimeError, match="Photo: save or pack its image first"):
        assemble("Photo")


def test_cancel_ends_the_model(addon, tmp_path):
    give_weights(tmp_path / "photo weights")
    reference(picture(tmp_path / "red.png", "red"))
    job, deadline = start(addon), time.monotonic() + 120
    while job.event.state != "cancelled":
        assert not job.poll() and time.monotonic() < deadline
        if job.event.message == "Lifting the photo":
            job.cancel()
        time.sleep(0.02)
    with pytest.raises(ProcessLookupError):
        os.kill(int(calls(tmp_path)[-1].split()[1]), 0)
