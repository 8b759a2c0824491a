"""Retrieval with an empty class (Eq. 2), and the pose of each query (Eq. 4)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad, softplus

from part_core.paper.network.architecture import Architecture
from part_core.paper.network.layers import embedding, mlp
from part_core.paper.network.moments import Moments
from part_core.paper.network.rotation import quaternion_of

SIZE_PENALTY = 4.0  # logits for each unit of a log size that is off, before training sets it query by query
OFFSET_SCALE = 0.1  # of the radius; the usual distance from a mask's centre to its part's


class Heads(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        width = architecture.width
        self.a_matrix = architecture.a_matrix
        self.empty = embedding(1, 1, width)
        self.query_side, self.part_side = mlp(width, width, width), mlp(width, width, width)
        self.pose = mlp(2 * width, 2 * width, 3 + (10 if self.a_matrix else 4))
        if architecture.aids:
            self.size = mlp(width, width, 7)

    def forward(
        self, queries: Tensor, parts: Tensor, moments: Moments | None, sizes: Tensor
    ) -> tuple[Tensor, ...]:
        """Logits (B, N, M + 1) with the empty class last, translations (B, N, 3), quaternions (B, N, 4).

        `sizes` is (B, M, 3), each part's `Moments.sizes`.
        """
        extended = torch.cat([parts, self.empty.expand(len(parts), -1, -1)], 1)
        logits = (self.query_side(queries) @ self.part_side(extended).mT).float() / parts.shape[-1] ** 0.5
        if moments:
            correction, penalty, presence = self.size(queries).float().split([3, 3, 1], -1)
            gaps = ((moments.sizes() + 0.3 * correction)[:, :, None] - sizes[:, None]).abs()
            logits = logits + pad(
                4 * presence - SIZE_PENALTY * (gaps * softplus(penalty)[:, :, None]).sum(3), (0, 1)
            )
        pose = self.pose(torch.cat([queries, logits.softmax(2) @ extended], 2)).float()
        translation = moments.centre + OFFSET_SCALE * pose[..., :3] if moments else pose[..., :3]
        with torch.autocast(pose.device.type, enabled=False):
            quaternion = quaternion_of(pose[..., 3:]) if self.a_matrix else normalize(pose[..., 3:], dim=2)
        return logits, translation, quaternion
