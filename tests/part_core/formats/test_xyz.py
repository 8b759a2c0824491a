import numpy as np
import pytest

from part_core import InputError
from part_core.formats.read import read_shape

POINTS = np.array([(400000.125, 5400000.123, -3), (400001.5, 5400002.25, 4.5), (400000, 5400001, 0.001)])


def rows(form):
    return "".join(form.format(x=x, y=y, z=z, n=n) + "\n" for n, (x, y, z) in enumerate(POINTS.tolist(), 1))


PLAIN = rows("{x} {y} {z}")
LISTS = {
    "plain.xyz": PLAIN,
    "padded.XYZ": "# made 2024 01 02\n\n" + rows("  {x}\t {y}   {z} 255 0 0 # seen\r") + "\n",
    "misses.xyzrgb": "nan nan nan\n" + PLAIN,
    "title.txt": "Survey of 12 03 2024\n" + PLAIN,
    "wide.txt": PLAIN.encode("utf-16"),
    "cloudcompare.asc": "//X,Y,Z,R,G,B\n3\n" + rows("{x},{y},{z},1,2,3"),
    "scans.pts": "1\n" + rows("{x} {y} {z} -1024 9 9 9").replace("\n", "\n2\n", 1),
    "spaced.csv": rows("{x}, {y}, {z},"),
    "quoted.csv": ('"x","y","z"\n' + rows('"{x}","{y}","{z}"') + ",,\n").encode("utf-8-sig"),
    "excel.csv": ("Höhe\nX;Y;Z\n" + rows("{x};{y};{z}").replace(".", ",") + ";;\n").encode("cp1252"),
    "commas.xyz": PLAIN.replace(".", ","),
    "labels.csv": rows("P{n},{x},{y},{z},old oak tree"),
    "survey.csv": "Point,Northing (m),Easting (m),Elevation (m),Code\n" + rows("{n},{y},{x},{z},kerb"),
    "normals.txt": "# normal_x id x [m] y [m] z [m]\n" + rows("0 {n} {x} {y} {z}"),
}
BAD_LISTS = {
    "README.txt": ("A kit of 3 chairs.\n", "no line has three numbers"),
    "first.xyz": ("1 2 x\n" + PLAIN, "line 1 is '1 2 x'"),
    "cut.xyz": (PLAIN + "7.5 8", "line 4 is '7.5 8'"),
    "thousands.txt": (PLAIN + "1,234.5 0 0", "line 4"),
    "thousands.csv": ('"1,234.5",0,0\n' + rows("{x},{y},{z}"), "line 1"),
    "formula.csv": (rows("{x},{y},{z}") + "#DIV/0!,0,0", "line 4"),
    "cut.pts": ("4\n" + PLAIN, "cut short of the 4 points"),
    "numbered.csv": (rows("{n},{x},{y},{z}"), "add a header"),
    "grid.asc": ("ncols 3\nnrows 3\n" + PLAIN, "grid of heights"),
}


def saved(path, data):
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


@pytest.mark.parametrize("name", LISTS)
def test_a_point_list_keeps_every_digit(tmp_path, name):
    cloud = read_shape(saved(tmp_path / name, LISTS[name]))
    assert (cloud.is_cloud, cloud.up) == (True, "z")
    np.testing.assert_array_equal(cloud.vertices, POINTS)


@pytest.mark.parametrize("name", BAD_LISTS)
def test_a_list_that_could_be_misread_is_refused(tmp_path, name):
    text, cause = BAD_LISTS[name]
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_shape(saved(tmp_path / name, text))


def test_lines_are_counted_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr("part_core.formats.xyz._BATCH", 100)
    assert len(read_shape(saved(tmp_path / "a.xyz", PLAIN * 9)).vertices) == 27
    with pytest.raises(InputError, match="line 29 is 'end'"):
        read_shape(saved(tmp_path / "a.xyz", "x y z\n" + PLAIN * 9 + "end\n"))
