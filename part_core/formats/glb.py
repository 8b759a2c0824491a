"""An assembly as an instanced glTF scene."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import trimesh
from trimesh.exchange.gltf import export_glb
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial

from part_core.assembly import Assembly
from part_core.formats.palette import Colour, part_colours
from part_core.shape import Shape, Up, rotation_between


def instanced_scene(assembly: Assembly, parts: Mapping[str, Shape], up: Up) -> bytes:
    """A GLB with a mesh for each part and a root node for each placement. `up` is the target's."""
    scene = trimesh.Scene(base_frame="/")  # no part has this name
    for name, colour in part_colours(assembly).items():
        scene.geometry[name] = _geometry(parts[name], colour)
    upright = rotation_between(up, "y")
    for number, placement in enumerate(assembly.placements, 1):
        node = f"{placement.part}.{number:03}"
        scene.graph.update(node, matrix=upright @ placement.matrix, geometry=placement.part)
    return export_glb(scene, include_normals=False, tree_postprocessor=_sign)


def _sign(tree: dict[str, Any]) -> None:
    tree["asset"]["generator"] = "part-core"


def _geometry(part: Shape, colour: Colour) -> trimesh.Trimesh | trimesh.PointCloud:
    linear = (np.append(colour, 255) / 255) ** 2.2
    if part.is_cloud:
        return trimesh.PointCloud(part.vertices, colors=linear)
    material = PBRMaterial(
        part.name, baseColorFactor=linear, metallicFactor=0.0, roughnessFactor=0.7, doubleSided=True
    )
    return trimesh.Trimesh(part.vertices, part.faces, visual=TextureVisuals(material=material), process=False)
