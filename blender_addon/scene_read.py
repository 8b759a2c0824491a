"""Turns the targets and the library into Shapes, and notes what is needed to place the result.

A Shape lies along the world's axes at its visible size, and is measured from its object's origin. That keeps
the numbers small in a scene far from the world's origin. Nothing returned holds a bpy reference: undo
invalidates those, while a `session_uid` survives undo and renaming.
"""

from dataclasses import dataclass

import numpy as np
from bpy.types import Collection, Context, Object

from . import kit
from .core import InputError, Shape
from .evaluation import Evaluated, evaluate, merge


@dataclass(frozen=True)
class Target:
    uid: int
    shape: Shape
    origin: np.ndarray  # (3,) where the shape's origin is in the world


@dataclass(frozen=True)
class Member:
    """One object of a part."""

    uid: int
    name: str
    parent: int | None  # index among the part's members
    matrix: np.ndarray  # (4, 4) to the parent's coordinates; for the root, to the shape's
    matched: bool


@dataclass(frozen=True)
class Part:
    shape: Shape
    members: tuple[Member, ...]  # parents before their children


@dataclass(frozen=True)
class Snapshot:
    scene_uid: int
    targets: tuple[Target, ...]
    parts: tuple[Part, ...]
    without_geometry: tuple[str, ...]  # names of the targets and parts that were left out for that


def read(context: Context, selected: list[Object], library: Collection) -> Snapshot:
    """Raises InputError, naming the object, for anything that cannot be used."""
    objects = [obj for obj in selected if kit.may_have_geometry(obj)]
    families = kit.families(library, objects)
    members = [member for family in families for member in family.members]
    _refuse_missing([library, *library.children_recursive, *library.all_objects, *selected, *members])
    seen = evaluate(context, objects + members)
    targets = {obj.name: _target(obj, seen[obj]) for obj in objects}
    parts = {family.root.name_full: _part(family, seen) for family in families}
    if not any(targets.values()):
        raise InputError(f"{_some(selected)}: no faces or points to rebuild")
    if not any(parts.values()):
        inside = [obj for obj in objects if obj in set(library.all_objects)]
        reason = f" besides the selected targets ({_some(inside)})" if inside else ""
        raise InputError(f"{library.name}: the library has no parts{reason}")
    return Snapshot(
        context.scene.session_uid,
        tuple(filter(None, targets.values())),
        tuple(filter(None, parts.values())),
        tuple(name for name, found in (*targets.items(), *parts.items()) if found is None),
    )


def _target(obj: Object, seen: Evaluated) -> Target | None:
    _refuse_degenerate(obj, seen.matrix)
    origin = seen.matrix[:3, 3]
    vertices, faces = merge(seen.pieces, origin)
    return Target(obj.session_uid, Shape(obj.name, vertices, faces), origin) if len(vertices) else None


def _part(family: kit.Family, seen: dict[Object, Evaluated]) -> Part | None:
    for obj in {*family.matched, *(member.parent for member in family.members[1:])}:
        _refuse_degenerate(obj, seen[obj].matrix)
    origin = seen[family.root].matrix[:3, 3]
    vertices, faces = merge([piece for obj in family.matched for piece in seen[obj].pieces], origin)
    if not len(vertices):
        return None
    members = []
    for obj in family.members:
        matrix = seen[obj].matrix.copy()
        if obj == family.root:
            parent, matrix[:3, 3] = None, 0
        else:
            parent, matrix = (
                family.members.index(obj.parent),
                np.linalg.solve(seen[obj.parent].matrix, matrix),
            )
        members.append(Member(obj.session_uid, obj.name, parent, matrix, obj in family.matched))
    # name_full tells a linked object from a local one of the same name.
    return Part(Shape(family.root.name_full, vertices, faces), tuple(members))


def _refuse_degenerate(obj: Object, matrix: np.ndarray) -> None:
    if not np.isfinite(matrix).all():
        raise InputError(f"{obj.name}: its transform is NaN or infinite")
    if np.linalg.matrix_rank(matrix[:3, :3]) < 3:
        raise InputError(f"{obj.name}: its scale is zero")


def _refuse_missing(blocks: list[Object | Collection]) -> None:
    for block in blocks:
        for used in (block, getattr(block, "data", None), getattr(block, "instance_collection", None)):
            if used and used.is_missing:
                raise InputError(
                    f"{block.name}: it is linked from {used.library.filepath}, and missing there"
                )


def _some(objects: list[Object]) -> str:
    return ", ".join(obj.name for obj in objects[:3]) + (", ..." if len(objects) > 3 else "")
