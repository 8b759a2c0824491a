"""The remainder keeps normals, colours and whatever else the target's file holds."""

import numpy as np
import pytest
import trimesh

from part_core.formats.read import read_layered, read_shape
from part_core.formats.remainder import encode_remainder, remainder_suffix

RNG = np.random.default_rng(0)
POINTS = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0.5, 2.5, 1)])
NORMALS = trimesh.unitize(RNG.normal(size=(5, 3))).round(4)
COLOURS = RNG.integers(256, size=(5, 3))
QUALITY = np.arange(5) - 0.5


def left_of(source, indices):
    path = source.with_name(f"left{remainder_suffix(source)}")
    path.write_bytes(encode_remainder(source, read_shape(source), np.array(indices), path.parent))
    return path


def columns(path, element="vertex"):
    """As another program reads them."""
    return trimesh.load(path, process=False).metadata["_ply_raw"][element]["data"]


def stacked(table, names):
    return np.column_stack([table[name] for name in names.split()])


def text(rows, separator=" "):
    return "\n".join(separator.join(f"{value:g}" for value in row) for row in rows) + "\n"


@pytest.mark.parametrize("encoding", ["ascii", "binary_big_endian"])
@pytest.mark.parametrize("polygons", [[], [(3, 2, 4), (0, 1, 2, 3)]], ids=["cloud", "mesh"])
def test_ply(tmp_path, encoding, polygons):
    fields = [(name, "float") for name in ("x", "y", "z", "nx", "ny", "nz", "quality")]
    fields += [(name, "uchar") for name in ("red", "green", "blue")]
    header = f"ply\nformat {encoding} 1.0\nelement vertex 5\n"
    header += "".join(f"property {kind} {name}\n" for name, kind in fields)
    header += f"element face {len(polygons)}\nproperty list uchar uchar vertex_indices\nproperty uchar red\n"
    floats = np.column_stack([POINTS, NORMALS, QUALITY])
    faces = [(len(polygon), *polygon, 70 + number) for number, polygon in enumerate(polygons)]
    if encoding == "ascii":
        body = text([*np.hstack([floats, COLOURS]), *faces]).encode()
    else:
        body = b"".join(
            a.astype(">f4").tobytes() + bytes(list(b)) for a, b in zip(floats, COLOURS, strict=True)
        )
        body += b"".join(map(bytes, faces))
    (tmp_path / "a.ply").write_bytes(f"{header}end_header\n".encode() + body)
    path, kept = left_of(tmp_path / "a.ply", [2] if polygons else [0, 2, 3]), [0, 2, 3]
    left = columns(path)
    np.testing.assert_allclose(stacked(left, "x y z nx ny nz quality"), floats[kept], atol=1e-6)
    assert (
        stacked(left, "red green blue").tolist() == COLOURS[kept].tolist() and left["red"].dtype == np.uint8
    )
    if polygons:
        assert columns(path, "face")["red"].tolist() == [71]


@pytest.mark.parametrize(
    ("name", "header", "layers", "has"),
    [
        ("a.xyz", "", [COLOURS, NORMALS], "colours normals"),
        ("a.xyz", "", [QUALITY, COLOURS], "colours"),
        ("a.xyzn", "", [NORMALS], "normals"),
        ("a.pts", "5\n", [np.arange(5), COLOURS], "colours"),
        ("a.csv", "X,Y,Z,B,G,R,Normal X,Normal Y,Normal Z\n", [COLOURS[:, ::-1], NORMALS], "colours normals"),
    ],
)
def test_point_lists(tmp_path, name, header, layers, has):
    rows = np.column_stack([POINTS, *layers])
    (tmp_path / name).write_text(header + text(rows, "," if name == "a.csv" else " ") + "# the end")
    left = columns(left_of(tmp_path / name, [1, 4]))
    assert len(left.dtype.names) == rows.shape[1]
    if "colours" in has:
        assert stacked(left, "red green blue").tolist() == COLOURS[[1, 4]].tolist()
    if "normals" in has:
        np.testing.assert_array_equal(stacked(left, "nx ny nz"), NORMALS[[1, 4]])


def test_obj(tmp_path):
    lines = [f"v {line}" for line in text(np.hstack([POINTS, COLOURS / 256])).splitlines()]
    lines += [f"vn {line}" for line in text(NORMALS).splitlines()]
    lines += ["o quad", "f 1//5 2//4 3//3 4//-4", "o tip", "f 4//1 3//1 5//2", "f 1//x 2//x 5//x"]
    (tmp_path / "a.obj").write_text("\n".join(lines))
    (quad, own), (tip, other) = read_layered(left_of(tmp_path / "a.obj", [1, 2, 3]))
    assert (quad.root, tip.root) == ("quad", "tip")
    np.testing.assert_array_equal(quad.vertices[quad.faces], POINTS[[[0, 2, 3]]])
    np.testing.assert_array_equal(own.normals, NORMALS[[[4, 2, 1]]])
    np.testing.assert_allclose(stacked(own.vertex, "red green blue"), COLOURS[[0, 2, 3]] / 256, atol=1e-5)
    np.testing.assert_array_equal(tip.vertices[tip.faces], POINTS[[[0, 1, 4], [3, 2, 4]]])
    np.testing.assert_array_equal(other.normals, [np.full((3, 3), np.nan), NORMALS[[0, 0, 1]]])


def test_obj_points(tmp_path):
    pairs = zip(text(POINTS).splitlines(), text(NORMALS).splitlines(), strict=True)
    (tmp_path / "a.obj").write_text("".join(f"vn {normal}\nv {point}\n" for point, normal in pairs))
    ((points, layers),) = read_layered(left_of(tmp_path / "a.obj", [1, 4]))
    np.testing.assert_array_equal(points.vertices, POINTS[[1, 4]])
    np.testing.assert_array_equal(stacked(layers.vertex, "nx ny nz"), NORMALS[[1, 4]])


@pytest.mark.parametrize("at", [0, 3], ids=["intensity", "alpha"])
def test_colours_are_told_from_a_fourth_column_of_bytes(tmp_path, at):
    colours = COLOURS[:, :1] // 2 + [20, 10, 0]
    (tmp_path / "a.xyz").write_text(
        text(np.hstack([POINTS, np.insert(colours, at, [255, 3, 250, 9, 200], 1)]))
    )
    assert (
        stacked(columns(left_of(tmp_path / "a.xyz", [1, 4])), "red green blue").tolist()
        == colours[[1, 4]].tolist()
    )
