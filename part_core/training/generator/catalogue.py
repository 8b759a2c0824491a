"""The families of assemblies, and the way from a seed to one of them."""

from collections.abc import Callable, Sequence

import numpy as np

from part_core.shape import Shape
from part_core.training.truth import Truth

from . import chairs, freeform, household, lamps, storage, tables, upholstery
from .components import Components
from .copies import collect
from .donors import swap
from .splitting import MOST_INSTANCES, components, split, touching
from .style import Style

FLAT_PACK = 0.45  # the share of assemblies that is split into pre-assembled groups
WITH_DONORS = 0.35  # the share of assemblies in which donors are offered
FAMILIES: dict[Callable[[Style], Components], float] = {
    chairs.joined_chair: 13,
    chairs.mounted_chair: 8,
    chairs.shell_chair: 3,
    chairs.tube_chair: 3.5,
    chairs.folding_chair: 1.5,
    chairs.lounger: 1,
    chairs.stool: 5,
    tables.table: 12,
    tables.round_table: 4,
    tables.inset_table: 1.5,
    tables.case_table: 1.5,
    tables.desk: 3,
    storage.cabinet: 10,
    storage.rack: 3,
    upholstery.sofa: 4,
    upholstery.tub_chair: 1,
    upholstery.bed: 2,
    lamps.standing_lamp: 4,
    lamps.arm_lamp: 2,
    lamps.pendant: 1.3,
    lamps.chandelier: 1.2,
    lamps.wall_lamp: 0.8,
    lamps.ceiling_lamp: 0.5,
    household.opening: 0.8,
    household.railing: 0.6,
    household.ladder: 0.8,
    household.vessel: 1.2,
    household.appliance: 1.2,
    household.stand: 0.8,
    freeform.freeform: 9,
}


def generate(seed: int, donors: Sequence[Shape] = ()) -> Truth:
    """An upright, axis-aligned assembly of 2 to 24 instances; the same for the same arguments.

    `donors` are real parts, each aligned with its oriented box, that may stand in for generated ones.
    """
    rng = np.random.default_rng(seed)
    flat_pack = rng.random() < FLAT_PACK
    style = Style(rng, flat_pack)
    family = style.weighted(FAMILIES)
    while True:
        pieces = family(style)
        if not components(touching(pieces)).any():  # some draws leave a piece in mid-air
            instances = split(pieces, style, flat_pack)
            if 2 <= len(instances) <= MOST_INSTANCES:
                break
    truth = collect(f"{family.__name__}_{seed}", instances)
    return swap(truth, style, donors, style(0.2, 0.8)) if donors and style.chance(WITH_DONORS) else truth
