import json
import pickle
import struct

import numpy as np
import pytest
import trimesh
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from part_core.errors import InputError
from part_core.geometry import poses
from part_core.training.datasets import open_dataset

BOARD = trimesh.creation.box((1, 0.5, 0.04))
ROD = trimesh.creation.cylinder(0.03, 0.8, 24)
# No rotation takes it onto its mirror image.
WEDGE = trimesh.Trimesh(
    [[0, 0, 0], [1, 0, 0], [0, 2, 0], [0, 0, 3]], [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]
)


def motion(seed):
    rng = np.random.default_rng(seed)
    return poses.to_matrix(poses.join(Rotation.random(random_state=rng).as_matrix(), rng.normal(size=3)))


def moved(mesh, matrix):
    return mesh.copy().apply_transform(matrix)


def shuffled(mesh):
    rng = np.random.default_rng(0)
    order = rng.permutation(len(mesh.vertices))
    faces = rng.permutation(np.argsort(order)[mesh.faces])
    return trimesh.Trimesh(mesh.vertices[order], faces, process=False)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def write_obj(path, *meshes, keyword="o"):
    lines, first = [], 1
    for number, mesh in enumerate(meshes):
        lines.append(f"{keyword} piece{number}")
        lines += [f"v {x:.6f} {y:.6f} {z:.6f}" for x, y, z in mesh.vertices]
        lines += [f"f {a} {b} {c}" for a, b, c in mesh.faces + first]
        first += len(mesh.vertices)
    write(path, "\n".join(lines))


def upright(points):
    """From Y up."""
    return np.asarray(points)[:, [0, 2, 1]] * [1, -1, 1]


def assert_rebuilds(truth, meshes):
    """With rigid poses and outward faces. `meshes` have Y up."""
    rotations = truth.pose[:, :, :3]
    assert np.allclose(rotations @ rotations.swapaxes(1, 2), np.eye(3))
    assert np.allclose(np.linalg.det(rotations), 1)
    assert len({part.name for part in truth.parts}) == len(truth.parts)
    for part, pose, mesh in zip(truth.part, truth.pose, meshes, strict=True):
        shape = truth.parts[part]
        built = trimesh.Trimesh(poses.apply(pose, shape.vertices), shape.faces, process=False)
        assert cKDTree(upright(mesh.vertices)).query(built.vertices)[0].max() < 1e-4
        assert built.volume == pytest.approx(mesh.volume, rel=1e-3)


def only(spec):
    (truth,) = open_dataset(str(spec), "all")
    return truth


def test_nested_nodes_are_instances_and_scale_or_mirroring_makes_a_part(tmp_path):
    scene = trimesh.Scene()
    scene.geometry["wedge"] = WEDGE
    scene.graph.update("group", matrix=motion(0))
    matrices = [motion(1), motion(2), motion(3) @ np.diag([2, 1, 1, 1]), motion(4) @ np.diag([-1, 1, 1, 1])]
    for number, matrix in enumerate([*matrices, np.diag([0, 0, 0, 1])]):
        scene.graph.update(f"node{number}", "group", matrix=matrix, geometry="wedge")
    scene.export(tmp_path / "thing.glb")
    truth = only(tmp_path)
    assert (truth.name, list(truth.part)) == ("thing", [0, 0, 1, 2])
    assert_rebuilds(truth, [moved(WEDGE, motion(0) @ matrix) for matrix in matrices])


def test_a_mesh_of_several_materials_is_one_part(tmp_path):
    data = trimesh.Scene([BOARD, ROD]).export(file_type="glb")
    end = 20 + struct.unpack_from("<I", data, 12)[0]
    tree = json.loads(data[20:end])
    tree["meshes"] = [{"primitives": [mesh["primitives"][0] for mesh in tree["meshes"]]}]
    tree["nodes"] = [{"mesh": 0, "name": "twin"}, {"mesh": 0, "name": "twin", "translation": [0, 2, 0]}]
    tree["scenes"], tree["buffers"][0]["uri"] = [{"nodes": [0, 1]}], "thing.bin"
    write(tmp_path / "thing.gltf", tree)
    (tmp_path / "thing.bin").write_bytes(data[end + 8 :])
    truth = only(tmp_path)
    assert list(truth.part) == [0, 0]
    assert len(truth.parts[0].faces) == len(BOARD.faces) + len(ROD.faces)


