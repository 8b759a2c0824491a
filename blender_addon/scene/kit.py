"""Which objects of a library collection make up which part."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import bpy
from bpy.types import Collection, Object

from . import records

GEOMETRY_TYPES = frozenset({"MESH", "CURVE", "CURVES", "SURFACE", "FONT", "META", "POINTCLOUD"})
# Colliders as Unreal and Godot name them, and every level of detail but the first.
_HELPER_NAME = re.compile(r"^U(CX|BX|SP|CP)_|(-(conv)?colonly|[_. -]LOD_?0*[1-9]\d*)(\.\d+)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Family:
    """A root and its descendants. It holds bpy references, so it must not outlive the call that made it."""

    members: list[Object]  # parents before their children
    matched: list[Object]  # those whose surface is the part's; the others only come along

    @property
    def root(self) -> Object:
        return self.members[0]


def has_helper_name(obj: Object) -> bool:
    return bool(_HELPER_NAME.search(obj.name))


def may_have_geometry(obj: Object) -> bool:
    return obj.type in GEOMETRY_TYPES or (obj.instance_type == "COLLECTION" and bool(obj.instance_collection))


def families(library: Collection, targets: Iterable[Object]) -> list[Family]:
    """The parts of `library` by name, without the targets and without earlier results."""
    left_out = set(targets)
    for collection in (library, *library.children_recursive):
        if records.has(collection, records.COVERAGE):
            left_out.update(collection.objects)
    inside = set(library.all_objects) - left_out
    children = defaultdict(list)
    for obj in bpy.data.objects:  # Object.children would scan the file once for every object
        if obj.parent and obj not in left_out:
            children[obj.parent].append(obj)
    cutters = _cutters(inside)

    found = []
    for root in sorted(inside, key=lambda obj: obj.name_full):
        if _has_ancestor_in(root, inside, left_out):
            continue
        members = [root]
        for member in members:
            members.extend(children[member])
        if solid := matched(members, cutters):
            found.append(Family(members, solid))
    return found


def _has_ancestor_in(obj: Object, inside: set[Object], left_out: set[Object]) -> bool:
    parent = obj.parent
    while parent and parent not in inside and parent not in left_out:
        parent = parent.parent
    return parent in inside


def _cutters(objects: set[Object]) -> set[Object]:
    """Operands of Boolean modifiers that are not shown as solids. One that is may well be a part too."""
    operands: set[Object] = set()
    for modifier in (modifier for obj in objects for modifier in obj.modifiers):
        if isinstance(modifier, bpy.types.BooleanModifier):
            if modifier.operand_type == "COLLECTION" and modifier.collection:
                operands.update(modifier.collection.all_objects)
            elif modifier.object:
                operands.add(modifier.object)
    return {
        obj
        for obj in operands
        if obj.display_type in ("WIRE", "BOUNDS") or obj.hide_render or obj.hide_viewport or obj.hide_get()
    }


def matched(members: list[Object], cutters: set[Object]) -> list[Object]:
    """A member that is switched off is a helper, unless the whole part is: then the kit is merely hidden."""
    solid = [
        obj for obj in members if may_have_geometry(obj) and not has_helper_name(obj) and obj not in cutters
    ]
    shown = [obj for obj in solid if not obj.hide_viewport] or solid
    return [obj for obj in shown if not obj.hide_render] or shown
