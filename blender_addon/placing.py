"""Makes the objects of a result: linked duplicates of the parts, and the remainder.

Blender goes through every collection whenever an object's visibility is set. So it is set once for each kind
of object, and the others are copies of that one.
"""

import bpy
import numpy as np
from bpy.types import Collection, Context, Object
from mathutils import Matrix

from . import mesh_data, remainder
from .core import InputError, Placement
from .duplicates import bake_where_needed, free_copy
from .scene_read import Member, Part, Target

SHEAR = 1e-5  # cosine between two axes above which a matrix is more than location, rotation and scale


class Duplicator:
    """Places parts. Raises InputError, having made nothing, if one of their objects has gone."""

    def __init__(self, context: Context, parts: list[Part], objects: dict[int, Object]) -> None:
        members = [member for part in parts for member in part.members]
        for member in members:
            if member.uid not in objects:
                raise InputError(f"{member.name}: it was deleted while the job ran")
        self._parts, self._sources = {part.shape.name: part for part in parts}, objects
        self._baked = bake_where_needed(context, [objects[member.uid] for member in members])
        self._unplaced: dict[int, Object] = {}  # what each member's copies are made from

    def place(self, collection: Collection, target: Target, placement: Placement) -> None:
        members = self._parts[placement.part].members
        family = [self._copy(member) for member in members]
        for member, copy in zip(members, family, strict=True):
            collection.objects.link(copy)
            if member.parent is not None:
                _attach(copy, family[member.parent], member.matrix)
        matrix = placement.matrix @ members[0].matrix
        matrix[:3, 3] += target.origin
        _put(family[0], matrix, collection)
        family[0]["part_name"] = placement.part
        family[0]["part_fit"] = placement.fit
        family[0]["part_exact"] = placement.is_exact

    def close(self) -> None:
        bpy.data.batch_remove(list(self._unplaced.values()))

    def _copy(self, member: Member) -> Object:
        """The one that waits is handed out and its copy waits in turn, so that the numbering has no gap."""
        copy = self._unplaced.get(member.uid) or self._first_copy(member)
        self._unplaced[member.uid] = copy.copy()
        return copy

    def _first_copy(self, member: Member) -> Object:
        source = self._sources[member.uid]
        first = free_copy(source, self._baked.get(source))
        first.hide_select = False
        if member.matched or member.parent is None:
            first.hide_viewport = False
        if member.matched:
            first.hide_render = False
        return first


class Remainders:
    """Places what no part explains, in its target's own coordinates."""

    def __init__(self) -> None:
        self._materials = {material.session_uid: material for material in bpy.data.materials}
        self._hidden: Object | None = None

    def place(self, collection: Collection, name: str, target: Target, left: np.ndarray, hide: bool) -> None:
        geometry, materials = remainder.cut(target.pieces, left, target.matrix)
        mesh = mesh_data.new_mesh(name, geometry)
        if any(material.name for material in materials):
            for material in materials:
                mesh.materials.append(self._materials.get(material.uid))
        obj = self._new_hidden(name, mesh) if hide else bpy.data.objects.new(name, mesh)
        collection.objects.link(obj)
        _put(obj, target.matrix, collection)
        obj["part_remainder"] = True

    def place_lifted(self, collection: Collection, name: str, target: Target) -> None:
        """The whole mesh that was made of a photo, hidden."""
        obj = bpy.data.objects.new(name, mesh_data.new_mesh(name, target.pieces[0].geometry))
        obj.hide_viewport = obj.hide_render = True
        collection.objects.link(obj)
        _put(obj, target.matrix, collection)
        obj["part_lifted"] = True

    def _new_hidden(self, name: str, mesh: bpy.types.Mesh) -> Object:
        if self._hidden is None:
            self._hidden = bpy.data.objects.new(name, mesh)
            self._hidden.hide_viewport = self._hidden.hide_render = True
            return self._hidden
        obj = free_copy(self._hidden)
        obj.name, obj.data = name, mesh
        return obj


def _put(obj: Object, matrix: np.ndarray, collection: Collection) -> None:
    """An object cannot hold shear by itself, so a sheared one gets an Empty for a parent."""
    if not _is_sheared(matrix):
        obj.matrix_basis = Matrix(matrix.tolist())
        return
    holder = bpy.data.objects.new(f"{obj.name} Shear", None)
    collection.objects.link(holder)
    holder.location, linear = matrix[:3, 3].tolist(), matrix.copy()
    linear[:3, 3] = 0
    _attach(obj, holder, linear)


def _attach(child: Object, parent: Object, matrix: np.ndarray) -> None:
    child.parent = parent
    if _is_sheared(matrix):
        child.matrix_parent_inverse, child.matrix_basis = Matrix(matrix.tolist()), Matrix()
    else:
        child.matrix_basis = Matrix(matrix.tolist())


def _is_sheared(matrix: np.ndarray) -> bool:
    products = matrix[:3, :3].T @ matrix[:3, :3]
    lengths = np.sqrt(products.diagonal())
    return bool((np.abs(np.triu(products, 1)) > SHEAR * np.outer(lengths, lengths)).any())
