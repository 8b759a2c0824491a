import numpy as np
import pytest

from part_core import Settings
from part_core.geometry import poses
from part_core.kernels.cpu import CPU
from part_core.library import Library
from part_core.library.stock import Stock
from part_core.search import solver
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.search.tidy import joining
from part_core.target.surface import Surface
from tests.part_core.shapes import box, cloud, union

SIZE = [0.5, 0.44, 0.4]


def gap_after_joining(target, gap, scale):
    """Between two crates that start `gap` apart."""
    library, rng, settings = (
        Library.index([box("crate", SIZE)]),
        np.random.default_rng(0),
        Settings(scale=scale),
    )
    surface = Surface.sample(target, 0, rng)
    context = SearchContext.of(surface, library, Stock.unlimited(library), settings, rng, CPU)
    centres = np.outer([-1, 1], [(SIZE[0] + gap) / 2, 0, 0]) - surface.centre
    start = Candidates.of(
        np.zeros(2), poses.join(np.tile(library.parts[0].to_file[:, :3], (2, 1, 1)), centres), ""
    )
    left, right = poses.apply(
        joining.joined(solver.loosened(context, settings), start).pose, library.table.samples[0]
    )
    return right[:, 0].min() - left[:, 0].max()


@pytest.mark.parametrize("scale", ["fixed", "stretch"])
@pytest.mark.parametrize(
    ("form", "gap"), [("apart", 0.015), ("apart", 0.05), ("cloud", 0.05), ("tied", 0.015)]
)
def test_a_gap_that_the_target_has_stays_open(scale, form, gap):
    boxes = [box("", SIZE, [side * (SIZE[0] + gap) / 2, 0, 0]) for side in (-1, 1)]
    if form == "tied":  # by a strap that is too thin to get a part
        boxes.append(box("", [0.2, 0.01, 0.01], [0, 0.22, 0]))
    target = cloud(union(*boxes), 10_000) if form == "cloud" else union(*boxes)
    assert gap_after_joining(target, gap, scale) == pytest.approx(gap, abs=1e-3)


@pytest.mark.parametrize("scale", ["fixed", "stretch"])
def test_a_gap_that_it_lacks_is_closed(scale):
    assert gap_after_joining(box("", [1.02, *SIZE[1:]]), 0.02, scale) < 0.003
