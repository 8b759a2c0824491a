import base64
import gzip
import json
import struct

import numpy as np
import pytest
import trimesh

from part_core import InputError
from part_core.formats.read import read_parts, read_shape, side_files
from part_core.formats.remainder import encode_remainder

BOX = trimesh.creation.box((1, 2, 3)).apply_translation((4, 5, 6))
TRIANGLE_OBJ = "v 0 0 0\nv 2 0 0\nv 0 1 0\nf 1 2 3\n"
# An L of area 3 that a fan from its first corner gets wrong.
ELL = np.array([(2, 0, 0), (2, 1, 0), (1, 1, 0), (1, 2, 0), (0, 2, 0), (0, 0, 0)], float)


def saved(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def ply(vertices, polygons, encoding="ascii"):
    header = (
        f"ply\nformat {encoding} 1.0\ncomment caf\xe9\nelement vertex {len(vertices)}\n"
        "property double x\nproperty double y\nproperty double z\n"
        f"element face {len(polygons)}\nproperty list uchar int vertex_indices\nend_header\n"
    ).encode("latin-1")
    rows = [("3d", vertex) for vertex in vertices] + [(f"B{len(p)}i", (len(p), *p)) for p in polygons]
    if encoding == "ascii":
        return header + "".join(" ".join(map(str, row)) + "\n" for _, row in rows).encode()
    return header + b"".join(struct.pack("<>"["big" in encoding] + form, *row) for form, row in rows)


def gltf(folder, nodes, roots=(0,), uri="a%20b.bin", **more):
    """A file whose mesh 0 is the triangle at 1 on each axis."""
    saved(folder / "a b.bin", np.eye(3, dtype="<f4").tobytes())
    tree = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": roots}],
        "nodes": nodes,
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}],
        "bufferViews": [{"buffer": 0, "byteLength": 36}],
        "buffers": [{"uri": uri, "byteLength": 36}],
    }
    return saved(folder / "scene.gltf", json.dumps(tree | more).encode("utf-8-sig"))


@pytest.mark.parametrize(
    ("kind", "suffix", "up"),
    [
        ("obj", "obj", "y"),
        ("ply", "PLY", "z"),
        ("stl", "Stl", "z"),
        ("stl_ascii", "stl", "z"),
        ("glb", "GLB", "y"),
    ],
)
def test_every_format_gives_the_same_triangles(tmp_path, kind, suffix, up):
    shape = read_shape(saved(tmp_path / f"box v1.2.{suffix}", BOX.export(file_type=kind)))
    assert (shape.name, shape.up) == ("box v1.2", up)
    np.testing.assert_array_equal(shape.triangles(), BOX.triangles)


@pytest.mark.parametrize("kind", ["obj", "ply", "glb"])
def test_points_without_faces_are_a_cloud(tmp_path, kind):
    shape = read_shape(saved(tmp_path / f"cloud.{kind}", trimesh.PointCloud(ELL).export(file_type=kind)))
    assert shape.is_cloud
    np.testing.assert_array_equal(shape.vertices, ELL)


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_ply_with_mixed_polygons_at_survey_coordinates(tmp_path, encoding):
    vertices = ELL + 5_400_000.123
    polygons = [(0, 1, 2, 5), (0, 1, 2), (0, 1, 2, 3, 4, 5), (2, 3, 4)]
    shape = read_shape(saved(tmp_path / "a.ply", ply(vertices, polygons, encoding)))
    np.testing.assert_array_equal(shape.vertices, vertices)
    assert shape.areas().sum() == pytest.approx(1.5 + 0.5 + 3 + 0.5)


@pytest.mark.parametrize("order", ["1 2 3 4 5 6", "1 6 5 4 3 2"])
def test_a_concave_polygon_keeps_its_notch(tmp_path, order):
    text = "".join(f"v {x} {z} {y}\n" for x, y, z in ELL) + f"f {order}"
    assert read_shape(saved(tmp_path / "a.obj", text)).areas().sum() == pytest.approx(3)


def test_obj_as_an_editor_on_windows_saves_it(tmp_path):
    text = b"\xef\xbb\xbfv\t0 0 0\r\n# caf\xe9\r\nmtllib gone.mtl\r\n"
    text += b" v 2 0 0\r\nv 0 1 0 # c\r\nf 1/1 2/1 \\\r\n3/1"
    assert read_shape(saved(tmp_path / "a.obj", text)).areas().tolist() == [1]


