"""An assembly as an instanced glTF scene."""

from collections.abc import Mapping

import numpy as np

from part_core.assembly import Assembly
from part_core.formats.glb_writer import GlbWriter
from part_core.formats.palette import Colour, part_colours
from part_core.shape import Shape, Up, rotation_between


def instanced_scene(assembly: Assembly, parts: Mapping[str, Shape], up: Up) -> bytes:
    """A GLB with a mesh for each part and a root node for each placement. `up` is the target's."""
    writer = GlbWriter()
    meshes = {name: _mesh(writer, parts[name], colour) for name, colour in part_colours(assembly).items()}
    upright = rotation_between(up, "y")
    for number, placement in enumerate(assembly.placements, 1):
        writer.place(f"{placement.part}.{number:03}", meshes[placement.part], upright @ placement.matrix)
    return writer.encode()


def _mesh(writer: GlbWriter, part: Shape, colour: Colour) -> int:
    linear = (np.append(colour, 255) / 255) ** 2.2
    finish = {"baseColorFactor": linear.tolist(), "metallicFactor": 0.0, "roughnessFactor": 0.7}
    material = {"name": part.name, "pbrMetallicRoughness": finish, "doubleSided": True}
    primitive = writer.primitive({"POSITION": part.vertices}, part.faces, writer.add("materials", material))
    return writer.add("meshes", {"name": part.name, "primitives": [primitive]})
