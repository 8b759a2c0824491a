"""The whole algorithm: the units, exact copies, and then a search on each tile of what is left."""

from dataclasses import replace
from typing import cast

import numpy as np

from part_core import exact
from part_core.assembly import Assembly
from part_core.geometry.threads import one_blas_thread
from part_core.kernels import devices
from part_core.library import Library
from part_core.library.stock import stocked
from part_core.progress import Progress, silent, within
from part_core.result import structure
from part_core.search import units
from part_core.settings import Settings
from part_core.shape import Shape, Up
from part_core.work import Work


@one_blas_thread()
def assemble(target: Shape, library: Library, settings: Settings, progress: Progress = silent) -> Assembly:
    """Rebuild `target` from library parts, on the CPU if CUDA fails."""
    return devices.run(
        lambda device: _assemble(target, library, replace(settings, device=device), progress), settings.device
    )


def _assemble(target: Shape, library: Library, settings: Settings, progress: Progress) -> Assembly:
    device, target = prepare(settings), target.with_up(up_of(target, settings))
    library, stock = stocked(library, settings)
    factor, is_fitted = 1.0, settings.fit_units
    if is_fitted:
        factor = units.factor(target, library, settings, device, within(progress, 0, 0.5))
        target, progress = exact.shrunk(target, factor), within(progress, 0.5, 0.5)
        settings = settings.in_units(factor)
    work = Work(target, library, stock, settings, device)
    is_dressed = settings.is_modular and work.dress(progress)
    if not is_dressed:
        work.copy(progress)
    if not (work.placements or is_fitted):
        units.check(target, library, settings, device, progress)
    if settings.searches and not (work.is_done or is_dressed):
        work.approximate(progress)
    placements = tuple(placement.scaled(factor) for placement in work.placements)
    held = structure.of(placements, library, target.up)
    return Assembly(placements, work.coverage, np.flatnonzero(work.left), factor, held)


def up_of(target: Shape, settings: Settings) -> Up:
    return target.up if settings.up == "auto" else cast(Up, settings.up)


def prepare(settings: Settings) -> str:
    """The device. Raises InputError if it or the chosen weights cannot be used."""
    device = devices.resolve(settings.device)
    if settings.weights:
        from part_core.paper.network import weights

        weights.load(settings.weights, device)  # a wrong file is an error even if exact copies are enough
    return device
