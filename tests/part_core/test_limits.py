"""Input past a limit is refused by the real command, under a cap on memory and on processor time."""

import json
import os
import struct
import subprocess
import sys

import numpy as np
import pytest

from part_core import InputError, Shape
from part_core.formats.read import read_parts, read_shape
from part_core.library import Library
from part_core.limits import LIMITS

pytest.importorskip("resource")
CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (500 << 20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20,) * 2)
from part_core.cli import main
main()
"""
TRIANGLE = "v 0 0 0\nv 2 0 0\nv 0 1 0\nf 1 2 3\n"


def ply(vertices, faces):
    return (
        f"ply\nformat binary_little_endian 1.0\nelement vertex {vertices}\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element face {faces}\nproperty list uchar int vertex_indices\nend_header\n"
    ).encode()


def doubling(levels, points, **leaf):
    """A glTF in which each node holds the next twice."""
    nodes = [{"children": [level + 1] * 2} for level in range(levels)] + [leaf]
    meshes = [{"primitives": [{"attributes": {"POSITION": 0}}]}]
    accessors = [{"componentType": 5126, "count": points, "type": "VEC3"}]
    return json.dumps({"nodes": nodes, "meshes": meshes, "accessors": accessors}).encode()


# The start of each file, its size, which is a hole on the disk, and the cause.
FILES = {
    "bytes.obj": (TRIANGLE.encode(), 9 * 10**9, "9,000,000,000 bytes, and the limit is 8,000,000,000"),
    "points.ply": (ply(200_000_000, 0), 3 * 10**9, "200,000,000 points, and the limit is 150,000,000"),
    "faces.ply": (ply(3, 60_000_000), 10**9, "60,000,000 triangles, and the limit is 50,000,000"),
    "boast.ply": (ply(100_000_000, 0), 10**9, "cut short of the 100,000,000 vertex rows"),
    "faces.stl": (struct.pack("<80xI", 60_000_000), 84 + 3 * 10**9, "60,000,000 triangles, and the limit"),
    "boast.stl": (struct.pack("<80xI", 40_000_000), 10**9, "cut short of the 40,000,000 triangles"),
    "points.pts": (b"200000000\n0 0 0\n", 2 * 10**9, "200,000,000 points, and the limit"),
    "boast.pts": (b"100000000\n0 0 0\n", 0, "cut short of the 100,000,000 points"),
    "boast.glb": (struct.pack("<4s3I4s", b"glTF", 2, 4 * 10**9, 3 * 10**9, b"JSON"), 10**9, "cut short"),
    "instances.gltf": (doubling(40, 3, mesh=0), 0, "instances, and the limit is 1,000,000"),
    "nodes.gltf": (doubling(40, 3), 0, "nodes, and the limit is 3,000,000"),
    "faces.gltf": (doubling(10, 300_000, mesh=0), 0, "102,400,000 triangles, and the limit"),
}


def refusals(folder, *targets):
    command = [sys.executable, "-c", CAPPED, "assemble", *targets, "--library", "kit", "--out", "out"]
    variables = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each thread reserves memory
    ended = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 2, ended.stderr
    assert not (folder / "out").exists()
    return ended.stderr.splitlines()


def test_a_target_is_refused_by_its_header_or_its_size(tmp_path):
    (tmp_path / "kit").mkdir()
    (tmp_path / "kit/a.obj").write_text(TRIANGLE)
    paths = [tmp_path / f"{number} {name}" for number, name in enumerate(FILES)]
    for path, (start, size, _) in zip(paths, FILES.values(), strict=True):
        path.write_bytes(start)
        os.truncate(path, size or len(start))
    lines = refusals(tmp_path, *paths)
    for line, path, (_, _, cause) in zip(lines, paths, FILES.values(), strict=True):
        path.unlink()
        assert line.startswith(f"error: {path}: ") and cause in line


def test_a_library_is_refused_by_the_number_of_its_files(tmp_path):
    (tmp_path / "kit").mkdir()
    for number in range(LIMITS["parts"] + 1):
        (tmp_path / f"kit/{number}.obj").touch()
    assert refusals(tmp_path, "a.obj") == ["error: kit: it has 20,001 parts, and the limit is 20,000"]


def test_the_limits_hold_without_a_header_and_without_a_file(tmp_path, monkeypatch):
    part = Shape("a", np.eye(3), [(0, 1, 2)])
    monkeypatch.setitem(LIMITS, "parts", 1)
    (tmp_path / "a.obj").write_text(f"o a\n{TRIANGLE}o b\n{TRIANGLE}")
    for refused in (lambda: read_parts(tmp_path / "a.obj"), lambda: Library.index([part, part])):
        with pytest.raises(InputError, match="2 parts, and the limit is 1"):
            refused()
    monkeypatch.setitem(LIMITS, "triangles", 1)
    for refused in (lambda: read_shape(tmp_path / "a.obj"), lambda: Shape("a", np.eye(3), [(0, 1, 2)] * 2)):
        with pytest.raises(InputError, match="2 triangles, and the limit is 1"):
            refused()
