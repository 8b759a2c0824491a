"""The whole network: feature extraction, fusion, the query decoder and the heads (paper Figure 2)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from part_core.paper.network.architecture import Architecture
from part_core.paper.network.backbone import Encoder, Upsampler
from part_core.paper.network.cells import LONELY, POINT_INPUTS
from part_core.paper.network.decoder import AidedDecoder, Decoder, Draft, Target
from part_core.paper.network.grids import Grids
from part_core.paper.network.heads import Heads
from part_core.paper.network.inputs import Clouds
from part_core.paper.network.layers import WAVES, Attention, FeedForward, mlp, waves

LOG_SIZES = (-5.0, 1.5)  # parts smaller or larger than any in training look like these


class Output(NamedTuple):
    retrieval: Tensor  # (B, N, M + 1) logits, the empty class last
    translation: Tensor  # (B, N, 3)
    quaternion: Tensor  # (B, N, 4)
    segmentation: Tensor  # this and the rest as in Decoded
    drafts: list[Draft]
    attention: tuple[Tensor, ...]


class Fusion(nn.Module):
    """Self-attention among parts and among the target's coarsest tokens, then each to the other."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        width, token_width, heads = architecture.width, architecture.target.widths[-1], architecture.heads
        self.among_parts, self.among_tokens = Attention(width, heads), Attention(token_width, heads)
        self.part_norm, self.token_norm = nn.LayerNorm(width), nn.LayerNorm(token_width)
        self.to_tokens, self.to_parts = (
            Attention(width, heads, token_width),
            Attention(token_width, heads, width),
        )
        self.part_mlp, self.token_mlp = (FeedForward(w, architecture.expansion) for w in (width, token_width))

    def forward(self, parts: Tensor, tokens: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
        mask = valid[:, None, None]
        parts, tokens = self.among_parts(parts), self.among_tokens(tokens, mask=mask)
        return (
            self.part_mlp(self.to_tokens(parts, self.token_norm(tokens), mask)),
            self.token_mlp(self.to_parts(tokens, self.part_norm(parts))),
        )


class Network(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        width, target, mask_width = architecture.width, architecture.target, architecture.mask_width
        part_width, token_width = architecture.parts.widths[-1], target.up_widths[architecture.memory_level]
        self.part_encoder = Encoder(architecture.parts)
        self.part_summary = nn.Sequential(nn.LayerNorm(2 * part_width), nn.Linear(2 * part_width, width))
        self.part_size, self.part_norm = mlp(12, width, width), nn.LayerNorm(width)
        self.target_encoder, self.upsampler = Encoder(target), Upsampler(target)
        self.fusion = Fusion(architecture) if architecture.fusion else None
        self.token_norm, self.token_place = nn.LayerNorm(token_width), nn.Linear(WAVES, token_width)
        self.from_cell = nn.Sequential(
            nn.LayerNorm(target.up_widths[0]), nn.Linear(target.up_widths[0], mask_width)
        )
        self.from_point = nn.Linear(POINT_INPUTS + WAVES, mask_width)
        self.point_side = nn.Linear(mask_width, mask_width)
        self.decoder = (AidedDecoder if architecture.aids else Decoder)(architecture, token_width)
        self.heads = Heads(architecture)

    def encode_parts(self, grids: Grids) -> Tensor:
        """(M, D) from `inputs.part_grids`. A feature depends on nothing but its part's shape."""
        clouds = grids.levels[-1].clouds
        tokens, valid = clouds.gather(self.part_encoder(grids)[-1]), clouds.valid[..., None]
        largest = tokens.masked_fill(~valid, -torch.inf).amax(1)
        return self.part_summary(torch.cat([largest, tokens.sum(1) / valid.sum(1)], 1))

    def forward(self, clouds: Clouds, features: Tensor, sizes: Tensor, watch: bool = False) -> Output:
        """Each target's library is (B, M, D) of `encode_parts` and (B, M, 6) of `inputs.part_sizes`."""
        bounded = sizes.clamp(*LOG_SIZES)
        parts = features + self.part_size(torch.cat([bounded + 3, 4 * bounded.exp()], 2))
        encoded = self.target_encoder(clouds.grids)
        if self.fusion:
            groups = clouds.grids.levels[-1].clouds
            parts, tokens = self.fusion(parts, groups.gather(encoded[-1]), groups.valid)
            encoded[-1] = groups.scatter(tokens)
        parts = self.part_norm(parts)
        target = self._target(self.upsampler(encoded, clouds.grids), clouds)
        queries, segmentation, drafts, moments, attention = self.decoder(target, parts, watch)
        logits, translation, quaternion = self.heads(queries, parts, moments, sizes[..., :3])
        return Output(logits, translation, quaternion, segmentation, drafts, attention)

    def _target(self, features: list[Tensor], clouds: Clouds) -> Target:
        grids, depth = clouds.grids, self.architecture.memory_level
        level = grids.levels[depth]
        tokens = self.token_norm(features[depth]) + self.token_place(waves(level.centres))
        of_cell = grids.levels[0].unpool(self.from_cell(features[0])).unflatten(0, clouds.shares.shape)
        own = self.from_point(torch.cat([grids.point_inputs, waves(clouds.points)], 2))
        return Target(
            level.clouds.gather(tokens),
            level.clouds.gather(level.centres),
            level.clouds.valid,
            of_cell + self.point_side(gelu(of_cell + own)),
            clouds.points,
            clouds.shares,
            grids.inputs[grids.levels[0].holder, 0].view_as(clouds.shares) < LONELY,
        )
