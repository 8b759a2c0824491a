"""One target under way: what is placed so far, and which of its faces or points are left."""

from dataclasses import dataclass, field, replace

import numpy as np

from part_core import exact, modular
from part_core.assembly import Placement
from part_core.library import Library
from part_core.library.stock import Stock
from part_core.progress import Progress, within
from part_core.result import report
from part_core.search import constraints, loop
from part_core.search.context import SearchContext
from part_core.settings import Settings
from part_core.shape import Shape
from part_core.target import room, shells, tiles
from part_core.target.surface import Surface

NEGLIGIBLE = 1e-4  # share of the target's area that is not worth a search
PARTS_AN_OBJECT = (
    10  # a remainder is penalised as part of an object of this many copies, not of a whole level
)
WHOLLY = 0.9  # of a face
BY_CHANCE = 0.5  # of a blockout's area; fewer exact copies are boxes that happen to have a wall's size


@dataclass(eq=False)
class Work:
    target: Shape
    library: Library
    stock: Stock
    settings: Settings
    device: str
    placements: list[Placement] = field(default_factory=list)
    copied: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # the parts of the exact copies
    sizes: np.ndarray = field(init=False)  # of each face or point; 0 for one that needs no part
    left: np.ndarray = field(init=False)  # whether each is not wholly explained
    partly: np.ndarray = field(init=False)  # the share of it that is

    def __post_init__(self) -> None:
        self.sizes = np.ones(len(self.target.vertices)) if self.target.is_cloud else self.target.areas()
        self.left, self.partly = np.ones(len(self.sizes), bool), np.zeros(len(self.sizes), np.float32)

    @property
    def coverage(self) -> float:
        return self._share(np.where(self.left, self.partly, 1))

    @property
    def is_done(self) -> bool:
        return self._share(self.left) <= NEGLIGIBLE

    def copy(self, progress: Progress) -> None:
        copies = self._copies(self.settings, progress)
        stock = self.stock.less(copies.part)
        if not (stock.use_all and stock.counts.any() and self._share(copies.left) <= NEGLIGIBLE):  # no room
            self.placements, self.left = copies.placements, copies.left
            self.copied, self.stock = copies.part, stock

    def dress(self, progress: Progress) -> bool:
        """Whether the target is a blockout for a modular kit. If so, it is dressed."""
        # Unscaled, since a blockout's boxes are stretched copies of any plain wall.
        if self._share(~self._copies(replace(self.settings, scale="fixed"), progress).left) > BY_CHANCE:
            return False
        if found := modular.dress(self.target, self.library, self.stock, self.settings, progress):
            self.placements, self.left = found
        return found is not None

    def approximate(self, progress: Progress) -> None:
        settings, rng = self.settings, np.random.default_rng(self.settings.seed)
        found = self._tiles(rng)
        facing = constraints.facing(self.target) if settings.rotation == "quarter" else None
        an_object = PARTS_AN_OBJECT * self.sizes[~self.left].sum() / max(len(self.copied), PARTS_AN_OBJECT)
        for number, tile in enumerate(found):
            if not self.stock.counts.any():
                break
            steps, is_room = within(progress, number / len(found), 1 / len(found)), tile.floor is not None
            steps("Sampling the target", 0)
            surface = Surface.sample(tile.shape, settings.tolerance, rng, self.target.up, is_room)
            context = SearchContext.of(
                surface, self.library, self.stock, settings, rng, self.device, tile.floor, facing
            )
            context = replace(context, whole=1 + an_object / self.sizes[tile.members].sum())
            judged, chosen = loop.solve(context, settings, self.device, steps)
            chosen = chosen[tile.holds(chosen.pose[:, :, 3] + surface.centre)]
            self.placements += report.placements(context, chosen)  # a loose search would flatter the fits
            shares = report.explained(judged, chosen, self.target, tile.members, self.sizes[tile.members])
            self.partly[tile.members] = np.maximum(self.partly[tile.members], shares)
            self.left[tile.members[shares > WHOLLY]] = False
            self.stock = self.stock.less(chosen.part)

    def _copies(self, settings: Settings, progress: Progress) -> exact.Copies:
        if self.target.is_cloud or not settings.uses("exact"):
            return exact.Copies([], np.zeros(0, int), self.left)
        return exact.propose(self.target, self.library, self.stock, settings, progress)

    def _tiles(self, rng: np.random.Generator) -> list[tiles.Tile]:
        if self.settings.method == "paper":
            return [tiles.Tile(self.target, np.flatnonzero(self.left), tiles.EVERYWHERE)]
        may_be_room = self.settings.rotation != "free" and not (self.placements or self.stock.use_all)
        if may_be_room and (found := room.tiles(self.target, self.library, rng)):
            groups, is_building = found
            self.sizes[is_building] = 0
            return groups
        wanted = self.left
        if not self.placements and not self.target.is_cloud:
            wanted = ~shells.inner(self.target)
            self.sizes[~wanted] = 0
        return tiles.of(self.target, wanted, self.sizes, self.library, self.copied, self.stock)

    def _share(self, some: np.ndarray) -> float:
        return float((self.sizes * some).sum() / max(self.sizes.sum(), 1e-300))
