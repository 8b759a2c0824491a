import subprocess
import sys

import numpy as np
import pytest
import trimesh

import part_core
from part_core.formats.read import read_parts, read_shape
from part_core.library import Library


def test_paths_shapes_and_an_index_give_one_answer(tmp_path):
    part = trimesh.convex.convex_hull(np.random.default_rng(0).normal(size=(12, 3)))
    pose = trimesh.transformations.compose_matrix(angles=(1, 2, 3), translate=(4, 5, 6))
    kit, target = tmp_path / "rock.ply", tmp_path / "target.ply"
    part.export(kit)
    part.apply_transform(pose).export(target)
    for given in (
        (str(target), str(kit)),
        (read_shape(target), read_parts(kit)),
        (target, Library.index(read_parts(kit))),
    ):
        (placement,) = part_core.assemble(*given).placements
        assert placement.part == "rock"
        np.testing.assert_allclose(placement.matrix, pose, atol=1e-4)


def test_an_empty_library_is_bad_input():
    with pytest.raises(part_core.InputError):
        part_core.assemble(part_core.Shape("target", np.eye(3)), [])


def test_importing_the_package_and_its_command_loads_nothing_heavy():
    code = "import sys, part_core.cli; print({'torch', 'numba', 'scipy', 'trimesh'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
