"""Where each query's mask lies and how it is spread. No gradient passes through these."""

from typing import NamedTuple

import torch
from torch import Tensor

from part_core.paper.network.layers import WAVES, waves

BLUR = 0.01  # of the radius; added to every spread, so that a flat mask has a thickness
FIRST_SPREAD = 0.15  # of the radius, around an anchor
MOMENT_FEATURES = WAVES + 16


class Moments(NamedTuple):
    share: Tensor  # (B, N) of the target's points
    centre: Tensor  # (B, N, 3)
    covariance: Tensor  # (B, N, 3, 3)

    @classmethod
    def around(cls, anchors: Tensor) -> "Moments":
        covariance = FIRST_SPREAD**2 * torch.eye(3, device=anchors.device).expand(*anchors.shape, 3)
        return cls(torch.full_like(anchors[..., 0], 1 / anchors.shape[1]), anchors, covariance)

    @classmethod
    def of(cls, sums: Tensor) -> "Moments":
        """From (B, N, 13) sums of `monomials` over each mask."""
        means = sums / sums[..., :1].clamp(min=1e-30)
        centre, squares = means[..., 1:4], means[..., 4:].unflatten(-1, (3, 3))
        covariance = squares - centre[..., None] * centre[..., None, :]
        return cls(sums[..., 0], centre, covariance + BLUR**2 * torch.eye(3, device=sums.device))

    def sizes(self) -> Tensor:
        """(B, N, 3) logarithms of the spread along the principal axes, rising."""
        return torch.linalg.eigvalsh(self.covariance).clamp(min=BLUR**2).log() / 2

    def features(self) -> Tensor:
        spread = self.covariance.diagonal(dim1=-2, dim2=-1).sqrt()
        correlation = self.covariance[..., [0, 1, 2], [1, 2, 0]] / (spread * spread.roll(-1, -1))
        sizes, share = self.sizes(), (self.share[..., None] + 1e-4).log() / 2 + 2
        columns = [waves(self.centre), spread.log() + 3, 6 * spread, 2 * correlation, sizes + 3]
        return torch.cat([*columns, 6 * sizes.exp(), share], -1)

    def remoteness(self, monomials: Tensor, blur: float) -> Tensor:
        """(B, N, S) log(1 + m^2 / 3), for the Mahalanobis distance m of each point from each mask."""
        widened = self.covariance + blur**2 * torch.eye(3, device=monomials.device)
        precision = torch.linalg.inv_ex(3 * widened).inverse
        pull = (precision * self.centre[..., None, :]).sum(-1)
        constant = 1 + (pull * self.centre).sum(-1, keepdim=True)
        with torch.autocast(monomials.device.type, enabled=False):
            return (torch.cat([constant, -2 * pull, precision.flatten(2)], -1) @ monomials.mT).log_()


def monomials(points: Tensor) -> Tensor:
    """(..., 3) to (..., 13): 1, the coordinates, and their products."""
    products = (points[..., None] * points[..., None, :]).flatten(-2)
    return torch.cat([torch.ones_like(points[..., :1]), points, products], -1)
