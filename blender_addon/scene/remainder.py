"""Cuts what no part explains out of a target's pieces, with all that makes it look as it did."""

from dataclasses import replace

import numpy as np

from .geometry import Geometry, Layer, Material, PosedGeometry, palette_of

SLIVER = 1e-6  # share of a polygon's area that may count as explained while the polygon is still kept whole


def cut(pieces: list[PosedGeometry], left: np.ndarray, frame: np.ndarray) -> tuple[Geometry, list[Material]]:
    """The faces or points `left` of the pieces' Shape, in coordinates that `frame` takes to the world."""
    palette, left = palette_of(pieces), np.unique(left)
    starts = np.cumsum([0, *(len(p.geometry.triangles) or len(p.geometry.vertices) for p in pieces)])
    shares = np.split(left, np.searchsorted(left, starts[1:-1]))
    kept = []
    for piece, start, share in zip(pieces, starts, shares, strict=False):
        if len(share):
            is_own = np.array_equal(piece.matrix, frame)
            matrix = np.eye(4) if is_own else np.linalg.solve(frame, piece.matrix)
            geometry = replace(piece.geometry, slot=piece.material_indices(palette))
            only = _faces if len(geometry.triangles) else _points
            kept.append(_moved(only(geometry, share - start), matrix))
    return _joined(kept), list(palette)


def _points(cloud: Geometry, left: np.ndarray) -> Geometry:
    layers = {layer: values[left] for layer, values in cloud.layers.items() if layer.domain == "POINT"}
    return Geometry(cloud.vertices[left], layers)


def _faces(mesh: Geometry, left: np.ndarray) -> Geometry:
    """A polygon stays whole if no part explains any of it. Of the others, the triangles `left` stay."""
    polygon = mesh.polygon_of_triangles()
    is_whole = _is_unexplained(mesh, polygon, left)
    loose = left[~is_whole[polygon[left]]]
    corners = np.concatenate([np.flatnonzero(np.repeat(is_whole, mesh.sizes)), mesh.triangles[loose].ravel()])
    polygons = np.concatenate([np.flatnonzero(is_whole), polygon[loose]])
    is_used = np.zeros(len(mesh.vertices), bool)
    is_used[mesh.corners[corners]] = True
    renumbered, edges = np.cumsum(is_used) - 1, is_used[mesh.edges].all(axis=1)
    rows = {"POINT": is_used, "EDGE": edges, "FACE": polygons, "CORNER": corners}
    return replace(
        mesh,
        vertices=mesh.vertices[is_used],
        layers={layer: values[rows[layer.domain]] for layer, values in mesh.layers.items()},
        corners=renumbered[mesh.corners[corners]],
        sizes=np.concatenate([mesh.sizes[is_whole], np.full(len(loose), 3)]),
        slot=mesh.slot[polygons],
        triangles=mesh.triangles[:0],
        edges=renumbered[mesh.edges[edges]],
        normals=None if mesh.normals is None else mesh.normals[corners],
    )


def _is_unexplained(mesh: Geometry, polygon: np.ndarray, left: np.ndarray) -> np.ndarray:
    """(P,) by area, because a triangle without one is never among those left."""
    is_left, is_touched = np.zeros(len(polygon), bool), np.zeros(len(mesh.sizes), bool)
    is_left[left] = is_touched[polygon[left]] = True
    among = np.flatnonzero(is_touched[polygon])
    a, b, c = mesh.vertices[mesh.corners[mesh.triangles[among].T]].astype(np.float64)
    area = np.linalg.norm(np.cross(b - a, c - a), axis=1)
    total, explained = (
        np.bincount(polygon[among], w, len(mesh.sizes)) for w in (area, area * ~is_left[among])
    )
    return is_touched & (explained <= SLIVER * total)


def _moved(geometry: Geometry, matrix: np.ndarray) -> Geometry:
    if np.array_equal(matrix, np.eye(4)):
        return geometry
    linear, order = matrix[:3, :3], np.arange(len(geometry.corners))
    if np.linalg.det(linear) < 0:  # each polygon backwards from its first corner, which keeps its diagonals
        first = np.repeat(np.cumsum(geometry.sizes) - geometry.sizes, geometry.sizes)
        order = first + (first - order) % np.repeat(geometry.sizes, geometry.sizes)
    normals = geometry.normals
    if normals is not None:
        normals = normals[order] @ np.linalg.pinv(linear)
        normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), np.finfo(float).tiny)
    return replace(
        geometry,
        vertices=geometry.vertices @ linear.T + matrix[:3, 3],
        layers={
            key: rows[order] if key.domain == "CORNER" else rows for key, rows in geometry.layers.items()
        },
        corners=geometry.corners[order],
        normals=normals,
        texture_space=None,
    )


def _joined(kept: list[Geometry]) -> Geometry:
    if len(kept) == 1:
        return kept[0]
    uv = next((geometry.uv for geometry in kept if geometry.uv), None)
    colour = next((geometry.colour for geometry in kept if geometry.colour), None)
    # A mesh renders one UV map, so a piece that calls its own otherwise lends it to that one too.
    layers = [({uv: g.layers[g.uv]} if g.uv else {}) | g.layers for g in kept]
    starts = np.cumsum([0, *(len(geometry.vertices) for geometry in kept[:-1])])
    normals = [np.zeros((len(g.corners), 3)) if g.normals is None else g.normals for g in kept]
    examples = {layer: values for own in layers for layer, values in own.items()}
    return Geometry(
        vertices=np.concatenate([g.vertices for g in kept]),
        layers={
            layer: np.concatenate(
                [own.get(layer, _zeros(g, layer, like)) for g, own in zip(kept, layers, strict=True)]
            )
            for layer, like in examples.items()
        },
        corners=np.concatenate([g.corners + start for g, start in zip(kept, starts, strict=True)]),
        sizes=np.concatenate([g.sizes for g in kept]),
        slot=np.concatenate([g.slot for g in kept]),
        edges=np.concatenate([g.edges + start for g, start in zip(kept, starts, strict=True)]),
        normals=np.concatenate(normals) if any(g.normals is not None for g in kept) else None,
        uv=uv,
        colour=colour,
    )


def _zeros(geometry: Geometry, layer: Layer, like: np.ndarray) -> np.ndarray:
    rows = {
        "POINT": geometry.vertices,
        "EDGE": geometry.edges,
        "FACE": geometry.sizes,
        "CORNER": geometry.corners,
    }
    return np.zeros((len(rows[layer.domain]), like.shape[1]), like.dtype)
