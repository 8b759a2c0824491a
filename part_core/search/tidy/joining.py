"""No part floats where the target holds together, and none runs deep through another."""

from dataclasses import replace

import numpy as np

from part_core.geometry import poses
from part_core.kernels.interface import NORMAL
from part_core.search.candidates import Candidates
from part_core.search.contacts import DEEP, Joints
from part_core.search.context import SearchContext
from part_core.search.solution import Solution
from part_core.target.surface import Surface

TOUCH = 0.004  # of the target's radius
SLIDE, STRETCH = 0.1, 0.35  # of the radius: gaps that are closed by moving parts, and by lengthening a part
WORTH = 0.2  # of the target's surface, that joining may cost
STRAY = 0.04  # of the placed area: if what lies too far off to be joined is less, it is left out
BURIAL_PENALTY = 1.0  # for each unit of area that lies deep within another part
ALIKE, OVERSHOOT = 1.25, 1.1  # factors on a gap: for those that are closed with it, and on the step
FACING, AROUND = 0.9, 2.0  # of a gap's sides: the cosine of their normals to it, and tolerances off its line
TRIES, STEPS = 3, 24  # at choosing without buried parts, and at joining


def unburied(context: SearchContext, solution: Solution) -> Solution:
    """Chosen again, with a penalty on the parts that run deep into others."""
    if solution.size < 2:
        return solution
    for _ in range(TRIES):
        buried = _joints(context, solution.chosen, 0).buried.max(1)
        if buried.max() <= DEEP:
            break
        cost = solution.cost.copy()
        cost[: solution.size] += BURIAL_PENALTY * buried * (buried > DEEP) * context.shares(solution.chosen)
        solution = replace(solution, cost=cost).merged(context, [])
    return solution


def joined(context: SearchContext, chosen: Candidates) -> Candidates:
    """Parts that face each other across the gaps between bodies are drawn together, step by step."""
    if len(chosen) < 2:
        return chosen
    radius, is_stretchy = context.surface.radius, context.constraints.scales == 3
    reach, least = radius * (STRETCH if is_stretchy else SLIDE), _worth(context, chosen) - WORTH
    body, area = _joints(context, chosen, reach).bodies(reach), context.shares(chosen)
    is_main = body == np.bincount(body, area).argmax()
    if area[~is_main].sum() < STRAY * area.sum():
        chosen = chosen[is_main]
    for step in range(STEPS):
        joints, pose = _joints(context, chosen, reach), chosen.pose.copy()
        body = joints.bodies(TOUCH * radius)
        is_open = (body[:, None] != body) & (joints.gap <= reach)
        for pair in zip(*np.nonzero(np.triu(is_open)), strict=True):
            is_open[pair] = is_open[pair[::-1]] = not _is_real(
                context.surface, joints.middle[pair], joints.offset[pair]
            )
        pulls = _pulls(joints, is_open, body, context.shares(chosen), reach)
        if not pulls.any():
            break
        if is_stretchy and step % 3 < 2:
            for index in np.flatnonzero(pulls.any(1)):
                pose[index] = _lengthened(context, chosen[np.array([index])], pulls[index])
        else:
            pose[..., 3] += pulls
        if _worth(context, chosen.posed(pose)) < least:
            break
        chosen = chosen.posed(pose)
    return chosen


def _is_real(surface: Surface, middle: np.ndarray, across: np.ndarray) -> bool:
    """Whether the target has a gap there too: wide free space, or two surfaces that face each other."""
    if surface.clearance(middle) > surface.tolerance:
        return True
    surfels, width = surface.field.surfels, np.linalg.norm(across)
    along = (surfels[:, :3] - middle) @ across / width
    aside = np.linalg.norm(surfels[:, :3] - middle - np.outer(along, across / width), axis=1)
    is_facing = np.abs(surfels[:, NORMAL : NORMAL + 3] @ across) > FACING * width
    sides = along[
        is_facing & (np.abs(along) < width / 2 + surface.tolerance) & (aside < AROUND * surface.tolerance)
    ]
    return bool((sides > surface.field.slack).any() and (sides < -surface.field.slack).any())


def _pulls(
    joints: Joints, is_open: np.ndarray, body: np.ndarray, area: np.ndarray, reach: float
) -> np.ndarray:
    """(C, 3) that close each body's narrowest gaps, all alike to keep symmetry. Small parts move most."""
    gaps = np.where(is_open, joints.gap, np.inf)
    narrowest = np.array([gaps[body == each].min() for each in range(body.max() + 1)])[body]
    is_closed = gaps <= np.minimum(ALIKE * narrowest, reach)[:, None]
    is_closed |= is_closed.T
    shares = is_closed * area / (area[:, None] + area)
    steps = np.where(is_closed[..., None], joints.offset, 0) * shares[..., None]
    return -OVERSHOOT * steps.sum(1) / np.maximum(is_closed.sum(1), 1)[:, None]


def _worth(context: SearchContext, chosen: Candidates) -> float:
    return Solution.of(context, chosen).value


def _joints(context: SearchContext, chosen: Candidates, reach: float) -> Joints:
    return Joints([context.library.parts[part] for part in chosen.part], chosen.pose, reach)


def _lengthened(context: SearchContext, one: Candidates, step: np.ndarray) -> np.ndarray:
    """Its pose with the near side moved by `step`, and the far side left, if the scale allows."""
    half, scales = context.library.table.half[one.part[0]], poses.scales(one.pose[0])
    axes = one.pose[0, :, :3] / scales
    along = step @ axes
    grown = context.constraints.fitting(half, half * scales + np.abs(along) / 2)
    return poses.join(
        axes * grown, one.pose[0, :, 3] + axes @ (along - np.sign(along) * half * (grown - scales))
    )
