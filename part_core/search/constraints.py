"""How a part may be placed: the settings `rotation`, `scale` and `mirror`, as the search applies them."""

from dataclasses import dataclass

import numpy as np

from part_core.geometry import poses
from part_core.geometry.heading import HEADING_POINTS, heading
from part_core.geometry.sampling import sample_triangles
from part_core.geometry.vectors import single
from part_core.kernels.interface import Freedom
from part_core.library import Library
from part_core.search.candidates import Candidates
from part_core.settings import Settings
from part_core.shape import Shape, Up, rotation_between

MOST = 3.0  # that a scale or its inverse may be; beyond, a part's details look wrong
SQUARE = np.radians(1)  # a target this near to its own axes is taken to follow them


@dataclass(frozen=True)
class PoseConstraints:
    scales: int = 0  # of each part: none, one, or one for each axis of its box
    most: float = MOST
    may_mirror: bool = False
    up: Up | None = None  # the target's, if parts stay upright
    heading: float | None = None  # if they turn by quarters, from this angle

    @classmethod
    def of(cls, settings: Settings, target: Shape) -> "PoseConstraints":
        up = None if settings.rotation == "free" else target.up
        angle = facing(target) if settings.rotation == "quarter" else None
        return cls({"fixed": 0, "uniform": 1, "stretch": 3}[settings.scale], MOST, settings.mirror, up, angle)

    @property
    def freedom(self) -> Freedom:
        is_up = np.array([axis == self.up for axis in "xyz"])
        turn = (is_up | (self.up is None)) & (self.heading is None)
        return Freedom(tuple(np.float32(turn)), self.scales, single(self.most))  # type: ignore[arg-type]

    def fitting(self, own: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """The allowed scales that take (..., 3) half sides nearest to those `wanted`."""
        if self.scales == 3:
            return np.clip(wanted / own, 1 / self.most, self.most)
        factor = (wanted * own).sum(-1, keepdims=True) / (own * own).sum(-1, keepdims=True)
        return np.clip(factor, 1 / self.most, self.most) ** self.scales * np.ones(3)

    def nearest(self, library: Library, candidates: Candidates) -> Candidates:
        """With the nearest allowed rotations."""
        if self.up is None:
            return candidates
        stand, world = library.stands[candidates.part], rotation_between(self.up, "z")[:3, :3]
        scales = poses.scales(candidates.pose)[:, None]
        mirror = np.ones((len(candidates), 3, 1))
        mirror[np.linalg.det(candidates.pose[..., :3]) < 0, 0] = -1
        own = mirror * stand[..., :3]
        turn = world @ (candidates.pose[..., :3] / scales) @ own.swapaxes(1, 2)
        angle = np.arctan2(turn[:, 1, 0] - turn[:, 0, 1], turn[:, 0, 0] + turn[:, 1, 1])
        if self.heading is not None:
            angle = self.heading + np.rint((angle - self.heading) / (np.pi / 2)) * (np.pi / 2)
        pose = poses.join(world.T @ poses.about_z(angle) @ own * scales, candidates.pose[..., 3])
        return candidates.posed(pose.astype(candidates.pose.dtype))


FREE = PoseConstraints()


def facing(target: Shape) -> float:
    """The angle about its up axis along which most of it runs."""
    rng = np.random.default_rng(0)
    if target.is_cloud:
        points = target.vertices[rng.integers(len(target.vertices), size=HEADING_POINTS)]
    else:
        points = sample_triangles(target.triangles(), HEADING_POINTS, rng)[0]
    angle = -heading(points @ rotation_between(target.up, "z")[:3, :3].T)
    return angle * (abs(angle) > SQUARE)
