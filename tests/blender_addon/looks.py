"""Builds meshes with materials, UVs and colours, and measures how a scene looks without the add-on's help."""

import bpy
import numpy as np
from mathutils import Matrix
from scipy.spatial import KDTree

from tests.blender_addon.scenes import link, select

_CORNERS = np.array([[x, y, z] for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])
_SIDES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


def polygons(name, vertices, faces, collection=None, **attributes):
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(np.asarray(vertices).tolist(), [], faces)
    return link(name, mesh, collection, **attributes)


def box(name, size, collection=None, **attributes):
    return polygons(name, _CORNERS * size, _SIDES, collection, **attributes)


def material(name):
    return bpy.data.materials.get(name) or bpy.data.materials.new(name)


def dressed(obj, *materials, uv="UVMap"):
    """The materials go round its polygons. No turn or flip keeps the UVs that render, which come second."""
    mesh = obj.data
    for name in materials:
        mesh.materials.append(material(name))
    for face in mesh.polygons:
        face.material_index = face.index % len(materials)
    points = np.array([mesh.vertices[corner.vertex_index].co for corner in mesh.loops])
    mesh.uv_layers.new(name="Lightmap").uv.foreach_set("vector", np.full(2 * len(points), 0.25))
    mesh.uv_layers.new(name=uv).uv.foreach_set("vector", (points @ [[1, 0], [0, 1], [0.37, 0.61]]).ravel())
    mesh.uv_layers[uv].active_render = True
    return obj


def pose(x=0, y=0, z=0, turn=0.0, scale=(1, 1, 1)):
    return Matrix.Translation((x, y, z)) @ Matrix.Rotation(turn, 4, "Z") @ Matrix.Diagonal((*scale, 1))


def level(*placed, name="Target", weld=False):
    """A selected mesh that Blender's Join makes of objects in poses."""
    copies = []
    for source, matrix in placed:
        copies.append(link(name, source.data.copy()))
        copies[-1].data.transform(matrix @ source.matrix_world)
        if (matrix @ source.matrix_world).is_negative:
            copies[-1].data.flip_normals()
    target = select(*copies)
    if len(copies) > 1:
        bpy.ops.object.join()
    if weld:
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.mesh.select_all(action="SELECT")
        bpy.ops.mesh.remove_doubles()
        bpy.ops.object.mode_set(mode="OBJECT")
    return target


def corners(objects):
    """A row for each corner of each polygon that shows: where it and its polygon are, its normal, its UV and
    its material."""
    objects, rows = set(objects), []
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        obj, matrix = instance.object, instance.matrix_world
        if (instance.parent or obj).original not in objects or obj.type != "MESH":
            continue
        mesh, turn = obj.data, matrix.to_3x3().inverted().transposed()
        uv = next((layer.uv for layer in mesh.uv_layers if layer.active_render), None)
        for face in mesh.polygons:
            used = obj.material_slots[face.material_index].material if obj.material_slots else None
            for corner, vertex in zip(face.loop_indices, face.vertices, strict=True):
                where = (*matrix @ mesh.vertices[vertex].co, *matrix @ face.center)
                normals = (
                    *(turn @ face.normal).normalized(),
                    *(turn @ mesh.corner_normals[corner].vector).normalized(),
                )
                look = (*(uv[corner].vector if uv else (0, 0)), used.original.session_uid if used else 0)
                rows.append((*where, *normals, *look))
    return np.array(rows)


def assert_looks_like(result, expected):
    """`expected` is what `corners` gave."""
    shown = corners(result)
    assert len(shown) == len(expected) > 0
    for a, b in ((shown, expected), (expected, shown)):
        assert KDTree(a).query(b)[0].max() < 5e-3