@pytest.mark.parametrize("keyword", "og")
def test_obj_objects_are_parts_and_relative_indices_count_from_their_line(tmp_path, keyword):
    text = "".join(f"{keyword} part {n}\nv 0 0 0\nv {2 * n} 0 0\nv 0 1 0\nf -3 -2 -1\n" for n in (1, 2))
    parts = read_parts(saved(tmp_path / "kit.obj", text))
    assert {part.name: part.areas().sum() for part in parts} == {"part 1": 1, "part 2": 2}


def test_binary_stl_may_start_with_solid_and_end_in_padding(tmp_path):
    path = saved(tmp_path / "a.stl", b"solid" + BOX.export(file_type="stl")[5:] + b"\r\n")
    np.testing.assert_array_equal(read_shape(path).triangles(), BOX.triangles)


def test_gltf_roots_are_parts_with_their_nested_and_mirrored_nodes(tmp_path):
    nodes = [
        {"name": "nested", "translation": [10, 0, 0], "children": [1]},
        {"mesh": 0, "scale": [-2, 1, 1]},
        {"name": "plain", "mesh": 0},
        {"name": "empty"},
    ]
    path = gltf(tmp_path, nodes, roots=(0, 2, 3))
    nested, plain = read_parts(path)
    assert (nested.name, plain.name) == ("nested", "plain")
    assert nested.triangles().tolist() == [[[10, 0, 1], [10, 1, 0], [8, 0, 0]]]
    assert len(read_shape(path).faces) == 2


def test_gltf_reads_nothing_outside_its_folder(tmp_path):
    saved(tmp_path / "a b.bin", np.eye(3, dtype="<f4").tobytes())
    for uri in ("../a b.bin", "%2e%2e/a b.bin", str(tmp_path / "a b.bin"), (tmp_path / "a b.bin").as_uri()):
        with pytest.raises(InputError, match="outside its folder"):
            read_shape(gltf(tmp_path / "inner", [{"mesh": 0}], uri=uri))


@pytest.mark.parametrize("extension", ["KHR_draco_mesh_compression", "EXT_meshopt_compression"])
def test_gltf_compression_is_refused_unless_it_is_optional(tmp_path, extension):
    assert len(read_shape(gltf(tmp_path, [{"mesh": 0}], extensionsUsed=[extension])).faces) == 1
    with pytest.raises(InputError, match=extension):
        read_shape(gltf(tmp_path, [{"mesh": 0}], extensionsRequired=[extension]))


def with_arrays(folder, arrays, accessors, primitive, nodes=({"mesh": 0},), **more):
    """A file with a buffer and a view for each array."""
    buffers = [{"uri": "data:;base64," + base64.b64encode(array.tobytes()).decode()} for array in arrays]
    views = [{"buffer": index, "byteLength": array.nbytes} for index, array in enumerate(arrays)]
    meshes = [{"primitives": [{"attributes": {"POSITION": 0}} | primitive]}]
    return gltf(folder, nodes, meshes=meshes, accessors=accessors, buffers=buffers, bufferViews=views, **more)


def vectors(count, component=5126, **more):
    return {"componentType": component, "count": count, "type": "VEC3"} | more


@pytest.mark.parametrize(("mode", "order"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])], ids=["strip", "fan"])
def test_gltf_strips_and_fans_of_quantised_positions(tmp_path, mode, order):
    square = np.array([(0, 0, 0), (255, 0, 0), (255, 255, 0), (0, 255, 0)], "u1")[order]
    path = with_arrays(tmp_path, [square], [vectors(4, 5121, bufferView=0, normalized=True)], {"mode": mode})
    a, b, c = read_shape(path).triangles().transpose(1, 0, 2)
    assert np.cross(b - a, c - a).tolist() == [[0, 0, 1]] * 2


