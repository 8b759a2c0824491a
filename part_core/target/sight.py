"""Free space: what lies between the sensor and the points that it saw. All else is unknown.

A closed surface was seen from all round, and one picture from its eye. Other scans were seen from a cone of
directions. That is estimated along with the parts, since a view that would have shown sides of them on which
there are no points was not taken.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from part_core.geometry import poses
from part_core.target import depth, sensor

DIRECTIONS, CARVED = 48, 20  # views from afar, and how many of the trusted ones are used
SURE = 4  # of them must see a place for it to be surely empty
CONE = np.cos(np.radians(52))  # scanners go lower, but miss much from there
UNPROVEN = 0.5  # the trust in a cone until parts bear it out
CONTRADICTED = 0.03  # of the target's area: a view that would have shown this much more has 1/e of the weight
VOID = 0.3  # the weight of a ray without a return, amid others with one: black or shiny, or out of range
SUNK = 2.5  # cells by which a part may reach into the ground, since it lies right on it
SPLAT = 1.15  # spacings that a point hides to each side, which leaves few holes among random ones
WIDTH = 3.2  # of a picture, in radii of the target


@dataclass(frozen=True, eq=False)
class Surroundings:
    """What is known of the scan from which a target was cut."""

    points: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))  # of other things, and the ground
    ground: np.ndarray | None = None  # (4,) the normal and the offset of the plane on which it stands
    eye: np.ndarray | None = None  # (4,) homogeneous, if the scan is one picture
    noise: float = 0.0  # at least; up close, rounded depths look like flawless terraces

    def about(self, centre: np.ndarray) -> "Surroundings":
        ground, eye = self.ground, self.eye
        return Surroundings(
            self.points - centre,
            None if ground is None else np.append(ground[:3], ground[3] - ground[:3] @ centre),
            None if eye is None else np.append(eye[:3] - eye[3] * centre, eye[3]),
            self.noise,
        )


ALONE = Surroundings()


@dataclass(frozen=True, eq=False)
class Sight:
    lenses: np.ndarray  # (V, 10) for lengths in cells, and
    pictures: np.ndarray  # (V, S, S): see `depth`
    cell: float
    surroundings: Surroundings
    weights: np.ndarray  # (V,) 0 to 1
    blindness: float  # 0 if it was seen from all round, up to 1
    side: np.ndarray | None = None  # (3,) where the points alone put the cone's axis; at most a unit long
    trust: float = 1.0  # in the weights

    @classmethod
    def of(
        cls, points: np.ndarray, spacing: float, cell: float, radius: float, surroundings: Surroundings, is_closed: bool
    ) -> "Sight":
        eye, ground = surroundings.eye, surroundings.ground
        directions = depth.sphere(CARVED if is_closed else DIRECTIONS)
        views = np.column_stack([directions, np.zeros(len(directions))])
        if eye is not None:
            views = depth.view_from(eye)[None]
        pictures = depth.pictures(
            depth.cameras(views, cell),
            np.vstack([points, surroundings.points]),
            max(SPLAT * spacing / cell, 0.6),
            int(WIDTH * radius / cell),
        )
        lenses = depth.cameras(views * [1, 1, 1, cell], 1)
        known = cls(lenses, pictures, cell, surroundings, np.ones(len(views)), float(not is_closed))
        if is_closed or eye is not None:
            return known
        side = sensor.bulge(points) if ground is None else ground[:3]
        return replace(known, weights=known._cone(side), side=side, trust=UNPROVEN)

    def given(self, unseen: np.ndarray, shares: np.ndarray) -> "Sight":
        """With the weights that suit (N, 3) places on parts where the target has no points, of these areas."""
        against = depth.in_sight(self.lenses, self.pictures, unseen / self.cell) @ shares
        if (ground := self.surroundings.ground) is not None:
            against[self._directions @ ground[:3] < 0] = against.max() + CONTRADICTED
        away = poses.unit((against.mean() - against) @ self._directions)
        cone = self._cone(self.side + away)
        likely = np.exp(-((np.maximum(against - against @ cone / cone.sum(), 0) / CONTRADICTED) ** 2))
        whole = float(likely.min())
        trust = np.clip(np.linalg.norm(self.side + away), max(UNPROVEN, whole), 1)
        return replace(self, weights=np.maximum(cone * likely, whole), blindness=1 - whole, trust=float(trust))

    @property
    def _directions(self) -> np.ndarray:
        return self.lenses[:, 6:9]

    def _cone(self, axis: np.ndarray) -> np.ndarray:
        return (self._directions @ poses.unit(axis) >= CONE * axis.any()).astype(float)

    def emptiness(self, origin: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """0 to 1 at the nodes of a grid. No part can be under the ground, so that counts too."""
        used = np.flatnonzero(self.weights > 0.1)
        used = used[np.argsort(used * 0.618034 % 1)[:CARVED]]  # any stretch of this order is spread out
        weights = self.weights[used] / min(SURE, self.weights[used].sum())
        void = VOID if len(self.surroundings.points) else 1
        empty = depth.emptiness(self.lenses[used], self.pictures[used], weights, void, origin / self.cell, shape)
        empty *= self.trust
        if (ground := self.surroundings.ground) is not None:
            x, y, z = np.ix_(*(slope * self.cell * np.arange(side) for slope, side in zip(ground, shape, strict=False)))
            empty[x + y + z < ground[3] - ground[:3] @ origin - SUNK * self.cell] = 1
        return empty
