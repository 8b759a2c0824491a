import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from part_core import Settings, Shape, assemble

EXACT = Settings(match="exact")


def shape(name, *meshes):
    whole = trimesh.util.concatenate(meshes)
    return Shape(name, whole.vertices, whole.faces)


def scattered(mesh, count, seed=0):
    rng = np.random.default_rng(seed)
    matrices = np.tile(np.eye(4), (count, 1, 1))
    matrices[:, :3, :3] = Rotation.from_quat(rng.normal(size=(count, 4))).as_matrix()
    matrices[:, :3, 3] = rng.uniform(-20, 20, (count, 3))
    return [mesh.copy().apply_transform(matrix) for matrix in matrices], matrices


def lump(seed):
    return trimesh.PointCloud(np.random.default_rng(seed).normal(size=(30, 3))).convex_hull


@pytest.mark.parametrize("offset", [0, 1000])
def test_copies_are_found_after_shuffling_and_float32(offset):
    copies, matrices = scattered(lump(0), 12)
    whole, rng = trimesh.util.concatenate(copies), np.random.default_rng(0)
    faces = np.roll(rng.permutation(whole.faces), 1, axis=1)
    target = Shape("target", (whole.vertices + offset).astype(np.float32), faces)
    result = assemble(target, [shape("other", lump(1)), shape("lump", lump(0))], EXACT)
    assert [p.part for p in result.placements] == ["lump"] * 12
    matrices[:, :3, 3] += offset
    found = sorted((p.matrix for p in result.placements), key=lambda m: m[0, 3])
    np.testing.assert_allclose(found, sorted(matrices, key=lambda m: m[0, 3]), atol=2e-4)
    assert result.coverage == 1


def test_a_symmetric_part_is_placed_once_and_with_the_least_turn():
    box = trimesh.creation.box([1, 2, 3])
    (placement,) = assemble(
        shape("t", box.copy().apply_translation([5, 0, 0])), [shape("box", box)], EXACT
    ).placements
    np.testing.assert_allclose(
        placement.matrix, trimesh.transformations.translation_matrix([5, 0, 0]), atol=1e-9
    )


def test_the_larger_part_wins_over_one_that_it_contains():
    extra = lump(1).apply_translation([4, 0, 0])
    library = [shape("small", lump(0)), shape("large", lump(0), extra)]
    result = assemble(shape("t", lump(0), extra, lump(0).apply_translation([0, 9, 0])), library, EXACT)
    assert sorted(p.part for p in result.placements) == ["large", "small"]


def test_a_near_miss_and_a_mirror_image_are_not_copies():
    dented = lump(0)
    dented.vertices[0] *= 0.98
    library = [shape("dented", dented), shape("mirrored", lump(0).apply_scale([-1, 1, 1]))]
    result = assemble(shape("t", lump(0)), library, EXACT)
    assert (result.placements, result.coverage) == ((), 0)


@pytest.mark.parametrize("seed", range(4))
def test_faces_doubled_on_one_side_only_are_all_explained(seed):
    box = trimesh.creation.cylinder(1, 2, sections=8)
    doubled = trimesh.Trimesh(
        box.vertices, np.vstack([box.faces, box.faces[box.face_normals[:, 2] > 0.9]]), process=False
    )
    result = assemble(shape("t", *scattered(doubled, 3, seed)[0]), [shape("drum", doubled)], EXACT)
    assert (len(result.placements), result.coverage) == (3, 1)
    merged = assemble(shape("t", *scattered(box, 3, seed)[0]), [shape("drum", doubled)], EXACT)
    assert (len(merged.placements), merged.coverage) == (3, 1)


def test_a_crumb_left_beside_exact_copies_does_not_become_a_mosaic(joined, library):
    crumb = trimesh.creation.icosphere(1, 0.008).apply_translation([0, 0, 2])
    result = assemble(
        shape("t", trimesh.Trimesh(joined.vertices, joined.faces, process=False), crumb), library
    )
    assert [p.proposer for p in result.placements] == ["exact"] * 15
    assert 0.99 < result.coverage < 1
