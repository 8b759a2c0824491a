"""Which objects of a one-file library are its parts."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from part_core.formats.raw_mesh import RawMesh

TOUCH = 0.01  # of the usual object's size: boxes that lie no further apart touch
JURY = 1000  # objects by which a layout is judged


def kit_objects(meshes: Sequence[RawMesh], path: Path, warn: bool) -> dict[str, list[RawMesh]]:
    """The roots by name. Sites and converters hang a whole kit from one root, which is then looked into."""
    roots = _grouped(meshes, lambda mesh: mesh.root or path.stem)
    levels = zip(*(mesh.lineage for mesh in meshes), strict=False)
    depth = sum(len(set(names)) == 1 for names in levels)  # names are unique, so lineages part only once
    if len(roots) > 1 or any(len(mesh.lineage) <= depth for mesh in meshes):
        return roots
    children = _grouped(meshes, lambda mesh: mesh.lineage[depth])
    is_kit = _lie_apart(list(children.values())[:JURY])
    if warn:
        reading = (
            "lie apart, so each is a part" if is_kit else "touch or overlap, so together they are one part"
        )
        message = "warning: %s: its %d objects hang from the one root %s. They %s"
        logging.getLogger(__name__).warning(message, path, len(children), *roots, reading)
    return children if is_kit else roots


def _grouped(meshes: Sequence[RawMesh], name: Callable[[RawMesh], str]) -> dict[str, list[RawMesh]]:
    groups = defaultdict(list)
    for mesh in meshes:
        groups[name(mesh)].append(mesh)
    return groups


def _lie_apart(objects: Sequence[Sequence[RawMesh]]) -> bool:
    """The parts of a kit are laid out side by side. Most of those of one thing hold together."""
    from scipy.sparse.csgraph import connected_components  # slow to import

    low = np.array([np.min([mesh.vertices.min(0) for mesh in own], 0) for own in objects])
    high = np.array([np.max([mesh.vertices.max(0) for mesh in own], 0) for own in objects])
    reaches = (low[:, None] <= high + TOUCH * np.median((high - low).max(1))).all(2)
    return bool(np.bincount(connected_components(reaches & reaches.T)[1]).max() <= len(objects) / 2)
