"""The paper's segmentation-enhanced optimisation (section 3.3, Eq. 10), as published.

Two things the paper leaves open are read as follows. The masks of L_SA are the argmax of the logits S,
so S learns from L_AS alone. And since a branch turns every part by the same one of the 24 turns, "the
lowest final loss" is taken part by part, from each part's own Chamfer term: otherwise the 23 other
branches could only win if all parts were wrong in the same way.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import roma
import torch
from scipy.spatial import cKDTree
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from part_core.geometry.poses import TURNS, join
from part_core.geometry.threads import threaded_map
from part_core.progress import Progress, silent

SHAPE_WEIGHT = SA_WEIGHT = 10.0
AS_WEIGHT = 0.1
LEARNING_RATE = 0.1
STEPS = 250
FIRST_LOGIT = 5.0  # confidence of masks that come from the nearest part
APART = 1e3  # in units of the shape; keeps sets that share one search apart
LOST = 4.0  # stands for the Chamfer term of a part whose mask is empty, so that such a branch loses
GPU_PAIRS = 2**28  # distances held at once


class Losses(NamedTuple):
    """Eq. 10's terms for each of B branches."""

    shape: Tensor  # (B,)
    parts: Tensor  # (B, K), whose mean is L_SA
    segmentation: Tensor  # (B,)

    def total(self) -> Tensor:
        return SHAPE_WEIGHT * self.shape + SA_WEIGHT * self.parts.mean(1) + AS_WEIGHT * self.segmentation


@dataclass(frozen=True, eq=False)
class Optimum:
    pose: np.ndarray  # (K, 3, 4)
    labels: np.ndarray  # (N,) each target point's part


def optimise(
    parts: np.ndarray,
    pose: np.ndarray,
    target: np.ndarray,
    logits: np.ndarray | None = None,
    device: str = "cpu",
    progress: Progress = silent,
    steps: int = STEPS,
) -> Optimum:
    """Refine (K, 3, 4) poses of (K, P, 3) canonical points against (N, 3) points of about unit radius.

    Without (N, K) `logits`, the first masks come from the nearest part.
    """
    points, goal, first, turns = (
        torch.as_tensor(array, dtype=torch.float32, device=device) for array in (parts, target, pose, TURNS)
    )
    if logits is None:
        placed = points @ first[..., :3].mT + first[:, None, :, 3]
        nearest = nearest_points(goal[None], placed.flatten(0, 1)[None])[0] // points.shape[1]
        scores = FIRST_LOGIT * one_hot(nearest, len(points)).float()
    else:
        scores = torch.as_tensor(logits, dtype=torch.float32, device=device)
    quaternion = roma.rotmat_to_unitquat(first[..., :3] @ turns[:, None])  # (B, K, 4)
    translation, scores = first[..., 3].repeat(len(turns), 1, 1), scores.repeat(len(turns), 1, 1)
    variables = [variable.requires_grad_() for variable in (quaternion, translation, scores)]

    def rotation() -> Tensor:
        return roma.unitquat_to_rotmat(roma.quat_normalize(quaternion))

    def current() -> Losses:
        return losses(points @ rotation().mT + translation[:, :, None], goal, scores)

    optimiser = torch.optim.AdamW(variables, lr=LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for step in range(steps):
        progress("Optimising poses", step / steps)
        optimiser.zero_grad()
        with _ordered_sums(goal.is_cuda):
            current().total().sum().backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        final, part = current(), torch.arange(len(points), device=device)
        branch = final.parts.argmin(0)
        best = join(rotation()[branch, part].cpu().numpy(), translation[branch, part].cpu().numpy())
        return Optimum(best, scores[final.total().argmin()].argmax(1).cpu().numpy())


@contextmanager
def _ordered_sums(is_needed: bool) -> Iterator[None]:
    """On CUDA the gradients of points that share a partner are otherwise added atomically, in any order."""
    before = torch.get_deterministic_debug_mode()
    torch.set_deterministic_debug_mode(max(before, int(is_needed)))  # 1 only warns where torch cannot comply
    try:
        yield
    finally:
        torch.set_deterministic_debug_mode(before)


def losses(placed: Tensor, target: Tensor, logits: Tensor) -> Losses:
    """For (B, K, P, 3) posed parts, (N, 3) target points and (B, N, K) logits. Distances are squared."""
    branches, count, size, _ = placed.shape
    union, goal = placed.flatten(1, 2), target.expand(branches, -1, -1)
    to_union, induced = _squared_gaps(goal, union)
    shape = to_union.mean(1) + _squared_gaps(union, goal)[0].mean(1)

    # A fourth coordinate makes one search find each point's partner within its own part or mask.
    label = logits.argmax(2)
    own = torch.arange(count, device=placed.device).repeat_interleave(size).expand(branches, -1)
    tagged_union, tagged_goal = (
        torch.cat([p, APART * tag[..., None]], 2) for p, tag in ((union, own), (goal, label))
    )
    masks = one_hot(label, count).float()  # (B, N, K)
    sizes = masks.sum(1)
    to_mask = _squared_gaps(tagged_union, tagged_goal)[0].view(branches, count, size).mean(2)
    to_part = (_squared_gaps(tagged_goal, tagged_union)[0][..., None] * masks).sum(1) / sizes.clamp(min=1)
    parts = torch.where(sizes > 0, to_mask + to_part, LOST)
    return Losses(shape, parts, cross_entropy(logits.mT, induced // size, reduction="none").mean(1))


def _squared_gaps(points: Tensor, others: Tensor) -> tuple[Tensor, Tensor]:
    index = nearest_points(points, others)
    return (points - others.take_along_dim(index[..., None], 1)).square().sum(2), index


@torch.no_grad()
def nearest_points(points: Tensor, others: Tensor) -> Tensor:
    """(B, N) index into (B, M, D) `others` for each of (B, N, D) `points`."""
    if points.is_cuda:
        return nearest_by_all_pairs(points, others)
    pairs = zip(points.detach().numpy(), others.detach().numpy(), strict=True)
    return torch.from_numpy(np.stack(list(threaded_map(_nearest_by_tree, pairs))))


def _nearest_by_tree(pair: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    points, others = pair
    return cKDTree(others, balanced_tree=False).query(points)[1]  # quicker to build, and it is used once


def nearest_by_all_pairs(points: Tensor, others: Tensor) -> Tensor:
    """In float64, since the expanded squares of `cdist` would drown small gaps beside APART."""
    rows = max(GPU_PAIRS // others[..., 0].numel(), 1)
    return torch.cat(
        [torch.cdist(some.double(), others.double()).argmin(2) for some in points.split(rows, 1)], 1
    )
