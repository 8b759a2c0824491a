"""Adds the worker's results to the scene, a collection for each target."""

from contextlib import closing

import bpy
from bpy.types import Collection, Context

from . import kit, properties
from .core import Assembly, InputError
from .placing import Duplicator, Remainders
from .scene_read import Snapshot, Target

PARENT_NAME = "Assemblies"  # of the collection that holds the results of several targets


def write(context: Context, snapshot: Snapshot, results: list[tuple[Target, Assembly]], match: str) -> None:
    """Raises InputError, having added nothing, if the scene or a source has gone."""
    scene = next((scene for scene in bpy.data.scenes if scene.session_uid == snapshot.scene_uid), None)
    if scene is None:
        raise InputError("The scene was deleted while the job ran")
    used = {placement.part for _, assembly in results for placement in assembly.placements}
    parts = [part for part in snapshot.parts if part.shape.name in used]
    objects = {obj.session_uid: obj for obj in bpy.data.objects}

    collections, remainders = [], Remainders()
    with closing(Duplicator(context, parts, objects)) as duplicator:
        for target, assembly in results:
            name = objects[target.uid].name if target.uid in objects else target.shape.name
            collection = _new_collection(f"{name} Assembly", assembly.coverage)
            for placement in assembly.placements:
                duplicator.place(collection, target, placement)
            if len(assembly.remainder):
                hide = match != "exact" and _leaves_crumbs(assembly)
                remainders.place(collection, f"{name} Remainder", target, assembly.remainder, hide)
            if target.is_lifted:
                remainders.place_lifted(collection, f"{name} Lifted", target)
            collections.append(collection)
    # Last, because linking objects into a collection of a scene is slower.
    scene.collection.children.link(collections[0] if len(collections) == 1 else _gathered(collections))
    _summarise(scene, [assembly for _, assembly in results])
    context.view_layer.update()


def _leaves_crumbs(assembly: Assembly) -> bool:
    """Parts that are all approximate leave scattered faces, not things that the kit lacks."""
    return bool(assembly.placements) and not any(placement.is_exact for placement in assembly.placements)


def _new_collection(name: str, coverage: float) -> Collection:
    collection = bpy.data.collections.new(name)
    collection[kit.RESULT_MARK] = coverage
    return collection


def _gathered(collections: list[Collection]) -> Collection:
    parent = _new_collection(PARENT_NAME, min(collection[kit.RESULT_MARK] for collection in collections))
    for collection in collections:
        parent.children.link(collection)
    return parent


def _summarise(scene: bpy.types.Scene, assemblies: list[Assembly]) -> None:
    placements = [placement for assembly in assemblies for placement in assembly.placements]
    summary = properties.of(scene).summary
    summary.targets = len(assemblies)
    summary.instances = len(placements)
    summary.approximate = sum(not placement.is_exact for placement in placements)
    summary.kinds = len({placement.part for placement in placements})
    summary.coverage = min(assembly.coverage for assembly in assemblies)
    summary.worst_fit = min((placement.fit for placement in placements), default=0.0)
