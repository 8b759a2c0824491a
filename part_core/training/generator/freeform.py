"""Random parts stuck to each other, so that the network cannot get by on the layouts of furniture."""

from math import pi

import numpy as np

from .components import (
    Component,
    Components,
    X,
    Y,
    Z,
    around,
    bounds,
    corners,
    fuse,
    move,
    pair,
    row,
    transform,
    turn,
)
from .curves import arc, rounded, steps
from .fittings import deck, frame
from .solids import ball, lathe, post, sheet, slab, sweep
from .style import Style

BOARDS_AND_BARS = {"board": 4.0, "bar": 4, "block": 0.7, "frame": 0.7}
ANYTHING = BOARDS_AND_BARS | {
    "block": 2,
    "lathe": 3,
    "tube": 2.5,
    "plate": 2,
    "pad": 1.5,
    "sheet": 1.2,
    "ring": 0.8,
    "ball": 0.7,
    "angle": 1,
    "deck": 0.4,
}


def _solid(s: Style, kind: str, a: float) -> Components:
    """One part about `a` long."""
    b, c = a * s.size(0.2, 1), a * s.size(0.02, 0.14)
    match kind:
        case "board":
            return s.board((0, a), (0, b), (0, 0.6 * c))
        case "bar":
            return post(
                (0, 0, 0),
                (s.maybe(0.15, 0, 0.4) * a, 0, a),
                s.stock(c, c * s.pick(1, s(1, 3))),
                s.leg_profile(),
            )
        case "block":
            return s.board((0, a), (0, b), (0, b * s(0.3, 1)))
        case "frame":
            return fuse(frame(s, a / 2, 0, b, min(c, b / 4), c * s(0.4, 1.5)))
        case "lathe":
            return lathe(s.vase(b / 2, 0, a * s(0.3, 1)), s.sides, s.chance(0.75))
        case "tube":
            moves = np.eye(3)[[X, Y, s.pick(X, Z)]]
            moves = moves * [[s(0.3, 1) * a * s.pick(1, -1)] for _ in range(3)]
            path = np.concatenate([np.zeros((1, 3)), moves[: s.count(2, 3)].cumsum(0)])
            return sweep(rounded(path, a * s.maybe(0.8, 0.1, 0.5)), s.tube(0.7 * c), Z)
        case "plate":
            return slab(s.outline(a, s.pick(a, b), 0.6), 0, c, s.bevel)
        case "pad":
            return s.pad((0, a), (0, b), (0, b * s(0.2, 0.9)))
        case "sheet":
            u, v = np.meshgrid(2 * steps(6) - 1, 2 * steps(6) - 1)
            grid = np.stack([a * u, b * v, a * s(0.1, 0.6) * u**2 + b * s.maybe(0.5, -0.4, 0.4) * v**2], -1)
            return sheet(grid / 2, c / 3 * s.chance(0.6))
        case "ring":
            whole = s.chance(0.6)
            return sweep(
                arc(a, a * s.pick(1, s(0.5, 1)), 0, 2 * pi if whole else s(2, 5), 17)[:-1],
                s.tube(c),
                Z,
                whole,
            )
        case "angle":
            return fuse(
                s.board((0, a), (0, b / 2), (0, c / 2)) + s.board((0, a), (0, c / 2), (c / 2, b * s(0.3, 1)))
            )
        case "deck":
            return fuse(deck(s, a, b, 0, c / 3))
    return ball(b / 2, 0, s(0.6, 1.6))


def _oriented(s: Style, pieces: Components, tilt: float) -> Components:
    """Turned by right angles, with the chance `tilt` by one more angle, and centred."""
    pieces = transform(turn(pieces, Z, s.count(0, 3) * pi / 2), np.roll(np.eye(3), s.count(0, 2), 0))
    if s.chance(tilt):
        pieces = turn(pieces, s.count(0, 2), s(-0.8, 0.8))
    return move(pieces, *-bounds(pieces).mean(0))


def _flush(s: Style, pieces: Components, host: Component) -> Components:
    """Against one side of the host's box: centred, level with an edge, or anywhere along the other axes."""
    (low, high), half = bounds([host]), bounds(pieces)[1]
    centre = [s.pick((a + b) / 2, a + h, b - h, s(a, b)) for a, b, h in zip(low, high, half, strict=True)]
    axis = s.count(0, 2)
    centre[axis] = s.pick(low[axis] - half[axis], high[axis] + half[axis])
    return move(pieces, *centre)


def _stuck(s: Style, pieces: Components, host: Component) -> Components:
    """With its rearmost point on the host's surface, or a little under it."""
    triangles = host.vertices[host.faces[s.rng.integers(len(host.faces), size=4)]]
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    areas = np.linalg.norm(normals, axis=1)
    k = areas.argmax()
    normal, vertices = normals[k] / max(areas[k], 1e-12), pieces[0].vertices
    heights = vertices @ normal
    rear = vertices[heights < heights.min() + 1e-6]
    anchor = s.pick(rear.mean(0), rear[0]) if len(rear) <= 4 else rear[0]
    return move(pieces, *(s.rng.dirichlet((2, 2, 2)) @ triangles[k] - anchor * (1 - 0.3 * s.sink)))


def freeform(s: Style) -> Components:
    """Each new part is repeated with the symmetry of the first, so that all of its copies have a host."""
    joinery, tilt = s.chance(0.35), s.maybe(0.5, 0.1, 0.6)
    kinds, wanted = BOARDS_AND_BARS if joinery else ANYTHING, s.count(3, 16)
    first = s.weighted(
        {"board": 2, "block": 1, "frame": 0.5} | ({} if joinery else {"lathe": 1.5, "pad": 1, "plate": 1})
    )
    root = _solid(s, first, 1)
    root = move(root, *-bounds(root).mean(0)) if first == "lathe" else _oriented(s, root, 0)
    pieces, hosts = list(root), list(root)
    while len(pieces) < wanted:
        host = s.pick(root[0], *hosts)
        part = _oriented(
            s, _solid(s, s.weighted(kinds), s.size(0.3 if joinery else 0.12, 1.1)), tilt * (not joinery)
        )
        part = (_flush if joinery and len(host.vertices) == 8 else _stuck)(s, part, host)
        hosts += part
        low, high = bounds(part)
        clear = low * high > 0  # a copy across this axis would not run into the part itself
        if host is root[0] and s.chance(0.7):
            if first == "lathe":
                part = around(part, s.count(2, 5)) if clear[:2].any() else part
            elif clear[X] and clear[Y] and s.chance(0.6):
                part = corners(part)
            elif clear.any():
                part = pair(part, int(s.pick(*np.flatnonzero(clear))))
        elif s.chance(0.2):
            axis = int((high - low).argmin())
            part = row(part, axis, (high - low)[axis] * np.arange(s.count(2, 3)))
        pieces += part
    return pieces
