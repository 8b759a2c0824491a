"""The picture of a result: the target beside the assembly, with a legend."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from part_core.assembly import Assembly
from part_core.formats.palette import NEUTRAL, part_colours
from part_core.formats.render import BACKGROUND, Item, render
from part_core.formats.tables import summary
from part_core.shape import Shape

PANEL, LEGEND, HEADER, PADDING, ROW = 680, 300, 76, 36, 32  # pixels
LEGEND_ROWS = 18  # as many as fit beside a panel
INK, FAINT_INK = (44, 44, 48), (124, 122, 120)


def picture(assembly: Assembly, target: Shape, parts: Mapping[str, Shape]) -> Image.Image:
    """Both panels share one camera, so a gap on the right is a gap in the result."""
    colours = part_colours(assembly)
    given = [Item(target, np.eye(4), NEUTRAL)]
    placed = [Item(parts[p.part], p.matrix, colours[p.part]) for p in assembly.placements]
    image = Image.new("RGB", (2 * PANEL + LEGEND, HEADER + PANEL), BACKGROUND)
    for left, items in ((0, given), (PANEL, placed)):
        image.paste(render(items, target.up, PANEL, frame=given + placed), (left, HEADER))
    draw = ImageDraw.Draw(image)
    size = f"{len(target.vertices):,} points" if target.is_cloud else f"{len(target.faces):,} triangles"
    _heading(draw, PADDING, target.name, size)
    _heading(draw, PANEL + PADDING, "Assembly", summary(assembly))
    _legend(draw, assembly)
    return image


def _write(
    draw: ImageDraw.ImageDraw, at: tuple[int, int], text: str, size: int, width: int, faint: bool = False
) -> None:
    """Text that is wider than `width` loses its beginning, since part names differ at the end."""
    font = ImageFont.load_default(size)
    while font.getlength(text) > width:
        text = "..." + text[4:]
    draw.text(at, text, FAINT_INK if faint else INK, font, anchor="lm")


def _heading(draw: ImageDraw.ImageDraw, left: int, title: str, caption: str) -> None:
    _write(draw, (left, 38), title, 26, PANEL - 2 * PADDING)
    _write(draw, (left, 66), caption, 17, PANEL - 2 * PADDING, faint=True)


def _legend(draw: ImageDraw.ImageDraw, assembly: Assembly) -> None:
    counts = Counter(placement.part for placement in assembly.placements)
    rows = list(part_colours(assembly).items())
    left, y = 2 * PANEL, HEADER + (PANEL - ROW * min(len(rows), LEGEND_ROWS)) // 2
    for part, colour in rows[:LEGEND_ROWS]:
        draw.rounded_rectangle((left, y - 9, left + 18, y + 9), 4, colour)
        _write(draw, (left + 30, y), f"{part}  ({counts[part]:,})", 17, LEGEND - 30 - PADDING // 2)
        y += ROW
    if len(rows) > LEGEND_ROWS:
        _write(draw, (left + 30, y), f"and {len(rows) - LEGEND_ROWS:,} more", 17, LEGEND, faint=True)
