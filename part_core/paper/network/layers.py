"""Residual layers, each with its norm in front, that the backbone, the fusion and the decoder share."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

OCTAVES = 5
WAVES = 3 * (1 + 2 * OCTAVES)  # features of one position


def waves(points: Tensor) -> Tensor:
    """(..., 3) to (..., WAVES): the coordinates, and their sines down to an eighth of the radius."""
    angles = (points[..., None] * torch.pi * 2.0 ** torch.arange(OCTAVES, device=points.device)).flatten(-2)
    return torch.cat([2 * points, angles.sin(), angles.cos()], -1)


def embedding(*shape: int) -> nn.Parameter:
    """Of unit variance. Not `randn`, which takes half a second to start on the meta device."""
    return nn.Parameter(torch.empty(shape).uniform_(-(3**0.5), 3**0.5))


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))


class FeedForward(nn.Module):
    def __init__(self, width: int, expansion: int) -> None:
        super().__init__()
        self.norm, self.mlp = nn.LayerNorm(width), mlp(width, expansion * width, width)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.mlp(self.norm(features))


class Attention(nn.Module):
    """From (B, N, width) features to (B, M, context_width) normalised context, or to themselves."""

    def __init__(self, width: int, heads: int, context_width: int = 0) -> None:
        super().__init__()
        self.heads, self.norm = heads, nn.LayerNorm(width)
        self.query, self.out = nn.Linear(width, width), nn.Linear(width, width)
        self.key, self.value = (nn.Linear(context_width or width, width, bias=False) for _ in range(2))

    def forward(self, features: Tensor, context: Tensor | None = None, mask: Tensor | None = None) -> Tensor:
        """`mask` broadcasts to (B, heads, N, M): where to look if boolean, else a bias."""
        own = self.norm(features)
        context = own if context is None else context
        query, key, value = map(self._split, (self.query(own), self.key(context), self.value(context)))
        mixed = scaled_dot_product_attention(query, key, value, mask)
        return features + self.out(mixed.transpose(1, 2).flatten(2))

    def weights(self, features: Tensor, context: Tensor, bias: Tensor | None = None) -> Tensor:
        """(B, N, M) attention, averaged over the heads."""
        query, key = self._split(self.query(self.norm(features))), self._split(self.key(context))
        scores = query @ key.mT / query.shape[-1] ** 0.5
        return (scores if bias is None else scores + bias).softmax(-1).mean(1)

    def _split(self, features: Tensor) -> Tensor:
        return features.unflatten(2, (self.heads, -1)).transpose(1, 2)
