"""Hungarian matching of queries to true instances (Eq. 5 and 6)."""

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from part_core.paper.network.model import Output
from part_core.training.batch import Answers
from part_core.training.recipe import Prices


def memberships(answers: Answers) -> Tensor:
    """(B, K, S) each point's share of the cloud where it belongs to the instance, else 0."""
    instances = torch.arange(answers.valid.shape[1], device=answers.labels.device)
    return (answers.labels[:, None] == instances[:, None]) * answers.shares[:, None]


@torch.no_grad()
def costs(output: Output, answers: Answers, prices: Prices) -> Tensor:
    """(B, N, K) Eq. 5, with the dice distance of the masks as one more term."""
    probability, members = output.segmentation.exp(), memberships(answers)
    inside, held = probability @ members.mT, probability @ answers.shares[..., None]
    size = members.sum(2)[:, None]
    segmentation = inside / size.clamp(min=1e-9) - (held - inside) / (1 - size).clamp(min=1e-4)  # Eq. 6
    retrieval = output.retrieval.softmax(2).take_along_dim(answers.slot[:, None], 2)
    distance = (output.translation[:, :, None] - answers.translation[:, None]).norm(dim=3)
    return (
        prices.match_translation * distance
        - prices.match_retrieval * retrieval
        - prices.match_segmentation * segmentation
        - prices.match_dice * 2 * inside / (held + size).clamp(min=1e-9)
    )


def match(output: Output, answers: Answers, prices: Prices) -> Tensor:
    """(B, K) the query of each true instance; 0 for padding."""
    query = torch.zeros(answers.valid.shape, dtype=torch.int64)
    for row, cost, count in zip(
        query, costs(output, answers, prices).cpu(), answers.valid.sum(1).tolist(), strict=True
    ):
        row[:count] = torch.from_numpy(linear_sum_assignment(cost[:, :count].T)[1])
    return query.to(answers.valid.device)
