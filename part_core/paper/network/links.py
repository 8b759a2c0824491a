"""Sums over lists of rows: the one sparse operation behind convolution, serialisation and unpooling."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from part_core.geometry.compiled import compiled


class Links(NamedTuple):
    """A matrix of zeros and ones, kept by row and by column so that its gradient is a gather too."""

    sources: Tensor
    starts: Tensor
    back_sources: Tensor
    back_starts: Tensor

    @classmethod
    def between(cls, rows: np.ndarray, sources: np.ndarray, row_count: int, source_count: int) -> "Links":
        """Row `rows[i]` of the output sums row `sources[i]` of the input."""
        lists = (*_lists(rows, sources, row_count), *_lists(sources, rows, source_count))
        return cls(*map(torch.from_numpy, lists))

    @classmethod
    def picking(cls, sources: np.ndarray, source_count: int) -> "Links":
        return cls.between(np.arange(len(sources)), sources, len(sources), source_count)

    def reversed(self) -> "Links":
        return Links(self.back_sources, self.back_starts, self.sources, self.starts)

    def __call__(self, features: Tensor) -> Tensor:
        """(source_count, C) to (row_count, C). A row without sources is zero."""
        return _Sum.apply(features, self)


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: Tensor, links: Links) -> Tensor:
        context.links = links
        return embedding_bag(
            links.sources, features.detach().contiguous(), links.starts, mode="sum", include_last_offset=True
        )

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.links.reversed()(gradient), None


@compiled
def _lists(rows: np.ndarray, sources: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A counting sort of `sources` by row, and where each row's run starts."""
    starts = np.zeros(count + 2, np.int32)
    for row in rows:
        starts[row + 2] += 1
    for row in range(count):
        starts[row + 2] += starts[row + 1]
    ordered = np.empty(len(rows), np.int32)
    for i in range(len(rows)):
        ordered[starts[rows[i] + 1]] = sources[i]
        starts[rows[i] + 1] += 1
    return ordered, starts[:-1]
