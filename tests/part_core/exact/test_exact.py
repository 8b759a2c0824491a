import numpy as np
import pytest
import trimesh
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from benchmarks import levels
from part_core import Settings, Shape, assemble
from part_core.demo.solids import Sawn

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


def test_a_speck_left_beside_exact_copies_does_not_become_a_mosaic(joined, library):
    speck = trimesh.creation.icosphere(1, 0.008).apply_translation([0, 0, 2])
    result = assemble(
        shape("t", trimesh.Trimesh(joined.vertices, joined.faces, process=False), speck), library
    )
    assert [p.proposer for p in result.placements] == ["exact"] * 15
    assert 0.99 < result.coverage < 1


def copy_of(mesh, matrix=None, shift=(0, 0, 0)):
    moved = mesh.copy().apply_transform(np.eye(4) if matrix is None else matrix)
    return moved.apply_translation(shift)


def assert_rebuilt(result, library, target, tolerance=1e-3):
    """Every vertex of the target's explained faces is a placed vertex."""
    parts = {part.name: part for part in library}
    placed = [trimesh.transform_points(parts[p.part].vertices, p.matrix) for p in result.placements]
    used = np.delete(target.faces, result.remainder, axis=0).ravel()
    assert cKDTree(np.concatenate(placed)).query(target.vertices[used])[0].max() < tolerance


def warped_quads(other_way):
    """A torus of quads that are not flat."""
    u, v = np.meshgrid(np.arange(9), np.arange(7), indexing="ij")
    ring = 2 + 0.7 * np.cos(v * 2 * np.pi / 7)
    points = np.stack([ring * np.cos(u * 0.7), ring * np.sin(u * 0.7), np.sin(v * 2 * np.pi / 7)], 2)
    quads = np.stack([(u + a) % 9 * 7 + (v + b) % 7 for a, b in ((0, 0), (1, 0), (1, 1), (0, 1))], 2)
    quads = np.roll(quads.reshape(-1, 4), other_way, axis=1)
    points = points.reshape(-1, 3) + np.random.default_rng(0).normal(0, 0.04, (63, 3))
    return trimesh.Trimesh(points, quads[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3), process=False)


def test_every_quad_may_be_split_the_other_way():
    target = shape("t", *scattered(warped_quads(1), 3)[0])
    result = assemble(target, [shape("ring", warped_quads(0))], EXACT)
    assert (len(result.placements), result.coverage) == (3, 1)


def test_a_polygon_may_be_fanned_from_another_corner():
    outline = np.array([[np.cos(a), 0.6 * np.sin(a)] for a in (0, 0.5, 1.3, 2, 3, 3.6, 4.9, 5.5)])
    own, other = (trimesh.Trimesh(*Sawn(np.roll(outline, k, 0), 0.3).mesh()) for k in (0, 3))
    result = assemble(shape("t", *scattered(other, 2)[0]), [shape("disc", own)], EXACT)
    assert (len(result.placements), result.coverage) == (2, 1)


