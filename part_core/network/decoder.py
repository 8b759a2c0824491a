"""The query decoder (Eq. 1) with the segmentation head (Eq. 3), which the aids run after every layer."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from part_core.network.architecture import Architecture
from part_core.network.layers import Attention, FeedForward, mlp
from part_core.network.moments import MOMENT_FEATURES, Moments, monomials

FOCUS = 4.0  # how strongly the last head is held to a query's own mask; the first is free
MASK_BLUR = 0.03  # of the radius; lets a mask grow
ATTENTION_BLUR = 0.06  # of the radius; about half a token


class Target(NamedTuple):
    """The paper's f^P, on a grid for attention and on S points for the masks."""

    tokens: Tensor  # (B, T, C)
    centres: Tensor  # (B, T, 3)
    valid: Tensor  # (B, T)
    features: Tensor  # (B, S, mask_width)
    points: Tensor  # (B, S, 3)
    shares: Tensor  # (B, S) of the cloud that each point stands for


class Decoded(NamedTuple):
    queries: Tensor  # (B, N, D), the paper's f^Q
    masks: list[Tensor]  # (B, N, S) log-probabilities over the queries; the last is the result
    moments: Moments  # of the last masks
    attention: tuple[Tensor, ...]  # the last layer's to parts (B, N, M) and tokens (B, N, T), if asked for


class Layer(nn.Module):
    def __init__(self, architecture: Architecture, token_width: int) -> None:
        super().__init__()
        width, heads = architecture.width, architecture.heads
        self.to_queries, self.to_parts = Attention(width, heads), Attention(width, heads)
        self.to_target = Attention(width, heads, token_width)
        self.feed_forward = FeedForward(width, architecture.expansion)

    def forward(
        self, queries: Tensor, parts: Tensor, tokens: Tensor, bias: Tensor, watch: bool
    ) -> tuple[Tensor, tuple[Tensor, ...]]:
        first = self.to_queries(queries)
        second = self.to_parts(first, parts)
        seen = (
            (self.to_parts.weights(first, parts), self.to_target.weights(second, tokens, bias))
            if watch
            else ()
        )
        return self.feed_forward(self.to_target(second, tokens, bias)), seen


class Decoder(nn.Module):
    def __init__(self, architecture: Architecture, token_width: int) -> None:
        super().__init__()
        width, mask_width = architecture.width, architecture.mask_width
        self.aids, self.heads = architecture.aids, architecture.heads
        self.queries = nn.Parameter(torch.randn(architecture.queries, width) * (0.1 if self.aids else 1))
        self.layers = nn.ModuleList(Layer(architecture, token_width) for _ in range(architecture.layers))
        self.mask_head = nn.Sequential(nn.LayerNorm(width), mlp(width, width, mask_width + 2 * self.aids))
        self.norm = nn.LayerNorm(width)
        if self.aids:
            self.from_anchor = nn.Linear(token_width, width)
            self.from_mask = mlp(MOMENT_FEATURES + mask_width, width, width)

    def forward(self, target: Target, parts: Tensor, anchors: Tensor, watch: bool = False) -> Decoded:
        """`parts` is (B, M, D), and `anchors` (B, N) picks a token for each query to start from."""
        queries = self.queries.expand(len(parts), -1, -1)
        padding = torch.where(target.valid, 0.0, -torch.inf)[:, None, None]
        at_points, at_tokens = monomials(target.points), monomials(target.centres)
        moments = Moments.around(target.centres.take_along_dim(anchors[..., None], 1))
        if not self.aids:
            for layer in self.layers:
                queries, seen = layer(queries, parts, target.tokens, padding, watch)
            mask = self.segment(self.mask_head(queries), target).log_softmax(1)
            return Decoded(self.norm(queries), [mask], moments, seen)

        queries = queries + self.from_anchor(target.tokens.take_along_dim(anchors[..., None], 1))
        focus = torch.linspace(0, FOCUS, self.heads, device=parts.device)[:, None, None]
        queries, mask, moments = self.read_mask(queries, moments, target, at_points)
        masks = [mask]
        for layer in self.layers:
            bias = torch.addcmul(padding, -focus, moments.remoteness(at_tokens, ATTENTION_BLUR)[:, None])
            queries, seen = layer(queries, parts, target.tokens, bias, watch)
            queries, mask, moments = self.read_mask(queries, moments, target, at_points)
            masks.append(mask)
        return Decoded(self.norm(queries), masks, moments, seen)

    def segment(self, keys: Tensor, target: Target) -> Tensor:
        """Eq. 3, transposed: (B, N, S)."""
        return ((keys / keys.shape[-1] ** 0.5) @ target.features.mT).float()

    def read_mask(
        self, queries: Tensor, moments: Moments, target: Target, at_points: Tensor
    ) -> tuple[Tensor, Tensor, Moments]:
        """Segment with the last masks as a prior, and tell each query what its new mask holds."""
        head = self.mask_head(queries)
        keys, offset, prior = head.split([head.shape[-1] - 2, 1, 1], -1)
        logits = self.segment(keys, target) + 2 * offset
        mask = logits.addcmul(-2 * softplus(prior), moments.remoteness(at_points, MASK_BLUR)).log_softmax(1)
        with torch.autocast(mask.device.type, enabled=False):
            held = mask.detach().clamp(min=-30).exp_().mul_(target.shares[:, None])
            moments = Moments.of(held @ at_points)
        pooled = (held @ target.features) / moments.share[..., None]
        return queries + self.from_mask(torch.cat([moments.features(), pooled], -1)), mask, moments
