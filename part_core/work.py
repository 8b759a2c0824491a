"""One target under way: what is placed so far, and which of its faces or points are left."""

from dataclasses import dataclass, field, replace

import numpy as np

from part_core import exact, modular
from part_core.assembly import Assembly, Placement
from part_core.geometry.normals import fills_a_volume
from part_core.kernels import devices
from part_core.library import Library
from part_core.library.stock import Stock
from part_core.progress import Progress, within
from part_core.result import notes, report, structure
from part_core.search import solver
from part_core.search.constraints import PoseConstraints
from part_core.search.context import SearchContext
from part_core.settings import Settings
from part_core.shape import Shape
from part_core.target import tiles
from part_core.target.tiles import Tile

NEGLIGIBLE = 1e-4  # share of the target's area that is not worth a search
PARTS_AN_OBJECT = 10  # a remainder is judged as part of an object of this many copies, not of a whole level
WHOLLY = 0.9  # of a face
SCRAP = 0.1  # of a tile: if no more is left of it, that is noise on the parts that hold the rest
BY_CHANCE = 0.5  # of a blockout's area; fewer exact copies are boxes that happen to have a wall's size


@dataclass(eq=False)
class Work:
    target: Shape
    library: Library
    stock: Stock
    settings: Settings
    placements: list[Placement] = field(default_factory=list)
    copied: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # the parts of the exact copies
    tolerance: float = 0.0  # the widest at which anything counts as explained
    notes: list[str] = field(default_factory=list)
    jobs: dict[str, float] = field(default_factory=dict)  # how much of the target each has explained
    is_loose: bool = False  # the kit seemed to lack the true parts of some tile,
    is_widened: bool = False  # and its tolerance was widened for that
    up: np.ndarray | None = None  # the normal of the ground, if it has one
    sizes: np.ndarray = field(init=False)  # of each face or point; 0 for one that needs no part
    whole: float = field(init=False)  # their sum before any was ignored
    left: np.ndarray = field(init=False)  # whether each is not wholly explained
    partly: np.ndarray = field(init=False)  # the share of it that is

    def __post_init__(self) -> None:
        self.sizes = self.target.sizes()
        self.whole = self.sizes.sum()
        self.left, self.partly = np.ones(len(self.sizes), bool), np.zeros(len(self.sizes), np.float32)

    @property
    def coverage(self) -> float:
        return self._share(np.where(self.left, self.partly, 1))

    @property
    def ignored(self) -> float:
        return float(1 - self.sizes.sum() / self.whole)

    @property
    def job(self) -> str:
        if self.jobs:
            return max(self.jobs, key=self.jobs.__getitem__)
        return "rebuild" if self.settings.searches else "copies"

    @property
    def is_done(self) -> bool:
        return self._share(self.left) <= NEGLIGIBLE

    @property
    def is_misfit(self) -> bool:
        """Whether the kit, as it is, seems to have none of the target's own parts."""
        return self.job == "approximate" or not (self.placements or notes.SHAPELESS in self.notes)

    def result(self, factor: float) -> Assembly:
        """For the target at `factor` times this one's size."""
        placements = tuple(placement.scaled(factor) for placement in self.placements)
        assumed = list(self.notes)
        if self.is_loose:
            assumed.append(notes.ALL_LACKING if self.job == "approximate" else notes.SOME_LACKING)
        if self.is_widened:
            assumed.append(notes.WIDENED)
        return Assembly(
            placements,
            self.coverage,
            np.flatnonzero(self.left),
            factor,
            structure.of(placements, self.library, self.target.up if self.up is None else self.up),
            self.job,
            float(self.tolerance * factor),
            self.ignored,
            tuple(assumed),
        )

    def copy(self, progress: Progress) -> None:
        copies = self._copies(self.settings, progress)
        stock = self.stock.less(copies.part)
        has_no_room = stock.use_all and stock.counts.any() and self._share(copies.left) <= NEGLIGIBLE
        if copies.placements and not has_no_room:
            self.placements, self.left, self.tolerance = copies.placements, copies.left, copies.tolerance
            self.copied, self.stock, self.jobs["copies"] = copies.part, stock, self.sizes[~self.left].sum()

    def dress(self, progress: Progress) -> bool:
        """Whether the target is a blockout for a modular kit. If so, it is dressed."""
        # Unscaled, since a blockout's boxes are stretched copies of any plain wall.
        if self._share(~self._copies(replace(self.settings, scale="fixed"), progress).left) > BY_CHANCE:
            return False
        found = modular.dress(self.target, self.library, self.stock, self.settings, progress)
        if isinstance(found, str):
            self.notes.append(notes.undressed(found))
            return False
        self.placements, self.left, self.tolerance = found
        self.stock = self.stock.less(self.library.numbers(self.placements))
        self.jobs["dress"] = self.sizes[~self.left].sum()
        return True

    def branch(self) -> "Work":
        """A copy, on which another reading of the target can be tried."""
        other = replace(self, placements=[*self.placements], notes=[*self.notes], jobs={**self.jobs})
        other.whole = self.whole
        other.sizes, other.left, other.partly = self.sizes.copy(), self.left.copy(), self.partly.copy()
        return other

    def search(self, found: list[Tile], rng: np.random.Generator, progress: Progress) -> None:
        an_object = PARTS_AN_OBJECT * self.sizes[~self.left].sum() / max(len(self.copied), PARTS_AN_OBJECT)
        first = len(self.placements)
        for number, whole in enumerate(found):
            if not self.stock.counts.any():
                break
            tile = whole if whole.is_wanted else self._rest_of(whole, self.placements[first:])
            if tile is None or self._is_shapeless(tile, rng):
                continue
            steps = within(progress, number / len(found), 1 / len(found))
            context = self.context(tile, self.settings, rng, steps)
            context = replace(context, whole=1 + an_object / self.sizes[tile.members].sum())
            self._add(tile, solver.solve(context, self.settings, steps))

    def context(
        self, tile: Tile, settings: Settings, rng: np.random.Generator, progress: Progress
    ) -> SearchContext:
        device = devices.resolve(settings.device, progress)
        progress("Sampling the target", 0)
        surface = tile.surface(settings.tolerance, rng, device)
        allowed = PoseConstraints.of(settings, self.target)
        context = SearchContext.of(surface, self.library, self.stock, settings, rng, device, allowed)
        return context if tile.is_wanted else context.amid_others()

    def _is_shapeless(self, tile: Tile, rng: np.random.Generator) -> bool:
        if self.stock.use_all or not (tile.shape.is_cloud and fills_a_volume(tile.shape.vertices, rng)):
            return False
        if tile.is_wanted and notes.SHAPELESS not in self.notes:
            self.notes.append(notes.SHAPELESS)
        return True

    def _rest_of(self, tile: Tile, placed: list[Placement]) -> Tile | None:
        """Without what lies on parts that were found from other tiles. None if too little is left."""
        is_on = report.lying_on(placed, self.library, tile.shape.spots(), self.tolerance)
        self.left[tile.members[is_on]], self.partly[tile.members[is_on]] = False, 1
        if not is_on.any():
            return tile
        return tile.without(is_on) if (~is_on).sum() > max(tiles.MIN_POINTS, SCRAP * len(is_on)) else None

    def _add(self, tile: Tile, answer: solver.Answer) -> None:
        context = answer.strict
        is_own = tile.holds(answer.chosen.pose[:, :, 3] + context.surface.centre)
        chosen = answer.chosen[is_own]
        if not len(chosen):
            self.tolerance = self.tolerance or context.surface.tolerance
            return
        # As the strict search saw the target, since a loose one would flatter the fits.
        self.placements += report.placements(context, chosen, answer.confidence[is_own])
        sizes, tolerance = self.sizes[tile.members], answer.context.surface.tolerance
        shares = report.explained(answer.context, chosen, self.target, tile.members, sizes)
        self.partly[tile.members] = np.maximum(self.partly[tile.members], shares)
        self.left[tile.members[shares > WHOLLY]] = False
        self.stock, self.tolerance = self.stock.less(chosen.part), max(self.tolerance, tolerance)
        job = "approximate" if answer.is_approximation else "rebuild"
        self.jobs[job] = self.jobs.get(job, 0) + sizes @ shares
        self.is_loose |= answer.context.is_loose
        self.is_widened |= tolerance > context.surface.tolerance

    def _copies(self, settings: Settings, progress: Progress) -> exact.Copies:
        if self.target.is_cloud or not settings.uses("exact"):
            return exact.Copies([], np.zeros(0, int), self.left)
        return exact.propose(self.target, self.library, self.stock, settings, progress)

    def tiles(self, wanted: np.ndarray) -> list[Tile]:
        if not wanted.any():
            return []
        return tiles.of(self.target, wanted, self.sizes, self.library, self.copied, self.stock)

    def without(self, ignored: np.ndarray, note: str) -> np.ndarray:
        """Leaves these faces or points out of the coverage, and returns the others."""
        if ignored.any():
            self.sizes[ignored] = 0
            self.notes.append(note)
        return ~ignored

    def _share(self, some: np.ndarray) -> float:
        return float((self.sizes * some).sum() / max(self.sizes.sum(), 1e-300))
