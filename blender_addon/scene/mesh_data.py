"""Copies Blender's meshes and point clouds into a Geometry and back, a whole array at a time."""

import zlib
from typing import Any

import bpy
import numpy as np
from bpy.types import Mesh

from ..steps import Steps
from .geometry import Geometry, Layer

# For each type of attribute: the property that holds an element's value, its components and their type.
_TYPES: dict[str, tuple[str, int, type]] = {
    "BOOLEAN": ("value", 1, np.bool_),
    "INT8": ("value", 1, np.int32),
    "INT": ("value", 1, np.int32),
    "INT32_2D": ("value", 2, np.int32),
    "FLOAT": ("value", 1, np.float32),
    "FLOAT2": ("vector", 2, np.float32),
    "FLOAT_VECTOR": ("vector", 3, np.float32),
    "FLOAT_COLOR": ("color", 4, np.float32),
    "BYTE_COLOR": ("color_srgb", 4, np.float32),
    "QUATERNION": ("value", 4, np.float32),
}
_NOT_LAYERS = ("position", "material_index", "custom_normal")  # a Geometry has fields for these


def read_cloud(data: Any) -> Geometry:
    positions = data.attributes.get("position")
    return (
        Geometry(_values(positions), _layers(data)) if positions else Geometry(np.empty((0, 3), np.float32))
    )


def read_mesh(mesh: Any) -> Geometry:
    if not mesh.polygons:  # a wire is neither a surface nor a scan
        return Geometry(np.empty((0, 3), np.float32)) if mesh.edges else read_cloud(mesh)
    layers, slots = _layers(mesh), mesh.attributes.get("material_index")
    named = {layer.name: layer for layer in layers}
    starts = _get(mesh.polygons, "loop_start", 1, np.int32).ravel()
    has_edge_layers = any(layer.domain == "EDGE" for layer in layers)
    return Geometry(
        vertices=_values(mesh.attributes["position"]),
        layers=layers,
        corners=_values(mesh.attributes[".corner_vert"]).ravel(),
        sizes=np.diff(starts, append=np.int32(len(mesh.loops))),
        slot=_values(slots).ravel() if slots and slots.domain == "FACE" else np.zeros_like(starts),
        triangles=_get(mesh.loop_triangles, "loops", 3, np.int32),
        edges=_values(mesh.attributes[".edge_verts"]) if has_edge_layers else np.zeros((0, 2), np.int32),
        normals=None if mesh.normals_domain == "FACE" else _get(mesh.corner_normals, "vector", 3, np.float32),
        uv=next((named.get(uv.name) for uv in mesh.uv_layers if uv.active_render), None),
        colour=named.get(mesh.color_attributes.default_color_name),
        texture_space=(mesh.texspace_location[:], mesh.texspace_size[:]),
    )


def checksum(mesh: Any) -> int:
    """Of all that can be modelled or painted on it, and not of what is selected."""
    total = 0
    for attribute in sorted(mesh.attributes, key=lambda attribute: attribute.name):
        is_content = attribute.name[:1] != "." or attribute.name == ".corner_vert"
        if is_content and attribute.data_type in _TYPES:
            total = zlib.crc32(_values(attribute).data if len(attribute.data) else b"", total)
    return total


def _layers(data: Any) -> dict[Layer, np.ndarray]:
    return {
        Layer(attribute.name, attribute.domain, attribute.data_type): _values(attribute)
        for attribute in data.attributes
        if attribute.data_type in _TYPES and attribute.name not in _NOT_LAYERS and attribute.name[:1] != "."
    }


def _values(attribute: Any) -> np.ndarray:
    return _get(attribute.data, *_TYPES[attribute.data_type])


def _get(elements: Any, name: str, components: int, kind: type) -> np.ndarray:
    values: np.ndarray = np.empty((len(elements), components), kind)
    elements.foreach_get(name, values.ravel())
    return values


def new_mesh(name: str, geometry: Geometry) -> Steps[Mesh]:
    """Blender makes the triangles and edges. An edge that `geometry` lacks gets zeros in its layers."""
    mesh: Any = bpy.data.meshes.new(name)
    try:
        yield from _build(mesh, geometry)
    except BaseException:
        bpy.data.meshes.remove(mesh)
        raise
    return mesh


def _build(mesh: Any, geometry: Geometry) -> Steps[None]:
    mesh.vertices.add(len(geometry.vertices))
    _fill(mesh.attributes["position"], geometry.vertices)
    if len(geometry.sizes):
        yield from _add_polygons(mesh, geometry)
    names = {}
    for layer, values in geometry.layers.items():
        yield None
        on_mesh = _on_edges(mesh, geometry, values) if layer.domain == "EDGE" else values
        names[layer] = _add_layer(mesh, layer, on_mesh)
    if geometry.uv:
        mesh.uv_layers.active = mesh.uv_layers[names[geometry.uv]]
        mesh.uv_layers.active.active_render = True
    if geometry.colour:
        colours = mesh.color_attributes
        colours.default_color_name = colours.active_color_name = names[geometry.colour]
    if geometry.texture_space:
        mesh.use_auto_texspace = False
        mesh.texspace_location, mesh.texspace_size = geometry.texture_space
    mesh.update()
    if geometry.normals is not None:
        yield None
        _set_normals(mesh, geometry.normals)


def _add_polygons(mesh: Any, geometry: Geometry) -> Steps[None]:
    mesh.loops.add(len(geometry.corners))
    _fill(mesh.attributes[".corner_vert"], geometry.corners)
    mesh.polygons.add(len(geometry.sizes))
    mesh.polygons.foreach_set("loop_start", (np.cumsum(geometry.sizes) - geometry.sizes).astype(np.int32))
    yield None
    mesh.update(calc_edges=True)
    yield None
    _add_layer(mesh, Layer("material_index", "FACE", "INT"), geometry.slot)


def _on_edges(mesh: Any, geometry: Geometry, values: np.ndarray) -> np.ndarray:
    """`values` of the geometry's edges, for the edges that Blender made."""
    made, given = (
        np.sort(edges, axis=1) @ np.array([len(geometry.vertices), 1], np.int64)
        for edges in (_values(mesh.attributes[".edge_verts"]), geometry.edges)
    )
    _, in_made, in_given = np.intersect1d(made, given, return_indices=True)
    result = np.zeros((len(made), values.shape[1]), values.dtype)
    result[in_made] = values[in_given]
    return result


def _add_layer(mesh: Any, layer: Layer, values: np.ndarray) -> str:
    """Returns its name, which Blender changes if another layer has it."""
    attribute = mesh.attributes.new(layer.name, layer.data_type, layer.domain)
    _fill(attribute, values)
    return attribute.name


def _fill(attribute: Any, values: np.ndarray) -> None:
    name, _, kind = _TYPES[attribute.data_type]
    attribute.data.foreach_set(name, np.ascontiguousarray(values, kind).ravel())


def _set_normals(mesh: Any, normals: np.ndarray) -> None:
    """A corner whose normal is zero keeps the one that it has."""
    if not (is_given := np.einsum("ij,ij->i", normals, normals) > 0).all():
        normals = np.where(is_given[:, None], normals, _get(mesh.corner_normals, "vector", 3, np.float32))
    if bpy.app.version >= (4, 5):
        _add_layer(mesh, Layer("custom_normal", "CORNER", "FLOAT_VECTOR"), normals)
        mesh.update()  # or normals that were read before stay cached
    else:
        mesh.normals_split_custom_set(normals.tolist())