@pytest.mark.parametrize("keyword", ["o", "g"])
@pytest.mark.parametrize("mesh", [BOARD, ROD, WEDGE, trimesh.creation.icosphere(2)])
def test_equal_surfaces_merge_whatever_their_order_and_triangles(tmp_path, mesh, keyword):
    twins = [mesh, mesh, shuffled(mesh), shuffled(mesh.subdivide())]
    meshes = [moved(twin, motion(seed)) for seed, twin in enumerate(twins)]
    write_obj(tmp_path / "thing.obj", *meshes, keyword=keyword)
    truth = only(tmp_path)
    assert list(truth.part) == [0, 0, 0, 0]
    assert_rebuilds(truth, meshes)


@pytest.mark.parametrize(
    ("mesh", "scale", "parts"),
    [(BOARD, (-1, 1, 1), 1), (WEDGE, (-1, 1, 1), 2), (BOARD, (1, 1, 1.1), 2), (ROD, (1, 1, 1.01), 2)],
)
def test_near_misses_stay_apart(tmp_path, mesh, scale, parts):
    meshes = [mesh, moved(mesh, motion(0) @ np.diag([*scale, 1]))]
    write_obj(tmp_path / "thing.obj", *meshes)
    truth = only(tmp_path)
    assert len(truth.parts) == parts
    assert_rebuilds(truth, meshes)


def test_a_parts_folder_is_one_assembly_and_stl_has_z_up(tmp_path):
    meshes = [moved(mesh, motion(seed)) for seed, mesh in enumerate([BOARD, ROD, ROD])]
    folder = tmp_path / "tables" / "low.parts"
    write_obj(folder / "a.obj", meshes[0])
    write_obj(folder / "b.obj", meshes[1])
    trimesh.Trimesh(upright(meshes[2].vertices), meshes[2].faces).export(folder / "c.stl")
    truth = only(tmp_path)
    assert (truth.name, list(truth.part)) == ("tables/low", [0, 1, 1])
    assert_rebuilds(truth, meshes)


def test_the_split_follows_relative_names_alone(tmp_path):
    def names(folder, split):
        return [truth.name for truth in open_dataset(str(tmp_path / folder), split)]

    for number in range(60):
        for folder in ("many", "few") if number < 30 else ("many",):
            write_obj(tmp_path / folder / "kind" / f"{number:02}.obj", WEDGE, BOARD)
    train, val = names("many", "train"), names("many", "val")
    assert sorted(train + val) == names("many", "all")
    assert 2 <= len(val) <= 12
    assert names("many", "test") == val
    assert names("few", "val") == [name for name in val if name < "kind/30"]


def test_items_are_read_on_indexing_and_a_dataset_can_be_pickled(tmp_path):
    write_obj(tmp_path / "a.obj", WEDGE, BOARD)
    write(tmp_path / "b.glb", "damaged")
    dataset = pickle.loads(pickle.dumps(open_dataset(str(tmp_path), "all")))
    assert len(dataset) == 2
    assert [truth.name for truth in dataset[:1]] == ["a"]
    with pytest.raises(InputError, match=r"b\.glb: not a readable GLB"):
        dataset[-1]


