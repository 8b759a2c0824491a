"""The sizes and switches of a network. They are stored with its weights."""

from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Backbone:
    """One Point Transformer v3. Each tuple runs from the finest grid to the coarsest."""

    cell: float  # of the finest grid, for points that lie within the unit sphere or cube
    widths: tuple[int, ...]
    depths: tuple[int, ...]
    patches: tuple[int, ...]  # tokens that attend to each other
    up_widths: tuple[int, ...] = ()  # of the way back up; none for an encoder alone
    up_depths: tuple[int, ...] = ()
    head_width: int = 16
    expansion: int = 4
    full_kernel: bool = True  # xCPE has 27 taps; otherwise 7, the cell and the sums over its six sides


@dataclass(frozen=True)
class Architecture:
    target: Backbone
    parts: Backbone
    width: int  # the paper's D
    mask_width: int  # of the two sides of Eq. 3
    heads: int
    queries: int
    layers: int
    expansion: int
    memory_level: int  # the target's grid to which the queries attend
    aids: bool  # anchored queries, and mask moments in attention, masks, retrieval and translation
    fusion: bool = True
    a_matrix: bool = True  # otherwise the quaternion is regressed

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "Architecture":
        """The inverse of `dataclasses.asdict`, also after a round trip through JSON."""

        def backbone(stored: dict[str, Any]) -> Any:
            sizes: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()}
            return Backbone(**sizes)

        return cls(**values | {name: backbone(values[name]) for name in ("target", "parts")})


SMALL = Architecture(
    target=Backbone(
        1 / 12, (32, 64, 96), (1, 1, 1), (32, 64, 64), (48, 64), (1, 1), 32, expansion=2, full_kernel=False
    ),
    parts=Backbone(0.41, (32, 64), (1, 1), (16, 8), head_width=32, expansion=2, full_kernel=False),
    width=96,
    mask_width=48,
    heads=4,
    queries=32,
    layers=3,
    expansion=2,
    memory_level=1,
    aids=True,
)

# The paper gives D and the parameter counts alone. These are stock PTv3s, cut down to reach those counts.
PAPER_384 = Architecture(
    target=Backbone(
        1 / 64, (32, 64, 128, 256, 384), (2, 2, 2, 3, 2), (128,) * 5, (64, 64, 128, 256), (2, 2, 2, 2)
    ),
    parts=Backbone(1 / 8, (32, 64, 128), (2, 2, 2), (128,) * 3),
    width=384,
    mask_width=384,
    heads=8,
    queries=32,
    layers=6,
    expansion=4,
    memory_level=0,
    aids=False,
)
PAPER_768 = replace(PAPER_384, width=768, mask_width=768, heads=12)
