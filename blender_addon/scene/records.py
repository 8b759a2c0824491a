"""The custom properties by which a .blend remembers results, and how the results are found again."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import bpy
from bpy.types import Collection, Object, Scene

FORMAT = 1  # of all that the add-on stores in a .blend. A result of another format is left alone

# On both a result's collection and its roots:
VERSION = "part_format"
RESULT = "part_result"  # a token that they share
# On the collection:
COVERAGE = "part_coverage"  # also on the parent of several
TITLE = "part_title"  # the name that it was given
RUN = "part_run"  # a token of the latest run that wrote to it
TARGET = "part_target"
ORIGIN = "part_origin"  # where the target stood
UNITS = "part_units"
# On a root:
STAMP = "part_stamp"  # see stamps.py
NAME, FIT, EXACT, LOCKED = "part_name", "part_fit", "part_exact", "part_locked"
CONFIDENCE = "part_confidence"
HOME = "part_home"  # the matrix that the run gave it, row by row
SWAPPED = "part_swapped"  # the `name` of the part that the run put there, and whether it was `exact`
REMAINDER, LIFTED = "part_remainder", "part_lifted"
# On other things:
HOLDER = "part_holder"  # the Empty above a sheared root
COLOUR = "part_colour"  # a coloured object's own colour, and the one that it was given
MADE = "part_made"  # a mesh that goes with its last object

ON_OBJECTS = frozenset(
    {
        VERSION,
        RESULT,
        STAMP,
        NAME,
        FIT,
        CONFIDENCE,
        EXACT,
        LOCKED,
        HOME,
        SWAPPED,
        REMAINDER,
        LIFTED,
        HOLDER,
        COLOUR,
    }
)


@dataclass(frozen=True)
class Placed:
    """An instance, a remainder or a lifted mesh. It holds bpy references."""

    root: Object
    objects: list[Object]  # the root, its holder and all below them; parents before their children
    collection: Collection  # of its result, which it may have been moved out of


def has(block: Any, name: str) -> bool:
    """Whether it has this custom property."""
    return name in block


def confidence(root: Object) -> float:
    """That of an instance which was stored without one is its fit."""
    return root.get(CONFIDENCE, root.get(FIT, 0.0))


def results(scene: Scene) -> list[Collection]:
    found = (c for c in scene.collection.children_recursive if c.get(VERSION) == FORMAT and has(c, RUN))
    return [collection for collection in dict.fromkeys(found) if not collection.library]


def roots(scene: Scene, collections: list[Collection]) -> dict[Object, Collection]:
    """Those in these results, and those that were moved from them to elsewhere in the scene."""
    inside = {obj: collection for collection in results(scene) for obj in collection.objects}
    by_token, wanted = {collection.get(RESULT): collection for collection in collections}, set(collections)
    return {
        obj: collection
        for obj in scene.objects
        if (token := obj.get(RESULT)) and (collection := inside.get(obj) or by_token.get(token)) in wanted
    }


def placed(scene: Scene, collections: list[Collection]) -> list[Placed]:
    if not collections:
        return []
    children = defaultdict(list)
    for obj in bpy.data.objects:  # Object.children would scan the file once for every object
        if obj.parent:
            children[obj.parent].append(obj)
    found = []
    for root, collection in roots(scene, collections).items():
        objects = [root.parent if root.parent and has(root.parent, HOLDER) else root]
        for obj in objects:
            objects.extend(children.get(obj, ()))
        found.append(Placed(root, objects, collection))
    return found


def instance_of(obj: Object | None) -> Object | None:
    """The root of the instance that `obj` belongs to."""
    if obj and has(obj, HOLDER):
        obj = next(iter(obj.children), None)
    while obj and not (has(obj, NAME) and obj.get(VERSION) == FORMAT):
        obj = obj.parent
    return obj if obj and not obj.library else None


def remove(objects: list[Object]) -> None:
    """With the meshes that were made for them."""
    meshes = {obj.data for obj in objects if obj.data and has(obj.data, MADE)}
    bpy.data.batch_remove(objects)
    bpy.data.batch_remove([mesh for mesh in meshes if not mesh.users])


def release_deleted_targets() -> None:
    """A result's reference must not keep a deleted target in the file."""
    holders = [c for c in bpy.data.collections if not c.library and isinstance(c.get(TARGET), Object)]
    references = Counter(collection[TARGET] for collection in holders)
    for collection in [c for c in holders if c[TARGET].users <= references[c[TARGET]]]:
        del collection[TARGET]