@pytest.mark.parametrize(("base", "first"), [({"bufferView": 0}, [1, 0, 0]), ({}, [0, 0, 0])])
def test_gltf_sparse_positions_are_read_and_stay_in_the_remainder(tmp_path, base, first):
    arrays = [np.eye(3, dtype="<f4"), np.array([1, 2], "u1"), np.array([(0, 5, 0), (0, 0, 7)], "<f4")]
    sparse = {"count": 2, "indices": {"bufferView": 1, "componentType": 5121}, "values": {"bufferView": 2}}
    path = with_arrays(tmp_path, arrays, [vectors(3, sparse=sparse, **base)], {}, scenes=[])
    left = saved(tmp_path / "left.glb", encode_remainder(path, read_shape(path), np.arange(1), tmp_path))
    for file in (path, left):
        assert read_shape(file).triangles().tolist() == [[first, [0, 5, 0], [0, 0, 7]]]


def test_gltf_gpu_instances_are_placed_below_their_node(tmp_path):
    arrays = [np.eye(3, dtype="<f4"), np.array([(1, 0, 0), (2, 0, 0)], "<f4")]
    instancing = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 1}}}
    nodes = [{"mesh": 0, "scale": [10, 1, 1], "extensions": instancing}]
    path = with_arrays(tmp_path, arrays, [vectors(3, bufferView=0), vectors(2, bufferView=1)], {}, nodes)
    left = saved(tmp_path / "left.glb", encode_remainder(path, read_shape(path), np.arange(2), tmp_path))
    for file in (path, left):
        assert read_shape(file).triangles()[:, :, 0].tolist() == [[20, 10, 10], [30, 20, 20]]


def test_gltf_faults_are_named(tmp_path):
    with pytest.raises(InputError, match="contains itself"):
        read_shape(gltf(tmp_path, [{"mesh": 0, "children": [0]}]))
    saved(tmp_path / "lfs.bin", "version https://git-lfs.github.com/spec/v1")
    with pytest.raises(InputError, match=r"lfs\.bin: a Git LFS pointer"):
        read_shape(gltf(tmp_path, [{"mesh": 0}], uri="lfs.bin"))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
def test_obj_in_wide_text(tmp_path, encoding):
    path = saved(tmp_path / "a.obj", f"mtllib é.mtl\r{TRIANGLE_OBJ}".encode(encoding))
    assert read_shape(path).areas().tolist() == [1]
    assert side_files(path) == [tmp_path / "é.mtl"]


@pytest.mark.parametrize("corners", ["1 2 3 4 5 6 1", "1 2 3 4 5 6 " * 3])
def test_an_outline_that_retraces_itself_counts_once(tmp_path, corners):
    text = "".join(f"v {x} {y} {z}\n" for x, y, z in ELL) + f"f {corners}"
    areas = read_shape(saved(tmp_path / "a.obj", text)).areas()
    assert (len(areas), areas.sum()) == (4, 3)


def test_a_gear_of_a_thousand_corners_keeps_its_teeth(tmp_path):
    outline = np.exp(2j * np.pi * np.arange(1000) / 1000) * np.resize([1, 1.1], 1000)
    text = "".join(f"v {z.real} {z.imag} 0\n" for z in outline) + "f " + " ".join(map(str, range(1, 1001)))
    area = 1000 * 1.1 * np.sin(2 * np.pi / 1000) / 2
    assert read_shape(saved(tmp_path / "a.obj", text)).areas().sum() == pytest.approx(area)


def test_ply_strips_restart_and_a_clouds_misses_are_left_out(tmp_path):
    data = ply(ELL, [(0, 1, 5, -1, 3, 4, 2, 5)]).replace(b"element face", b"element tristrips")
    assert read_shape(saved(tmp_path / "a.ply", data)).faces.tolist() == [[0, 1, 5], [3, 4, 2], [5, 2, 4]]
    cloud = read_shape(saved(tmp_path / "b.ply", ply([(np.nan,) * 3, *ELL], [])))
    np.testing.assert_array_equal(cloud.vertices, ELL)


def test_a_part_in_several_formats_counts_once_and_one_that_is_not_read_is_named(tmp_path, caplog):
    saved(tmp_path / "GLB format/leg.glb", BOX.export(file_type="glb"))
    for name in ("OBJ format/leg.obj", "OBJ format/seat.obj", "old obj/seat.obj"):
        saved(tmp_path / name, TRIANGLE_OBJ)
    for name in ("FBX format/leg.fbx", "FBX format/arm.FBX", "source/all.blend", "README.txt", "list.csv"):
        saved(tmp_path / name, "1 2 3\n4 5 6\n")
    assert [part.name for part in read_parts(tmp_path)] == [
        "GLB format/leg",
        "OBJ format/seat",
        "old obj/seat",
    ]
    (warning,) = caplog.messages
    assert "left out FBX format/arm.FBX, source/all.blend: this format needs Blender" in warning
    with pytest.raises(InputError, match=r"library is empty.*all\.blend: this format needs Blender"):
        read_parts(tmp_path / "source")


