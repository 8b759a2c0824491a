"""One target under way: what is placed so far, and which of its faces or points are left."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial.transform import Rotation

from part_core import exact, modular
from part_core.assembly import Assembly, Placement
from part_core.geometry import poses
from part_core.geometry.normals import fills_a_volume
from part_core.kernels import devices
from part_core.library import Library
from part_core.library.stock import Stock
from part_core.progress import Progress, silent, within
from part_core.result import notes, report, structure
from part_core.search import constraints, loop
from part_core.search.context import SearchContext
from part_core.settings import Settings
from part_core.shape import Shape
from part_core.target import background, scene, shells, strays, tiles
from part_core.target.background import Background

NEGLIGIBLE = 1e-4  # share of the target's area that is not worth a search
PARTS_AN_OBJECT = 10  # a remainder is judged as part of an object of this many copies, not of a whole level
WHOLLY = 0.9  # of a face
BUILT = 0.5  # of what seems background: if the kit's own parts cover more, it is a side of a cabinet
NEAR = 4  # radii of the largest part, within which a scan could be one such object
LEVEL = np.cos(np.radians(0.5))  # between a floor's normal and the up axis
SCRAP = 0.1  # of a tile: if no more is left of it, that is noise on the parts that hold the rest
CHIEF = 0.7  # of what stands on the ground: a group with more is the thing that was scanned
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

    def searched(self, progress: Progress) -> "Work":
        """With the closest parts for what is left."""
        rng, target, settings = np.random.default_rng(self.settings.seed), self.target, self.settings
        wanted, contents = self.left.copy(), np.zeros_like(self.left)
        if settings.method == "paper":
            self._search([tiles.Tile(target, np.flatnonzero(wanted), tiles.EVERYWHERE)], rng, progress)
            return self
        if not target.is_cloud:
            wanted &= self._without(strays.spikes(target) & wanted, notes.SPIKE)
        if not self.placements and not target.is_cloud:
            lining, contents = shells.enclosed(target)
            if self.sizes[contents].sum() < tiles.SMALLEST_PIECE * self.library.table.area.min():
                lining, contents = lining | contents, np.zeros_like(contents)  # mere bubbles
            wanted &= self._without(lining, notes.SHELLS)
        may_ignore = settings.background == "auto" and not self.stock.use_all and wanted.any()
        if may_ignore and (found := background.of(target, wanted, self.library, rng)):
            if not self._is_built(wanted, found, rng):
                as_scene = self._as_scene(wanted, found, rng, progress)
                if as_scene.placements or not found.is_closed:
                    return as_scene
        if self.stock.use_all:
            contents[:] = False
        # Apart, since no free space is known within a closed surface.
        self._search(self._tiles(wanted & contents) + self._tiles(wanted & ~contents), rng, progress)
        return self

    def _is_built(self, wanted: np.ndarray, found: Background, rng: np.random.Generator) -> bool:
        """Whether a quick search finds the kit's own parts in what seems to be background."""
        rest = self.target.only(np.flatnonzero(wanted))
        if strays.bulk_radius(rest) > (tiles.SPAN if found.is_closed else NEAR) * self.library.radii.max():
            return False
        trial = self._branch()
        trial.settings = replace(self.settings, scale="fixed", effort="fast", optimiser="auto")
        trial._search(
            [tiles.Tile(rest, np.flatnonzero(wanted), tiles.EVERYWHERE, is_wanted=False)], rng, silent
        )
        return bool(np.average(trial.partly[found.members], weights=self.sizes[found.members]) > BUILT)

    def _as_scene(
        self, wanted: np.ndarray, found: Background, rng: np.random.Generator, progress: Progress
    ) -> "Work":
        """Without the background, or the things on it that the library lacks."""
        work, up = self._branch(), np.eye(3)["xyz".index(self.target.up)]
        found = found if self.settings.rotation == "free" else found.under(up)
        work.up = found.ground.plane[:3]
        things = wanted & work._without(found.members, notes.BACKGROUND)
        groups = scene.tiles_of(self.target, things, found, self.library, rng)
        sizes = np.array([self.sizes[tile.members].sum() for tile in groups])
        if len(groups) and sizes[0] > CHIEF * sizes.sum() and not (found.is_closed or self.placements):
            groups[0] = replace(groups[0], is_wanted=True)
        if self.settings.rotation == "free" or work.up @ up > LEVEL:
            work._search(groups, rng, progress)
        else:
            work._search_level(groups, Rotation.align_vectors(up, work.up)[0].as_matrix(), rng, progress)
        for tile in groups:
            things[tile.members] &= not (tile.is_wanted or work.partly[tile.members].any())
        is_unknown = things & (work.partly == 0)
        work.sizes[is_unknown] = 0
        if any(is_unknown[tile.members].all() for tile in groups):
            work.notes.append(notes.UNKNOWN)
        return work

    def _search_level(
        self, found: list[tiles.Tile], turn: np.ndarray, rng: np.random.Generator, progress: Progress
    ) -> None:
        """For parts that stay upright on a tilted floor, in the frame that `turn` takes the target to."""
        target, before, back = (
            self.target,
            len(self.placements),
            poses.to_matrix(poses.join(turn.T, np.zeros(3))),
        )
        self.target = replace(target, vertices=target.vertices @ turn.T)
        self._search([tile.turned(turn) for tile in found], rng, progress)
        self.placements[before:] = [
            replace(each, matrix=back @ each.matrix) for each in self.placements[before:]
        ]
        self.target = target
        self.notes.append(notes.LEVELLED)

    def _branch(self) -> "Work":
        """A copy, on which another reading of the target can be tried."""
        other = replace(self, placements=[*self.placements], notes=[*self.notes], jobs={**self.jobs})
        other.whole = self.whole
        other.sizes, other.left, other.partly = self.sizes.copy(), self.left.copy(), self.partly.copy()
        return other

    def _search(self, found: list[tiles.Tile], rng: np.random.Generator, progress: Progress) -> None:
        settings = self.settings
        allowed = constraints.PoseConstraints.of(settings, self.target)
        an_object = PARTS_AN_OBJECT * self.sizes[~self.left].sum() / max(len(self.copied), PARTS_AN_OBJECT)
        first = len(self.placements)
        for number, tile in enumerate(found):
            if not self.stock.counts.any():
                break
            tile = tile if tile.is_wanted else self._rest_of(tile, self.placements[first:])
            if tile is None:
                continue
            steps = within(progress, number / len(found), 1 / len(found))
            if (
                tile.shape.is_cloud
                and not self.stock.use_all
                and fills_a_volume(rng.permutation(tile.shape.vertices))
            ):
                self.notes += [notes.SHAPELESS] * (tile.is_wanted and notes.SHAPELESS not in self.notes)
                continue
            device = devices.resolve(settings.device, steps)
            steps("Sampling the target", 0)
            surface = tile.surface(settings.tolerance, rng, device)
            context = SearchContext.of(surface, self.library, self.stock, settings, rng, device, allowed)
            context = replace(
                context if tile.is_wanted else context.amid_others(),
                whole=1 + an_object / self.sizes[tile.members].sum(),
            )
            self._add(tile, loop.solve(context, settings, steps))

    def _rest_of(self, tile: tiles.Tile, placed: list[Placement]) -> tiles.Tile | None:
        """Without what lies on parts that were found from other tiles. None if too little is left."""
        is_on = report.lying_on(placed, self.library, tile.shape.spots(), self.tolerance)
        self.left[tile.members[is_on]], self.partly[tile.members[is_on]] = False, 1
        if not is_on.any():
            return tile
        return tile.without(is_on) if (~is_on).sum() > max(tiles.MIN_POINTS, SCRAP * len(is_on)) else None

    def _add(self, tile: tiles.Tile, answer: loop.Answer) -> None:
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
