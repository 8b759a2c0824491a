"""The paper's Figure 6: masks, the assembly, and what the queries with the largest masks attend to."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from part_core.formats.palette import NEUTRAL, PALETTE, Colour
from part_core.formats.picture import INK
from part_core.formats.render import BACKGROUND, Item, render
from part_core.geometry import poses
from part_core.shape import Shape
from part_core.training.evaluation import Outcome

PANEL, CAPTION = 300, 30  # pixels
QUERIES = 3
SHADES = [tuple(np.rint(shade).astype(int).tolist()) for shade in np.linspace(NEUTRAL, (214, 48, 40), 8)]


def figure(outcome: Outcome) -> Image.Image:
    case, prediction = outcome.case, outcome.prediction
    label = prediction.segmentation.argmax(0)
    largest = np.argsort(-np.bincount(label, minlength=len(prediction.pose)), kind="stable")
    frame = [Item(Shape("target", case.points), np.eye(4), NEUTRAL)]
    built = [
        Item(shape, poses.to_matrix(pose), PALETTE[i % len(PALETTE)])
        for i, (shape, pose) in enumerate(outcome.result)
    ]
    panels = [
        ("True instances", _coloured(case.points, case.labels, PALETTE), frame),
        ("The network's masks", _coloured(case.points, np.argsort(largest)[label], PALETTE), frame),
        ("Assembly", built, frame),
    ]
    to_parts, to_points = prediction.attention
    for query in largest[:QUERIES]:
        attention = np.sqrt(to_points[query] / to_points[query].max())
        shade = np.rint(attention * (len(SHADES) - 1)).astype(int)
        panels.append(
            (f"Query {query}: attention to the target", _coloured(case.points, shade, SHADES), frame)
        )
    for query in largest[:QUERIES]:
        part = to_parts[query].argmax()
        matrix = poses.to_matrix(poses.invert(case.library.parts[part].to_file))
        caption = f"Query {query}: {to_parts[query, part]:.0%} to this part"
        panels.append((caption, [Item(case.library.shapes[part], matrix, PALETTE[0])], []))

    image = Image.new("RGB", (QUERIES * PANEL, 3 * (PANEL + CAPTION)), BACKGROUND)
    for index, (caption, items, fitted) in enumerate(panels):
        left, top = index % QUERIES * PANEL, index // QUERIES * (PANEL + CAPTION)
        image.paste(render(items, "z", PANEL, fitted), (left, top + CAPTION))
        ImageDraw.Draw(image).text(
            (left + PANEL // 2, top + CAPTION), caption, INK, ImageFont.load_default(16), "mb"
        )
    return image


def _coloured(points: np.ndarray, labels: np.ndarray, colours: Sequence[Colour]) -> list[Item]:
    groups = [(points[labels == label], colours[label % len(colours)]) for label in np.unique(labels)]
    return [
        Item(Shape("points", some), np.eye(4), colour)
        for some, colour in groups
        if np.ptp(some, axis=0).any()
    ]
