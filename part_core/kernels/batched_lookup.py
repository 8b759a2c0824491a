"""Nearest-surface look-ups for many points at once in torch, from which the batched kernels are built."""

import weakref
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from part_core.geometry import triangles
from part_core.kernels.interface import (
    BACK,
    FLATNESS,
    FRONT,
    FULL,
    NORMAL,
    POINT,
    RADIUS,
    SHELL,
    TINY,
    Field,
    Parts,
)

_RESIDENT: dict[tuple[int, str], Tensor] = {}


def resident(array: np.ndarray, device: str) -> Tensor:
    """A copy that stays on the device while the array lives, so that a library's tables cross once."""
    key = id(array), device
    if key not in _RESIDENT:
        _RESIDENT[key] = torch.tensor(array, device=device)
        weakref.finalize(array, _RESIDENT.pop, key, None)
    return _RESIDENT[key]


def dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(-1)


class Hit(NamedTuple):
    surfel: Tensor
    distance: Tensor
    direction: Tensor  # away from the surfel
    free_space: Tensor


class DeviceField:
    """A Field on a device. Points are (..., 3)."""

    def __init__(self, field: Field, device: str) -> None:
        self.surfels, self.origin = (torch.as_tensor(a, device=device) for a in (field.surfels, field.origin))
        grids = field.nearest, field.free_space, field.clearance
        self.nearest, self.free_space, self.clearance = (
            torch.as_tensor(g, device=device).ravel() for g in grids
        )
        _, ny, nz = field.nearest.shape
        self.last = torch.tensor(field.nearest.shape, device=device) - 1
        self.strides = torch.tensor([ny * nz, nz, 1], device=device)
        self.cell, self.area, self.slack = float(field.cell), float(field.area), float(field.slack)

    def node_of(self, points: Tensor) -> Tensor:
        at = ((points - self.origin) / self.cell + 0.5).clamp(min=0).minimum(self.last)
        return dot(at.long(), self.strides)

    def agreement(self, surfel: Tensor, normals: Tensor) -> Tensor:
        cosine = dot(normals, self.surfels[surfel, NORMAL : NORMAL + 3])
        return 1 - self.surfels[surfel, FLATNESS] * (2 * (1 - cosine**2)).clamp(0, 1)

    def hit(self, points: Tensor) -> Hit:
        node = self.node_of(points)
        surfel = self.nearest[node].long()
        row = self.surfels[surfel]
        normal, radius = row[..., NORMAL : NORMAL + 3], row[..., RADIUS, None]
        offset = points - row[..., POINT : POINT + 3]
        height = dot(offset, normal)[..., None]
        sideways = offset - height * normal
        reach = sideways.norm(dim=-1, keepdim=True)
        beyond = reach > radius * (1 + TINY)
        offset = height * normal + torch.where(beyond, sideways * (1 - radius / reach), 0)
        distance = offset.norm(dim=-1, keepdim=True)
        direction = torch.where(beyond, offset / distance, torch.where(height >= 0, normal, -normal))
        side = torch.where(height[..., 0] >= 0, row[..., FRONT], row[..., BACK])
        state = self.free_space[node]
        return Hit(surfel, distance[..., 0], direction, torch.where(state == SHELL, side, state / FULL))


class DeviceParts:
    """Parts on a device."""

    def __init__(self, parts: Parts, device: str) -> None:
        tensors = (resident(array, device) for array in parts)
        self.samples, self.normals, self.area, self.half, *trees = tensors
        self.triangles, self.first_triangle, self.boxes, self.first_box = trees
        self.depth = int((parts.first_box[1:] - parts.first_box[:-1]).max()).bit_length() - 2

    def nearest(self, part: Tensor, points: Tensor, reach: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Of (Q,) parts and (Q, 3) points in their frames: the indices of those within their `reach`, each
        point less its nearest point, and the normal there. All trees are walked together, level by level."""
        leaves = (self.first_box[part + 1] - self.first_box[part]) // 2
        first, count = self.first_triangle[part], self.first_triangle[part + 1] - self.first_triangle[part]
        query = torch.arange(len(part), device=part.device)
        node, least = torch.ones_like(query), reach**2
        for _ in range(self.depth):
            inner = node < leaves[query]
            query, node = (
                torch.cat([query, query[inner]]),
                torch.cat([node << inner.long(), 2 * node[inner] + 1]),
            )
            box, at = self.boxes[self.first_box[part[query]] + node], points[query]
            gap = torch.maximum(box[:, :3] - at, at - box[:, 3:]).clamp(min=0).square().sum(1)
            # Any triangle under a node bounds the distance from above; the middle one is typical.
            width = 1 << node.float().log2().long()
            middle = first[query] + (2 * (node - width) + 1) * count[query] // (2 * width)
            least.scatter_reduce_(0, query, self._offsets(middle, at).square().sum(1), "amin")
            near = (gap.sqrt() <= least[query].sqrt() + 10 * TINY * reach[query]).nonzero()[:, 0]
            query, node = query[near], node[near]

        rank = node - leaves[query]
        start, stop = (first[query] + (rank + k) * count[query] // leaves[query] for k in (0, 1))
        slots = torch.arange(triangles.LEAF_SIZE, device=part.device)
        face = (start[:, None] + slots).minimum(stop[:, None] - 1).ravel()
        query = query.repeat_interleave(triangles.LEAF_SIZE)
        offset = self._offsets(face, points[query])
        squared = offset.square().sum(1)
        least = torch.full_like(least, torch.inf).scatter_reduce_(0, query, squared, "amin")
        rows = ((squared == least[query]) & (squared < reach[query] ** 2)).nonzero()[:, 0]
        winner = torch.full_like(part, -1).scatter_reduce_(0, query[rows], rows, "amax")
        found = (winner >= 0).nonzero()[:, 0]
        return found, offset[winner[found]], self.triangles[face[winner[found]], triangles.NORMAL :]

    def _offsets(self, face: Tensor, points: Tensor) -> Tensor:
        corner, b, c, normal = self.triangles[face].split(3, dim=1)
        offset = points - corner
        bb, bc, cc, ob, oc = dot(b, b), dot(b, c), dot(c, c), dot(offset, b), dot(offset, c)
        u, v = cc * ob - bc * oc, bb * oc - bc * ob
        above = (u >= 0) & (v >= 0) & (u + v < bb * cc - bc * bc)
        starts, edges = torch.stack([offset, offset, offset - b], 1), torch.stack([b, c, c - b], 1)
        along = (dot(starts, edges) / dot(edges, edges)).nan_to_num(0).clamp(0, 1)
        sides = starts - edges * along[..., None]
        side = sides.take_along_dim(dot(sides, sides).argmin(1)[:, None, None], 1)[:, 0]
        return torch.where(above[:, None], normal * dot(offset, normal)[:, None], side)