def test_what_is_no_assembly_is_refused(tmp_path):
    with pytest.raises(InputError, match="no assemblies"):
        only(tmp_path)
    write_obj(tmp_path / "one" / "leg.obj", ROD)
    with pytest.raises(InputError, match=r"leg\.obj: an assembly needs two meshes.*NAME\.parts"):
        only(tmp_path)
    write(tmp_path / "one" / "scan.obj", "v 0 0 0\nv 1 1 1")
    (tmp_path / "one").rename(tmp_path / "one.parts")
    with pytest.raises(InputError, match=r"one\.parts: scan has no faces"):
        only(tmp_path)


@pytest.mark.parametrize(
    ("spec", "split", "message"),
    [
        ("{}/nowhere", "all", "nowhere: no such folder"),
        ("{}", "valid", "valid: unknown split"),
        ("", "all", "expected FOLDER"),
        ("partnet:Chair", "all", "expected FOLDER, partnet:ROOT:CATEGORY"),
        ("partnet:{}:Chair", "all", "stats: no such folder"),
        ("3d-front:{}", "all", "3D-FRONT: no such folder"),
    ],
)
def test_a_wrong_spec_is_named(tmp_path, spec, split, message):
    with pytest.raises(InputError, match=message):
        open_dataset(spec.format(tmp_path), split)


def node(name, *below):
    """As in result_after_merging.json, where a node lists the files of all below it."""
    if isinstance(below[0], str):
        return {"name": name, "objs": list(below)}
    return {"name": name, "objs": [stem for child in below for stem in child["objs"]], "children": below}


CHAIR = [moved(mesh, motion(seed)) for seed, mesh in enumerate([BOARD, WEDGE, ROD, shuffled(ROD), WEDGE])]


@pytest.fixture
def partnet(tmp_path):
    seat = node("seat", node("surface", "original-0"), node("trim", "new-1"))
    base = node("base", node("leg", "original-2"), node("leg", "original-3"))
    hierarchies = {
        "1": node("chair", seat, base, node("arm", "original-4")),
        "2": node("chair", seat),
        **{str(count): node("chair", *[node("arm", "original-4")] * count) for count in (20, 21)},
        "5": node("chair", base),
    }
    for name, hierarchy in hierarchies.items():
        write(tmp_path / "data_v0" / name / "result_after_merging.json", [hierarchy])
        for number, mesh in enumerate(CHAIR):
            stem = "new-1" if number == 1 else f"original-{number}"
            write_obj(tmp_path / "data_v0" / name / "objs" / f"{stem}.obj", mesh)
    for split, names in {"train": ["1", "2"], "val": ["20", "21"], "test": ["5"]}.items():
        entries = [{"model_id": "0" * 32, "anno_id": name} for name in names]
        write(tmp_path / "stats" / "train_val_test_split" / f"Chair.{split}.json", entries)
    labels = tmp_path / "stats" / "after_merging_label_ids"
    write(labels / "Chair-level-1.txt", "2 chair/seat leaf\n3 chair/base subcomponents\n")
    write(labels / "Chair-level-3.txt", "2 chair/seat leaf\n4 chair/base/leg leaf\n")
    return tmp_path


def test_partnet_is_cut_at_its_finest_level(partnet):
    truth = open_dataset(f"partnet:{partnet}:Chair", "train")[0]
    assert list(truth.part) == [0, 1, 1, 2]
    assert_rebuilds(truth, [CHAIR[0] + CHAIR[1], *CHAIR[2:]])


@pytest.mark.parametrize(
    ("split", "names"), [("train", ["1"]), ("val", ["20"]), ("test", ["5"]), ("all", ["1", "20", "5"])]
)
def test_partnet_keeps_the_shapes_of_its_split_that_have_2_to_20_parts(partnet, split, names):
    dataset = pickle.loads(pickle.dumps(open_dataset(f"partnet:{partnet}:Chair", split)))
    assert [truth.name for truth in dataset] == [f"Chair/{name}" for name in names]


