"""What no part explains, as a file in the target's coordinates and with the target's look."""

import os
from pathlib import Path

import numpy as np

from part_core.formats.mesh_out import as_obj, as_ply
from part_core.formats.raw_mesh import RawMesh
from part_core.formats.read import side_files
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
    if target.is_cloud:  # one point is no Shape
        mesh = RawMesh("", target.vertices[indices], target.faces)
    else:
        left = target.only(indices)
        mesh = RawMesh("", left.vertices, left.faces, "", left.materials, left.material, left.uv)
    links = [link(file, folder) for file in side_files(source)]
    if remainder_suffix(source) == ".obj":
        return as_obj(mesh, links)
    return as_ply(mesh, links if len(links) == 1 else ())  # which face has which of several is not read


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
