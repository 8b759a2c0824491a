"""Dress the two-room blockout, measure its gaps and overlaps, and draw it: python -m benchmarks.blockout FILE

The measures use only the placed triangles and the blockout's plan, and none of the solver's code.
"""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from part_core import modular
from part_core.assembly import Assembly, Placement
from part_core.demo import blockout
from part_core.formats.picture import picture
from part_core.library import Library
from part_core.library.stock import Stock
from part_core.settings import Settings
from part_core.shape import Shape

SPACING = 0.02  # metres between the points that are tested for a gap
ROUNDING = 1e-4  # metres
MARGIN = 0.15  # metres round an opening that count as neither wall nor opening
COLOURS = 128  # of the picture, to keep the file small


class Faults(NamedTuple):
    gap: float  # square metres of wall and floor with nothing in front of them
    overlap: float  # cubic metres that lie in two pieces
    blocked: float  # square metres of doors and windows with something in front of them


def solids(placements: Sequence[Placement], parts: Mapping[str, Shape]) -> list[np.ndarray]:
    """For each placement, the (B, 2, 3) boxes that the generated part is made of, twelve triangles each."""
    posed = [parts[p.part].triangles() @ p.matrix[:3, :3].T + p.matrix[:3, 3] for p in placements]
    return [np.stack([c.min(1), c.max(1)], axis=1) for c in (corners.reshape(-1, 36, 3) for corners in posed)]


def faults(
    placed: list[np.ndarray],
    walls: Sequence[blockout.Wall] = blockout.TWO_ROOMS,
    height: float = blockout.HEIGHT,
) -> Faults:
    """Of the lowest storey. Walls are looked at square on, through a layer as thick as the blockout's."""
    boxes, gap, blocked, half = np.concatenate(placed), 0.0, 0.0, blockout.THICKNESS / 2
    for wall in walls:
        us, vs = _points(wall.start, wall.end), _points(0, height)
        is_hidden = _hidden(boxes, 1 - wall.along, wall.line, us, vs)
        outside = np.full(is_hidden.shape, np.inf)
        for middle, width, sill, head in wall.openings:
            beyond = np.maximum(np.abs(us - middle)[:, None] - width / 2, np.maximum(sill - vs, vs - head))
            outside = np.minimum(outside, beyond)
        gap += (~is_hidden & (outside > MARGIN)).sum()
        blocked += (is_hidden & (outside < -MARGIN)).sum()
    lines = ([wall.line for wall in walls if wall.along != axis] for axis in range(2))
    us, vs = (_points(min(some), max(some)) for some in lines)
    gap += (~_hidden(boxes, 2, -half - SPACING, us, vs)).sum()
    return Faults(float(gap * SPACING**2), overlap(placed), float(blocked * SPACING**2))


def overlap(placed: list[np.ndarray]) -> float:
    low, high = (np.array([end(own, axis=(0, 1)) for own in placed]) for end in (np.min, np.max))
    is_near = (np.minimum(high[:, None], high) - np.maximum(low[:, None], low) > ROUNDING).all(2)
    total = 0.0
    for first, second in ((placed[i], placed[j]) for i, j in np.argwhere(np.triu(is_near, 1))):
        shared = np.minimum(first[:, None, 1], second[:, 1]) - np.maximum(first[:, None, 0], second[:, 0])
        total += shared.prod(2)[(shared > ROUNDING).all(2)].sum()
    return float(total)


def _points(start: float, end: float) -> np.ndarray:
    return np.arange(start + SPACING / 2, end, SPACING)


def _hidden(boxes: np.ndarray, axis: int, line: float, us: np.ndarray, vs: np.ndarray) -> np.ndarray:
    reach = blockout.THICKNESS / 2 + ROUNDING
    near = boxes[(boxes[:, 0, axis] <= line + reach) & (boxes[:, 1, axis] >= line - reach)]
    found = np.zeros((len(us), len(vs)), bool)
    for low, high in np.delete(near, axis, axis=2) + np.array([[-ROUNDING], [ROUNDING]]):
        found[np.ix_((us >= low[0]) & (us <= high[0]), (vs >= low[1]) & (vs <= high[1]))] = True
    return found


def main(path: Path) -> None:
    target, library = blockout.blockout(), Library.index(blockout.kit())
    dressed = modular.dress(target, library, Stock.unlimited(library), Settings(grid=blockout.STEP))
    assert not isinstance(dressed, str)  # with a grid it raises instead
    (placements, left, _), parts = dressed, {shape.name: shape for shape in library.shapes}
    found = faults(solids(placements, parts))
    print(f"{len(placements)} pieces, {left.sum()} faces left")
    print(f"gap {found.gap:.4f} m2, overlap {found.overlap:.4f} m3, openings blocked {found.blocked:.4f} m2")
    assembly = Assembly(tuple(placements), 1 - target.areas()[left].sum() / target.areas().sum())
    picture(assembly, target, parts).quantize(COLOURS).save(path, optimize=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python -m benchmarks.blockout FILE.png")
    main(Path(sys.argv[1]))
