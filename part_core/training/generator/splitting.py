"""Decide which pieces are one part: each on its own, or touching pieces as pre-assembled groups."""

import numpy as np

from .components import Components, fuse
from .dice import Dice

MOST_INSTANCES = 24
USUAL_INSTANCES = 16
CONTACT = 0.003  # share of the assembly's longest side within which two boxes touch
# The chance that a kind of group is pre-assembled, as (artist islands, flat pack).
ASSEMBLED = {
    "side": (0.1, 0.6),
    "end": (0.06, 0.35),
    "back": (0.12, 0.7),
    "infill": (0.15, 0.6),
    "ring": (0.12, 0.35),
    "brace": (0.1, 0.4),
    "under": (0.1, 0.14),
    "top": (0.15, 0.7),
    "arm": (0.25, 0.7),
    "body": (0.15, 0.12),
    "unit": (0.25, 0.75),
}


def touching(pieces: Components) -> np.ndarray:
    """Whose axis-aligned boxes meet, (K, K)."""
    vertices = np.concatenate([piece.vertices for piece in pieces])
    starts = np.cumsum([0] + [len(piece.vertices) for piece in pieces[:-1]])
    low, high = np.minimum.reduceat(vertices, starts), np.maximum.reduceat(vertices, starts)
    reaches = (low[:, None] <= high + CONTACT * (high.max(0) - low.min(0)).max()).all(2)
    return reaches & reaches.T


def components(linked: np.ndarray) -> np.ndarray:
    """For each node of a reflexive graph, (K, K), the first node of its component."""
    labels = np.arange(len(linked))
    while True:
        lowest = np.where(linked, labels, len(linked)).min(1)
        if (lowest == labels).all():
            return labels
        labels = lowest[lowest]


def join(pieces: Components, labels: np.ndarray) -> Components:
    """Fuse the pieces that share a label."""
    members: dict[int, Components] = {}
    for piece, label in zip(pieces, labels.tolist(), strict=True):
        members.setdefault(label, []).append(piece)
    return [fuse(group)[0] for group in members.values()]


def split(pieces: Components, dice: Dice, flat_pack: bool) -> Components:
    """One piece for each instance. More groups are pre-assembled while there are too many instances."""
    present = sorted({_kind(group) for piece in pieces for group in piece.groups})
    odds = {kind: dice(0, 1) / ASSEMBLED[kind][flat_pack] for kind in present}
    order = sorted(present, key=odds.__getitem__)
    limit = MOST_INSTANCES if dice.chance(0.2 if flat_pack else 0.6) else USUAL_INSTANCES
    contacts = touching(pieces)
    for count in range(sum(value < 1 for value in odds.values()), len(order) + 1):
        labels = _grouped(pieces, order[:count], contacts)
        if len(set(labels.tolist())) <= limit:
            break
    return join(pieces, labels)


def _kind(group: str) -> str:
    return group.partition(":")[0]


def _grouped(pieces: Components, kinds: list[str], contacts: np.ndarray) -> np.ndarray:
    """Each piece joins its group of the earliest kind; a group falls apart where it does not touch."""
    chosen = [
        next((group for kind in kinds for group in piece.groups if _kind(group) == kind), str(k))
        for k, piece in enumerate(pieces)
    ]
    index = np.array([chosen.index(group) for group in chosen])
    return components(contacts & (index[:, None] == index))
