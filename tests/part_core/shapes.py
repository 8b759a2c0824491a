"""Small shapes that several tests build their targets from."""

from dataclasses import replace

import numpy as np
import trimesh

from part_core import Shape
from part_core.geometry.sampling import sample_triangles


def box(name, extents, centre=(0, 0, 0)):
    mesh = trimesh.creation.box(extents).apply_translation(centre)
    return Shape(name, mesh.vertices, mesh.faces)


def union(*shapes):
    whole = trimesh.util.concatenate([trimesh.Trimesh(s.vertices, s.faces, process=False) for s in shapes])
    return Shape("target", whole.vertices, whole.faces)


def turned(shape, rotation):
    return replace(shape, vertices=shape.vertices @ rotation.T)


TABLE = union(
    box("", [1.2, 0.7, 0.05], [0, 0, 0.725]),
    *(box("", [0.06, 0.06, 0.7], [x, y, 0.35]) for x in (-0.5, 0.5) for y in (-0.27, 0.27)),
)
ODD_KIT = [box("board", [0.8, 0.8, 0.03]), box("post", [0.04, 0.05, 0.45]), box("block", [0.2, 0.2, 0.2])]


def moved(shape, offset):
    return replace(shape, vertices=shape.vertices + offset)


def cloud(shape, count):
    return Shape("cloud", sample_triangles(shape.triangles(), count, np.random.default_rng(0))[0])
