"""Places the worker's results in the scene, as linked duplicates."""

from collections import defaultdict

import bpy
import numpy as np
from bpy.types import Collection, Context, Mesh, Object
from mathutils import Matrix

from . import kit, properties
from .core import Assembly, InputError, Placement
from .duplicates import bake_where_needed, free_copy
from .scene_read import Member, Part, Snapshot, Target

SHEAR = 1e-5  # cosine between two axes above which a matrix is more than location, rotation and scale


def write(context: Context, snapshot: Snapshot, assemblies: list[Assembly]) -> None:
    """Add one collection for each target. Raises InputError, having added nothing, if a source has gone."""
    scene = next((scene for scene in bpy.data.scenes if scene.session_uid == snapshot.scene_uid), None)
    if scene is None:
        raise InputError("The scene was deleted while the job ran")
    used = {placement.part for assembly in assemblies for placement in assembly.placements}
    parts = {part.shape.name: part for part in snapshot.parts if part.shape.name in used}
    members = [member for part in parts.values() for member in part.members]
    objects = {obj.session_uid: obj for obj in bpy.data.objects}
    for member in members:
        if member.uid not in objects:
            raise InputError(f"{member.name}: it was deleted while the job ran")
    baked = bake_where_needed(context, [objects[member.uid] for member in members])

    for target, assembly in zip(snapshot.targets, assemblies, strict=True):
        name = objects[target.uid].name if target.uid in objects else target.shape.name
        collection = bpy.data.collections.new(f"{name} Assembly")
        collection[kit.RESULT_MARK] = assembly.coverage
        by_part = defaultdict(list)
        for placement in assembly.placements:
            by_part[placement.part].append(placement)
        for part, placements in by_part.items():
            _place(collection, target, parts[part], placements, objects, baked)
        scene.collection.children.link(
            collection
        )  # last: linking objects into a scene's collection is slower
    _summarise(scene, assemblies)
    context.view_layer.update()


def _place(
    collection: Collection,
    target: Target,
    part: Part,
    placements: list[Placement],
    objects: dict[int, Object],
    baked: dict[Object, Mesh],
) -> None:
    copies = [  # [member][placement]
        _copies(member, objects[member.uid], baked, len(placements)) for member in part.members
    ]
    for placement, family in zip(placements, zip(*copies, strict=True), strict=True):
        for member, copy in zip(part.members, family, strict=True):
            collection.objects.link(copy)
            if member.parent is not None:
                _attach(copy, family[member.parent], member.matrix)
        matrix = placement.matrix @ part.members[0].matrix
        matrix[:3, 3] += target.origin
        _put(family[0], matrix, collection)
        family[0]["part_name"] = placement.part
        family[0]["part_fit"] = placement.fit


def _copies(member: Member, source: Object, baked: dict[Object, Mesh], count: int) -> list[Object]:
    first = free_copy(source, baked.get(source))
    first.hide_select = False
    if member.matched or member.parent is None:
        first.hide_viewport = False
    if member.matched:
        first.hide_render = False
    return [first, *(first.copy() for _ in range(count - 1))]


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


def _summarise(scene: bpy.types.Scene, assemblies: list[Assembly]) -> None:
    placements = [placement for assembly in assemblies for placement in assembly.placements]
    summary = properties.of(scene).summary
    summary.targets = len(assemblies)
    summary.instances = len(placements)
    summary.kinds = len({placement.part for placement in placements})
    summary.coverage = min(assembly.coverage for assembly in assemblies)
    summary.worst_fit = min((placement.fit for placement in placements), default=0.0)
