"""The whole algorithm: the units, exact copies, and then a search on each tile of what is left."""

from dataclasses import replace
from typing import cast

from part_core import exact, plan
from part_core.assembly import Assembly
from part_core.geometry.threads import one_blas_thread
from part_core.kernels import devices
from part_core.library import Library
from part_core.library.stock import stocked
from part_core.progress import Progress, silent, within
from part_core.result import notes
from part_core.search import units
from part_core.settings import Settings
from part_core.shape import Shape, Up
from part_core.work import Work

SEARCH_SHARE = 0.9  # of the progress bar


@one_blas_thread()
def assemble(
    target: Shape, library: Library, settings: Settings, progress: Progress = silent, is_whole: bool = True
) -> Assembly:
    """Rebuild `target` from library parts, on the CPU if CUDA fails.

    Unless it `is_whole`, it is a scrap of one, whose size and coverage say nothing about the kit.
    """
    return devices.run(
        lambda device: _assemble(target, library, replace(settings, device=device), progress, is_whole),
        settings.device,
    )


def _assemble(
    target: Shape, library: Library, settings: Settings, progress: Progress, is_whole: bool
) -> Assembly:
    prepare(settings)
    target = target.with_up(up_of(target, settings)).without_loose_vertices()
    library, stock = stocked(library, settings)
    doubts_units = is_whole and not (settings.fit_units or settings.tolerance)
    factor = 1.0
    if settings.fit_units:
        factor = units.estimate(target, library, settings, within(progress, 0, 0.5)).factor
        target, settings = exact.shrunk(target, factor), settings.in_units(factor)
        progress = within(progress, 0.5, 0.5)
    work = Work(target, library, stock, settings)
    is_dressed = settings.is_modular and work.dress(progress)
    if not is_dressed:
        work.copy(progress)
    if doubts_units and not work.placements:
        units.check(target, library, settings, progress)
    if settings.searches and not (work.is_done or is_dressed):
        work = plan.searched(work, within(progress, 0, SEARCH_SHARE))
    result = work.result(factor)
    if factor != 1 and result.job == "approximate":
        result = result.noting(notes.GUESSED_UNITS)
    rest = within(progress, SEARCH_SHARE, 1 - SEARCH_SHARE)
    if doubts_units and work.is_misfit and (hint := units.hint(target, library, settings, rest)):
        return replace(result, notes=(hint, *result.notes))
    return result.noting(*notes.advice(result, target, library, work.stock, settings)) if is_whole else result


def up_of(target: Shape, settings: Settings) -> Up:
    return target.up if settings.up == "auto" else cast(Up, settings.up)


def prepare(settings: Settings) -> None:
    """Raises InputError if the device or the chosen weights cannot be used, even if copies need neither."""
    devices.check(settings.device)
    if settings.weights:
        from part_core.paper.network import weights

        weights.load(settings.weights, "cpu")
