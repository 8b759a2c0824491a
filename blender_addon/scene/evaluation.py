"""Objects as the artist sees them: with modifiers, shape keys and instances, even when they are hidden."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Object

from . import kit, mesh_data
from .geometry import Geometry, Material, PosedGeometry


@dataclass(frozen=True)
class Evaluated:
    matrix: np.ndarray  # (4, 4) float64, the object's own, local to world
    pieces: list[PosedGeometry] = field(default_factory=list)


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
    if copy.hide_viewport:  # setting it makes Blender go through every collection
        copy.hide_viewport = False
    return copy


def evaluate(context: Context, objects: Iterable[Object]) -> dict[Object, Evaluated]:
    """Blender does not evaluate hidden objects, not even their matrices, so visible copies stand in."""
    context.view_layer.update()
    visible = {obj: obj.visible_get() for obj in objects}
    with nullcontext() if all(visible.values()) else stage(context) as collection:
        shown = {obj: obj if visible[obj] else visible_copy(obj, collection) for obj in visible}
        depsgraph = context.evaluated_depsgraph_get()
        found = {obj: Evaluated(_array(obj.evaluated_get(depsgraph).matrix_world)) for obj in shown.values()}
        _collect_pieces(depsgraph, found)
        return {obj: found[stand_in] for obj, stand_in in shown.items()}


def _collect_pieces(depsgraph: bpy.types.Depsgraph, found: dict[Object, Evaluated]) -> None:
    geometry: dict[int, Geometry] = {}  # instances and linked duplicates share their data
    for instance in depsgraph.object_instances:
        obj = instance.object
        owner = (instance.parent if instance.is_instance else obj).original
        # A curve, a text or a metaball is listed a second time as the mesh that it makes.
        if owner not in found or obj.type not in ("MESH", "POINTCLOUD") or not instance.show_self:
            continue
        if instance.is_instance and obj.original != owner and kit.has_helper_name(obj):
            continue
        key = obj.data.as_pointer()
        if key not in geometry or (not instance.is_instance and len(obj.modifiers)):
            geometry[key] = _mesh(obj) if obj.type == "MESH" else mesh_data.read_cloud(obj.data)
        found[owner].pieces.append(
            PosedGeometry(geometry[key], _array(instance.matrix_world), _materials(obj))
        )


def _mesh(obj: Object) -> Geometry:
    mesh = obj.to_mesh()  # unlike obj.data, this is right in Edit Mode and under GPU subdivision
    try:
        return mesh_data.read_mesh(mesh)
    finally:
        obj.to_mesh_clear()


def _materials(obj: Object) -> tuple[Material, ...]:
    """An evaluated object's slots hold what renders: the object's, the mesh's or a modifier's choice."""
    materials = (slot.material for slot in obj.material_slots)
    found = tuple(Material(m.original.session_uid, m.name) if m else Material() for m in materials)
    return found or (Material(),)


def _array(matrix: Any) -> np.ndarray:
    return np.array(matrix, np.float64)
