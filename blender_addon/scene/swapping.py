"""Puts a runner-up in the place of an instance, or of all of its kind."""

from contextlib import closing
from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Context, Object

from ..core import InputError, Placement
from ..steps import finish
from . import colours, earlier, properties, records, stamps, summary
from .evaluation import evaluate
from .placing import Duplicator, Pose
from .read import Part
from .records import Placed
from .stamps import State


@dataclass(frozen=True)
class Option:
    part: Part
    matrix: np.ndarray  # (4, 4) of its root, in the frame of the root that was asked about
    fit: float


@dataclass(frozen=True)
class Offer:
    """The runners-up of one instance, and its own part. It holds no bpy reference."""

    options: dict[str, Option]  # by name, the best first
    uids: set[int]  # of the roots that have stood in that place

    def is_for(self, root: Object | None) -> bool:
        return bool(root) and root.session_uid in self.uids and root[records.NAME] in self.options


def swap(context: Context, offer: Offer, root: Object, name: str, of_kind: bool) -> tuple[int, int]:
    """Returns how many were swapped, and how many others of the kind were left as they are.

    A swapped instance is locked. Raises InputError if the swap would lose work on `root`.
    """
    scene, option = context.scene, offer.options[name]
    judged = finish(earlier.states(scene, records.results(scene)))
    own, state = next(((p, state) for p, state in judged if p.root == root), (None, State.EDITED))
    if state is State.EDITED:
        raise InputError(f"{root.name}: you have changed it, and a swap would lose that")
    run = own.collection.get(records.RUN)
    others = [
        (placed, state)
        for placed, state in judged * of_kind
        if placed.root.get(records.NAME) == root[records.NAME]
        and placed.collection.get(records.RUN) == run
        and placed.root != root
    ]
    chosen = [own] + [
        placed for placed, state in others if state is not State.EDITED and not _is_held(placed)
    ]
    seen = evaluate(context, [placed.root for placed in chosen])
    change = np.linalg.solve(offer.options[root[records.NAME]].matrix, option.matrix)
    poses = Pose.of(np.array([seen[placed.root].matrix for placed in chosen]) @ change)
    sources = {obj.session_uid: obj for obj in bpy.data.objects}
    with closing(Duplicator(context, [option.part], sources)) as duplicator:
        made = [_successor(duplicator, old, option, pose) for old, pose in zip(chosen, poses, strict=True)]
    names = [_given_name(placed.root) for placed in chosen]
    records.remove([obj for placed in chosen for obj in placed.objects])
    for placed, given in zip(made, names, strict=True):
        if given:
            stamps.rename(placed, given)
    offer.uids.add(made[0].root.session_uid)
    context.view_layer.update()
    if made[0].root.visible_get():
        made[0].root.select_set(True)
        context.view_layer.objects.active = made[0].root
    properties.of(scene).summary.is_dated = True
    summary.recount(scene)
    colours.refresh(scene)
    return len(made), len(others) + 1 - len(made)


def _is_held(placed: Placed) -> bool:
    """Locked by the artist rather than by a swap."""
    return bool(placed.root.get(records.LOCKED)) and not records.has(placed.root, records.SWAPPED)


def _given_name(root: Object) -> str:
    """The name that the artist gave it, if any."""
    stem, _, number = root.name.rpartition(".")
    return "" if root[records.NAME].startswith(stem if number.isdigit() else root.name) else root.name


def _successor(duplicator: Duplicator, old: Placed, option: Option, pose: Pose) -> Placed:
    name, before = option.part.shape.name, old.root
    was = dict(before.get(records.SWAPPED, {"name": before[records.NAME], "exact": before[records.EXACT]}))
    placement = Placement(
        name, np.eye(4), option.fit, "exact" if was["exact"] and was["name"] == name else "swap"
    )
    objects = duplicator.place(old.collection, before[records.RESULT], placement, pose)
    root = objects[pose.is_sheared]
    root[records.HOME], root[records.SWAPPED], root[records.LOCKED] = before[records.HOME][:], was, True
    return Placed(root, objects, old.collection)
