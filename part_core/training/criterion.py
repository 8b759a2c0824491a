"""The training losses (Eq. 7 to 9), each a mean over a target's instances and then over the targets."""

from typing import NamedTuple

import roma
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from part_core.paper.network.decoder import Draft
from part_core.paper.network.model import Output
from part_core.training.batch import Answers
from part_core.training.matcher import match, memberships
from part_core.training.recipe import Prices
from part_core.training.symmetry import QUATERNIONS

DRAFT_ENTROPY, DRAFT_QUALITY = 3.0, 0.3  # weights within a draft's loss, against 1 for its dice distance


class Losses(NamedTuple):
    """Named as their prices are."""

    translation: Tensor
    rotation_chamfer: Tensor
    geodesic: Tensor
    soft_chamfer: Tensor
    retrieval: Tensor
    segmentation: Tensor
    dice: Tensor
    drafts: Tensor

    def total(self, prices: Prices) -> Tensor:
        """Eq. 9."""
        return torch.stack([getattr(prices, name) * loss for name, loss in self._asdict().items()]).sum()


def losses(output: Output, answers: Answers, prices: Prices) -> Losses:
    queries = match(output, answers, prices)
    target, _ = instances = answers.valid.nonzero(as_tuple=True)  # G in all
    matched = target, queries[instances]
    weight = 1 / (len(answers.valid) * answers.valid.sum(1)[target])

    library = answers.samples[target, :, : prices.chamfer_points]  # (G, M, P, 3)
    own = library[torch.arange(len(target)), answers.slot[instances]]
    true = own @ roma.unitquat_to_rotmat(answers.quaternion[instances]).mT
    quaternion, shift = (
        output.quaternion[matched],
        output.translation[matched] - answers.translation[instances],
    )
    symmetries = answers.symmetries[instances][:, : prices.symmetries]
    turned = nearest_equivalent(quaternion, answers.quaternion[instances], symmetries)
    posed = library @ roma.unitquat_to_rotmat(turned).mT[:, None] + shift[:, None, None]

    labels = torch.full_like(output.retrieval[..., 0], output.retrieval.shape[2] - 1, dtype=torch.int64)
    labels[matched] = answers.slot[instances]
    balance = output.retrieval.new_tensor([1] * library.shape[1] + [prices.empty])
    segmentation, dice = mask_losses(output.segmentation, answers, queries)
    return Losses(
        weight @ shift.square().sum(1),
        weight @ chamfer(own @ roma.unitquat_to_rotmat(turned).mT, true),
        weight @ geodesic(turned, answers.quaternion[instances]),
        weight @ soft_chamfer(output.retrieval[matched], posed, true),
        cross_entropy(output.retrieval.mT, labels, balance),
        segmentation,
        weight @ dice[instances],
        draft_loss(output.drafts, answers),
    )


def chamfer(points: Tensor, others: Tensor) -> Tensor:
    """Squared, the two directions' means summed, between (..., P, 3) sets."""
    squares = (
        points.square().sum(-1)[..., None] + others.square().sum(-1)[..., None, :] - 2 * points @ others.mT
    )
    return squares.min(-1).values.mean(-1) + squares.min(-2).values.mean(-1)


def geodesic(quaternion: Tensor, other: Tensor) -> Tensor:
    """Eq. 7's angle over pi. It is taken from the chord, since the arccos has no slope at 0."""
    side = torch.where((quaternion * other).sum(-1, keepdim=True) < 0, -1, 1)
    return 4 / torch.pi * ((quaternion - side * other).norm(dim=-1) / 2).asin()


def nearest_equivalent(quaternion: Tensor, true: Tensor, symmetries: Tensor) -> Tensor:
    """Eq. 7's q q^s, for the symmetry of (G, S) that brings each of (G, 4) nearest to the truth."""
    turns = torch.from_numpy(QUATERNIONS[: symmetries.shape[1]]).to(true.device)
    remaining = roma.quat_product(roma.quat_conjugation(quaternion.detach()), true)
    return roma.quat_product(quaternion, turns[((remaining @ turns.T).abs() * symmetries).argmax(1)])


def soft_chamfer(logits: Tensor, posed: Tensor, true: Tensor) -> Tensor:
    """Eq. 8 for (G, M + 1) logits, (G, M, P, 3) posed parts and (G, P, 3) true ones.

    The empty class has no geometry; it costs as much as the worst part, so that it is never a way out.
    """
    distances = chamfer(posed, true[:, None])
    return (logits.softmax(1) * torch.cat([distances, distances.detach().amax(1, keepdim=True)], 1)).sum(1)


def mask_losses(segmentation: Tensor, answers: Answers, queries: Tensor) -> tuple[Tensor, Tensor]:
    """The cross-entropy over all points, and (B, K) dice distances."""
    labelled, members = answers.labels >= 0, memberships(answers)
    own = segmentation.gather(1, queries.gather(1, answers.labels.clamp(min=0))[:, None])  # (B, 1, S)
    held = ((answers.shares * labelled)[:, None] @ segmentation.exp().mT)[:, 0].gather(1, queries)
    dice = 1 - 2 * (own.exp() @ members.mT)[:, 0] / (held + members.sum(2) + 1e-6)
    return -(own[:, 0] * labelled).sum() / labelled.sum(), dice


def draft_loss(drafts: list[Draft], answers: Answers) -> Tensor:
    """Dice and cross-entropy of each draft against its anchor's instance, which needs no matching."""
    if not drafts:
        return answers.shares.new_zeros(())
    instance = answers.labels.gather(1, drafts[0].anchors)[..., None]  # (B, N, 1)
    true = ((instance == answers.labels[:, None]) & (instance >= 0)).float()
    weight = (instance == instance.mT).sum(
        2
    ) ** -0.5  # a large part with many anchors does not drown the rest
    size, total = true.sum(2), torch.zeros_like(weight)
    for draft in drafts:
        dice = 2 * (draft.masks * true).sum(2) / (draft.masks.sum(2) + size + 1e-3)
        entropy = binary_cross_entropy_with_logits(draft.logits, true, reduction="none").mean(2)
        doubt = binary_cross_entropy_with_logits(draft.quality, dice.detach(), reduction="none")
        total = total + 1 - dice + DRAFT_ENTROPY * entropy + DRAFT_QUALITY * doubt
    return (weight * total).sum() / (len(drafts) * weight.sum())