def test_partnet_names_what_is_wrong(partnet):
    spec = f"partnet:{partnet}:Chair"
    with pytest.raises(InputError, match="no category 'Sofa'; it has Chair"):
        open_dataset(f"partnet:{partnet}:Sofa", "train")
    (partnet / "data_v0" / "1" / "objs" / "new-1.obj").unlink()
    dataset = open_dataset(spec, "train")
    with pytest.raises(InputError, match=r"new-1\.obj: no such file"):
        dataset[0]
    write(partnet / "data_v0" / "2" / "result_after_merging.json", [{"name": "chair"}])
    with pytest.raises(InputError, match=r"merging\.json: not a PartNet hierarchy: 'objs' is missing"):
        open_dataset(spec, "train")


def piece(ref, pos=(0, 0, 0), rot=(0, 0, 0, 1), scale=(1, 1, 1)):
    return {"ref": ref, "pos": pos, "rot": rot, "scale": scale}


def write_house(root, name, **rooms):
    write_obj(root / "3D-FUTURE-model" / "wedge" / "raw_model.obj", WEDGE)
    furniture = [
        {"uid": "1/model", "jid": "wedge", "valid": True},
        {"uid": "2/model", "jid": "absent", "valid": False},
        {"uid": "3/model", "jid": "absent"},
    ]
    scene = {"room": [{"instanceid": room, "children": pieces} for room, pieces in rooms.items()]}
    house = {"furniture": furniture, "mesh": [{"uid": "wall"}], "scene": scene}
    write(root / "3D-FRONT" / f"{name}.json", house)


def test_a_room_is_its_valid_furniture_scaled_then_turned_then_moved(tmp_path):
    quarter = (0, np.sqrt(0.5), 0, np.sqrt(0.5))  # about Y: x to -z, z to x
    bedroom = [
        piece("1/model"),
        piece("1/model", (5, 0, 1), quarter),
        piece("1/model", (5, 0, 1), quarter, (2, 1, 1)),
        piece("1/model", scale=(-1, 1, 1)),
        *map(piece, ["2/model", "3/model", "wall"]),
    ]
    flattened = [piece("1/model"), piece("1/model", scale=(1, 0, 1))]
    write_house(tmp_path, "house", Bedroom=bedroom, Hall=[piece("1/model")], Bath=[], Loft=flattened)
    truth = only(f"3d-front:{tmp_path}")
    assert (truth.name, list(truth.part)) == ("house/Bedroom", [0, 0, 1, 2])
    turned = np.array([[0, 0, 1, 5], [0, 1, 0, 0], [-1, 0, 0, 1], [0, 0, 0, 1.0]])
    matrices = [np.eye(4), turned, turned @ np.diag([2, 1, 1, 1]), np.diag([-1, 1, 1, 1])]
    assert_rebuilds(truth, [moved(WEDGE, matrix) for matrix in matrices])


def test_the_rooms_of_a_house_share_a_split(tmp_path):
    pair = [piece("1/model"), piece("1/model", (4, 0, 0))]
    for number in range(20):
        write_house(tmp_path, number, A=pair, B=pair)
    train, val = (
        pickle.loads(pickle.dumps(open_dataset(f"3d-front:{tmp_path}", s))) for s in ("train", "val")
    )
    houses = [{truth.name.partition("/")[0] for truth in split} for split in (train, val)]
    assert len(train) + len(val) == 40
    assert all(houses) and not houses[0] & houses[1]


def test_a_changed_or_damaged_house_is_read_again(tmp_path):
    spec = f"3d-front:{tmp_path}"
    for count in (2, 3):
        write_house(tmp_path, "house", A=[piece("1/model")] * count)
        assert len(only(spec).part) == count
    write_house(tmp_path, "house", A=[piece("1/model"), piece("1/model", pos=(0, None, 0))])
    with pytest.raises(InputError, match=r"house\.json: not a 3D-FRONT house: a piece's pos"):
        only(spec)
    write(tmp_path / "3D-FRONT" / "house.json", "{")
    with pytest.raises(InputError, match=r"house\.json: not a 3D-FRONT house"):
        only(spec)
