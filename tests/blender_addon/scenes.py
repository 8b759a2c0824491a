"""Builds small scenes, and measures what they show without the add-on's help."""

import time

import bpy
import numpy as np
from mathutils import Euler, Matrix
from scipy.spatial import ConvexHull, KDTree

POSES = tuple(
    Matrix.LocRotScale(location, Euler(angles), None)
    for location, angles in (((0, 0, 0), (0.3, 0.5, 0.9)), ((9, 1, 2), (2.0, -1.0, 0.2)))
)


def link(name, data, collection=None, **attributes):
    obj = bpy.data.objects.new(name, data)
    (collection or bpy.context.scene.collection).objects.link(obj)
    for attribute, value in attributes.items():
        setattr(obj, attribute, value)
    return obj


def mesh_object(name, vertices, faces, collection=None, **attributes):
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(np.asarray(vertices).tolist(), [], np.asarray(faces).tolist())
    return link(name, mesh, collection, **attributes)


def rock(name, collection=None, seed=0, **attributes):
    """A closed mesh without symmetry, about 2 across, whose pivot lies outside it."""
    points = np.random.default_rng(seed).normal(size=(12, 3))
    points = points / np.linalg.norm(points, axis=1, keepdims=True) * (1, 0.7, 0.5) + (1.5, 0, 0)
    hull = ConvexHull(points)
    a, b, c = points[hull.simplices].transpose(1, 0, 2)
    outward = np.einsum("ij,ij->i", np.cross(b - a, c - a), hull.equations[:, :3]) > 0
    faces = np.where(outward[:, None], hull.simplices, hull.simplices[:, ::-1])
    return mesh_object(name, points, faces, collection, **attributes)


def triangles(objects):
    """(F, 3, 3): the world-space triangles that these objects and their instances show."""
    objects, found = set(objects), [np.empty((0, 3, 3))]
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        if (instance.parent or instance.object).original in objects and instance.object.type == "MESH":
            mesh, matrix = instance.object.data, np.array(instance.matrix_world, np.float64)
            corners = [[mesh.vertices[v].co[:] for v in face.vertices] for face in mesh.loop_triangles]
            found.append(np.reshape(corners, (-1, 3, 3)) @ matrix[:3, :3].T + matrix[:3, 3])
    return np.concatenate(found)


def joined(*objects, name="Target", poses=POSES):
    """A selected mesh that holds what `objects` show, once in each pose."""
    shown = triangles(objects).reshape(-1, 3)
    shown -= shown.mean(axis=0)
    vertices = np.concatenate([shown @ pose[:3, :3].T + pose[:3, 3] for pose in np.array(poses, np.float64)])
    return select(mesh_object(name, vertices, np.arange(len(vertices)).reshape(-1, 3)))


def select(*objects):
    bpy.context.view_layer.update()
    chosen = set(objects)
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in chosen)
    bpy.context.view_layer.objects.active = objects[0]
    return objects[0]


def assemble(name="Target", **keywords):
    """The objects of the result."""
    assert bpy.ops.part.assemble(**{"library": "Kit", "match": "exact"} | keywords) == {"FINISHED"}
    return list(bpy.data.collections[f"{name} Assembly"].objects)


def start(addon, **settings):
    """A job that has begun, as the button leaves it."""
    settings = addon.core.Settings(**{"match": "exact"} | settings)
    return addon.backend.job.SceneJob(bpy.context, bpy.data.collections["Kit"], settings)


def wait(job):
    deadline = time.monotonic() + 300
    while not job.poll():
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return job


def assert_same_surface(result, expected, tolerance=1e-3):
    """`result` shows the triangles `expected`, each once."""
    shown = triangles(result)
    assert len(shown) == len(expected) > 0
    for a, b in ((shown, expected), (expected, shown)):
        assert KDTree(a.mean(axis=1)).query(b.mean(axis=1))[0].max() < tolerance


def node_modifier(obj, *node_types):
    """Pass the object's geometry through one node of each type. Returns the tree and those nodes."""
    tree = bpy.data.node_groups.new("Nodes", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    nodes = [tree.nodes.new(kind) for kind in ("NodeGroupInput", *node_types, "NodeGroupOutput")]
    for number, node in enumerate(nodes[1:]):
        tree.links.new(nodes[number].outputs[0], node.inputs[0])
    obj.modifiers.new("Nodes", "NODES").node_group = tree
    return tree, nodes[1:-1]


def inventory():
    """The names of everything that a job could leave behind."""
    kinds = (bpy.data.objects, bpy.data.meshes, bpy.data.collections, bpy.data.node_groups)
    return [set(kind.keys()) for kind in kinds]


def reopen(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    bpy.ops.wm.open_mainfile(filepath=str(path))
