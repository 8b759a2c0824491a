"""Makes the objects of a result: linked duplicates of the parts, and the remainder.

Blender goes through every collection whenever an object's visibility is set. So it is set once for each kind
of object, and the others are copies of that one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from bpy.types import Collection, Context, Object
from mathutils import Matrix

from ..core import InputError, Placement
from ..steps import Steps
from . import mesh_data, records, stamps
from .duplicates import bake_where_needed, free_copy
from .geometry import Geometry, Material
from .read import Member, Part, Target
from .records import Placed

SHEAR = 1e-5  # cosine between two axes above which a matrix is more than location, rotation and scale


@dataclass(frozen=True)
class Pose:
    """A matrix in the form in which Blender takes it fastest."""

    rows: list[list[float]]
    is_sheared: bool

    @classmethod
    def of(cls, matrices: np.ndarray) -> list["Pose"]:
        """For (N, 4, 4)."""
        products = matrices[:, :3, :3].swapaxes(1, 2) @ matrices[:, :3, :3]
        lengths = np.sqrt(products.diagonal(axis1=1, axis2=2))
        is_sheared = (np.abs(np.triu(products, 1)) > SHEAR * lengths[:, None] * lengths[..., None]).any(
            (1, 2)
        )
        return list(map(cls, matrices.tolist(), is_sheared.tolist()))


def root_poses(placements: Sequence[Placement], parts: Sequence[Part], origin: np.ndarray) -> list[Pose]:
    """In the world, for a target whose shape is measured from `origin`."""
    if not placements:
        return []
    roots = {part.shape.name: part.members[0].matrix for part in parts}
    matrices = np.array([p.matrix for p in placements]) @ np.array([roots[p.part] for p in placements])
    matrices[:, :3, 3] += origin
    return Pose.of(matrices)


class Duplicator:
    """Places parts. Raises InputError, having made nothing, if one of their objects has gone."""

    def __init__(self, context: Context, parts: list[Part], objects: dict[int, Object]) -> None:
        members = [member for part in parts for member in part.members]
        for member in members:
            if member.uid not in objects:
                raise InputError(f"{member.name}: it was deleted while the job ran")
        self._parts, self._sources = {part.shape.name: part for part in parts}, objects
        self._baked = bake_where_needed(context, [objects[member.uid] for member in members])
        self._inner = {m.uid: Pose.of(m.matrix[None])[0] for m in members if m.parent is not None}
        self._unplaced: dict[int, Object] = {}  # what each member's copies are made from
        self._stamper = stamps.Stamper()
        self._makes: dict[tuple[str, bool], str] = {}

    def place(self, collection: Collection, token: str, placement: Placement, pose: Pose) -> list[Object]:
        """Returns the objects, parents before their children. `token` is the result's."""
        members = self._parts[placement.part].members
        family = [self._copy(member, placement.part) for member in members]
        for member, copy in zip(members, family, strict=True):
            collection.objects.link(copy)
            if member.parent is not None:
                _attach(copy, family[member.parent], self._inner[member.uid])
        root, (x, y, z, w) = family[0], pose.rows
        root[records.RESULT], root[records.HOME] = token, x + y + z + w
        root[records.FIT], root[records.EXACT] = placement.fit, placement.is_exact
        root[records.CONFIDENCE] = placement.confidence
        family = _put(root, pose, collection) + family
        if (kind := (placement.part, pose.is_sheared)) not in self._makes:
            self._makes[kind] = self._stamper.make(root, family)
        stamps.stamp(root, family, self._makes[kind])
        return family

    def close(self) -> None:
        bpy.data.batch_remove(list(self._unplaced.values()))
        bpy.data.batch_remove([mesh for mesh in self._baked.values() if not mesh.users])

    def _copy(self, member: Member, part: str) -> Object:
        """The one that waits is handed out and its copy waits in turn, so that the numbering has no gap."""
        copy = self._unplaced.get(member.uid) or self._first_copy(member, part)
        self._unplaced[member.uid] = copy.copy()
        return copy

    def _first_copy(self, member: Member, part: str) -> Object:
        source = self._sources[member.uid]
        first = free_copy(source, self._baked.get(source))
        first.color = stamps.own_colour(source)
        for name in records.ON_OBJECTS.intersection(first.keys()):  # the kit may hold a former instance
            del first[name]
        first.hide_select = False
        if member.matched or member.parent is None:
            first.hide_viewport = False
        if member.matched:
            first.hide_render = False
        if member.parent is None:
            first[records.VERSION], first[records.NAME] = records.FORMAT, part
        return first


class Remainders:
    """Places what no part explains, in its target's own coordinates."""

    def __init__(self) -> None:
        self._materials = {material.session_uid: material for material in bpy.data.materials}

    def place(
        self, collection: Collection, name: str, target: Target, left: tuple[Geometry, list[Material]]
    ) -> Steps[Placed]:
        geometry, materials = left
        mesh = yield from mesh_data.new_mesh(name, geometry)
        if any(material.name for material in materials):
            for material in materials:
                mesh.materials.append(self._materials.get(material.uid))
        obj = bpy.data.objects.new(name, mesh)
        return (yield from _recorded(obj, records.REMAINDER, target, collection))

    def place_lifted(self, collection: Collection, name: str, target: Target) -> Steps[Placed]:
        """The whole mesh that was made of a photo, hidden."""
        obj = bpy.data.objects.new(name, (yield from mesh_data.new_mesh(name, target.pieces[0].geometry)))
        obj.hide_viewport = obj.hide_render = True
        return (yield from _recorded(obj, records.LIFTED, target, collection))


def _recorded(obj: Any, role: str, target: Target, collection: Collection) -> Steps[Placed]:
    collection.objects.link(obj)
    objects = [*_put(obj, Pose.of(target.matrix[None])[0], collection), obj]
    obj[records.VERSION], obj[records.RESULT] = records.FORMAT, collection[records.RESULT]
    obj[role] = obj.data[records.MADE] = True
    yield None
    stamps.stamp(obj, objects, stamps.Stamper().make(obj, objects))
    return Placed(obj, objects, collection)


def _put(obj: Object, pose: Pose, collection: Collection) -> list[Object]:
    """An object cannot hold shear by itself, so a sheared one gets an Empty for a parent. Returns that."""
    if not pose.is_sheared:
        obj.matrix_basis = Matrix(pose.rows)
        return []
    holder = bpy.data.objects.new(f"{obj.name} Shear", None)
    collection.objects.link(holder)
    holder[records.HOLDER], holder.location = True, [row[3] for row in pose.rows[:3]]
    _attach(obj, holder, Pose([[*row[:3], 0] for row in pose.rows[:3]] + pose.rows[3:], True))
    return [holder]


def _attach(child: Object, parent: Object, pose: Pose) -> None:
    child.parent = parent
    if pose.is_sheared:
        child.matrix_parent_inverse, child.matrix_basis = Matrix(pose.rows), Matrix()
    else:
        child.matrix_basis = Matrix(pose.rows)
