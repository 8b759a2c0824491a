"""What speaks for and against each chosen part: the features from which its confidence is estimated."""

import numpy as np

from part_core.geometry import poses
from part_core.library.part import SAMPLES
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.search.objective import probed
from part_core.search.propose import regions
from part_core.search.selection import PERFECT, gains_over
from part_core.search.solution import Solution

WELL, POORLY = 0.75, 0.3  # qualities of a point within the noise of its part, and of one off it
SAME = 0.02, 0.1  # two placements are one within this share of the target's radius; or, roughly, of their own
WHOLE = 0.6  # of a connected piece, that its stand-in holds
SEEN, STICKING_OUT = 0.25, 0.15  # of a stand-in is near the target; and in free space, over that
RIVALS, PROBES = 10, 48  # that are compared with each chosen part, and by how many samples


def of_fit(context: SearchContext, solution: Solution) -> np.ndarray:
    """(C, F) how each part meets its points and their neighbours, and what kind of target it is."""
    surface, chosen, held, owner = context.surface, solution.chosen, solution.held, solution.owner
    owned = np.bincount(owner + 1, minlength=len(chosen) + 1)[1:]

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(owner + 1, values, len(chosen) + 1)[1:] / np.maximum(owned, 1)

    on, misfit, _ = probed(context, chosen, SAMPLES)
    lead, seams, smooth = solution.lead, regions.seams(surface, owner), held[surface.neighbours].mean(1)
    is_beside = (held[surface.neighbours] < POORLY).mean(1)
    scales, shares = poses.scales(chosen.pose), context.shares(chosen)
    half, around = context.library.table.half[chosen.part] * scales, surface.sight.surroundings
    own = [
        np.log1p(owned),
        np.log1p(mean(lead) * owned),
        mean(lead),
        mean(held),
        mean(held > WELL),
        mean(held < POORLY),
        np.sqrt(mean(smooth < WELL - POORLY)),
        np.sqrt(mean((smooth - mean(held)[owner]) ** 2)),
        np.sqrt(mean(seams)),
        np.sqrt(mean(is_beside)),
        on,
        np.sqrt(misfit),
        np.sqrt(misfit / np.maximum(on, 0.01)),
        np.log((owned + 1) / (surface.count * shares * on + 1)),
        np.log(owned / surface.count + 1e-3),
        np.log(np.bincount(chosen.part)[chosen.part]),
        np.ptp(np.log(scales), axis=1),
        *np.log(half.T / surface.radius + 0.005),
        *np.array([_in_box(context, solution, index, half[index]) for index in range(len(chosen))]).T,
    ]
    whole = [
        held.mean(),
        (held > WELL).mean(),
        np.sqrt((held < POORLY).mean()),
        np.sqrt(seams.mean()),
        np.log(len(chosen)),
        np.log(surface.noise / surface.radius + 5e-4),
        surface.sight.blindness,
        surface.is_cloud,
        around.eye is not None,
        around.ground is not None,
        context.is_wanted,
    ]
    return np.column_stack([*own, np.tile(whole, (len(chosen), 1))])


def _in_box(context: SearchContext, solution: Solution, index: int, half: np.ndarray) -> list[float]:
    """How much of each side its points span, how their normals pin it, and what is left in its box."""
    surface, pose, is_own = context.surface, solution.pool.pose[index], solution.owner == index
    local = (surface.points - pose[:, 3]) @ (pose[:, :3] / poses.scales(pose))
    is_inside = (np.abs(local) < half + 2 * surface.tolerance).all(1)
    if not is_own.any():
        return [0.0] * 6
    normals = surface.normals[is_own]
    spread = np.sqrt(np.abs(np.linalg.eigvalsh(normals.T @ normals / len(normals))[:2]))
    spans = np.minimum(
        (np.ptp(local[is_own], axis=0) + surface.tolerance) / (2 * half + surface.tolerance), 1
    )
    return [*spans, *spread, float((solution.held[is_inside | is_own] < POORLY).mean())]


def resembling(context: SearchContext, solution: Solution) -> np.ndarray:
    """Whether each chosen part, by a loose search, stands for one whole thing and no mere patch of one."""
    surface, chosen, owner = context.surface, solution.chosen, solution.owner
    on, misfit, _ = probed(context, chosen, SAMPLES, 2 * surface.tolerance)
    is_held = np.equal.outer(np.arange(len(chosen)), np.where(solution.held > WELL, owner, -1))
    pieces = regions.pieces(surface, np.ones(surface.count, bool))
    held = np.array([is_held[:, piece].sum(1) for piece in pieces]).reshape(len(pieces), len(chosen))
    wholes = held > WHOLE * np.array([len(piece) for piece in pieces])[:, None]
    return ((held * wholes).sum(0) > WHOLE * is_held.sum(1)) & (on > SEEN) & (misfit < STICKING_OUT * on)


def of_rivals(context: SearchContext, solution: Solution) -> np.ndarray:
    """(C, F) by how many points each part beats the best that would be another answer in its place."""
    surface, chosen = context.surface, solution.chosen
    moved = Solution.judge(context, _moved(context, chosen))
    pool = Candidates.join([solution.pool, moved.pool])
    quality = np.concatenate([solution.quality, moved.quality])
    cost, rows = np.r_[solution.cost, moved.cost] * surface.count, np.arange(len(chosen))
    beside = gains_over(quality, quality[rows].max(0)) / PERFECT
    found = []
    for index in rows:
        others = quality[rows[rows != index]]
        gains = gains_over(quality, others.max(0, initial=0)) / PERFECT
        is_new = ~np.isin(pool.part, chosen.part[rows != index])
        profit = gains - beside - cost - is_new * solution.part_penalty * surface.count
        rivals = np.argsort(-np.where(gains - beside > gains[index] / 4, profit, -np.inf), kind="stable")
        rivals = rivals[rivals >= len(rows)][:RIVALS]
        gaps = np.array([_gap(context, pool, index, rival) for rival in rivals])
        own = context.library.radii[pool.part[index]] * poses.scales(pool.pose[index]).max()
        limits = SAME[0] * surface.radius, 2 * SAME[0] * surface.radius, SAME[1] * own
        best = [
            profit[rivals[gaps > limit]].max(initial=min(profit[rivals[-1]], profit[index]))
            for limit in limits
        ]
        margins = profit[index] - np.maximum(best, 0)
        found.append([*np.arcsinh(margins), *np.arcsinh(20 * margins[::2] / max(gains[index], 1))])
    return np.array(found)


def _moved(context: SearchContext, chosen: Candidates) -> Candidates:
    """Each slid both ways along each of its axes, to just where it would be another answer."""
    steps = 1.5 * SAME[0] * context.surface.radius * poses.unit(chosen.pose[..., :3].swapaxes(1, 2))
    moved = chosen[np.repeat(np.arange(len(chosen)), 6)]
    return moved.posed(poses.shifted(moved.pose, np.concatenate([steps, -steps], axis=1).reshape(-1, 3)))


def _gap(context: SearchContext, pool: Candidates, first: int, second: int) -> float:
    """Within which nearly all of each of two candidates lies of the other."""
    parts, samples = context.library.parts, context.library.table.samples
    gaps = [
        parts[pool.part[a]].distances(pool.pose[a], poses.apply(pool.pose[b], samples[pool.part[b], :PROBES]))
        for a, b in ((first, second), (second, first))
    ]
    return float(np.sort(gaps)[:, -3].max())
