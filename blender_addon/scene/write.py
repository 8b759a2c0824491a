"""Adds the worker's results to the scene, a collection for each target, in place of earlier ones."""

import uuid
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

import bpy
from bpy.types import Collection, Context, Object, Scene

from ..core import Assembly, InputError
from ..steps import Steps
from . import colours, earlier, records, remainder, stamps, summary
from .earlier import Earlier
from .geometry import Geometry, Material
from .placing import Duplicator, Pose, Remainders, root_poses
from .read import Snapshot, Target
from .records import Placed

PARENT_NAME = "Assemblies"  # of the collection that holds the results of several targets


@dataclass(frozen=True)
class Plan:
    """One target's result, with all worked out that needs no bpy."""

    target: Target
    assembly: Assembly
    poses: list[Pose]
    left: tuple[Geometry, list[Material]] | None
    before: Earlier | None

    @classmethod
    def of(cls, target: Target, assembly: Assembly, snapshot: Snapshot, before: Earlier | None) -> "Plan":
        left = (
            remainder.cut(target.pieces, assembly.remainder, target.matrix)
            if len(assembly.remainder)
            else None
        )
        return cls(
            target, assembly, root_poses(assembly.placements, snapshot.parts, target.origin), left, before
        )


@dataclass(frozen=True)
class _Staging:
    plan: Plan
    name: str  # the target's, by now
    made: Collection  # holds the new objects, and is the result's if there was none
    result: Collection


def write(
    context: Context, snapshot: Snapshot, plans: list[Plan], progress: Callable[[float], None]
) -> Steps[None]:
    """Raises InputError if the scene or a source has gone. Then, or if abandoned, it has changed nothing."""
    scene = next((scene for scene in bpy.data.scenes if scene.session_uid == snapshot.scene_uid), None)
    if scene is None:
        raise InputError("The scene was deleted while the job ran")
    objects = {obj.session_uid: obj for obj in bpy.data.objects}
    existing = {collection.session_uid: collection for collection in records.results(scene)}
    stagings = [
        _staging(plan, objects, existing.get(plan.before.uid) if plan.before else None) for plan in plans
    ]
    added = [staging.made for staging in stagings]
    try:
        meshes = yield from _fill(context, snapshot, stagings, objects, progress)
        replaced = yield from _replaced(scene, stagings)
        added += _show(scene, stagings)
        if not (staged := [staging.made for staging in stagings if staging.made != staging.result]):
            yield None  # Blender evaluates and draws the new objects, apart from the undo push
    except BaseException:
        records.remove([obj for staging in stagings for obj in staging.made.objects])
        bpy.data.batch_remove(added)
        raise
    if staged:  # even to remove nothing has Blender evaluate every object again
        records.remove(replaced)
        bpy.data.batch_remove(staged)
    for placed, name in meshes if replaced else ():  # their names have come free
        stamps.rename(placed, name)
    run = uuid.uuid4().hex
    for staging in stagings:
        _record(staging, objects.get(staging.plan.target.uid), run)
    assemblies = [(staging.name, staging.plan.assembly) for staging in stagings]
    summary.begin(scene, run, assemblies, [part.shape.name for part in snapshot.parts])
    summary.note_remainder(scene, any(plan.left for plan in plans))
    colours.refresh(scene)


def _staging(plan: Plan, objects: dict[int, Object], existing: Collection | None) -> _Staging:
    name = objects[plan.target.uid].name if plan.target.uid in objects else plan.target.shape.name
    made = bpy.data.collections.new(f"{name} Assembly")
    made[records.RESULT] = existing[records.RESULT] if existing else uuid.uuid4().hex[:16]
    made[records.TITLE] = made.name
    return _Staging(plan, name, made, existing or made)


def _fill(
    context: Context,
    snapshot: Snapshot,
    stagings: list[_Staging],
    objects: dict[int, Object],
    progress: Callable[[float], None],
) -> Steps[list[tuple[Placed, str]]]:
    """Returns the remainders and lifted meshes, with the names that they are to have."""
    used = {placement.part for staging in stagings for placement in staging.plan.assembly.placements}
    parts = [part for part in snapshot.parts if part.shape.name in used]
    remainders, meshes = Remainders(), []
    done, total = 0, sum(len(staging.plan.poses) for staging in stagings)
    with closing(Duplicator(context, parts, objects)) as duplicator:
        for staging in stagings:
            plan, made, token = staging.plan, staging.made, staging.made[records.RESULT]
            for placement, pose in zip(plan.assembly.placements, plan.poses, strict=True):
                duplicator.place(made, token, placement, pose)
                progress((done := done + 1) / total)
                yield None
            if plan.left:
                name = f"{staging.name} Remainder"
                placed = yield from remainders.place(made, name, plan.target, plan.left)
                meshes.append((placed, name))
            if plan.target.is_lifted:
                name = f"{staging.name} Lifted"
                meshes.append(((yield from remainders.place_lifted(made, name, plan.target)), name))
    return meshes


def _replaced(scene: Scene, stagings: list[_Staging]) -> Steps[list[Object]]:
    """What was to go when the job began, less what the artist has locked or touched since."""
    again = [staging for staging in stagings if staging.made != staging.result]
    doomed = {uid for staging in again for uid in staging.plan.before.replaced}
    return [
        obj
        for placed, state in (yield from earlier.states(scene, [staging.result for staging in again]))
        if placed.root.session_uid in doomed and earlier.is_replaceable(placed, state)
        for obj in placed.objects
    ]


def _show(scene: Scene, stagings: list[_Staging]) -> list[Collection]:
    """Last, because linking objects into a collection of a scene is slower. Returns any new parent."""
    for staging in stagings:
        for obj in staging.made.objects if staging.made != staging.result else ():
            staging.result.objects.link(obj)
    fresh = [staging for staging in stagings if staging.made == staging.result]
    if len(fresh) < 2:
        for staging in fresh:
            scene.collection.children.link(staging.made)
        return []
    parent = bpy.data.collections.new(PARENT_NAME)
    parent[records.COVERAGE] = min(staging.plan.assembly.coverage for staging in fresh)
    for staging in fresh:
        parent.children.link(staging.made)
    scene.collection.children.link(parent)
    return [parent]


def _record(staging: _Staging, target: Object | None, run: str) -> None:
    result, assembly = staging.result, staging.plan.assembly
    result[records.VERSION], result[records.RUN] = records.FORMAT, run
    result[records.COVERAGE], result[records.UNITS] = assembly.coverage, assembly.units
    result[records.ORIGIN] = staging.plan.target.origin.tolist()
    if target:
        result[records.TARGET] = target
