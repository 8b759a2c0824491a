"""Of the parts and poses that give a copy the same shape, the one that looks right and is plainest."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from part_core.exact import looks, overlay, posing
from part_core.exact.claims import Copy
from part_core.exact.matching import Block
from part_core.exact.mesh import Mesh
from part_core.exact.overlay import Owners
from part_core.exact.pattern import Pattern
from part_core.exact.posing import STRETCH, UNIFORM, Anchors
from part_core.exact.search import WHOLE, Rules, scratch_for
from part_core.geometry import kdtree, poses
from part_core.geometry.compiled import compiled
from part_core.geometry.keypoints import SPOTS
from part_core.shape import Shape, rotation_between

SAME_SCALE = 1e-3  # relative; also the cosine between axes that counts as no shear
BATCH = 200_000  # transforms held at once
# Each weight outdoes all that follow: the look, the kind of scale, a mirror, the amount of scale, the turn.
LOOK, KIND, MIRROR, AMOUNT = 1e8, 1e5, 1e4, 1e2


class Twins:
    """Every part, in every pose, that may coincide with one part. That part as it is comes first."""

    def __init__(
        self, part: int, patterns: Mapping[int, Pattern], alike: Sequence[int], rules: Rules
    ) -> None:
        self._own, self._patterns = patterns[part], patterns
        mesh = self._own.mesh
        self._owners = Owners(np.full(len(mesh.faces), -1, np.int32), np.zeros(1, np.int32))
        block = Block(mesh, np.arange(len(mesh.faces)), self._owners.face, rules.freedom)
        similar = Block(mesh, block.faces, self._owners.face, min(rules.freedom, UNIFORM))
        found = [(part, np.eye(3, 4)[None])]
        for other in alike:
            # Only a simple shape has twins and symmetries by a stretch, and only for one is the search quick.
            within = block if len(mesh.faces) <= 64 else similar
            anchors = patterns[other].anchors(within.freedom)
            rows = within.matches(anchors, within.freedom == STRETCH and patterns[other].is_flat)
            rows = rows if within.freedom == STRETCH else rows[rows[:, 0] % SPOTS == 0]
            maps = _maps(mesh.tree, anchors, rows, within.freedom, rules.may_mirror)
            first = np.unique(np.rint(maps[:, :, :3] / SAME_SCALE).astype(int), axis=0, return_index=True)[1]
            found.append((other, maps[np.sort(first)]))
        self.part = np.concatenate([np.full(len(maps), other) for other, maps in found])
        self.map = np.concatenate([maps for _, maps in found])  # the twin's coordinates to the part's
        self._verdicts = {0: True}

    def holds(self, option: int) -> bool:
        """Only probes have been compared so far: comparing every face is left to the few that are wanted."""
        if option not in self._verdicts:
            own, template = self._own, self._patterns[self.part[option]].template
            reach, scratch = (
                posing.PRECISION * own.radius + own.template.blur,
                scratch_for(own.mesh, self._owners),
            )
            pose, room = self.map[option : option + 1], overlay.room(template)
            seen = overlay.lay(own.mesh, self._owners, template, pose, reach, 0, scratch, room)
            areas = own.shape.areas()
            covered = areas[own.mesh.source[room.taken[: seen.taken]]].sum() / areas.sum()
            self._verdicts[option] = min(seen.share, covered) >= WHOLE
        return self._verdicts[option]


def dressed(
    copies: Sequence[Copy],
    target: Shape,
    mesh: Mesh,
    centre: np.ndarray,
    patterns: Mapping[int, Pattern],
    rules: Rules,
    stock: np.ndarray,
) -> Iterator[Copy]:
    by_part, by_size = defaultdict(list), defaultdict(list)
    for copy in copies:
        by_part[copy.part].append(copy)
    for part, pattern in patterns.items():
        by_size[len(pattern.template.points)].append(part)
    left = stock - np.bincount([copy.part for copy in copies], minlength=len(stock))
    for part, group in sorted(by_part.items()):
        twins = Twins(part, patterns, by_size[len(patterns[part].template.points)], rules)
        frames = np.array([patterns[each].frames[[0, -1]] for each in twins.part])
        upright = np.array(
            [rotation_between(patterns[each].shape.up, target.up)[:3, :3] for each in twins.part]
        )
        has_look = (target.materials or target.uv is not None) and len(twins.part) > 1
        spots, offered = _offered(twins, patterns) if has_look else (None, None)
        for start in range(0, len(group), step := 1 + BATCH // len(twins.part)):
            some = group[start : start + step]
            pose = poses.compose(np.array([copy.pose for copy in some])[:, None], twins.map)
            cost = _oddness(pose[..., :3], frames, upright, "xyz".index(target.up))
            if spots and offered:
                seen = [(target, mesh.source[copy.faces], poses.shifted(copy.pose, centre)) for copy in some]
                cost += LOOK * looks.unlikeness(spots.look(seen), offered)
            for copy, options, costs in zip(some, pose, cost, strict=True):
                left[part] += 1
                ranked = np.argsort(costs, kind="stable")
                best = next(option for option in ranked if left[twins.part[option]] and twins.holds(option))
                left[twins.part[best]] -= 1
                yield replace(copy, part=int(twins.part[best]), pose=options[best])


def _oddness(linear: np.ndarray, frames: np.ndarray, upright: np.ndarray, up: int) -> np.ndarray:
    """(C, O) for the transforms of C copies under O options. Infinite for shear.

    Each option has two `frames` in which it may be stretched, and a turn that stands it `upright`.
    """
    axes = linear[:, :, None] @ frames  # (C, O, 2, 3, 3)
    scales = np.linalg.norm(axes, axis=-2)
    axes = axes / scales[..., None, :]
    is_sheared = np.abs(axes.swapaxes(-1, -2) @ axes - np.eye(3)).max((-1, -2)) > SAME_SCALE
    logs = np.log(np.where(is_sheared[..., :1], scales[:, :, 1], scales[:, :, 0]))
    amount = np.rint(np.abs(logs).sum(2) / (10 * SAME_SCALE)) * 10 * SAME_SCALE
    kind = (np.abs(logs).max(2) > SAME_SCALE) * 1 + (np.ptp(logs, axis=2) > SAME_SCALE) + is_sheared[..., 0]
    turned = axes[:, :, 0] @ upright.swapaxes(1, 2)
    turn = (3 - np.trace(turned, axis1=2, axis2=3) + 4 * (1 - turned[..., up, up])).round(4) / 100
    cost = KIND * kind + MIRROR * (np.linalg.det(linear) < 0) + AMOUNT * amount + turn
    is_barred = is_sheared.all(2)
    is_barred[:, 0] = False
    return np.where(is_barred, np.inf, cost)


def _offered(twins: Twins, patterns: Mapping[int, Pattern]) -> tuple[looks.Spots, looks.Look]:
    own = patterns[twins.part[0]]
    spots, offered = looks.Spots(own.shape.triangles() - own.centre), []
    for part, pose in zip(twins.part, twins.map, strict=True):
        twin, back = patterns[part], np.linalg.inv(poses.to_matrix(pose))[:3]
        offered.append((twin.shape, np.arange(len(twin.shape.faces)), poses.shifted(back, twin.centre)))
    return spots, spots.look(offered)


@compiled
def _maps(
    tree: kdtree.Tree, anchors: Anchors, rows: np.ndarray, freedom: int, may_mirror: bool
) -> np.ndarray:
    fit, maps, count = posing.room_for(0), np.empty((2 * len(rows), 3, 4)), 0
    for hand in range(1, -2 * may_mirror, -2):
        for row in rows:
            pairs = posing.grow(tree, anchors, row, freedom, hand, False, fit)
            if pairs:
                posing.settle(fit, pairs, anchors.frame[row[0]], freedom, hand, maps[count])
                count += 1
    return maps[:count]
