"""The pictures of docs/other-kits.md: generated targets beside their results from kits that do not match."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from benchmarks import cases, rooms
from part_core import Settings, Shape, assemble, demo
from part_core.formats.palette import NEUTRAL, part_colours
from part_core.formats.picture import INK
from part_core.formats.render import BACKGROUND, Item, render
from part_core.training import targets

PANEL, CAPTION, COLUMNS = 240, 26, 2  # pixels; and jobs in a row
KIT = 300


def draw(path: Path, seed: int) -> None:
    chair, suite = demo.chair(), cases.Suite.of("", 1, 100, seed)
    other = suite.kit(KIT + len(suite.truths[0].parts))[-KIT:]
    large = replace(chair, vertices=chair.vertices / np.linalg.norm(np.ptp(chair.vertices, axis=0)) * 2)
    pieces, corners = rooms.furniture(20, seed), large.triangles() - [0, 0, large.vertices[:, 2].max() / 2]
    scan = Shape(
        "scan",
        targets.sample(corners, np.zeros(len(corners), int), "scan", 10_000, np.random.default_rng(seed))[0],
    )
    jobs: list[tuple[str, Shape, Sequence[Shape], Settings]] = [
        (
            "Its own kit, in other units",
            replace(chair, vertices=chair.vertices * 37),
            demo.kit(),
            Settings(fit_units=True),
        ),
        ("Another kit", large, other, Settings()),
        ("Another kit, stretched", large, other, Settings(scale="stretch")),
        ("The same with another seed", large, other, Settings(scale="stretch", seed=1)),
        ("A scan, stretched", scan, other, Settings(scale="stretch")),
        ("A room", rooms.scan(pieces, 3, seed)[0], pieces, Settings(rotation="upright")),
    ]
    image = Image.new("RGB", (2 * PANEL * COLUMNS, (PANEL + CAPTION) * -(-len(jobs) // COLUMNS)), BACKGROUND)
    for number, (title, target, kit, settings) in enumerate(jobs):
        result, parts = assemble(target, kit, settings), {part.name: part for part in kit}
        given, colours = [Item(target, np.eye(4), NEUTRAL)], part_colours(result)
        placed = [Item(parts[each.part], each.matrix, colours[each.part]) for each in result.placements]
        left, top = 2 * PANEL * (number % COLUMNS), (PANEL + CAPTION) * (number // COLUMNS) + CAPTION
        for shift, items in ((0, given), (PANEL, placed)):
            image.paste(
                render(items, "z", PANEL, given, 125 if target.name == "room" else 35), (left + shift, top)
            )
        ImageDraw.Draw(image).text(
            (left + PANEL, top), f"{title}: {len(placed)} parts", INK, ImageFont.load_default(15), anchor="md"
        )
    image.save(path, optimize=True)
