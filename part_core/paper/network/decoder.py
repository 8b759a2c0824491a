"""The query decoder (Eq. 1) and the segmentation head (Eq. 3).

With the aids, each query starts at a point of the target, and before each layer drafts the mask of the
part that this point lies on. Drafts may overlap; one that agrees with a better one is held back in Eq. 3.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, softplus

from part_core.paper.network.architecture import Architecture
from part_core.paper.network.layers import Attention, FeedForward, embedding, mlp
from part_core.paper.network.moments import MOMENT_FEATURES, Moments, monomials

FOCUS = 4.0  # how strongly the last head is held to a query's own mask; the first is free
MASK_BLUR = 0.03  # of the radius; lets a mask grow
ATTENTION_BLUR = 0.06  # of the radius; about half a token
ANCHOR_CHOICES = (
    768  # leading points among which anchors are picked; in training, labels choose the later half
)
SPARSE = 0.15  # with a larger share of lonely points, a cloud is thin rather than dirty
DUPLICATE_PENALTY = 12.0  # logits taken from a query whose draft is the same as a better one's


class Target(NamedTuple):
    """The paper's f^P, on a grid for attention and on S points for the masks."""

    tokens: Tensor  # (B, T, C)
    centres: Tensor  # (B, T, 3)
    valid: Tensor  # (B, T)
    features: Tensor  # (B, S, mask_width)
    points: Tensor  # (B, S, 3)
    shares: Tensor  # (B, S) of the cloud that each point stands for
    lonely: Tensor  # (B, S) true for a point that may be a stray


class Draft(NamedTuple):
    anchors: Tensor  # (B, N) the point whose part each query is to find
    logits: Tensor  # (B, N, S) of each point being on that part
    masks: Tensor  # (B, N, S) their sigmoids
    quality: Tensor  # (B, N) logit of the dice score that the query expects


class Decoded(NamedTuple):
    queries: Tensor  # (B, N, D), the paper's f^Q
    segmentation: Tensor  # (B, N, S) Eq. 3 as log-probabilities over the queries
    drafts: list[Draft]  # none without the aids
    moments: Moments | None  # of the segmentation, with the aids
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
    """As published."""

    def __init__(self, architecture: Architecture, token_width: int) -> None:
        super().__init__()
        width = architecture.width
        self.queries = embedding(architecture.queries, width)
        self.layers = nn.ModuleList(Layer(architecture, token_width) for _ in range(architecture.layers))
        self.norm, self.mask_head = nn.LayerNorm(width), mlp(width, width, architecture.mask_width)

    def forward(self, target: Target, parts: Tensor, watch: bool) -> Decoded:
        """`parts` is (B, M, D)."""
        queries = self.queries.expand(len(parts), -1, -1)
        for layer in self.layers:
            queries, seen = layer(queries, parts, target.tokens, _padding(target), watch)
        queries = self.norm(queries)
        return Decoded(queries, segment(self.mask_head(queries), target).log_softmax(1), [], None, seen)


