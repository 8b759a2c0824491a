"""A scene for a first try: a chair in one piece, and a kit of its parts and near misses. In metres."""

import colorsys
from collections.abc import Iterator

import bpy
import numpy as np
from bpy.types import Context, Mesh, Object, Scene
from mathutils import Euler, Matrix

from . import properties
from .colours import HUE_STEP

Polygons = tuple[np.ndarray, list[list[int]]]

VOXEL = 0.006  # of the chair's skin, which shares no triangle with the parts
SECTIONS = 20
ROW, GAP = 1.3, 0.12  # of the kit as it is laid out
HALF, SEAT, THICKNESS, JOINT = 0.17, 0.42, 0.04, 0.006  # the legs' spread, and the seat's underside
# Radii in millimetres at shares of the length, from the foot up.
_TURNED = {0: 14, 0.25: 20, 0.42: 25, 0.5: 15, 0.55: 23, 0.6: 15, 0.78: 29, 0.92: 22, 1: 20}
_POST = {0: 19, 0.08: 24, 0.16: 15, 0.3: 22, 0.88: 17, 0.91: 11, 0.96: 21, 1: 8}


def _rings(rings: np.ndarray) -> Polygons:
    """A closed surface through (R, N, 3) anticlockwise rings, from the bottom up."""
    index = np.arange(rings.shape[0] * rings.shape[1]).reshape(rings.shape[:2])
    beside = np.roll(index, -1, axis=1)
    walls = np.stack([index[:-1], beside[:-1], beside[1:], index[1:]], axis=-1).reshape(-1, 4)
    return rings.reshape(-1, 3), [index[0, ::-1].tolist(), index[-1].tolist(), *walls.tolist()]


def _circle(count: int) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles), np.zeros(count)])


def _turned(length: float, radii: dict[float, int]) -> Polygons:
    return _rings(np.array([_circle(SECTIONS) * r / 1000 + (0, 0, at * length) for at, r in radii.items()]))


def _board(width: float, depth: float, thickness: float, squareness: float) -> Polygons:
    """A superellipse."""
    outline = _circle(48) / np.linalg.norm(_circle(48), squareness, axis=1, keepdims=True)
    return _rings(np.array([outline * (width / 2, depth / 2, 0) + (0, 0, z) for z in (0, thickness)]))


def _parts() -> dict[str, Polygons]:
    return {
        "Leg Turned": _turned(SEAT + JOINT, _TURNED),
        "Leg Tapered": _turned(SEAT + JOINT, {0: 13, 1: 25}),
        "Leg Plain": _turned(SEAT + JOINT, {0: 28, 1: 28}),
        "Leg Short": _turned(0.3, _TURNED),
        "Post": _turned(0.48, _POST),
        "Stretcher": _turned(2 * HALF - 0.02, {0: 10, 0.5: 17, 1: 10}),
        "Foot": _turned(0.08, {0: 25, 0.45: 48, 0.85: 26, 1: 30}),
        "Seat Square": _board(0.46, 0.46, THICKNESS, 6),
        "Seat Round": _board(0.48, 0.48, THICKNESS, 2),
        "Rail": _board(2 * HALF - 0.01, 0.075, 0.02, 6),
        "Rail Oval": _board(2 * HALF - 0.01, 0.13, 0.02, 2),
    }


def _chair() -> Iterator[tuple[str, Matrix]]:
    def pose(location: tuple[float, float, float], angles: tuple[float, float, float] = (0, 0, 0)) -> Matrix:
        return Matrix.LocRotScale(location, Euler(angles), None)

    yield "Seat Square", pose((0, 0, SEAT))
    for side, height in enumerate((0.17, 0.11, 0.17, 0.11)):
        turn = Matrix.Rotation(side * np.pi / 2, 4, "Z")
        yield "Leg Turned", turn @ pose((HALF, HALF, 0))
        yield "Stretcher", turn @ pose((0.01 - HALF, HALF, height), (0, np.pi / 2, 0))
    back = pose((0, HALF, SEAT + THICKNESS - JOINT), (-0.15, 0, 0))
    for x in (-HALF, HALF):
        yield "Post", back @ pose((x, 0, 0))
    for height in (0.21, 0.35):
        yield "Rail", back @ pose((0, 0.01, height), (np.pi / 2, 0, 0))


def add(context: Context) -> Scene:
    """A new scene, with the chair selected and the kit chosen."""
    scene, kit = bpy.data.scenes.new("Assemble Demo"), bpy.data.collections.new("Demo Kit")
    scene.collection.children.link(kit)
    parts, (x, y, depth) = _parts(), (0.0, -0.5, 0.0)
    for number, (name, polygons) in enumerate(parts.items()):
        mesh = _mesh(name, polygons)
        part = bpy.data.objects.new(name, mesh)
        material = bpy.data.materials.new(name)
        material.diffuse_color = (*colorsys.hsv_to_rgb(number * HUE_STEP % 1, 0.75, 0.9), 1)
        mesh.materials.append(material)
        kit.objects.link(part)
        width, length, _ = np.ptp(polygons[0], axis=0)
        if x + width > ROW - GAP:
            x, y, depth = 0.0, y + depth + GAP, 0.0
        part.location = (0.5 + x + width / 2, y + length / 2, 0)
        x, depth = x + width + GAP, max(depth, length)
    chair = _skin(context, scene, parts)
    chair.select_set(True, view_layer=scene.view_layers[0])
    scene.view_layers[0].objects.active = chair
    properties.of(scene).library = kit
    return scene


def _mesh(name: str, polygons: Polygons) -> Mesh:
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(polygons[0].tolist(), [], polygons[1])
    mesh.shade_smooth()
    mesh.set_sharp_from_angle(angle=np.radians(40))
    return mesh


def _skin(context: Context, scene: Scene, parts: dict[str, Polygons]) -> Object:
    vertices, faces = np.empty((0, 3)), []
    for name, matrix in _chair():
        points, polygons = parts[name]
        faces += [[len(vertices) + corner for corner in polygon] for polygon in polygons]
        vertices = np.vstack([vertices, points @ np.array(matrix)[:3, :3].T + matrix.translation[:]])
    joined = _mesh("Chair Joined", (vertices, faces))
    chair = bpy.data.objects.new("Chair", joined)
    scene.collection.objects.link(chair)
    remesh = chair.modifiers.new("Remesh", "REMESH")
    remesh.voxel_size, remesh.use_smooth_shade = VOXEL, True  # type: ignore[attr-defined]
    with context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
        chair.data = bpy.data.meshes.new_from_object(chair.evaluated_get(context.evaluated_depsgraph_get()))
    chair.modifiers.clear()
    bpy.data.meshes.remove(joined)
    chair.data.name = "Chair"
    return chair
