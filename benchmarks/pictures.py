"""The plot and the gallery of docs/figures.md."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont

from benchmarks.scoring import Placed, Verdict
from part_core.formats.palette import NEUTRAL, PALETTE
from part_core.formats.picture import INK
from part_core.formats.render import BACKGROUND, Item, render
from part_core.geometry import poses
from part_core.shape import Shape

PANEL, CAPTION = 200, 26  # pixels
WRONG = (214, 60, 50)


class Exhibit(NamedTuple):
    caption: str
    target: Shape
    true: Placed
    found: Placed
    verdict: Verdict


def plot(path: Path, sizes: Sequence[int], f1: Sequence[float], seconds: Sequence[float]) -> None:
    figure = Figure(figsize=(8, 2.8), layout="constrained")
    for axes, values, label in zip(
        figure.subplots(1, 2), (f1, seconds), ("F1", "Seconds a target"), strict=True
    ):
        axes.semilogx(sizes, values, "o-")
        axes.set(xlabel="Parts in the library", ylabel=label, ylim=(0, 100 if values is f1 else None))
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.grid(alpha=0.3)
    figure.savefig(path, dpi=110)


def gallery(path: Path, rows: Sequence[Sequence[Exhibit]]) -> None:
    """Each target beside its result. A result with faults is grey, with its wrong parts red."""
    image = Image.new("RGB", (2 * PANEL * len(rows[0]), (PANEL + CAPTION) * len(rows)), BACKGROUND)
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(15)
    for row, exhibits in enumerate(rows):
        for column, exhibit in enumerate(exhibits):
            left, top = 2 * PANEL * column, (PANEL + CAPTION) * row
            given, frame = [Item(exhibit.target, np.eye(4), NEUTRAL)], _items(exhibit.true, exhibit.verdict)
            for shift, items in ((0, given), (PANEL, _items(exhibit.found, exhibit.verdict))):
                image.paste(render(items, "z", PANEL, frame), (left + shift, top + CAPTION))
            draw.text((left + PANEL, top + CAPTION), exhibit.caption, INK, font, anchor="md")
    image.save(path, optimize=True)


def _items(placed: Placed, verdict: Verdict) -> list[Item]:
    kinds = list(dict.fromkeys(shape for shape, _ in placed))
    colours = [PALETTE[kinds.index(shape) % len(PALETTE)] for shape, _ in placed]
    if verdict.f1 < 100:
        colours = [WRONG if wrong else NEUTRAL for wrong in np.resize(verdict.wrong, len(placed))]
    return [Item(shape, poses.to_matrix(pose), c) for (shape, pose), c in zip(placed, colours, strict=True)]
