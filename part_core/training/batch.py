"""Specimens as tensors. Distractors come from the batch itself, so that each part is encoded once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor, nn

from part_core.paper.network.architecture import Architecture
from part_core.paper.network.grids import Grids
from part_core.paper.network.inputs import Clouds, part_grids, part_sizes
from part_core.paper.network.model import Network, Output
from part_core.training.specimen import Specimen
from part_core.training.targets import STRAY

SMALL_BIAS = 0.85  # 0 would draw points evenly, and 1 as many from every instance
SAME_SIZE = 0.01  # a distractor all of whose log sizes are this near a true part's is its duplicate


class Answers(NamedTuple):
    """The truth of B targets, padded to K instances, with libraries of M parts."""

    valid: Tensor  # (B, K)
    slot: Tensor  # (B, K) each instance's place in its library
    translation: Tensor  # (B, K, 3)
    quaternion: Tensor  # (B, K, 4)
    symmetries: Tensor  # (B, K, G)
    labels: Tensor  # (B, S) each point's instance, or STRAY
    shares: Tensor  # (B, S) of the cloud that each point stands for
    samples: Tensor  # (B, M, P, 3) canonical points of the library


class Batch(NamedTuple):
    clouds: Clouds
    parts: Grids  # of all the batch's parts
    sizes: Tensor  # (all, 6)
    library: Tensor  # (B, M) indices into those
    answers: Answers

    @classmethod
    def of(
        cls,
        specimens: Sequence[Specimen],
        lenders: Sequence[Specimen],
        architecture: Architecture,
        library_size: int,
        points: int,
        rng: np.random.Generator,
    ) -> "Batch":
        """`lenders` add distractors. The losses are taken at `points` points of each target."""
        everyone = [*specimens, *lenders]
        samples, half = (
            np.concatenate([s.samples for s in everyone]),
            np.concatenate([s.half for s in everyone]),
        )
        sizes = part_sizes(samples, half)
        starts = np.cumsum([0, *(len(s.half) for s in specimens)])
        library = np.stack(
            [
                _library(np.arange(*starts[i : i + 2]), sizes.numpy(), library_size, rng)
                for i in range(len(specimens))
            ]
        )
        orders, shares = zip(*(_loss_points(s.labels, points, rng) for s in specimens), strict=True)
        clouds = Clouds.of(
            [s.points.take(order, 0) for s, order in zip(specimens, orders, strict=True)],
            np.stack(shares),
            architecture,
        )

        def padded(arrays: list[np.ndarray], dtype: torch.dtype) -> Tensor:
            return nn.utils.rnn.pad_sequence([torch.tensor(a, dtype=dtype) for a in arrays], batch_first=True)

        answers = Answers(
            padded([np.ones(len(s.part)) for s in specimens], torch.bool),
            padded([s.part for s in specimens], torch.int64),
            padded([s.pose[..., 3] for s in specimens], torch.float32),
            padded([Rotation.from_matrix(s.pose[..., :3]).as_quat() for s in specimens], torch.float32),
            padded([s.symmetries[s.part] for s in specimens], torch.bool),
            padded(
                [s.labels[order[:points]] for s, order in zip(specimens, orders, strict=True)], torch.int64
            ),
            clouds.shares,
            torch.from_numpy(samples[library]),
        )
        return cls(clouds, part_grids(samples, half, architecture), sizes, torch.from_numpy(library), answers)


class BatchNetwork(nn.Module):
    """Both encoders in one call, as DistributedDataParallel needs."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Batch) -> Output:
        features = self.network.encode_parts(batch.parts)
        return self.network(batch.clouds, features[batch.library], batch.sizes[batch.library])


def _library(own: np.ndarray, sizes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Own parts first, as the network cannot see order. Distractors repeat only if there are too few."""
    others = np.flatnonzero((np.abs(sizes[:, None] - sizes[own]).max(2) > SAME_SIZE).all(1))
    return np.concatenate([own, np.resize(rng.permutation(others if len(others) else own), count - len(own))])


def _loss_points(labels: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """An order of the points, and the share of the cloud for which each of its first `count` stands.

    The second half of those favours small instances. The first is even, since anchors are picked there.
    """
    sizes, even = np.bincount(labels + 1), (count + 1) // 2
    order = rng.permutation(len(labels))
    rest = labels[order[even:]]
    rate = np.where(rest == STRAY, sizes.max(), sizes[rest + 1]) ** -SMALL_BIAS
    order[even:] = order[even:][np.argpartition(rng.standard_exponential(len(rest)) / rate, count - even - 1)]
    picked = labels[order[:count]] + 1
    shares = sizes[picked] / np.bincount(picked)[picked]
    return order, shares / shares.sum()
