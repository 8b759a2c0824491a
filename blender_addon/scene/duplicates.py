"""Makes a copy of a library object that looks like its source wherever it is put."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Context, Mesh, Object
from mathutils import Matrix

from . import records
from .evaluation import Evaluated, evaluate, stage, visible_copy
from .geometry import vertices_of

# A motion that is unlikely to be a symmetry of whatever a modifier refers to.
_PROBE_MOTION = Matrix.Translation((1.37, -2.11, 0.73)) @ Matrix.Rotation(1.0, 4, (0.6, 0.48, 0.64))
SAME_SHAPE = 1e-4  # share of an object's size that float32 rounding may move a vertex by


def free_copy(source: Object, baked: Mesh | None = None) -> Object:
    """A linked duplicate that is in no collection, and that nothing but its own transform moves."""
    if baked and source.type != "MESH":
        return bpy.data.objects.new(source.name, baked)
    copy = source.copy()
    copy.animation_data_clear()
    copy.constraints.clear()
    if copy.asset_data:
        copy.asset_clear()
    if copy.rotation_mode == "AXIS_ANGLE":  # a stamp holds the other two
        copy.rotation_mode = "QUATERNION"
    copy.parent = None
    copy.parent_type = "OBJECT"
    copy.matrix_parent_inverse = Matrix()
    copy.delta_location = copy.delta_rotation_euler = (0, 0, 0)
    copy.delta_rotation_quaternion = (1, 0, 0, 0)
    copy.delta_scale = (1, 1, 1)
    if baked:
        copy.modifiers.clear()
        copy.data = baked
    return copy


def bake_where_needed(context: Context, sources: list[Object]) -> dict[Object, Mesh]:
    """One evaluated mesh for each source whose modifiers would give a moved copy another shape.

    Trying it finds every cause: a Boolean's cutter, a mirror object, an Object Info node, a driver.
    """
    sources = [source for source in sources if source.modifiers]
    if not sources:
        return {}
    at_home = evaluate(context, sources)
    with stage(context) as collection:
        probes = [free_copy(source) for source in sources]
        for source, probe in zip(sources, probes, strict=True):
            collection.objects.link(probe)
            probe.matrix_basis = _PROBE_MOTION @ Matrix(at_home[source].matrix.tolist())
        moved = evaluate(context, probes)
        changed = [s for s, p in zip(sources, probes, strict=True) if not _same_shape(at_home[s], moved[p])]
    return _bake(context, changed) if changed else {}


def _same_shape(a: Evaluated, b: Evaluated) -> bool:
    first, second = (
        vertices_of(e.pieces, e.matrix[:3, 3]) @ np.linalg.pinv(e.matrix[:3, :3]).T for e in (a, b)
    )
    if first.shape != second.shape:
        return False
    return not len(first) or bool(np.abs(first - second).max() <= SAME_SHAPE * np.ptp(first, axis=0).max())


def _bake(context: Context, sources: list[Object]) -> dict[Object, Mesh]:
    realize = _realize_instances()
    try:
        with stage(context) as collection:
            copies = {source: visible_copy(source, collection) for source in sources}
            for copy in copies.values():
                modifier: Any = copy.modifiers.new("Realize", "NODES")
                modifier.node_group = realize
            depsgraph = context.evaluated_depsgraph_get()
            meshes = {}
            for source, copy in copies.items():
                meshes[source] = bpy.data.meshes.new_from_object(
                    copy.evaluated_get(depsgraph), preserve_all_data_layers=True, depsgraph=depsgraph
                )
                meshes[source].name = f"{source.name} Baked"
                meshes[source][records.MADE] = True
            return meshes
    finally:
        bpy.data.node_groups.remove(realize)


def _realize_instances() -> Any:
    """A node group without which a baked mesh would lack the instances that Geometry Nodes make."""
    tree: Any = bpy.data.node_groups.new("Realize", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    first, realize, last = map(
        tree.nodes.new, ("NodeGroupInput", "GeometryNodeRealizeInstances", "NodeGroupOutput")
    )
    tree.links.new(first.outputs[0], realize.inputs[0])
    tree.links.new(realize.outputs[0], last.inputs[0])
    return tree
