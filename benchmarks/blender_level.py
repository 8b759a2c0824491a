"""A generated level as a Blender scene, with materials and textures that show a wrong part or turn."""

import colorsys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy as _bpy
import numpy as np

from benchmarks.levels import Layout
from part_core.shape import Shape

bpy: Any = _bpy  # its stubs call nearly everything optional
HUE_STEP = 0.618  # the golden ratio keeps neighbours apart
UV_AXES = np.array([[1.0, 0.0], [0.0, 1.0], [0.37, 0.61]])  # oblique, so that no turn or flip keeps the UVs
WELD = 1e-4  # metres; Merge by Distance's default
SAMPLES = 16


def kit(shapes: Sequence[Shape]) -> list[Any]:
    """The objects of a new collection Kit. Each has a material of its own, and shares one for its sides."""
    collection = bpy.data.collections.new("Kit")
    bpy.context.scene.collection.children.link(collection)
    image = bpy.data.images.new("Grid", 512, 512)
    image.generated_type = "COLOR_GRID"
    trim, parts = _material("Trim", image, (1, 1, 1)), []
    for number, shape in enumerate(shapes):
        mesh = bpy.data.meshes.new(shape.name)
        mesh.from_pydata(shape.vertices.tolist(), [], shape.faces.tolist())
        mesh.materials.append(
            _material(shape.name, image, colorsys.hsv_to_rgb(number * HUE_STEP % 1, 0.6, 1))
        )
        mesh.materials.append(trim)
        mesh.polygons.foreach_set("material_index", [abs(face.normal.y) > 0.9 for face in mesh.polygons])
        uv = (shape.triangles() - shape.vertices.min(0)) / np.ptp(shape.vertices, axis=0).max() @ UV_AXES
        mesh.uv_layers.new().uv.foreach_set("vector", uv.astype(np.float32).ravel())
        parts.append(bpy.data.objects.new(shape.name, mesh))
        collection.objects.link(parts[-1])
    return parts


def _material(name: str, image: Any, tint: tuple[float, float, float]) -> Any:
    material = bpy.data.materials.new(name)
    material.use_nodes = True
    nodes, links = material.node_tree.nodes, material.node_tree.links
    texture, tinted = nodes.new("ShaderNodeTexImage"), nodes.new("ShaderNodeVectorMath")
    texture.image, tinted.operation, tinted.inputs[1].default_value = image, "MULTIPLY", tint
    links.new(texture.outputs["Color"], tinted.inputs[0])
    links.new(tinted.outputs[0], nodes["Principled BSDF"].inputs["Base Color"])
    return material


def joined(parts: Sequence[Any], layout: Layout) -> Any:
    """One object, Level, made by Blender's Join."""
    level = bpy.data.objects.new("Level", bpy.data.meshes.new("Level"))
    copies = [parts[part].copy() for part, _ in layout]
    for copy, (_, matrix) in zip(copies, layout, strict=True):
        copy.matrix_world = matrix.T.tolist()  # a list is taken column by column
    for obj in (level, *copies):
        bpy.context.scene.collection.objects.link(obj)
    _select(level, *copies)
    bpy.ops.object.join()
    return level


def weld(level: Any) -> int:
    """Merge by Distance, which leaves `level` selected. Returns the number of vertices that it removed."""
    before = len(_select(level).data.vertices)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.remove_doubles(threshold=WELD)
    bpy.ops.object.mode_set(mode="OBJECT")
    return before - len(level.data.vertices)


def select_copy_of(level: Any) -> None:
    copy = bpy.data.objects.new("Piece", level.data.copy())
    bpy.context.scene.collection.objects.link(copy)
    _select(copy)


def _select(*objects: Any) -> Any:
    bpy.context.view_layer.update()
    bpy.ops.object.select_all(action="DESELECT")
    for obj in objects:
        obj.select_set(True)
    bpy.context.view_layer.objects.active = objects[0]
    return objects[0]


@contextmanager
def undone() -> Iterator[None]:
    """Removes the objects, meshes and collections that are made within."""
    kinds = (bpy.data.objects, bpy.data.meshes, bpy.data.collections)
    before = {block for kind in kinds for block in kind}
    yield
    bpy.data.batch_remove([block for kind in kinds for block in kind if block not in before])
    bpy.context.view_layer.update()


def set_up_render(objects: Collection[Any], width: int) -> None:
    """Cycles on the CPU without denoising, a sun, and a camera that looks down on `objects` at an angle."""
    scene = bpy.context.scene
    scene.render.engine, scene.view_settings.view_transform = "CYCLES", "Standard"
    scene.render.resolution_x, scene.render.resolution_y = width, width * 5 // 8
    scene.cycles.device, scene.cycles.samples, scene.cycles.seed = "CPU", SAMPLES, 0
    scene.cycles.use_denoising = scene.cycles.use_adaptive_sampling = False
    scene.world = bpy.data.worlds.new("Sky")
    scene.world.color = (0.5, 0.5, 0.5)
    sun = bpy.data.objects.new("Sun", bpy.data.lights.new("Sun", "SUN"))
    sun.data.energy, sun.rotation_euler = 3, (0.6, 0.3, 0)
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.camera.rotation_euler, scene.camera.data.clip_end = (0.8, 0, 0.15), 1e4
    for obj in (sun, scene.camera):
        scene.collection.objects.link(obj)
    corners = [x for obj in objects for corner in obj.bound_box for x in corner]  # none has a transform
    scene.camera.location = scene.camera.camera_fit_coords(bpy.context.evaluated_depsgraph_get(), corners)[0]


def render(objects: Collection[Any], path: Path) -> None:
    """Only `objects`, and of those only the ones that render anyway."""
    shown = set(objects)
    others = [
        obj for obj in bpy.data.objects if obj.type == "MESH" and obj not in shown and not obj.hide_render
    ]
    for obj in others:
        obj.hide_render = True
    bpy.context.scene.render.filepath = str(path)
    bpy.ops.render.render(write_still=True)
    for obj in others:
        obj.hide_render = False
