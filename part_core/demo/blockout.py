"""A generated modular kit and blockouts for it. Z is up, and lengths are metres."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import trimesh

from part_core.shape import Shape

STEP, HEIGHT, THICKNESS, FLOOR_THICKNESS = 2.0, 3.0, 0.2, 0.1
DOOR, WINDOW = (1.0, 0.0, 2.2), (1.2, 1.0, 2.2)  # width, sill and head
TRIM, TRIM_DEPTH = 0.08, 0.03  # a frame's width, and how far it stands out

Box = tuple[Sequence[float], Sequence[float]]  # low and high corner; it may be flat
Opening = tuple[float, float, float, float]  # the place of its middle along the wall, width, sill and head


class Wall(NamedTuple):
    along: int  # 0 for X, 1 for Y
    line: float
    start: float
    end: float
    openings: tuple[Opening, ...] = ()


TWO_ROOMS = (
    Wall(0, 0, 0, 11, ((3, *DOOR), (8, *WINDOW))),
    Wall(0, 6, 0, 11, ((3, *WINDOW), (9, *WINDOW))),
    Wall(1, 0, 0, 6),
    Wall(1, 6, 0, 6, ((3, *DOOR),)),
    Wall(1, 11, 0, 6, ((3, *WINDOW),)),
)


def kit() -> list[Shape]:
    """Walls along either axis and floors, each about a pivot of its own, among props."""
    half, side = THICKNESS / 2, THICKNESS / 2 + TRIM_DEPTH
    plain = _wall(Wall(0, 0, 0, STEP), THICKNESS)
    legs = [((x, y, 0), (x + 0.1, y + 0.1, 0.7)) for x in (0, 1.9) for y in (0, 0.9)]
    parts: dict[str, list[Box]] = {
        "wall": plain,
        "wall_half": _wall(Wall(1, 0, 0, STEP / 2), THICKNESS),
        "wall_double": _wall(Wall(0, half, -STEP, STEP), THICKNESS),
        "wall_corniced": [*plain, ((-0.05, -side, HEIGHT - 0.3), (STEP + 0.05, -half, HEIGHT - 0.1))],
        "wall_door": _framed(DOOR),
        "wall_window": _framed(WINDOW),
        "floor": [((0, 0, -FLOOR_THICKNESS), (STEP, STEP, 0))],
        "floor_half": [((0, 0, 0), (STEP, STEP / 2, FLOOR_THICKNESS))],
        "floor_double": [((-STEP, -STEP, 0), (STEP, STEP, FLOOR_THICKNESS))],
        "crate": [((0, 0, 0), (1, 1, 1))],
        "door_leaf": [((0, 0, 0), (1, 0.04, 2.2))],
        "rug": [((0, 0, 0), (3, 2, 0.01))],
        "table": [((0, 0, 0.7), (2, 1, 0.75)), *legs],
        "wardrobe": [((0, 0, 0), (2, 0.6, 3))],
    }
    return [boxes(name, solids) for name, solids in sorted(parts.items())]


def blockout(
    walls: Sequence[Wall] = TWO_ROOMS, thickness: float = 0.3, storeys: int = 1, height: float = HEIGHT
) -> Shape:
    """Boxes that overlap at the corners, or planes if `thickness` is 0, with a floor under each storey."""
    low, high = (
        [end([wall.line for wall in walls if wall.along != axis]) for axis in range(2)] for end in (min, max)
    )
    storey: list[Box] = [((*low, -thickness), (*high, 0))]
    for wall in walls:
        longer = wall._replace(start=wall.start - thickness / 2, end=wall.end + thickness / 2)
        storey += _wall(longer, thickness, height)
    return boxes("blockout", [box + np.array([0, 0, n * height]) for n in range(storeys) for box in storey])


def boxes(name: str, solids: Sequence[Box]) -> Shape:
    """Unwelded. A flat box is a single plane."""
    unit, found = trimesh.creation.box(bounds=[(0, 0, 0), (1, 1, 1)]), []
    for low, high in np.array(solids, float):
        is_kept = (
            np.ones(len(unit.faces), bool) if (high > low).all() else unit.face_normals @ (high == low) > 0.5
        )
        found.append(low + unit.triangles[is_kept] * (high - low))
    vertices = np.concatenate(found).reshape(-1, 3)
    return Shape(name, vertices, np.arange(len(vertices)))


def _wall(wall: Wall, thickness: float, height: float = HEIGHT) -> list[Box]:
    spans, start = [], wall.start  # start, end, foot and top
    for middle, width, sill, head in sorted(wall.openings):
        left, right = middle - width / 2, middle + width / 2
        spans += [(start, left, 0.0, height), (left, right, 0.0, sill), (left, right, head, height)]
        start = right
    spans.append((start, wall.end, 0.0, height))
    near, far = wall.line - thickness / 2, wall.line + thickness / 2
    return [
        ((near, a, foot), (far, b, top)) if wall.along else ((a, near, foot), (b, far, top))
        for a, b, foot, top in spans
        if top > foot and b > a
    ]


def _framed(opening: tuple[float, float, float]) -> list[Box]:
    width, sill, head = opening
    left, right = (STEP - width) / 2, (STEP + width) / 2
    bars = [(left - TRIM, left, sill, head), (right, right + TRIM, sill, head)]
    bars.append((left - TRIM, right + TRIM, head, head + TRIM))
    bars += [(left - TRIM, right + TRIM, sill - TRIM, sill)] if sill else []
    depths = (-THICKNESS / 2 - TRIM_DEPTH, -THICKNESS / 2), (THICKNESS / 2, THICKNESS / 2 + TRIM_DEPTH)
    frame = [((a, near, foot), (b, far, top)) for a, b, foot, top in bars for near, far in depths]
    return [*_wall(Wall(0, 0, 0, STEP, ((STEP / 2, *opening),)), THICKNESS), *frame]
