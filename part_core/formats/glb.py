"""An assembly as an instanced glTF scene."""

from collections.abc import Mapping

import numpy as np

from part_core.assembly import Assembly
from part_core.formats.glb_writer import GlbWriter
from part_core.formats.palette import Colour, part_colours
from part_core.shape import Shape, rotation_between

FAR = 100  # sizes from the origin, beyond which float32 rounds a shape by more than 1e-5 of its size


def instanced_scene(assembly: Assembly, parts: Mapping[str, Shape], target: Shape) -> bytes:
    """A GLB with a mesh for each part and a node for each placement.

    Far from the origin, as in a survey, the placements hang from one node that holds the large numbers.
    """
    writer, upright = GlbWriter(), rotation_between(target.up, "y")
    colours = part_colours(assembly)
    origins = {name: _origin(parts[name]) for name in colours}
    meshes = {name: _mesh(writer, parts[name], origins[name], colours[name]) for name in colours}
    site = upright[:3, :3] @ _origin(target)
    for number, placement in enumerate(assembly.placements, 1):
        matrix = _shift(-site) @ upright @ placement.matrix @ _shift(origins[placement.part])
        writer.place(f"{placement.part}.{number:03}", meshes[placement.part], matrix)
    if site.any() and assembly.placements:
        writer.gather(target.name, _shift(site))
    return writer.encode()


def _origin(shape: Shape) -> np.ndarray:
    """Zero, or for a shape that is far from there a point near it which float32 holds exactly."""
    low, high = shape.vertices.min(axis=0), shape.vertices.max(axis=0)
    centre = ((low + high) / 2).astype(np.float32).astype(np.float64)
    return centre if np.abs(centre).max() > FAR * (high - low).max() else np.zeros(3)


def _shift(offset: np.ndarray) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix


def _mesh(writer: GlbWriter, part: Shape, origin: np.ndarray, colour: Colour) -> int:
    linear = (np.append(colour, 255) / 255) ** 2.2
    finish = {"baseColorFactor": linear.tolist(), "metallicFactor": 0.0, "roughnessFactor": 0.7}
    material = {"name": part.name, "pbrMetallicRoughness": finish, "doubleSided": True}
    primitive = writer.primitive(
        {"POSITION": part.vertices - origin}, part.faces, writer.add("materials", material)
    )
    return writer.add("meshes", {"name": part.name, "primitives": [primitive]})