@pytest.mark.parametrize("digits", ["%.3f", "%.4f", "%g"])
def test_an_export_may_round_and_split_the_vertices(digits):
    corners = trimesh.util.concatenate(scattered(lump(0).apply_scale(0.2), 8)[0]).triangles + 100
    target = Shape("t", np.char.mod(digits, corners).astype(float), np.arange(corners.size // 3))
    library = [shape("lump", lump(0).apply_scale(0.2))]
    result = assemble(target, library, EXACT)
    assert (len(result.placements), result.coverage) == (8, 1)
    assert_rebuilt(result, library, target, 2e-3)


def test_a_wall_of_blocks_may_lose_its_hidden_faces():
    block = trimesh.creation.box([1, 0.5, 0.8])
    whole = trimesh.util.concatenate([copy_of(block, shift=(x, 0, 0)) for x in range(5)])
    hidden = (np.abs(whole.face_normals[:, 0]) > 0.5) & (np.abs(whole.triangles_center[:, 0] - 2) < 2)
    target = Shape("t", whole.vertices, whole.faces[~hidden & (whole.face_normals[:, 2] > -0.5)])
    result = assemble(target, [shape("block", block)], EXACT)
    np.testing.assert_allclose(
        [p.matrix[:3, 3] for p in result.placements], np.c_[:5, [0] * 5, [0] * 5], atol=1e-6
    )
    assert result.coverage == 1


def test_a_buried_end_may_be_gone_with_its_vertices():
    worn = warped_quads(0)
    worn.update_faces(worn.triangles_center[:, 0] > -1)
    (placement,) = assemble(shape("t", worn), [shape("ring", warped_quads(0))], EXACT).placements
    np.testing.assert_allclose(placement.matrix, np.eye(4), atol=1e-9)
    assert 0.5 < placement.fit < 0.8


def test_two_copies_in_one_place_are_one():
    result = assemble(shape("t", lump(0), lump(0)), [shape("lump", lump(0))], EXACT)
    assert (len(result.placements), len(result.remainder)) == (1, 0)


@pytest.mark.parametrize("seed", range(3))
def test_scaled_and_mirrored_copies_are_found_only_if_allowed(seed):
    scales = [(1, 1, 1), (-1, 1, 1), (0.3, 0.3, 0.3), (-9, 9, 9), (2, 1, 0.5), (1, -3, 1)]
    turns = scattered(lump(seed), len(scales), seed)[1]
    matrices = [turn @ np.diag([*scale, 1]) for turn, scale in zip(turns, scales, strict=True)]
    target, library = shape("t", *(copy_of(lump(seed), m) for m in matrices)), [shape("lump", lump(seed))]
    allowed = {("fixed", False): [0], ("fixed", True): [0, 1], ("uniform", False): [0, 2]}
    allowed |= {("stretch", False): [0, 2, 4], ("stretch", True): range(6)}
    for (scale, mirror), wanted in allowed.items():
        found = assemble(target, library, Settings(match="exact", scale=scale, mirror=mirror)).placements
        in_order = [
            sorted(each, key=lambda m: m[0, 3])
            for each in ([p.matrix for p in found], [matrices[i] for i in wanted])
        ]
        np.testing.assert_allclose(*in_order, atol=1e-6)


def test_the_plainest_part_and_transform_win():
    cube, plank = trimesh.creation.box([1, 1, 1]), trimesh.creation.box([4, 0.5, 0.1])
    target = shape(
        "t", copy_of(plank, np.diag([-1.5, 1, 1, 1])), copy_of(cube, np.diag([2, -2, 2, 1]), (0, 9, 0))
    )
    free = Settings(match="exact", scale="stretch", mirror=True)
    found = {
        p.part: p.matrix[:3, :3]
        for p in assemble(target, [shape("cube", cube), shape("plank", plank)], free).placements
    }
    np.testing.assert_allclose(
        [found["cube"], found["plank"]], [2 * np.eye(3), np.diag([1.5, 1, 1])], atol=1e-6
    )


def test_a_part_saved_askew_is_stretched_along_its_box():
    beam, askew = trimesh.creation.box([3, 1, 0.4]).subdivide(), scattered(lump(0), 1)[1][0]
    target, library = shape("t", copy_of(beam, np.diag([2, 1, 1, 1]))), [shape("beam", copy_of(beam, askew))]
    result = assemble(target, library, Settings(match="exact", scale="stretch"))
    assert (len(result.placements), result.coverage) == (1, 1)
    assert_rebuilt(result, library, target)


def test_a_flat_part_is_stretched_but_not_found_in_the_sides_of_a_drum():
    quad = trimesh.Trimesh([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], [[0, 1, 2], [0, 2, 3]])
    library, free = [shape("quad", quad)], Settings(match="exact", scale="stretch")
    (placement,) = assemble(shape("t", copy_of(quad, np.diag([3, 2, 1, 1]))), library, free).placements
    np.testing.assert_allclose(placement.matrix, np.diag([3, 2, 1, 1]), atol=1e-6)
    assert not assemble(shape("t", trimesh.creation.cylinder(3, 2, sections=7)), library, free).placements


def test_a_box_on_an_unknown_object_is_no_stretched_box():
    library, knob = [shape("cube", trimesh.creation.box())], trimesh.creation.box([0.6, 0.7, 4])
    free = Settings(match="exact", scale="stretch")
    assert len(assemble(shape("t", knob, lump(0)), library, free).placements) == 0
    assert len(assemble(shape("t", knob, copy_of(lump(0), shift=(9, 0, 0))), library, free).placements) == 1


@pytest.mark.parametrize("seed", range(2))
def test_near_twins_in_a_welded_level_are_told_apart_and_never_substituted(seed):
    kit = levels.kit(20, seed)
    placed = levels.layout(kit, 120, seed)
    target = levels.welded(kit, placed, seed)
    assert levels.f1(kit, placed, assemble(target, kit, EXACT)) == 100
    absent = {kit[index].name for index in range(4, 8)}
    result = assemble(target, [part for part in kit if part.name not in absent], EXACT)
    assert levels.f1(kit, [each for each in placed if kit[each[0]].name not in absent], result) == 100
    assert len(result.remainder) == sum(
        len(kit[part].faces) for part, _ in placed if kit[part].name in absent
    )


def test_a_part_without_one_of_its_islands_is_another_part():
    library = [shape("door", lump(0), lump(1).apply_scale(0.1).apply_translation([4, 0, 0]))]
    assert not assemble(shape("t", lump(0)), library, EXACT).placements


def painted(name, mesh, material, matrices):
    """Copies with UVs that tell every corner of `mesh` apart."""
    whole = trimesh.util.concatenate([copy_of(mesh, matrix) for matrix in matrices])
    uv = [copy_of(mesh, m).triangles for m in matrices]
    uv = [
        trimesh.transform_points(t.reshape(-1, 3), np.linalg.inv(m))
        for t, m in zip(uv, matrices, strict=True)
    ]
    uv = (np.concatenate(uv) @ [[1, 0], [0, 1], [0.3, 0.7]]).reshape(-1, 3, 2)
    return Shape(name, whole.vertices, whole.faces, "z", (material,), np.zeros(len(whole.faces)), uv)


def test_materials_choose_the_part_and_uvs_its_turn():
    tile = trimesh.creation.box([1, 1, 0.1])
    matrices = [trimesh.transformations.rotation_matrix(k * np.pi / 2, [0, 0, 1]) for k in range(4)]
    matrices.append(np.diag([-1.0, 1, 1, 1]))
    for number, matrix in enumerate(matrices):
        matrix[0, 3] = number
    library = [painted(name, tile, name.title(), [np.eye(4)]) for name in ("grass", "sand", "stone")]
    result = assemble(painted("t", tile, "Sand.001", matrices), library, Settings(match="exact", mirror=True))
    assert [p.part for p in result.placements] == ["sand"] * 5
    np.testing.assert_allclose([p.matrix for p in result.placements], matrices, atol=1e-6)


def test_far_apart_leftovers_of_a_level_are_each_searched(library, chair):
    stones = [copy_of(lump(0).apply_scale(0.1), shift=(x, 5, 0)) for x in range(12)]
    skin = trimesh.Trimesh(chair.vertices, chair.faces, process=False)
    target = shape("t", *stones, skin, copy_of(skin, shift=(40, 0, 0)))
    result = assemble(target, [*library.shapes, shape("stone", lump(0).apply_scale(0.1))])
    assert [p.is_exact for p in result.placements] == [True] * 12 + [False] * 30
    assert result.coverage > 0.99


@pytest.mark.parametrize("seed", range(3))
def test_welding_may_keep_only_one_of_two_faces_that_touch(seed):
    tile, places = trimesh.creation.box([1, 1, 0.1]), [(x, y, 0) for x in range(4) for y in range(3)]
    whole = trimesh.util.concatenate(
        [copy_of(tile, shift=place) for place in np.random.default_rng(seed).permutation(places)]
    )
    sides = ((whole.triangles.min(1) + whole.triangles.max(1)) / 2).round(6)
    _, first, side = np.unique(sides, axis=0, return_index=True, return_inverse=True)
    kept = np.arange(len(sides)) // 12 == first[side.ravel()] // 12
    result = assemble(Shape("t", whole.vertices, whole.faces[kept]), [shape("tile", tile)], EXACT)
    np.testing.assert_allclose([p.matrix[:3, 3] for p in result.placements], places, atol=1e-6)
    assert (result.coverage, {round(p.fit, 6) for p in result.placements}) == (1, {1})


def test_a_skin_is_not_searched_for_scaled_copies(chair, library):
    labels = []
    assemble(chair, library, Settings(scale="stretch", effort="fast"), lambda label, _: labels.append(label))
    assert "Finding exact copies" in labels
    assert "Finding scaled copies" not in labels