class AidedDecoder(nn.Module):
    def __init__(self, architecture: Architecture, token_width: int) -> None:
        super().__init__()
        width, mask_width = architecture.width, architecture.mask_width
        self.count, self.heads = architecture.queries, architecture.heads
        self.from_anchor = mlp(mask_width, width, width)
        self.from_mask = mlp(MOMENT_FEATURES + mask_width + 2, width, width)
        self.layers = nn.ModuleList(Layer(architecture, token_width) for _ in range(architecture.layers))
        self.norm, self.mask_head = nn.LayerNorm(width), mlp(width, width, mask_width + 3)
        self.sharpness = nn.Parameter(torch.tensor(0.5))  # of Eq. 3, against the drafts

    def forward(self, target: Target, parts: Tensor, watch: bool) -> Decoded:
        anchors = spread_anchors(target, self.count)
        own = target.features.take_along_dim(anchors[..., None], 1)
        queries, drafts = self.from_anchor(own), []
        moments = Moments.around(target.points.take_along_dim(anchors[..., None], 1))
        at_points, at_tokens = monomials(target.points), monomials(target.centres)
        focus = torch.linspace(0, FOCUS, self.heads, device=parts.device)[:, None, None]
        for layer in self.layers:
            logits, quality = self._logits(queries, own, moments.remoteness(at_points, MASK_BLUR), target)
            drafts.append(Draft(anchors, logits, logits.sigmoid(), quality))
            held = drafts[-1].masks.detach()
            rivalry = _rivalry(held, quality.detach())
            queries, moments = self._read(queries, held, rivalry, target, at_points)
            bias = _padding(target).addcmul(-focus, moments.remoteness(at_tokens, ATTENTION_BLUR)[:, None])
            queries, seen = layer(queries, parts, target.tokens, bias, watch)
        logits, _ = self._logits(queries, own, moments.remoteness(at_points, MASK_BLUR), target)
        segmentation = (2 * self.sharpness * logits - DUPLICATE_PENALTY * rivalry[..., :1] ** 4).log_softmax(
            1
        )
        queries, moments = self._read(queries, segmentation.detach().exp(), rivalry, target, at_points)
        return Decoded(self.norm(queries), segmentation, drafts, moments, seen)

    def _logits(
        self, queries: Tensor, own: Tensor, remoteness: Tensor, target: Target
    ) -> tuple[Tensor, Tensor]:
        """A point is likely on a part if it is like the anchor, and not remote from the last mask."""
        head = self.mask_head(self.norm(queries)).float()
        keys, offset, prior, quality = head.split([own.shape[2], 1, 1, 1], 2)
        logits = segment(2 * keys + own, target).add_(4 * offset).addcmul_(-2 * softplus(prior), remoteness)
        return logits, quality[..., 0]

    def _read(
        self, queries: Tensor, masks: Tensor, rivalry: Tensor, target: Target, at_points: Tensor
    ) -> tuple[Tensor, Moments]:
        """Tell each query what its mask holds."""
        # Squared, to mute faint far points
        held = masks.clamp(min=1e-12).square_().mul_(target.shares[:, None])
        with torch.autocast(held.device.type, enabled=False):
            moments = Moments.of(held @ at_points)
        pooled = (held @ target.features) / moments.share[..., None]
        return queries + self.from_mask(torch.cat([moments.features(), pooled, 2 * rivalry], 2)), moments


def segment(keys: Tensor, target: Target) -> Tensor:
    """Eq. 3, transposed: (B, N, S)."""
    return ((keys / keys.shape[-1] ** 0.5) @ target.features.mT).float()


@torch.no_grad()
def spread_anchors(target: Target, count: int) -> Tensor:
    """(B, count) farthest points by place and by feature, so that a thin part beside a large one gets one."""
    some = slice(min(ANCHOR_CHOICES, (target.points.shape[1] + 1) // 2))
    features = target.features[:, some].float()
    keys = torch.cat([normalize(features - features.mean(1, keepdim=True), dim=2), target.points[:, some]], 2)
    squares, columns = keys.square().sum(2)[:, None], keys.mT.contiguous()
    lonely = target.lonely[:, None, some]
    stray = lonely & (lonely.float().mean(2, keepdim=True) < SPARSE)
    gaps, anchors = torch.where(stray, -1.0, 100 + squares), []
    with torch.autocast(keys.device.type, enabled=False):
        for _ in range(count):
            anchors.append(gaps.max(2).indices)
            latest = keys.take_along_dim(anchors[-1][..., None], 1)
            gaps = gaps.minimum(
                torch.baddbmm(squares + latest.square().sum(2, keepdim=True), latest, columns, alpha=-2)
            )
    return torch.cat(anchors, 1)


def _rivalry(masks: Tensor, quality: Tensor) -> Tensor:
    """(B, N, 2) how nearly some better query's mask equals each one's, and how nearly one contains it."""
    shared = (masks @ masks.mT).float()
    own = shared.diagonal(dim1=1, dim2=2) + 1e-6
    shared = shared * (quality[:, None] > quality[:, :, None])
    equal, contained = 2 * shared / (own[:, None] + own[:, :, None]), shared / own[:, :, None]
    return torch.stack([equal.amax(2), contained.amax(2).clamp(max=1.5)], 2)


def _padding(target: Target) -> Tensor:
    return torch.where(target.valid, 0.0, -torch.inf)[:, None, None]
