"""Tells whether the artist has touched what a run made.

A stamp is two checksums: of how the objects are made, and of their names and where they stand. Whatever
cannot be told counts as touched.
"""

import struct
import zlib
from enum import Enum
from operator import attrgetter
from typing import Any

import bpy
from bpy.types import ID, Mesh, Object

from . import mesh_data, records
from .records import Placed

_SETTINGS = attrgetter(
    *"""type rotation_mode parent_type instance_type instance_collection display_type show_in_front show_wire
    show_name show_axis show_bounds pass_index is_holdout is_shadow_catcher visible_camera visible_diffuse
    visible_glossy visible_transmission visible_volume_scatter visible_shadow delta_location
    delta_rotation_euler delta_rotation_quaternion delta_scale lock_location lock_rotation lock_scale
    hide_select""".split()  # noqa: SIM905
)
_INTERFACE = ("rna_type", "show_expanded", "is_active", "is_override_data", "execution_time", "open_")
_POSE = struct.Struct("<13f")
DEPTH = 3  # of the structures within a modifier that are compared


class State(Enum):
    UNTOUCHED = 0
    MOVED = 1  # or renamed, or a duplicate
    EDITED = 2


class Stamper:
    """Reads each mesh once, so it must not outlive a change to one."""

    def __init__(self) -> None:
        self._meshes: dict[Mesh, int] = {}

    def make(self, root: Object, objects: list[Object]) -> str:
        """The first half of a stamp, which all fresh instances of a part share."""
        makes = []
        for obj in objects:
            is_posed = obj == root or obj == objects[0]
            inner = None if is_posed else (_pose(obj).hex(), _plain(obj.matrix_parent_inverse))
            makes.append(repr((self._make_of(obj), obj.parent is None, inner)))
        return f"{zlib.crc32(''.join(sorted(makes)).encode(errors='replace')):08x}"

    def state(self, placed: Placed, users: dict[ID, set[ID]]) -> State:
        """`users` is the file's user map, for these objects at least."""
        make, _, place = str(placed.root.get(records.STAMP)).partition(":")
        own = {placed.collection, *placed.objects}
        is_used = any(
            not isinstance(user, bpy.types.Scene) or obj.name in user.collection.objects
            for obj in placed.objects
            for user in users[obj] - own
        )
        is_foreign = placed.root[records.RESULT] != placed.collection.get(records.RESULT)
        if is_used or is_foreign or make != self.make(placed.root, placed.objects):
            return State.EDITED
        return State.UNTOUCHED if place == _place(placed.root, placed.objects) else State.MOVED

    def _make_of(self, obj: Object) -> tuple[Any, ...]:
        is_shown_at_will = records.has(obj, records.REMAINDER) or records.has(obj, records.LIFTED)
        return (
            [_plain(value) for value in _SETTINGS(obj)],
            None if is_shown_at_will else (obj.hide_viewport, obj.hide_render),
            own_colour(obj),
            self._mesh(obj.data) if obj.type == "MESH" else None,
            _plain(obj.data),
            [(slot.link, _plain(slot.material)) for slot in obj.material_slots],
            [
                (_settings(modifier), modifier.type == "NODES" and _inputs(modifier))
                for modifier in obj.modifiers
            ],
            [group.name for group in obj.vertex_groups],
            [bool(extra) for extra in (obj.constraints, obj.animation_data, obj.rigid_body, obj.asset_data)],
            obj.mode,
            _custom(obj),
        )

    def _mesh(self, mesh: Any) -> int:
        if mesh not in self._meshes:
            keys = [(key.name, key.value) for key in mesh.shape_keys.key_blocks] if mesh.shape_keys else []
            self._meshes[mesh] = zlib.crc32(repr((keys, mesh.is_editmode)).encode(), mesh_data.checksum(mesh))
        return self._meshes[mesh]


def stamp(root: Object, objects: list[Object], make: str) -> None:
    root[records.STAMP] = f"{make}:{_place(root, objects)}"


def rename(placed: Placed, name: str) -> None:
    """Without that counting as a touch."""
    placed.root.name = name
    stamp(placed.root, placed.objects, placed.root[records.STAMP].partition(":")[0])


def own_colour(obj: Object) -> tuple[float, ...]:
    """What it would be without Colour By."""
    colour, noted = obj.color[:], tuple(obj.get(records.COLOUR, ()))
    return noted[:4] if noted[4:] == colour else colour


def _place(root: Object, objects: list[Object]) -> str:
    if len(objects) == 1:
        return f"{zlib.crc32(_pose(root) + root.name.encode()):08x}"
    names = sorted((obj.name, obj.parent.name if obj.parent else "") for obj in objects)
    text = repr((names, _plain(root.matrix_parent_inverse))).encode()
    return f"{zlib.crc32(_pose(root) + _pose(objects[0]) + text):08x}"


def _pose(obj: Any) -> bytes:
    """The stored channels, as a matrix made of them differs in its last bits from machine to machine."""
    return _POSE.pack(*obj.location[:], *obj.rotation_euler[:], *obj.rotation_quaternion[:], *obj.scale[:])


def _settings(owner: Any, depth: int = DEPTH) -> list[Any]:
    found = []
    for prop in owner.bl_rna.properties:
        if prop.type == "COLLECTION" or prop.identifier.startswith(_INTERFACE):
            continue
        value = getattr(owner, prop.identifier)
        if prop.type == "POINTER" and value and not isinstance(value, ID):
            found.append(depth and _settings(value, depth - 1))
        elif not prop.is_readonly:
            found.append(_plain(value))
    return found


def _inputs(modifier: Any) -> list[Any]:
    try:
        return _custom(modifier)
    except TypeError:  # in a Blender that has them among the modifier's settings
        return []


def _custom(owner: Any) -> list[Any]:
    """Blender adds empty groups by itself, for other add-ons' settings."""
    values = ((name, _plain(value)) for name, value in owner.items() if name not in records.ON_OBJECTS)
    return sorted((name, repr(value)) for name, value in values if value != [])


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | bytes | int | float):
        return value
    if isinstance(value, ID):
        return value.name
    if isinstance(value, set):
        return sorted(value)
    return _custom(value) if hasattr(value, "to_dict") else [_plain(each) for each in value]
