import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

from part_core import InputError, demo
from part_core.formats.read import read_parts, read_shape


def test_the_chair_is_one_skin_on_the_parts_of_its_layout():
    chair, kit = demo.chair(), {part.name: part for part in demo.kit()}
    skin = trimesh.Trimesh(chair.vertices, chair.faces, process=False)
    parts = trimesh.util.concatenate(
        trimesh.Trimesh(kit[p.part].vertices, kit[p.part].faces).apply_transform(p.matrix)
        for p in demo.layout()
    )
    assert skin.body_count == 1
    assert 0.9 * parts.area < skin.area < parts.area
    assert skin.volume == pytest.approx(parts.volume, rel=0.03)
    samples, _ = trimesh.sample.sample_surface(parts, 5000, seed=0)
    assert np.quantile(KDTree(chair.vertices).query(samples)[0], 0.95) < demo.SKIN_CELL
    assert len(kit) - len({p.part for p in demo.layout()}) >= 12


def test_the_demo_replaces_its_own_files_and_no_others(tmp_path):
    demo.write_inputs(tmp_path)
    chair, kit = demo.write_inputs(tmp_path)
    assert not read_shape(chair).is_cloud
    assert [part.name for part in read_parts(kit)] == [part.name for part in demo.kit()]
    edited = chair.read_bytes() + b"mine"
    chair.write_bytes(edited)
    with pytest.raises(InputError, match="would replace"):
        demo.write_inputs(tmp_path)
    assert chair.read_bytes() == edited
