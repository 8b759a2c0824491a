"""The whole algorithm: the units, exact copies, and then a search on each plot of what is left."""

from dataclasses import replace
from typing import cast

import numpy as np

from part_core import modular, plots, report, room, search, shells, structure, units
from part_core.assembly import Assembly, Placement
from part_core.geometry.threads import one_blas_thread
from part_core.kernels import devices
from part_core.library import Library
from part_core.progress import Progress, silent, within
from part_core.propose import exact
from part_core.scene import Scene
from part_core.settings import Settings
from part_core.shape import Shape, Up
from part_core.stock import Stock, stocked
from part_core.surface import Surface

NEGLIGIBLE = 1e-4  # share of the target's area that is not worth a search
PARTS_AN_OBJECT = 10  # a remainder is priced as part of an object of this many copies, not of a whole level


@one_blas_thread()
def assemble(target: Shape, library: Library, settings: Settings, progress: Progress = silent) -> Assembly:
    """Rebuild `target` from library parts, on the CPU if CUDA fails."""
    return devices.run(
        lambda device: _assemble(target, library, replace(settings, device=device), progress), settings.device
    )


def _assemble(target: Shape, library: Library, settings: Settings, progress: Progress) -> Assembly:
    device, target = prepare(settings), replace(target, up=up_of(target, settings))
    library, stock = stocked(library, settings)
    factor = 1.0
    if settings.fit_units:
        factor = units.factor(target, library, settings, device, within(progress, 0, 0.5))
        target, progress = replace(target, vertices=target.vertices / factor), within(progress, 0.5, 0.5)
        settings = replace(settings, tolerance=settings.tolerance / factor, grid=settings.grid / factor)
    work = _Work(target, library, stock, settings, device)
    if settings.uses("exact") and not target.is_cloud:
        work.copy(progress)
    is_dressed = settings.is_modular and not work.placements and work.dress(progress)
    if not (work.placements or settings.fit_units):
        units.check(target, library, settings, device, progress)
    if settings.searches and not (work.is_done or is_dressed):
        work.approximate(progress)
    placements = tuple(replace(p, matrix=np.diag([factor] * 3 + [1]) @ p.matrix) for p in work.placements)
    coverage = 1 - float(work.sizes[work.left].sum() / max(work.sizes.sum(), 1e-300)) if placements else 0.0
    return Assembly(
        placements, coverage, np.flatnonzero(work.left), factor, structure.of(placements, library, target.up)
    )


def up_of(target: Shape, settings: Settings) -> Up:
    return target.up if settings.up == "auto" else cast(Up, settings.up)


def prepare(settings: Settings) -> str:
    """The device. Raises InputError if it or the chosen weights cannot be used."""
    device = devices.resolve(settings.device)
    if settings.weights:
        from part_core.network import weights

        weights.load(settings.weights, device)  # a wrong file is an error even if exact copies are enough
    return device


class _Work:
    """What is placed so far, and which of the target's faces or points are left."""

    def __init__(
        self, target: Shape, library: Library, stock: Stock, settings: Settings, device: str
    ) -> None:
        self.target, self.library, self.stock, self.settings, self.device = (
            target,
            library,
            stock,
            settings,
            device,
        )
        self.sizes = (
            np.ones(len(target.vertices)) if target.is_cloud else target.areas()
        )  # 0 if it is ignored
        self.left = np.ones(len(self.sizes), bool)
        self.placements: list[Placement] = []
        self.copied = np.zeros(0, int)  # the parts of the exact copies

    @property
    def is_done(self) -> bool:
        return bool(self.sizes[self.left].sum() <= NEGLIGIBLE * self.sizes.sum())

    def copy(self, progress: Progress) -> None:
        # A blockout's boxes are stretched copies of any plain wall, which is not what it asks for.
        settings = replace(self.settings, scale="fixed") if self.settings.is_modular else self.settings
        copies = exact.propose(self.target, self.library, self.stock, settings, progress)
        stock, is_whole = (
            self.stock.less(copies.part),
            self.sizes[copies.left].sum() <= NEGLIGIBLE * self.sizes.sum(),
        )
        if is_whole and stock.use_all and stock.counts.any():
            return
        if (
            not settings.is_modular or np.average(copies.left, weights=self.sizes) < 0.5
        ):  # else a box fits by chance
            self.placements, self.left, self.copied, self.stock = (
                copies.placements,
                copies.left,
                copies.part,
                stock,
            )

    def dress(self, progress: Progress) -> bool:
        """Whether the target is a blockout for a modular kit. If so, it is dressed."""
        if found := modular.dress(self.target, self.library, self.stock, self.settings, progress):
            self.placements, self.left = found
        return found is not None

    def approximate(self, progress: Progress) -> None:
        settings, rng = self.settings, np.random.default_rng(self.settings.seed)
        found, copied = (
            self._plots(rng),
            self.sizes[~self.left].sum() / max(len(self.copied), PARTS_AN_OBJECT),
        )
        for number, plot in enumerate(found):
            if not self.stock.counts.any():
                break
            steps, is_room = within(progress, number / len(found), 1 / len(found)), plot.floor is not None
            steps("Sampling the target", 0)
            surface = Surface.sample(plot.shape, settings.tolerance, rng, self.target.up, is_room)
            scene = Scene.of(surface, self.library, self.stock, settings, rng, self.device, plot.floor)
            scene = replace(scene, context=1 + PARTS_AN_OBJECT * copied / self.sizes[plot.members].sum())
            scene, chosen = search.solve(scene, settings, self.device, steps)
            chosen = chosen[plot.holds(chosen.pose[:, :, 3] + surface.centre)]
            self.placements += report.placements(scene, chosen)
            self.left[plot.members[report.explained(scene, chosen, self.target, plot.members)]] = False
            self.stock = self.stock.less(chosen.part)

    def _plots(self, rng: np.random.Generator) -> list[plots.Plot]:
        target = self.target
        if (
            not self.placements
            and self.settings.rotation != "free"
            and (found := room.plots(target, self.library, rng))
        ):
            self.sizes[found[1]] = 0
            return found[0]
        if not self.placements and not target.is_cloud:
            self.sizes[shells.inner(target)] = 0
        return plots.of(
            target, self.left & (self.sizes > 0), self.sizes, self.library, self.copied, self.stock
        )
