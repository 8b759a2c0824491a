"""Objects as the artist sees them: with modifiers, shape keys and instances, even when they are hidden."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object

from . import kit


@dataclass(frozen=True)
class Piece:
    """One mesh or point cloud that an object shows."""

    vertices: np.ndarray  # (V, 3) float32, local
    faces: np.ndarray  # (F, 3) int32
    matrix: np.ndarray  # (4, 4) float64, local to world


@dataclass(frozen=True)
class Evaluated:
    matrix: np.ndarray  # (4, 4) float64, the object's own, local to world
    pieces: list[Piece] = field(default_factory=list)


@contextmanager
def stage(context: Context) -> Iterator[bpy.types.Collection]:
    """A visible collection that is deleted afterwards, with every object in it."""
    collection = bpy.data.collections.new("Assemble from Library stage")
    try:
        context.scene.collection.children.link(collection)
        yield collection
    finally:
        bpy.data.batch_remove([*collection.objects, collection])


def visible_copy(obj: Object, collection: bpy.types.Collection) -> Object:
    copy = obj.copy()
    collection.objects.link(copy)
    copy.hide_viewport = False
    return copy


def evaluate(context: Context, objects: Iterable[Object]) -> dict[Object, Evaluated]:
    """Blender does not evaluate hidden objects, not even their matrices, so visible copies stand in."""
    context.view_layer.update()
    visible = {obj: obj.visible_get() for obj in objects}
    with stage(context) as collection:
        shown = {obj: obj if visible[obj] else visible_copy(obj, collection) for obj in visible}
        depsgraph = context.evaluated_depsgraph_get()
        found = {obj: Evaluated(_array(obj.evaluated_get(depsgraph).matrix_world)) for obj in shown.values()}
        _collect_pieces(depsgraph, found)
        return {obj: found[stand_in] for obj, stand_in in shown.items()}


def _collect_pieces(depsgraph: bpy.types.Depsgraph, found: dict[Object, Evaluated]) -> None:
    geometry: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # instances share their data
    for instance in depsgraph.object_instances:
        obj = instance.object
        owner = (instance.parent if instance.is_instance else obj).original
        # A curve, a text or a metaball is listed a second time as the mesh that it makes.
        if owner not in found or obj.type not in ("MESH", "POINTCLOUD") or not instance.show_self:
            continue
        if instance.is_instance and obj.original != owner and kit.has_helper_name(obj):
            continue
        key = obj.data.as_pointer()
        if key not in geometry or not instance.is_instance:
            geometry[key] = _mesh(obj) if obj.type == "MESH" else _cloud(obj.data)
        found[owner].pieces.append(Piece(*geometry[key], _array(instance.matrix_world)))


def _mesh(obj: Object) -> tuple[np.ndarray, np.ndarray]:
    mesh = obj.to_mesh()  # unlike obj.data, this is right in Edit Mode and under GPU subdivision
    try:
        vertices, faces = _cloud(mesh)
        if mesh.polygons:
            faces = np.empty((len(mesh.loop_triangles), 3), np.int32)
            mesh.loop_triangles.foreach_get("vertices", faces.ravel())
        elif mesh.edges:  # a wire is neither a surface nor a scan
            vertices = vertices[:0]
        return vertices, faces
    finally:
        obj.to_mesh_clear()


def _cloud(data: Any) -> tuple[np.ndarray, np.ndarray]:
    positions = data.attributes.get("position")
    vertices = np.empty((len(positions.data) if positions else 0, 3), np.float32)
    if len(vertices):
        positions.data.foreach_get("vector", vertices.ravel())
    return vertices, np.empty((0, 3), np.int32)


def _array(matrix: Any) -> np.ndarray:
    return np.array(matrix, np.float64)


def merge(pieces: list[Piece], origin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Vertices along the world's axes, measured from `origin`, and faces. Loose points count only alone."""
    vertices, faces, count = [np.empty((0, 3))], [np.empty((0, 3), np.int64)], 0
    for piece in [piece for piece in pieces if len(piece.faces)] or pieces:
        linear = piece.matrix[:3, :3]
        vertices.append(piece.vertices @ linear.T + (piece.matrix[:3, 3] - origin))
        faces.append(count + (piece.faces[:, ::-1] if np.linalg.det(linear) < 0 else piece.faces))
        count += len(piece.vertices)
    return np.concatenate(vertices), np.concatenate(faces)
