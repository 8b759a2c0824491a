"""One target under way: what is placed so far, and which of its faces or points are left."""

from dataclasses import dataclass, field, replace

import numpy as np

from part_core import exact, modular
from part_core.assembly import Assembly, Placement
from part_core.kernels import devices
from part_core.library import Library
from part_core.library.stock import Stock
from part_core.progress import Progress, within
from part_core.result import notes, report, structure
from part_core.search import constraints, loop
from part_core.search.context import SearchContext
from part_core.settings import Settings
from part_core.shape import Shape
from part_core.target import background, scene, shells, strays, tiles
from part_core.target.surface import Surface

NEGLIGIBLE = 1e-4  # share of the target's area that is not worth a search
PARTS_AN_OBJECT = 10  # a remainder is judged as part of an object of this many copies, not of a whole level
WHOLLY = 0.9  # of a face
BUILT = 0.75  # of an unfurnished room: if the kit's parts cover more, it is a cabinet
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
        return self.job == "approximate" or not self.placements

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
            structure.of(placements, self.library, self.target.up),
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

    def searched(self, progress: Progress) -> "Work":
        """With the closest parts for what is left."""
        rng = np.random.default_rng(self.settings.seed)
        if self.settings.background=="auto" and (found := background.of(self.target, self.left, self.library, rng)):
            self._search(scene.tiles_of(self.target, self.left & self._without(found.members, notes.ROOM), found, self.library, rng), rng, progress)
            return self
        return self._as_objects(rng, progress)

    def _as_objects(self, rng: np.random.Generator, progress: Progress) -> "Work":
        if self.settings.method == "paper":
            self._search(
                [tiles.Tile(self.target, np.flatnonzero(self.left), tiles.EVERYWHERE)], rng, progress
            )
            return self
        wanted, contents = self.left, np.zeros_like(self.left)
        if not self.target.is_cloud:
            wanted = wanted & self._without(strays.spikes(self.target) & wanted, notes.SPIKE)
        if not self.placements and not self.target.is_cloud:
            lining, contents = shells.enclosed(self.target)
            if self.sizes[contents].sum() < tiles.SMALLEST_PIECE * self.library.table.area.min():
                lining, contents = lining | contents, np.zeros_like(contents)  # mere bubbles
            wanted = wanted & self._without(lining, notes.SHELLS)
        if not contents.any() or self.stock.use_all:
            self._search(self._tiles(wanted), rng, progress)
            return self
        # Apart, since no free space is known within a closed surface.
        self._search(self._tiles(wanted & contents), rng, within(progress, 0, 0.5))
        with_walls = self._branch()
        with_walls._search(self._tiles(wanted & ~contents), rng, within(progress, 0.5, 0.5))
        is_built = not with_walls.is_loose and len(with_walls.placements) > len(self.placements)
        if is_built or self.is_loose or not self.placements:
            return with_walls
        self._without(wanted & ~contents, notes.ROOM)  # the kit has what it holds, and not what it is made of
        return self

    def _branch(self) -> "Work":
        """A copy, on which another reading of the target can be tried."""
        other = replace(self, placements=[*self.placements], notes=[*self.notes], jobs={**self.jobs})
        other.sizes, other.left, other.partly = self.sizes.copy(), self.left.copy(), self.partly.copy()
        return other

    def _search(self, found: list[tiles.Tile], rng: np.random.Generator, progress: Progress) -> None:
        settings = self.settings
        allowed = constraints.PoseConstraints.of(settings, self.target)
        an_object = PARTS_AN_OBJECT * self.sizes[~self.left].sum() / max(len(self.copied), PARTS_AN_OBJECT)
        for number, tile in enumerate(found):
            if not self.stock.counts.any():
                break
            steps = within(progress, number / len(found), 1 / len(found))
            device = devices.resolve(settings.device, steps)
            steps("Sampling the target", 0)
            surface = Surface.sample(tile.shape, settings.tolerance, rng, tile.surroundings, device)
            context = SearchContext.of(
                surface, self.library, self.stock, settings, rng, device, allowed
            )
            context = replace(context, whole=1 + an_object / self.sizes[tile.members].sum())
            self._add(tile, context, loop.solve(context, settings, steps))

    def _add(self, tile: tiles.Tile, context: SearchContext, answer: loop.Answer) -> None:
        chosen = answer.chosen[tile.holds(answer.chosen.pose[:, :, 3] + context.surface.centre)]
        if not len(chosen):
            self.tolerance = self.tolerance or context.surface.tolerance
            return
        self.placements += report.placements(context, chosen)  # a loose search would flatter the fits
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

    def _tiles(self, wanted: np.ndarray) -> list[tiles.Tile]:
        if not wanted.any():
            return []
        return tiles.of(self.target, wanted, self.sizes, self.library, self.copied, self.stock)

    def _without(self, ignored: np.ndarray, note: str) -> np.ndarray:
        """Leaves these faces or points out of the coverage, and returns the others."""
        if ignored.any():
            self.sizes[ignored] = 0
            self.notes.append(note)
        return ~ignored

    def _share(self, some: np.ndarray) -> float:
        return float((self.sizes * some).sum() / max(self.sizes.sum(), 1e-300))
