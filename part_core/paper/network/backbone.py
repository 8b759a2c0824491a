"""Point Transformer v3 (Wu et al., 2024) on the tokens of `grids`."""

from itertools import count, pairwise

from torch import Tensor, nn

from part_core.paper.network.architecture import Backbone
from part_core.paper.network.cells import CELL_INPUTS
from part_core.paper.network.curves import CURVES
from part_core.paper.network.grids import ALL_TAPS, SIDE_TAPS, Grids, Level
from part_core.paper.network.layers import WAVES, Attention, FeedForward, waves


class Block(nn.Module):
    """xCPE, attention within patches along one curve, and a feed-forward layer."""

    def __init__(self, width: int, backbone: Backbone, curve: int) -> None:
        super().__init__()
        taps = (ALL_TAPS if backbone.full_kernel else SIDE_TAPS).shape[1]
        self.curve = curve % CURVES
        self.convolution = nn.Sequential(nn.Linear(taps * width, width), nn.LayerNorm(width))
        nn.init.constant_(self.convolution[1].weight, 0.5)  # type: ignore[arg-type]
        self.attention = Attention(width, width // backbone.head_width)
        self.feed_forward = FeedForward(width, backbone.expansion)

    def forward(self, tokens: Tensor, level: Level) -> Tensor:
        tokens = tokens + self.convolution(level.taps(tokens).view(len(tokens), -1))
        patches = level.patches[self.curve]
        tokens = patches.scatter(self.attention(patches.gather(tokens), mask=patches.valid[:, None, None]))
        return self.feed_forward(tokens)


class Stage(nn.Module):
    """The blocks of one grid."""

    def __init__(self, width: int, depth: int, backbone: Backbone, curves: "count[int]") -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.blocks = nn.ModuleList(Block(width, backbone, next(curves)) for _ in range(depth))

    def forward(self, tokens: Tensor, level: Level) -> Tensor:
        tokens = nn.functional.gelu(self.norm(tokens))
        for block in self.blocks:
            tokens = block(tokens, level)
        return tokens


class Encoder(nn.Module):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        curves, widths = count(1), backbone.widths
        self.projections = nn.ModuleList(nn.Linear(*pair) for pair in pairwise((CELL_INPUTS, *widths)))
        self.places = nn.ModuleList(nn.Linear(WAVES, width, bias=False) for width in widths)
        self.stages = nn.ModuleList(
            Stage(*sizes, backbone, curves) for sizes in zip(widths, backbone.depths, strict=True)
        )

    def forward(self, grids: Grids) -> list[Tensor]:
        """(T, width) features of every grid, from the finest."""
        features: list[Tensor] = []
        for level, project, place, stage in zip(
            grids.levels, self.projections, self.places, self.stages, strict=True
        ):
            tokens = _max_pool(project(features[-1]), level) if features else project(grids.inputs)
            features.append(stage(tokens + 0.5 * place(waves(level.centres)), level))
        return features


class Upsampler(nn.Module):
    """The second half of the U-Net."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        curves, widths = count(3), backbone.up_widths
        coarser = (*widths[1:], backbone.widths[-1])
        self.projections = nn.ModuleList(nn.Linear(*pair) for pair in zip(coarser, widths, strict=True))
        self.skips = nn.ModuleList(nn.Linear(*pair) for pair in zip(backbone.widths, widths, strict=False))
        self.stages = nn.ModuleList(
            Stage(*sizes, backbone, curves) for sizes in zip(widths, backbone.up_depths, strict=True)
        )

    def forward(self, encoded: list[Tensor], grids: Grids) -> list[Tensor]:
        features = list(encoded)
        for depth in reversed(range(len(self.stages))):
            coarse = grids.levels[depth + 1].unpool(self.projections[depth](features[depth + 1]))
            features[depth] = self.stages[depth](
                coarse + self.skips[depth](encoded[depth]), grids.levels[depth]
            )
        return features


def _max_pool(tokens: Tensor, level: Level) -> Tensor:
    pooled = tokens.new_full((len(level.centres), tokens.shape[1]), -float("inf"))
    return pooled.scatter_reduce(0, level.holder[:, None].expand_as(tokens), tokens, "amax")
