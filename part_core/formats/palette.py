"""One colour for each part, the same in every export of an assembly."""

from collections import Counter
from itertools import cycle

from part_core.assembly import Assembly

Colour = tuple[int, int, int]  # sRGB, 0 to 255

NEUTRAL: Colour = (206, 204, 200)
PALETTE: tuple[Colour, ...] = (
    (86, 148, 214),
    (244, 162, 76),
    (96, 186, 132),
    (230, 104, 100),
    (164, 132, 212),
    (240, 208, 92),
    (84, 196, 204),
    (236, 146, 188),
    (176, 130, 96),
    (172, 200, 88),
    (104, 112, 190),
    (188, 92, 144),
)


def part_colours(assembly: Assembly) -> dict[str, Colour]:
    """The parts in use, commonest first and then by name. Colours repeat once the palette is used up."""
    counts = Counter(sorted(placement.part for placement in assembly.placements))
    return {part: colour for (part, _), colour in zip(counts.most_common(), cycle(PALETTE))}
