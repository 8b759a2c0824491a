"""What the network takes, made from plain arrays. Lengths are in radii of the target, and Z is up."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from part_core.paper.network.architecture import Architecture
from part_core.paper.network.grids import Grids
from part_core.paper.network.moments import BLUR

POINTS = 10_000  # of a target
_Nested = TypeVar("_Nested")


class Clouds(NamedTuple):
    """B targets, of each of which the first S points are segmented."""

    grids: Grids
    points: Tensor  # (B, S, 3)
    shares: Tensor  # (B, S) of the cloud that each of those stands for

    @classmethod
    def of(cls, clouds: Sequence[np.ndarray], shares: np.ndarray, architecture: Architecture) -> "Clouds":
        kept = shares.shape[1]
        points = np.stack([cloud[:kept] for cloud in clouds], dtype=np.float32)
        grids = Grids.of(clouds, architecture.target, kept)
        return cls(grids, torch.from_numpy(points), torch.from_numpy(shares.astype(np.float32)))


def part_grids(samples: np.ndarray, half: np.ndarray, architecture: Architecture) -> Grids:
    """For (M, P, 3) canonical points and (M, 3) half sides. Size is taken out, so features can be cached."""
    return Grids.of(list(samples / half[:, :1, None]), architecture.parts)


def part_lengths(samples: np.ndarray, half: np.ndarray) -> np.ndarray:
    """(M, 6): the spreads along the principal axes, and the box's half sides."""
    centred = samples - samples.mean(1, keepdims=True)
    variances = np.linalg.eigvalsh(centred.swapaxes(1, 2) @ centred / samples.shape[1])
    return np.hstack([np.sqrt(np.maximum(variances, 0)), half])


def log_sizes(lengths: np.ndarray) -> Tensor:
    """`part_lengths` as `Moments.sizes` gives them for a mask."""
    return torch.from_numpy(np.log(lengths**2 + BLUR**2).astype(np.float32) / 2)


def part_sizes(samples: np.ndarray, half: np.ndarray) -> Tensor:
    return log_sizes(part_lengths(samples, half))


def to_device(nested: _Nested, device: str | torch.device) -> _Nested:
    """Move every tensor of nested tuples."""
    moved: Any = nested
    if isinstance(nested, Tensor):
        moved = nested.to(device, non_blocking=True)
    elif isinstance(nested, tuple | list):
        moved = getattr(nested, "_make", tuple)(to_device(item, device) for item in nested)
    return moved
