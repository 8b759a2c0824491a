"""What no part explains, as a file in the target's coordinates and with the target's look."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from part_core.formats.mesh_out import as_obj, as_ply
from part_core.formats.raw_mesh import Layers, RawMesh
from part_core.formats.read import read_layered, side_files
from part_core.shape import Shape

_SUFFIXES = {".glb": ".glb", ".gltf": ".glb", ".obj": ".obj"}
_BATCH = 1 << 16  # faces whose corners are held at once


def remainder_suffix(source: Path) -> str:
    return _SUFFIXES.get(source.suffix.lower(), ".ply")


def encode_remainder(source: Path, target: Shape, indices: np.ndarray, folder: Path) -> bytes | None:
    """A file for `folder`, or None if nothing is left. `target` is the shape that was read from `source`."""
    if not (len(indices) if target.is_cloud else _has_area(target, indices)):
        return None
    if remainder_suffix(source) == ".glb":
        from part_core.formats.gltf_cut import cut

        return cut(source, indices, target.is_cloud)
    left, links = (
        list(_cut(read_layered(source), indices)),
        [link(file, folder) for file in side_files(source)],
    )
    if remainder_suffix(source) == ".obj":
        return as_obj(left, links)
    if len(left) > 1:  # the solids of a text STL, which have no layers
        whole = target.only(indices)
        left = [(RawMesh("", whole.vertices, whole.faces), Layers({}, {}))]
    return as_ply(*left[0], links if len(links) == 1 else ())  # which face has which of several is not read


def _cut(objects: Sequence[tuple[RawMesh, Layers]], indices: np.ndarray) -> Iterator[tuple[RawMesh, Layers]]:
    """What each keeps of the faces, or the points, that `indices` count through them all."""
    start, indices = 0, np.sort(indices)
    for mesh, layers in objects:
        count = len(mesh.faces) or len(mesh.vertices)
        own = indices[slice(*np.searchsorted(indices, (start, start + count)))] - start
        start += count
        if len(own):
            yield _only(mesh, layers, own)


def _only(mesh: RawMesh, layers: Layers, indices: np.ndarray) -> tuple[RawMesh, Layers]:
    if not len(mesh.faces):
        at_points = {name: values[indices] for name, values in layers.vertex.items()}
        return mesh._replace(vertices=mesh.vertices[indices]), Layers(at_points, {})
    used, faces = np.unique(mesh.faces[indices], return_inverse=True)
    return mesh._replace(
        vertices=mesh.vertices[used],
        faces=faces.reshape(-1, 3),
        material=np.broadcast_to(mesh.material, len(mesh.faces))[indices],
        uv=None if mesh.uv is None else mesh.uv[indices],
    ), Layers(
        {name: values[used] for name, values in layers.vertex.items()},
        {name: values[indices] for name, values in layers.face.items()},
        None if layers.normals is None else layers.normals[indices],
    )


def link(file: Path, folder: Path) -> str:
    """The name by which a file in `folder` finds `file`."""
    file, folder = file.parent.resolve() / file.name, folder.resolve()
    return Path(os.path.relpath(file, folder) if file.drive == folder.drive else file).as_posix()


def _has_area(target: Shape, indices: np.ndarray) -> bool:
    for start in range(0, len(indices), _BATCH):
        a, b, c = target.vertices[target.faces[indices[start : start + _BATCH]].T]
        if np.cross(b - a, c - a).any():
            return True
    return False
