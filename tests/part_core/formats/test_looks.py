"""Materials and UVs: into a shape, and out again with the remainder."""

import base64
import io
import json
import struct
import subprocess
import sys

import numpy as np
import pytest
import trimesh
from PIL import Image

from part_core import Shape
from part_core.formats.gltf_file import Document
from part_core.formats.read import read_parts, read_shape, side_files
from part_core.formats.remainder import encode_remainder, remainder_suffix
from part_core.formats.write import is_output

# An L that needs its ears clipped, and a triangle. Each corner's UV is a quarter of its X and Y.
POINTS = np.array([(2, 0, 0), (2, 1, 0), (1, 1, 0), (1, 2, 0), (0, 2, 0), (0, 0, 0), (3, 3, 1)], float)
POLYGONS = [(0, 1, 2, 3, 4, 5), (1, 6, 3)]
SURVEY = 5_400_000.123


def names(shape):
    return [shape.materials[index] for index in shape.material]


def remainder_of(source, indices):
    path = source.parent.parent / "out" / f"left{remainder_suffix(source)}"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(encode_remainder(source, read_shape(source), np.array(indices), path.parent))
    assert is_output(path) and not is_output(source)
    return path


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


@pytest.fixture
def obj(folder):
    (folder / "my look.mtl").write_text("newmtl Material #25\n")
    lines = ["mtllib my look.mtl", "# mtllib old.mtl", *(f"v {x + SURVEY} {y} {z}" for x, y, z in POINTS)]
    lines += [f"vt {x / 4} {y / 4}" for x, y, _ in POINTS[::-1]]
    lines += ["o a", "f 1//1 2//1 7//1", "usemtl ch\xeane", "f 2/-2 7/-7 4/-4", "o b", "usemtl Material #25"]
    lines += ["f " + " ".join(f"{i + 1}/{7 - i}/1" for i in POLYGONS[0])]
    (folder / "a.obj").write_text("\r\n".join(lines), "latin-1")
    return folder / "a.obj"


def ply(folder, encoding, names, polygons):
    """With UVs under these `names` of a vertex, or else in the faces, where the last face's are moved."""
    header = [f"ply\nformat {encoding} 1.0\ncomment TextureFile wood.png\nelement vertex 7"]
    header += [f"property float {name}" for name in "xyz" + names]
    header += [f"element face {len(polygons)}\nproperty list uchar int vertex_indices"]
    header += [] if names else ["property list uchar float texcoord"]
    rows = [("5f", (*p, *p[:2] / 4)) if names else ("3f", p) for p in POINTS]
    for p in polygons:
        uv = POINTS[list(p), :2].ravel() / 4 + (p == polygons[-1])
        listed = (f"B{len(p)}iB{len(uv)}f", (len(p), *p, len(uv), *uv))
        rows.append((f"B{len(p)}i", (len(p), *p)) if names else listed)
    text = "".join(" ".join(map(str, row)) + "\n" for _, row in rows).encode()
    body = text if encoding == "ascii" else b"".join(struct.pack(">" + form, *row) for form, row in rows)
    (folder / "a.ply").write_bytes("\n".join([*header, "end_header\n"]).encode() + body)
    return folder / "a.ply"


@pytest.fixture
def gltf(folder):
    """Two nodes, one sheared and mirrored, of a mesh of four triangles with a look each."""
    Image.new("RGB", (2, 2), "red").save(folder / "red wood.png")
    (folder.parent / "outside.png").write_bytes((folder / "red wood.png").read_bytes())
    uv = np.array([(0, 0), (65535, 0), (0, 13107)], "<u2")
    data = b"".join(
        row.tobytes() + own.tobytes() for row, own in zip(np.eye(3, dtype="<f4"), uv, strict=True)
    )
    attributes = {"POSITION": 0, "NORMAL": 0, "TEXCOORD_0": 1}
    moved = {"extensions": {"KHR_texture_transform": {"offset": [0.5, 0]}}}
    tree = {
        "asset": {"version": "2.0"},
        "extensionsUsed": ["KHR_texture_transform", "KHR_lights_punctual"],
        "scenes": [{"nodes": [0, 1]}],
        "nodes": [
            {"mesh": 0, "name": "a"},
            {"children": [2], "scale": [-2, 1, 1], "translation": [SURVEY, 0, 0], "name": "a"},
            {"mesh": 0, "rotation": [0, 0, 0.6, 0.8]},
        ],
        "meshes": [
            {
                "primitives": [{"attributes": attributes, "material": index} for index in range(3)]
                + [{"attributes": {"POSITION": 0}}]
            }
        ],
        "materials": [
            {"name": "unused"},
            {"normalTexture": {"index": 0}, "emissiveTexture": {"index": 1}, "emissiveFactor": [1, 0, 0]},
            {"name": "wood", "pbrMetallicRoughness": {"baseColorTexture": {"index": 2, **moved}}},
        ],
        "textures": [{"source": 0}, {"source": 1}, {"source": 2, "sampler": 0}],
        "samplers": [{"magFilter": 9728}],
        "images": [{"uri": "gone.png"}, {"uri": "../outside.png"}, {"uri": "red%20wood.png"}],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"},
            {"bufferView": 0, "componentType": 5123, "count": 3, "type": "VEC2"}
            | {"byteOffset": 12, "normalized": True},
        ],
        "bufferViews": [{"buffer": 0, "byteLength": 48, "byteStride": 16}],
        "buffers": [{"uri": "data:;base64," + base64.b64encode(data).decode(), "byteLength": 48}],
    }
    (folder / "a.gltf").write_text(json.dumps(tree))
    return folder / "a.gltf"


