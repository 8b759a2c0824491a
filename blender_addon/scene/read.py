"""Turns the targets and the library into Shapes, and notes what is needed to place the result.

A Shape lies along the world's axes at its visible size, and is measured from its object's origin. That keeps
the numbers small in a scene far from the world's origin. Nothing returned holds a bpy reference: undo
invalidates those, while a `session_uid` survives undo and renaming.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np
from bpy.types import Collection, Context, Object

from ..core import InputError, Shape
from . import kit, references
from .evaluation import Evaluated, evaluate
from .geometry import Geometry, Material, PosedGeometry, counted, shape_of
from .references import Reference

Source = TypeVar("Source")
Read = TypeVar("Read")


@dataclass(frozen=True)
class Target:
    uid: int
    shape: Shape
    matrix: np.ndarray  # (4, 4) the object's own, local to world
    pieces: list[PosedGeometry]  # in the order of the shape's faces; the remainder is cut from them
    is_lifted: bool = False  # from a reference image, so that the scene does not have its mesh

    @property
    def origin(self) -> np.ndarray:
        """(3,) where the shape's origin is in the world."""
        return self.matrix[:3, 3]

    def moved_to(self, origin: np.ndarray) -> "Target":
        shift = np.zeros((4, 4))
        shift[:3, 3] = origin - self.origin
        pieces = [replace(piece, matrix=piece.matrix + shift) for piece in self.pieces]
        return replace(self, matrix=self.matrix + shift, pieces=pieces)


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

    def pose(self, root: np.ndarray, origin: np.ndarray) -> np.ndarray:
        """(4, 4) from the shape to a target's, measured from `origin`, for a copy whose root is at `root`."""
        pose = root @ np.linalg.inv(self.members[0].matrix)
        pose[:3, 3] -= origin
        return pose


@dataclass(frozen=True)
class Snapshot:
    scene_uid: int
    targets: tuple[Target, ...]
    parts: tuple[Part, ...]
    warnings: tuple[str, ...]  # one for each target or part that was left out
    references: tuple[Reference, ...] = ()  # further targets

    @property
    def names(self) -> list[str]:
        """Of the targets, in the job's order."""
        return [target.shape.name for target in self.targets] + [r.photo.name for r in self.references]


def candidates(selected: list[Object]) -> list[Object]:
    """A reference image that is selected along with geometry is a blueprint, not a target."""
    objects = [obj for obj in selected if kit.may_have_geometry(obj) or obj.is_missing]
    return objects or list(filter(references.is_reference, selected))


def lifted_target(reference: Reference, shape: Shape) -> Target:
    """The mesh that the worker made of a reference image stands upright at the Empty's origin."""
    matrix, count = np.eye(4), len(shape.faces)
    matrix[:3, 3] = reference.origin
    geometry = Geometry(
        shape.vertices.astype(np.float32),
        corners=shape.faces.ravel().astype(np.int32),
        sizes=np.full(count, 3, np.int32),
        slot=np.zeros(count, np.int32),
        triangles=np.arange(3 * count, dtype=np.int32).reshape(-1, 3),
    )
    return Target(
        reference.uid, shape, matrix, [PosedGeometry(geometry, matrix, (Material(),))], is_lifted=True
    )


def read(context: Context, selected: list[Object], library: Collection) -> Snapshot:
    """Raises InputError, naming the object, if the library cannot be used or none of the targets can."""
    return capture(context, selected, library)()


def capture(
    context: Context, selected: list[Object], library: Collection, with_targets: bool = True
) -> Callable[[], Snapshot]:
    """The half of `read` that needs bpy. Returns the other half."""
    chosen = candidates(selected)
    families = kit.families(library, chosen)
    images = [obj for obj in chosen if with_targets and references.is_reference(obj)]
    objects = [obj for obj in chosen if with_targets and not references.is_reference(obj)]
    members = [member for family in families for member in family.members]
    _refuse_missing([library, *library.children_recursive, *set(library.all_objects) - set(chosen), *members])
    seen = evaluate(context, objects + members)
    pending, faults = _usable(objects, lambda obj: _target(obj, seen[obj]))
    photos, unreadable = _usable(images, references.read)
    faults += unreadable
    if with_targets and not (pending or photos):
        raise InputError(faults[0] if faults else f"{_some(selected)}: no faces or points to rebuild")
    parts = {family.root.name_full: _part(family, seen) for family in families}
    if not any(parts.values()):
        in_library = set(library.all_objects)
        inside = [obj for obj in objects if obj in in_library]
        reason = f" besides the selected targets ({_some(inside)})" if inside else ""
        raise InputError(f"{library.name}: the library has no parts{reason}")
    faults += [f"{name}: no faces or points" for name in parts if not parts[name]]
    start = Snapshot(context.scene.session_uid, (), tuple(filter(None, parts.values())), (), tuple(photos))
    return partial(_completed, start, pending, faults)


def _completed(start: Snapshot, pending: list[Callable[[], Target]], faults: list[str]) -> Snapshot:
    targets, unusable = _usable(pending, operator.call)
    if unusable and not (targets or start.references):
        raise InputError(unusable[0])
    warnings = tuple(f"{fault}, so it is left out" for fault in unusable + faults)
    return replace(start, targets=tuple(targets), warnings=warnings)


def _usable(sources: list[Source], read: Callable[[Source], Read]) -> tuple[list[Read], list[str]]:
    """Those that can be used, and what is wrong with each of the others."""
    targets, faults = [], []
    for source in sources:
        try:
            targets.append(read(source))
        except InputError as error:
            faults.append(str(error))
    return targets, faults


def _target(obj: Object, seen: Evaluated) -> Callable[[], Target]:
    _refuse_missing([obj])
    _refuse_degenerate(obj, seen.matrix)
    uid, name, pieces = obj.session_uid, obj.name, counted(seen.pieces)
    if not pieces:
        raise InputError(f"{name}: no faces or points to rebuild")
    return lambda: Target(uid, shape_of(name, pieces, seen.matrix[:3, 3]), seen.matrix, pieces)


def _part(family: kit.Family, seen: dict[Object, Evaluated]) -> Part | None:
    for obj in {*family.matched, *(member.parent for member in family.members[1:])}:
        _refuse_degenerate(obj, seen[obj].matrix)
    origin = seen[family.root].matrix[:3, 3]
    pieces = counted([piece for obj in family.matched for piece in seen[obj].pieces])
    if not pieces:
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
    return Part(shape_of(family.root.name_full, pieces, origin), tuple(members))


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
