"""A batch of clouds as tokens on ever coarser grids, with every index that the backbone needs.

The grids' origin and the patches do not depend on the batch, so a cloud gets the same features in any.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from part_core.geometry.compiled import compiled
from part_core.paper.network import cells
from part_core.paper.network.architecture import Backbone
from part_core.paper.network.curves import CURVES, codes
from part_core.paper.network.links import Links

REACH = 1.4  # of the grids from the origin; a point beyond it joins the outermost cell
OFFSETS = np.array(list(product((-1, 0, 1), repeat=3)))
# (27, taps): the taps to which each neighbour adds. Opposite taps stand at opposite ends.
ALL_TAPS = np.eye(len(OFFSETS), dtype=bool)
SIDE_TAPS = np.column_stack([OFFSETS < 0, ~OFFSETS.any(1), OFFSETS[:, ::-1] > 0])


class Groups(NamedTuple):
    """Tokens in G groups of equal length L, none of which mixes clouds."""

    links: Links
    valid: Tensor  # (G, L) false for padding

    def gather(self, tokens: Tensor) -> Tensor:
        return self.links(tokens).unflatten(0, self.valid.shape)

    def scatter(self, grouped: Tensor) -> Tensor:
        return self.links.reversed()(grouped.flatten(0, 1))


class Level(NamedTuple):
    """The T occupied cells of one grid, cloud after cloud."""

    centres: Tensor  # (T, 3) mean of each cell's points
    taps: Links  # T tokens to T * taps sums of neighbours
    patches: tuple[Groups, ...]  # along each curve
    clouds: Groups  # one group a cloud
    holder: Tensor  # for each token of the next finer grid, or each point, its token here
    unpool: Links  # the same as an operation


class Grids(NamedTuple):
    inputs: Tensor  # (T, cells.CELL_INPUTS) of the finest grid
    levels: tuple[Level, ...]
    point_inputs: Tensor  # (B, S, cells.POINT_INPUTS)

    @classmethod
    def of(cls, clouds: Sequence[np.ndarray], backbone: Backbone, kept: int = 0) -> "Grids":
        """Every point shapes the tokens, and the first `kept` of each cloud can get features back."""
        points = np.concatenate(clouds, dtype=np.float32)
        sizes = [len(cloud) for cloud in clouds]
        owner = np.repeat(np.arange(len(clouds)), sizes)
        reach = int(np.ceil(REACH / backbone.cell))
        at = np.clip(points / np.float32(backbone.cell) + np.float32(reach + 0.5), 0, 2 * reach + 0.999)
        holder, occupied, owner = _occupied(at.astype(np.int64), owner, 2 * reach + 1)
        inputs, centres = cells.describe(points, at, holder, len(occupied))
        first = (np.cumsum([0, *sizes[:-1]])[:, None] + np.arange(kept)).ravel()
        holder = holder[first]
        point_inputs = cells.describe_points(at[first], holder, inputs)

        taps, levels = ALL_TAPS if backbone.full_kernel else SIDE_TAPS, []
        for depth, patch in enumerate(backbone.patches):
            side = (2 * reach >> depth) + 1
            if depth:  # halving the coordinates is `code >> 3` on every curve
                holder, occupied, owner = _occupied(occupied >> 1, owner, side)
                sums = np.column_stack([np.bincount(holder, column) for column in centres.T])
                centres = (sums / np.bincount(holder)[:, None]).astype(np.float32)
            count, bits = len(occupied), side.bit_length()
            orders = [np.argsort(owner << 3 * bits | codes(occupied, c, bits)) for c in range(CURVES)]
            levels.append(
                Level(
                    torch.from_numpy(centres),
                    Links(*map(torch.from_numpy, _neighbours(occupied, owner, side, taps))),
                    tuple(_groups(order, owner, patch) for order in orders),
                    _groups(np.arange(count), owner, np.bincount(owner).max()),
                    torch.from_numpy(holder),
                    Links.picking(holder, count),
                )
            )
        shape = len(clouds), kept, cells.POINT_INPUTS
        return cls(torch.from_numpy(inputs), tuple(levels), torch.from_numpy(point_inputs).view(shape))


def _groups(order: np.ndarray, owner: np.ndarray, length: int) -> Groups:
    counts = np.bincount(owner)
    padding = -counts % length
    slot = np.arange(len(order)) + (np.cumsum(padding) - padding)[owner]
    valid = np.zeros(len(order) + padding.sum(), bool)
    valid[slot] = True
    return Groups(
        Links.between(slot, order, len(valid), len(order)), torch.from_numpy(valid).view(-1, length)
    )


@compiled
def _occupied(at: np.ndarray, owner: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's token, and each token's cell and cloud."""
    table = np.full((side, side, side), -1, np.int32)
    holder, first = np.empty(len(at), np.int64), np.empty(len(at), np.int64)
    count = cloud_start = 0
    for i in range(len(at)):
        if i and owner[i] != owner[i - 1]:
            cloud_start = count
        cell = at[i, 0], at[i, 1], at[i, 2]
        if table[cell] < cloud_start:
            table[cell], first[count] = count, i
            count += 1
        holder[i] = table[cell]
    return holder, at[first[:count]], owner[first[:count]]


@compiled
def _neighbours(at: np.ndarray, owner: np.ndarray, side: int, taps: np.ndarray) -> tuple[np.ndarray, ...]:
    """The lists of `Level.taps`. The way back is the same neighbours under the opposite taps."""
    side, width = side + 2, taps.shape[1]
    table, place = (
        np.full(side**3, -1, np.int32),
        ((at[:, 0] + 1) * side + at[:, 1] + 1) * side + at[:, 2] + 1,
    )
    tap, neighbour = np.nonzero(taps.T)
    steps = ((OFFSETS[:, 0] * side + OFFSETS[:, 1]) * side + OFFSETS[:, 2])[neighbour]
    sources, back = np.empty(len(at) * len(tap) + 1, np.int32), np.empty(len(at) * len(tap) + 1, np.int32)
    starts = np.zeros(len(at) * width + 1, np.int32)
    count = start = 0
    for stop in np.searchsorted(owner, np.arange(owner[-1] + 1), side="right"):
        for i in range(start, stop):
            table[place[i]] = i
        for i in range(start, stop):
            for k in range(len(tap)):
                other = table[np.uint64(place[i] + steps[k])]
                sources[np.uint64(count)], back[np.uint64(count)] = other, (other + 1) * width - 1 - tap[k]
                count += other >= start
                starts[np.uint64(i * width + tap[k] + 1)] = count
        start = stop
    return sources[:count], starts, back[:count], starts[::width].copy()
