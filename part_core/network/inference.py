"""One pass of the network over one target, from plain arrays to plain arrays."""

from dataclasses import dataclass

import numpy as np
import roma
import torch
from torch import Tensor

from part_core.geometry import poses
from part_core.network.frame import square_frame
from part_core.network.inputs import POINTS, Clouds, part_grids, part_sizes, to_device
from part_core.network.model import Network
from part_core.shape import Up

LEAST_POINTS = 768  # fewer are repeated up to this many, as in training


@dataclass(frozen=True, eq=False)
class Prediction:
    """For N queries, M parts and the target's first S points."""

    retrieval: np.ndarray  # (N, M + 1) log-probabilities, the empty class last
    pose: np.ndarray  # (N, 3, 4) from a part's canonical frame to the target
    segmentation: np.ndarray  # (N, S) log-probabilities over the queries
    to_parts: np.ndarray  # (N, M) the last layer's attention
    to_points: np.ndarray  # (N, S) the same, to each point's token


@dataclass(frozen=True, eq=False)
class Predictor:
    """A network with a library of M parts."""

    network: Network
    features: np.ndarray  # (M, D) of `part_feature`
    samples: np.ndarray  # (M, P, 3)
    half: np.ndarray  # (M, 3)

    @torch.inference_mode()
    def predict(
        self,
        points: np.ndarray,
        segmented: int,
        up: Up,
        quarter_turns: int = 0,
        whole: np.ndarray | None = None,
    ) -> Prediction:
        """`points` are in random order. The first POINTS are read, and `segmented` of those get masks.

        If they are only a remainder, the `whole` target sets the frame.
        """
        frame, radius = square_frame(points[:POINTS] if whole is None else whole, up, quarter_turns)
        cloud, architecture = poses.apply(frame, points[:POINTS]) / radius, self.network.architecture
        count = max(segmented, LEAST_POINTS)
        cloud = np.resize(cloud, (max(len(cloud), count), 3))
        clouds = Clouds.of([cloud], np.full((1, count), 1 / count), architecture)
        inputs = (
            clouds,
            torch.from_numpy(self.features)[None],
            part_sizes(self.samples / radius, self.half / radius)[None],
        )
        output = self.network(*to_device(inputs, _device(self.network)), watch=True)
        token = np.arange(segmented)
        for level in clouds.grids.levels[: architecture.memory_level + 1]:
            token = level.holder.numpy()[token]
        pose = poses.join(
            _array(roma.unitquat_to_rotmat(output.quaternion)), radius * _array(output.translation)
        )
        to_parts, to_tokens = map(_array, output.attention)
        return Prediction(
            _array(output.retrieval.log_softmax(2)),
            poses.compose(poses.invert(frame), pose).astype(np.float32),
            _array(output.segmentation)[:, :segmented],
            to_parts,
            to_tokens[:, token],
        )


@torch.inference_mode()
def part_feature(network: Network, samples: np.ndarray, half: np.ndarray) -> np.ndarray:
    """(D,) for one part. Alone, because other parts in a batch would change its last digits."""
    grids = part_grids(samples[None], half[None], network.architecture)
    return _array(network.encode_parts(to_device(grids, _device(network))))


def _device(network: Network) -> torch.device:
    return next(network.parameters()).device


def _array(batch_of_one: Tensor) -> np.ndarray:
    return batch_of_one[0].cpu().numpy()