def test_a_kit_folder_as_people_have_it(tmp_path):
    for name in ("legs/round.v2.OBJ", "座面.obj", "seat.obj"):
        saved(tmp_path / name, TRIANGLE_OBJ)
    saved(tmp_path / "seat.stl", BOX.export(file_type="stl"))
    for name in ("LICENSE.txt", "seat.png", "._seat.obj", ".git/x.obj", "__MACOSX/legs/._round.obj"):
        saved(tmp_path / name, b"\0\5")
    (tmp_path / "legs/loop").symlink_to(tmp_path)
    parts = read_parts(tmp_path)
    assert [(part.name, len(part.faces)) for part in parts] == [
        ("legs/round.v2", 1),
        ("seat", 1),
        ("座面", 1),
    ]


BAD_FILES = {
    "empty.ply": (b"", "empty"),
    "scene.fbx": (b"x", "needs Blender"),
    "scan.laz": (b"x", "export it as PLY"),
    "notes.doc": (b"x", "unknown format"),
    "a.obj.gz": (gzip.compress(b"x"), "compressed"),
    "gzip.ply": (gzip.compress(b"ply"), "compressed with gzip"),
    "page.stl": ("<!DOCTYPE html><html>", "a web page"),
    "pointer.glb": ("version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    "comment.obj": ("# nothing\n", "no geometry"),
    "nan.obj": (TRIANGLE_OBJ.replace("2 0 0", "nan 0 0"), "NaN"),
    "nan.ply": (ply(ELL * (1, np.nan, 1), [range(6)]), "NaN"),
    "comma.obj": (TRIANGLE_OBJ.replace("2 0 0", "2,5 0 0"), "line 2"),
    "index.obj": (TRIANGLE_OBJ + "f 1 2 0", "does not exist"),
    "index.ply": (ply(ELL, [(0, 1, 6)]), "does not exist"),
    "faces_lost.ply": (ply(ELL, [(0, 1, 2)], "binary_little_endian")[:-13], "cut short"),
    "row_lost.ply": (ply(ELL, [(0, 1, 2), (2, 3, 4)])[:-8], "cut short"),
    "boast.ply": (ply(ELL, []).replace(b"vertex 6", b"vertex 99999999999"), "cut short"),
    "modest.ply": (ply(ELL, []).replace(b"vertex 6", b"vertex 5"), "more than its header"),
    "cut.stl": (BOX.export(file_type="stl")[:-10], "cut short"),
    "cut_text.stl": ((BOX.export(file_type="stl_ascii") * 2)[:-200], "cut short"),
    "modest.stl": (BOX.export(file_type="stl") + bytes(50), "more than the 12 triangles"),
    "comma.stl": (BOX.export(file_type="stl_ascii").replace(".", ","), "STL"),
    "cut.glb": (BOX.export(file_type="glb")[:-10], "cut short"),
    "stub.glb": (BOX.export(file_type="glb")[:10], "cut short"),
    "junk.gltf": ("[1]", "not a readable GLTF"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_gets_one_line_with_its_path_and_the_cause(tmp_path, name):
    data, cause = BAD_FILES[name]
    with pytest.raises(InputError) as refusal:
        read_shape(saved(tmp_path / name, data))
    path, _, rest = str(refusal.value).partition(": ")
    assert path == str(tmp_path / name)
    assert cause in rest and "\n" not in rest


def test_a_missing_empty_or_damaged_library_is_named(tmp_path):
    with pytest.raises(InputError, match="kit: no such file"):
        read_parts(tmp_path / "kit")
    with pytest.raises(InputError, match="library is empty"):
        read_parts(tmp_path)
    saved(tmp_path / "good.obj", TRIANGLE_OBJ)
    saved(tmp_path / "bad.ply", "ply\n")
    with pytest.raises(InputError, match=r"bad\.ply"):
        read_parts(tmp_path)
