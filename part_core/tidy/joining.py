"""No part floats, and none runs deep through another."""

from dataclasses import replace

import numpy as np

from part_core.candidates import Candidates
from part_core.explanation import Explanation
from part_core.geometry import poses
from part_core.scene import Scene
from part_core.structure import DEEP, Joints

TOUCH = 0.004  # of the target's radius
SLIDE, STRETCH = 0.05, 0.2  # of the radius: gaps that are closed by moving a body, and by lengthening a part
STRAY = 0.04  # of the placed area: a smaller body that cannot be joined is left out
BURIAL_PRICE = 1.0  # for each unit of area that lies deep within another part
TRIES = 3


def unburied(scene: Scene, explanation: Explanation) -> Explanation:
    """Chosen again, with a price on the parts that run deep into others."""
    for _ in range(TRIES * (explanation.size > 1)):
        buried = _joints(scene, explanation.chosen, 0).buried.max(1)
        if buried.max() <= DEEP:
            break
        cost = explanation.cost.copy()
        cost[: explanation.size] += BURIAL_PRICE * buried * (buried > DEEP) * scene.shares(explanation.chosen)
        explanation = replace(explanation, cost=cost).merged(scene, [])
    return explanation


def joined(scene: Scene, chosen: Candidates) -> Candidates:
    """Each body, the smallest first, is brought to the nearest other one."""
    radius, is_stretchy = scene.surface.radius, scene.leeway.scales == 3
    reach, apart = radius * (STRETCH if is_stretchy else SLIDE), np.zeros(len(chosen), bool)
    for attempt in range(2 * len(chosen)):
        joints, area = _joints(scene, chosen, reach), scene.shares(chosen)
        body = joints.bodies(TOUCH * radius)
        sizes = np.bincount(body, area)
        loose = [each for each in np.argsort(sizes, kind="stable")[:-1] if not apart[body == each].all()]
        if not loose:
            break
        own, pose = body == loose[0], chosen.pose.copy()
        gaps = np.where(own[:, None] & ~own, joints.gap, np.inf)
        near, other = np.unravel_index(gaps.argmin(), gaps.shape)
        if gaps[near, other] > reach:
            keep = ~own | (sizes[loose[0]] > STRAY * sizes.sum()) | scene.stock.use_all
            chosen, apart = chosen[keep], (apart | own)[keep]
            continue
        step = -joints.offset[near, other]
        if is_stretchy and attempt % 3 < 2:
            pose[near] = _lengthened(scene, chosen[np.array([near])], step)
        elif gaps[near, other] <= SLIDE * radius:
            pose[own, :, 3] += step
        chosen = chosen.posed(pose)
    return chosen


def _joints(scene: Scene, chosen: Candidates, reach: float) -> Joints:
    return Joints([scene.library.parts[part] for part in chosen.part], chosen.pose, reach)


def _lengthened(scene: Scene, one: Candidates, step: np.ndarray) -> np.ndarray:
    """Its pose with the near side moved by `step`, and the far side left, if the scale allows."""
    half, scales = scene.library.table.half[one.part[0]], poses.scales(one.pose[0])
    axes = one.pose[0, :, :3] / scales
    along = step @ axes
    grown = scene.leeway.fitting(half, half * scales + np.abs(along) / 2)
    return poses.join(
        axes * grown, one.pose[0, :, 3] + axes @ (along - np.sign(along) * half * (grown - scales))
    )
