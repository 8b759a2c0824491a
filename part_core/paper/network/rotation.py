"""The A-matrix parametrisation of Eq. 4. Quaternions are (x, y, z, w), as in roma."""

from typing import Any

import torch
from torch import Tensor

MIN_GAP = 0.01  # between eigenvalues; bounds the gradient where the smallest is tied
_SYMMETRIC = [0, 1, 2, 3, 1, 4, 5, 6, 2, 5, 7, 8, 3, 6, 8, 9]


def quaternion_of(parameters: Tensor) -> Tensor:
    """(..., 10) upper triangles of symmetric matrices A, row by row, to the unit q that minimises q'Aq."""
    return _SmallestEigenvector.apply(parameters[..., _SYMMETRIC].unflatten(-1, (4, 4)))


class _SmallestEigenvector(torch.autograd.Function):
    """The gradient of `eigh` is NaN when any two eigenvalues tie, and at the optimum three do."""

    @staticmethod
    def forward(context: Any, matrix: Tensor) -> Tensor:
        values, vectors = torch.linalg.eigh(matrix)
        context.save_for_backward(values, vectors)
        return vectors[..., 0].clone()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        values, vectors = context.saved_tensors
        others, gaps = vectors[..., 1:], (values[..., 1:] - values[..., :1]).clamp(min=MIN_GAP)
        change = -others @ (others.mT @ gradient[..., None] / gaps[..., None])
        outer = change @ vectors[..., :1].mT
        return (outer + outer.mT) / 2
