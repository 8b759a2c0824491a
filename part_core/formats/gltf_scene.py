"""What the nodes of a glTF file draw, and where."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from part_core.formats.gltf_file import POINTS, TRIANGLE_FAN, TRIANGLE_STRIP, TRIANGLES, Document, Json
from part_core.limits import require


class Drawn(NamedTuple):
    """A primitive where one node puts it."""

    lineage: tuple[str, ...]  # the nodes' names, from its root down
    node: str
    matrix: np.ndarray  # (4, 4) primitive to scene
    primitive: Json


def drawn_in(document: Document) -> Iterator[Drawn]:
    """The triangles and points of the default scene, in the order of the shape's faces. No lines."""
    tree = document.tree
    names = _node_names(tree.get("nodes", []))

    def below(index: int, parent: np.ndarray, above: tuple[str, ...]) -> Iterator[Drawn]:
        node = tree["nodes"][index]
        matrix, lineage = parent @ _matrix(node), (*above, names[index])
        for name, pose in _instances(document, node, names[index], matrix):
            yield from (Drawn(lineage, name, pose, primitive) for primitive in _primitives(tree, node))
        for child in node.get("children", ()):
            yield from below(child, matrix, lineage)

    for root in _roots(tree):
        yield from below(root, np.eye(4), ())


def check_size(tree: Json) -> None:
    """From the JSON alone, since a small file can place a mesh any number of times."""

    @cache
    def below(index: int) -> Counter[str]:
        node = tree["nodes"][index]
        copies = max((tree["accessors"][at]["count"] for at in _instancing(node).values()), default=1)
        sizes = Counter(instances=copies if "mesh" in node else 0, nodes=1)
        for primitive in _primitives(tree, node):
            points = tree["accessors"][primitive["attributes"]["POSITION"]]["count"]
            corners = tree["accessors"][primitive["indices"]]["count"] if "indices" in primitive else points
            mode = primitive.get("mode", TRIANGLES)
            sizes["points"] += copies * min(points, corners)
            sizes["triangles"] += copies * {POINTS: 0, TRIANGLES: corners // 3}.get(mode, corners - 2)
        return sum(map(below, node.get("children", ())), sizes)

    try:
        total = sum(map(below, _roots(tree)), Counter[str]())
    except RecursionError as error:
        raise ValueError("a node contains itself, or nodes are nested hundreds deep") from error
    for kind in ("instances", "nodes", "triangles", "points"):
        require(kind, total[kind])


def _roots(tree: Json) -> list[int]:
    """Without a scene, every node that has no parent."""
    if tree.get("scenes"):
        return tree["scenes"][tree.get("scene", 0)].get("nodes", [])
    children = {child for node in tree.get("nodes", ()) for child in node.get("children", ())}
    return [index for index in range(len(tree.get("nodes", ()))) if index not in children]


def _primitives(tree: Json, node: Json) -> Iterator[Json]:
    for primitive in tree["meshes"][node["mesh"]]["primitives"] if "mesh" in node else ():
        is_line = primitive.get("mode", TRIANGLES) not in (POINTS, TRIANGLES, TRIANGLE_STRIP, TRIANGLE_FAN)
        if "POSITION" in primitive["attributes"] and not is_line:
            yield primitive


def _instancing(node: Json) -> dict[str, int]:
    """The accessors of EXT_mesh_gpu_instancing, by the names that a node has for the same."""
    attributes = node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}).get("attributes", {})
    return {
        name.lower(): at for name, at in attributes.items() if name in ("TRANSLATION", "ROTATION", "SCALE")
    }


def _instances(document: Document, node: Json, name: str, matrix: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """The name and the matrix of each copy of the node's mesh."""
    if not (columns := {key: document.floats(at) for key, at in _instancing(node).items()}):
        return [(name, matrix)]
    poses = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return [(f"{name}.{number}", matrix @ _matrix(pose)) for number, pose in enumerate(poses)]


def _node_names(nodes: list[Json]) -> list[str]:
    """A name that is taken gets `_1`, `_2` and so on. A node without a name has its number."""
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for index, node in enumerate(nodes):
        name = given = str(node.get("name") or index)
        while name in names:
            repeats[given] += 1
            name = f"{given}_{repeats[given]}"
        names[name] = None
    return list(names)


def _matrix(node: Json) -> np.ndarray:
    matrix = np.eye(4)
    if "rotation" in node:
        quaternion = np.array(node["rotation"], np.float64)
        x, y, z, w = quaternion / (np.linalg.norm(quaternion) or 1)
        cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
        matrix[:3, :3] += 2 * (w * cross + cross @ cross)
    matrix[:3, :3] *= node.get("scale", 1)
    matrix[:3, 3] = node.get("translation", 0)
    return np.array(node["matrix"], np.float64).reshape(4, 4).T @ matrix if "matrix" in node else matrix
