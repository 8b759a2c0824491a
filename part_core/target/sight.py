"""Free space: what lies between the sensor and the points that it saw. All else is unknown.

A closed surface was seen from all round, and one picture from its eye. Other scans were seen from a cone of
directions. That is estimated along with the parts, since a view that would have shown sides of them on which
there are no points was not taken.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import softmax

from part_core.geometry import poses
from part_core.target import depth, sensor
from part_core.target.upright import Ups

DIRECTIONS, CARVED = 48, 20  # views from afar, and how many of the trusted ones are used
SURE = 4  # of them must see a place for it to be surely empty
CONE = np.cos(np.radians(63))  # scanners go lower, but miss much from there
# On the logit of a cone's axis, fitted: of its being up, of the bulge along it, and of the root of the
# share of points that the cone cannot see.
UPRIGHT, BULGE, MISSED = 1.4, 2.1, -9.3
SHARP = 2  # on those logits, since a mixture of cones would carve what none of them sees surely
CONTRADICTED = 0.03  # of the target's area: a view that would show this much more has 1/e of the weight
CLEAN = 3  # times that for points without noise, which were more likely sampled from a whole mesh
JURY, BESIDE = 1500, 2  # points by which a cone is judged, and cells off them at which a side is seen
VOID = 0.3  # the weight of a ray without a return, amid others with one: black or shiny, or out of range
SUNK = 2.5  # cells by which a part may reach into the ground, since it lies right on it
SPLAT = 1.15  # spacings that a point hides to each side, which leaves few holes among random ones
EYE_ERROR = 0.1  # radians by which the eye may be off, if only the thing itself tells where it was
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

    def turned(self, rotation: np.ndarray) -> "Surroundings":
        ground, eye = (v if v is None else np.append(rotation @ v[:3], v[3]) for v in (self.ground, self.eye))
        return Surroundings(self.points @ rotation.T, ground, eye, self.noise)


ALONE = Surroundings()


@dataclass(frozen=True, eq=False)
class Sight:
    lenses: np.ndarray  # (V, 10) for lengths in cells, and
    pictures: np.ndarray  # (V, S, S): see `depth`
    cell: float
    surroundings: Surroundings
    weights: np.ndarray  # (V,) 0 to 1
    blindness: float  # 0 if it was seen from all round, up to 1
    axes: Ups | None = None  # of the cones that may be the sensor's, by the points alone

    @classmethod
    def of(
        cls,
        points: np.ndarray,
        spacing: float,
        cell: float,
        radius: float,
        surroundings: Surroundings,
        is_closed: bool,
    ) -> "Sight":
        """From the eye if there is one, and otherwise from all round."""
        eye = surroundings.eye
        directions = depth.sphere(CARVED if is_closed else DIRECTIONS)
        views = np.column_stack([directions, np.zeros(len(directions))])
        if eye is not None:
            views = depth.view_from(eye)[None]
        if eye is not None and not len(surroundings.points):
            views = sensor.around(views[0], EYE_ERROR)[[1, 2, 4, 5]]  # to each side, at the same distance
        pictures = depth.pictures(
            depth.cameras(views, cell),
            np.vstack([points, surroundings.points]),
            max(SPLAT * spacing / cell, 0.6),
            int(WIDTH * radius / cell),
        )
        lenses = depth.cameras(views * [1, 1, 1, cell], 1)
        return cls(lenses, pictures, cell, surroundings, np.ones(len(views)), float(not is_closed))

    def narrowed(self, points: np.ndarray, normals: np.ndarray, ups: Ups) -> "Sight":
        """To the likely cones: about the ground's normal, an axis of the shape, or where it bulges."""
        if self.surroundings.ground is None:
            bulge, offsets = sensor.bulge(points), BESIDE * normals[:JURY]
            directions = np.vstack([ups.directions, poses.unit(bulge) if bulge.any() else ups.likeliest])
            at, offsets = np.tile(points[:JURY] / self.cell, (2, 1)), np.vstack([offsets, -offsets])
            seen = depth.in_sight(self.lenses, self.pictures, at + offsets) & (
                self._directions @ offsets.T > 0
            )
            seen = seen.reshape(len(seen), 2, -1).any(1)
            missed = 1 - (self._cones(directions) @ seen > 0).sum(1) / max(seen.any(0).sum(), 1)
            logits = UPRIGHT * np.append(ups.logits, ups.logits.mean()) + BULGE * directions @ bulge
            ups = Ups(directions, logits + MISSED * np.sqrt(missed))
        return replace(self, axes=ups, weights=softmax(SHARP * ups.logits) @ self._cones(ups.directions))

    def given(self, unseen: np.ndarray, shares: np.ndarray, noisiness: float) -> "Sight":
        """With the weights that suit (N, 3) places on parts, of these areas, where there are no points."""
        assert self.axes is not None
        against = depth.in_sight(self.lenses, self.pictures, unseen / self.cell) @ shares
        cones = self._cones(self.axes.directions)
        means = cones @ against / cones.sum(1)
        chances = softmax(SHARP * (self.axes.logits - means / CONTRADICTED))
        likely = np.exp(-((np.maximum(against - chances @ means, 0) / CONTRADICTED) ** 2))
        lopsided = 6 * np.linalg.norm(against @ self._directions) / len(against)  # from one side to the other
        spread = lopsided / np.interp(noisiness, (0, 0.3), (CLEAN * CONTRADICTED, CONTRADICTED))
        whole = float(np.exp(-(spread**2))) * (self.surroundings.ground is None)
        return replace(self, weights=np.maximum(chances @ cones * likely, whole), blindness=1 - whole)

    def emptiness(self, origin: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """0 to 1 at the nodes of a grid. No part can be under the ground, so that counts too."""
        used = np.flatnonzero(self.weights > 0.1)
        used = used[np.argsort(used * 0.618034 % 1)[:CARVED]]  # any stretch of this order is spread out
        weights = self.weights[used] / min(SURE, len(self.weights))
        void = VOID if len(self.surroundings.points) else 1
        empty = depth.emptiness(
            self.lenses[used], self.pictures[used], weights, void, origin / self.cell, shape
        )
        if len(self.surroundings.points):  # outermost nodes stand for all beyond, where it may go on unseen
            for axis in range(3):
                empty.swapaxes(0, axis)[[0, -1]] *= VOID
        if (ground := self.surroundings.ground) is not None:
            x, y, z = np.ix_(
                *(slope * self.cell * np.arange(side) for slope, side in zip(ground, shape, strict=False))
            )
            empty[x + y + z < ground[3] - ground[:3] @ origin - SUNK * self.cell] = 1
        return empty

    @property
    def is_partial(self) -> bool:
        return self.blindness > 0.5

    @property
    def _directions(self) -> np.ndarray:
        return self.lenses[:, 6:9]

    def _cones(self, axes: np.ndarray) -> np.ndarray:
        return (axes @ self._directions.T >= CONE).astype(np.float32)
