"""One pass of the network over one target, from plain arrays to plain arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from part_core.geometry import poses
from part_core.paper.network.frame import Frame
from part_core.paper.network.inputs import POINTS, Clouds, log_sizes, part_grids, to_device
from part_core.paper.network.model import Network

LEAST_POINTS = 768  # fewer are repeated up to this many, as in training


@dataclass(frozen=True, eq=False)
class Prediction:
    """For N queries, M parts and the target's first S points."""

    retrieval: np.ndarray  # (N, M + 1) log-probabilities, the empty class last
    pose: np.ndarray  # (N, 3, 4) from a part's canonical frame to the target
    segmentation: np.ndarray  # (N, S) log-probabilities over the queries
    attention: tuple[np.ndarray, ...]  # if watched, the last layer's to parts (N, M) and to points (N, S)


@dataclass(frozen=True, eq=False)
class Predictor:
    """A network with a library of M parts."""

    network: Network
    features: np.ndarray  # (M, D) of `part_feature`
    sizes: np.ndarray  # (M, 6) of `inputs.part_lengths`

    @torch.inference_mode()
    def predict(self, points: np.ndarray, segmented: int, frame: Frame, watch: bool = False) -> Prediction:
        """`points` are in random order. The first POINTS are read, and `segmented` of those get masks."""
        radius = frame.radius
        cloud, architecture = poses.apply(frame.pose, points[:POINTS]) / radius, self.network.architecture
        count = max(segmented, LEAST_POINTS)
        cloud = np.resize(cloud, (max(len(cloud), count), 3))
        clouds = Clouds.of([cloud], np.full((1, count), 1 / count), architecture)
        inputs = clouds, torch.from_numpy(self.features)[None], log_sizes(self.sizes / radius)[None]
        output = self.network(*to_device(inputs, _device(self.network)), watch=watch)
        rotation = Rotation.from_quat(_array(output.quaternion)).as_matrix()
        pose = poses.join(rotation, radius * _array(output.translation))
        attention = tuple(map(_array, output.attention))
        if watch:
            token = np.arange(segmented)
            for level in clouds.grids.levels[: architecture.memory_level + 1]:
                token = level.holder.numpy()[token]
            attention = attention[0], attention[1][:, token]
        return Prediction(
            _array(output.retrieval.log_softmax(2)),
            poses.compose(poses.invert(frame.pose), pose).astype(np.float32),
            _array(output.segmentation)[:, :segmented],
            attention,
        )


@torch.inference_mode()
def part_feature(network: Network, samples: np.ndarray, half: np.ndarray) -> np.ndarray:
    """(D,) for one part. Alone, because other parts in a batch would change its last digits."""
    grids = part_grids(samples[None], half[None], network.architecture)
    return _array(network.encode_parts(to_device(grids, _device(network))))


@contextmanager
def one_thread() -> Iterator[None]:
    """For passes that run beside other work, on whose cores torch's idle threads would spin.

    A thread that first uses torch in here keeps to one thread.
    """
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _device(network: Network) -> torch.device:
    return next(network.parameters()).device


def _array(batch_of_one: Tensor) -> np.ndarray:
    return batch_of_one[0].cpu().numpy()