def test_obj_faces_keep_their_materials_and_uvs(obj):
    shape = read_shape(obj)
    assert names(shape) == ["", "ch\udceane", *["Material #25"] * 4]
    np.testing.assert_allclose(shape.uv[1:], (shape.triangles()[1:, :, :2] - (SURVEY, 0)) / 4, atol=1e-7)
    assert not shape.uv[0].any()
    assert [part.materials for part in read_parts(obj)] == [("", "ch\udceane"), ("Material #25",)]


def test_an_obj_remainder_is_its_faces_and_finds_its_materials(obj):
    path = remainder_of(obj, [0, 1, 4])
    left, expected = read_shape(path), read_shape(obj).only([0, 1, 4])
    np.testing.assert_array_equal(left.triangles(), expected.triangles())
    np.testing.assert_array_equal(left.uv, expected.uv)
    assert names(left) == names(expected) and b"usemtl ch\xeane\n" in path.read_bytes()
    assert [file.resolve() for file in side_files(path)] == [obj.with_name("my look.mtl")]


@pytest.mark.parametrize("polygons", [POLYGONS, [(0, 1, 2), (1, 6, 3)]], ids=["mixed", "triangles"])
@pytest.mark.parametrize("encoding", ["ascii", "binary_big_endian"])
@pytest.mark.parametrize("uv_names", ["st", "uv", ""])
def test_ply_uvs_are_read_and_stay_with_the_remainder(folder, uv_names, encoding, polygons):
    source = ply(folder, encoding, uv_names, polygons)
    shape = read_shape(source)
    expected = shape.triangles()[:, :, :2] / 4
    expected[-1] += not uv_names
    np.testing.assert_array_equal(shape.uv, expected)
    path = remainder_of(source, [0, len(expected) - 1])
    np.testing.assert_array_equal(read_shape(path).uv, expected[[0, -1]])
    np.testing.assert_array_equal(read_shape(path).triangles(), shape.triangles()[[0, -1]])
    assert [file.resolve() for file in side_files(path)] == [folder / "wood.png"]


def test_gltf_looks_follow_the_corners_with_v_upwards(gltf):
    shape = read_shape(gltf)
    assert names(shape) == ["unused", "Material_1", "wood", ""] * 2
    uv = [(0, 1), (1, 1), (0, 0.8)]
    np.testing.assert_allclose(shape.uv[[0, 4, 3]], [uv, uv[::-1], np.zeros((3, 2))])
    turned = [(0, 0, 1), (1.92, 0.28, 0), (-0.56, 0.96, 0)]
    np.testing.assert_allclose(shape.triangles()[4] - (SURVEY, 0, 0), turned, atol=1e-8)
    assert [part.name for part in read_parts(gltf)] == ["a", "a_1"]


def test_a_gltf_remainder_has_its_own_materials_and_the_textures_that_exist(gltf):
    path = remainder_of(gltf, [2, 5, 6, 7])
    left, expected = read_shape(path), read_shape(gltf).only([2, 5, 6, 7])
    np.testing.assert_allclose(left.triangles(), expected.triangles(), rtol=0, atol=1e-8)
    np.testing.assert_array_equal(left.uv, expected.uv)
    assert names(left) == names(expected)
    document = Document(path)
    assert document.tree["materials"][1:] == [{"name": "Material_1", "emissiveFactor": [1, 0, 0]}]
    assert document.tree["textures"] == [{"source": 0, "sampler": 0}]
    assert document.tree["extensionsUsed"] == ["KHR_texture_transform"]
    assert Image.open(io.BytesIO(document.image(0))).getpixel((0, 0)) == (255, 0, 0)
    wood = trimesh.load_scene(path).geometry["a"]
    assert wood.visual.material.baseColorTexture.size == (2, 2)
    np.testing.assert_allclose(wood.visual.uv, expected.uv[0])
    np.testing.assert_array_equal(wood.vertex_normals, np.eye(3))


@pytest.mark.parametrize("kind", ["obj", "ply", "glb"])
def test_the_remainder_of_a_cloud_may_be_one_point(folder, kind):
    trimesh.PointCloud(POINTS).export(folder / f"a.{kind}")
    assert read_shape(folder / f"a.{kind}").uv is None
    (left,) = trimesh.load_scene(remainder_of(folder / f"a.{kind}", [6])).geometry.values()
    assert left.vertices.tolist() == [[3, 3, 1]]


@pytest.mark.parametrize("indices", [[], [1]])
def test_faces_without_area_are_no_remainder(folder, indices):
    target = Shape("a", POINTS, [(0, 1, 2), (0, 1, 1)])
    assert encode_remainder(folder / "a.ply", target, np.array(indices, int), folder) is None


def test_reading_and_cutting_load_neither_trimesh_nor_an_image(obj, gltf, folder):
    script = """if True:
        import sys, pathlib, numpy
        from part_core.formats import read, remainder
        for path in map(pathlib.Path, sys.argv[1:]):
            assert remainder.encode_remainder(path, read.read_shape(path), numpy.arange(3), path.parent)
        print(sorted({"trimesh", "PIL"} & set(sys.modules)))"""
    files = [obj, gltf, ply(folder, "ascii", "st", POLYGONS)]
    assert subprocess.check_output([sys.executable, "-c", script, *files], text=True) == "[]\n"
