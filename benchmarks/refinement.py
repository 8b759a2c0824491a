"""Both solvers of Eq. 10 from the same starts: the network's poses and masks for the true parts."""

import time
from collections import Counter
from dataclasses import replace

import numpy as np

from benchmarks.scoring import Placed
from part_core.geometry.threads import one_blas_thread
from part_core.kernels import devices
from part_core.kernels.bound import Kernels
from part_core.library import Library
from part_core.library.stock import stocked
from part_core.progress import silent
from part_core.result import report
from part_core.search import published
from part_core.search.context import SearchContext
from part_core.search.propose import learned
from part_core.settings import Settings
from part_core.shape import Shape
from part_core.target.surface import Surface
from part_core.training.truth import Truth


@one_blas_thread()
def refined(truth: Truth, target: Shape, optimiser: str, settings: Settings) -> tuple[Placed, float]:
    """The parts, and the seconds that the solver took."""
    kit = {str(number): replace(part, name=str(number)) for number, part in enumerate(truth.parts)}
    settings = replace(settings, inventory=Counter(map(str, truth.part)), use_all=True)
    library, stock = stocked(Library.index(list(kit.values())), settings)
    rng, device = np.random.default_rng(settings.seed), devices.resolve(settings.device)
    surface = Surface.sample(target, settings.tolerance, rng)
    context = SearchContext(surface, library, Kernels(surface.field, library.table, device), rng, stock)
    network = learned.Proposer.of(context, settings.weights, silent)
    prediction = network.whole(surface)
    began = time.perf_counter()
    chosen = published.assemble(context, prediction, optimiser, silent)
    seconds = time.perf_counter() - began
    return [(kit[each.part], each.matrix[:3]) for each in report.placements(context, chosen)], seconds
