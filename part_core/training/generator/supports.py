"""What stands under a seat, a top or a carcass.

Each support takes the half width `x` and half depth `y` of its head, the `height` of the underside that it
carries, and the `gauge` of its members.
"""

from collections.abc import Callable
from math import pi

import numpy as np

from .components import (
    Components,
    X,
    Y,
    Z,
    around,
    corners,
    fuse,
    mirror,
    move,
    pair,
    row,
    sideways,
    spread,
    tag,
    transform,
    turn,
)
from .curves import arc, bow, ellipse, rectangle, rounded, steps
from .fittings import castor, deck, infill
from .solids import bar, disc, lathe, loft, post, slab, stack, sweep
from .style import Style

Support = Callable[[Style, float, float, float, float], Components]


def aprons(s: Style, x: float, y: float, top: float, gauge: float, drop: float) -> Components:
    """Rails between four posts of `gauge` that are centred on (x, y); flush, centred or inset."""
    t = gauge * s.pick(1, s(0.3, 0.8), s(0.3, 0.8))
    out = 0 if s.round else (gauge - t) / 2 * s.pick(1, 1, 0, s(0, 1))
    cut, z = gauge / 2 * (1 - max(s.sink, 0.6 * s.round)), (top - drop, top)
    sides = pair(s.board((x + out - t / 2, x + out + t / 2), (cut - y, y - cut), z))
    end = s.board((cut - x, x - cut), (y + out - t / 2, y + out + t / 2), z)
    return tag(sides, "side", "ring") + tag(end, "end", "back", "ring") + tag(mirror(end, Y), "end", "ring")


def stretchers(s: Style, foot: np.ndarray, head: np.ndarray, gauge: float) -> Components:
    """Low rails or a shelf between four legs, of which one runs from `foot` to `head`."""
    kind = s.weighted({"box": 3, "sides": 2, "h": 3, "cross": 0.8, "shelf": 1.5, "ends": 0.7})
    x, y, z = foot + (head - foot) * s(0.12, 0.6)
    thin = gauge * s(0.4, 0.9)
    section = s.stock(thin, thin * s(1, 2.2))
    cut = 0 if s.round or foot[X] != head[X] else gauge / 2 * (1 - s.sink)
    sides = tag(pair(bar((x, cut - y, z), (x, y - cut, z), section)), "side", "brace")
    if kind == "sides":
        return sides
    if kind == "h":
        reach = x - thin / 2 * bool(cut)
        middle = bar((-reach, 0, z), (reach, 0, z), section)
        return sides + tag(row(middle, Y, s.pick([0], [0], [0.5 * y], [-0.4 * y, 0.4 * y])), "brace")
    if kind == "cross":
        return tag(pair(bar((-x, -y, z), (x, y, z), section)), "brace")
    if kind == "shelf":
        t, grow = s(0.008, 0.025), gauge * s.pick(0, 0, 0.4)
        if s.chance(0.25):
            return sides + deck(s, 2 * x, 2 * y, z + thin / 2, z + thin / 2 + t)
        return s.board((-x - grow, x + grow), (-y - grow, y + grow), (z, z + t)) + sides * s.chance(0.3)
    x, y, z = foot + (head - foot) * (z / head[Z] + s.maybe(0.5, 0.05, 0.2))
    end = tag(bar((cut - x, y, z), (x - cut, y, z), section), "end", "brace")
    return sides * (kind == "box") + tag(end, "back") + mirror(end, Y)


def _leg(s: Style, foot: np.ndarray, head: np.ndarray, gauge: float) -> Components:
    """The leg at +X, +Y: a post, a flat board, an angle of two boards, or a cabriole."""
    kind = s.weighted({"post": 12, "board": 1.2, "angle": 0.7, "cabriole": 0.8})
    if kind == "cabriole":
        t = steps(8)[:, None]
        path = foot + (head - foot) * t - np.sin(2 * pi * t) * gauge * s(0.2, 0.6) * np.array([1, 1, 0])
        return loft(
            path[:, None] + s.stock(gauge, gauge) @ np.eye(3)[:2] * (1 - s(0.3, 0.55) * (1 - t))[:, None]
        )
    if kind == "post":
        return post(foot, head, s.stock(gauge, gauge), s.leg_profile())
    wide, thin = min(gauge * s(1.3, 2.2), head[X], head[Y]), gauge * s(0.35, 0.7)
    section = rectangle(wide, thin) + (gauge - np.array([wide, thin])) / 2
    if kind == "board":
        return post(foot, head, s.pick(section, section[::-1, ::-1]))
    return fuse(post(foot, head, section) + post(foot, head, section[::-1, ::-1] - (0, thin)))


def four_legs(s: Style, x: float, y: float, height: float, gauge: float) -> Components:
    head = np.array([x - gauge / 2, y - gauge / 2, height])
    splay = s.maybe(0.25, 0.03, 0.22) * height
    foot = np.array([head[X] + splay, head[Y] + splay * s.pick(1, 1, 0), 0])
    pieces = tag(corners(_leg(s, foot, head, gauge)), "side", "end")
    if s.chance(0.4 if splay else 0.75):
        pieces += aprons(s, head[X], head[Y], height, gauge, min(s(0.025, 0.12), 0.4 * height))
    if height > 0.25 and s.chance(0.45):
        pieces += stretchers(s, foot, head, gauge)
    if s.chance(0.08):
        pieces += tag(corners(move(disc(gauge * s(0.4, 0.7), -s(0.005, 0.03), 0, 8), *foot)), "side")
    return pieces


def radial_legs(s: Style, x: float, y: float, height: float, gauge: float) -> Components:
    """Three or four legs about the centre: straight, bent or hairpins."""
    count, top = s.pick(3, 3, 4, 4, 4), min(x, y) * s(0.45, 0.9)
    out, kind = top + height * s(0.02, 0.28), s.weighted({"straight": 3, "bent": 2, "hairpin": 0.7})
    if kind == "straight":
        leg = post((out, 0, 0), (top, 0, height), s.stock(gauge, gauge), s.leg_profile())
    elif kind == "bent":
        section = s.tube(0.6 * gauge)
        z = height - section[:, 1].max()
        leg = sweep(rounded([(out, 0, 0), (top, 0, z), (top * s(0, 0.5), 0, z)], s(0.03, 0.12)), section, Y)
    else:
        path = [(top, -0.05, height), (out, -0.01, 0), (out, 0.01, 0), (top, 0.05, height)]
        return around(sweep(path, s.rod(s(0.008, 0.014)), X), count, pi / 4)
    pieces, level = around(leg, count, pi / 4), s(0.25, 0.6)
    r, z = out + (top - out) * level, height * level
    if s.chance(0.3):
        pieces += move(sweep(arc(2 * r, 2 * r, 0, 2 * pi, 17)[:-1], s.tube(0.5 * gauge), Z, loop=True), z=z)
    elif s.chance(0.3):
        spoke = bar((-r * (count == 4), 0, z), (r, 0, z), s.stock(0.6 * gauge, gauge))
        pieces += tag(around(spoke, count, pi / 4)[: 2 if count == 4 else 3], "brace")
    elif s.chance(0.2):
        pieces += disc(r, z, z + 0.015, 24)
    return pieces


def bent_frames(s: Style, x: float, y: float, height: float, gauge: float) -> Components:
    """Two loops, sleds or arches of tube, with rails between them."""
    if s.chance(0.25):
        return sideways(bent_frames(s, y, x, height, gauge))
    section = s.tube(gauge * s(0.45, 0.85))
    rx, r = section.max(0)
    x, y, z = x - rx, y - r, height - r
    low, out = y * (1 + s.maybe(0.6, -0.25, 0.35)), x + s.maybe(0.3, 0.02, 0.15) * height
    path = [(x, -y, z), (out, -low, r), (out, low, r), (x, y, z)]
    kind = s.pick("loop", "loop", "sled", "arch", "arch")
    if kind == "sled":
        path = [(x, -y, height), *path[1:3], (x, y, height)]
    path = path[2:] + path[:2] if kind == "arch" else path
    loop = kind == "loop"
    pieces = tag(pair(sweep(rounded(path, s.maybe(0.65, 0.03, 0.1), loop), section, X, loop)), "side")
    if s.chance(0.6):
        reach = y if kind == "sled" else y * s(0.3, 0.75)
        link = bar((-x, 0, z), (x, 0, z), s.stock(2 * r, 2 * r))
        pieces += row(link, Y, spread(-reach, reach, 2 if kind == "sled" else s.count(1, 3)))
    return pieces


def cantilever(s: Style, x: float, y: float, height: float, gauge: float) -> Components:
    section = s.tube(gauge * s(0.5, 0.8))
    r, bend = section[:, 1].max(), s(0.04, 0.12)
    half = [(x - r, y, height - r), (x - r, -y, height - r), (x - r, -y, r), (x - r, y, r)]
    if s.chance(0.5):
        return sweep(rounded(half + [(-a, b, c) for a, b, c in half[::-1]], bend), section, X)
    link = bar((r - x, 0.8 * y, r), (x - r, 0.8 * y, r), s.stock(2 * r, 2 * r))
    return pair(sweep(rounded(half, bend), section, X)) + row(link, Z, (0, height - 2 * r))


def star(s: Style, reach: float, hub: float, gauge: float, count: int, wheels: bool) -> Components:
    """Arms from a column at the height `hub` down to the floor."""
    lift = min(s(0.04, 0.075), 0.7 * hub) * wheels
    section, end = s.pick(s.rod(gauge), rectangle(gauge * s(0.6, 1.2), gauge)), (reach, 0, lift + gauge / 4)
    path = bow((0, 0, hub), (reach * s(0.3, 0.8), 0, s(end[Z], hub)), end, s.pick(2, 5))
    start = s.pick(0, pi / 2, pi / 4)
    arms = tag(around(sweep(path, section, Y, taper=s(0.55, 1)), count, start), "brace")
    return arms + (around(move(castor(s, lift + gauge / 5), 0.96 * reach), count, start) if wheels else [])


def pedestal(s: Style, x: float, y: float, height: float, gauge: float) -> Components:
    """A column on a plate, a trumpet or a star."""
    r, reach = gauge * s(0.5, 1.2), min(x, y) * s(0.7, 1.3)
    if s.chance(0.5):
        hub = height * s(0.14, 0.35)
        count = s.pick(3, 4, 4, 5, 5)
        pieces, low = (
            star(s, 1.15 * reach, hub, gauge * 0.8, count, s.chance(0.15 + 0.6 * (count == 5))),
            hub - gauge / 2,
        )
        pieces += tag(disc(1.4 * r, low, hub + gauge / 2, s.sides), "brace") * s.chance(0.4)
    elif s.chance(0.4):
        low = height * s(0.06, 0.35)
        pieces = lathe([(reach, 0), *bow((reach, 0.01), (r, 0.02), (r, low), 5)], 20)
    else:
        low = s(0.008, 0.05)
        pieces = slab(s.outline(2 * reach, 2 * reach, 0.6), 0, low, s.bevel)
    top = height - s.maybe(0.6, 0.006, 0.04)
    if top < height:
        size = min(x, y) * s(0.6, 1.3)
        arms = around(s.board((-size, size), (-r, r), (top, height)), 4)[:2]
        pieces += tag(arms, "ring") if s.chance(0.3) else slab(s.outline(size, size, 0.4), top, height)
    if s.chance(0.35):
        joint = low + (top - low) * s(0.3, 0.75)
        return pieces + tag(disc(r, low, joint, s.sides) + disc(r * s(0.5, 0.8), joint, top, s.sides), "unit")
    profile = s.turned() * (1.6, 1) if s.chance(0.25) else s.leg_profile()
    return pieces + post(
        (0, 0, low), (0, 0, top), s.rod(2 * r) if s.chance(0.6) else s.stock(2 * r, 2 * r), profile
    )


def crossed(s: Style, x: float, y: float, height: float, gauge: float) -> Components:
    """An X or an A at each side."""
    t, x = gauge * s(0.4, 0.9), x - gauge / 2
    section, y = s.stock(t, gauge * 1.2), y - gauge / 2
    link = bar((-x, 0, 0), (x, 0, 0), s.stock(0.7 * t, t))
    if s.chance(0.65):
        inner = x - t * s.chance(0.6)
        legs = post((x, -y, 0), (x, y, height), section) + post((inner, y, 0), (inner, -y, height), section)
        links = move(link, z=height / 2) * s.chance(0.6)
        if s.chance(0.4):
            level = s.pick(0.15, 0.92)
            links += pair(move(link, y=y * (1 - 2 * level), z=height * level), Y)
    else:
        top, level = y * s(0.1, 0.6), s(0.25, 0.6)
        reach, z = y + (top - y) * level, height * level
        legs = pair(post((x, y, 0), (x, top, height), section), Y) + bar(
            (x, -reach, z), (x, reach, z), section * 0.8
        )
        links = move(link, z=z) * s.chance(0.7)
    if s.chance(0.5):
        legs += s.board((x - t, x + t / 2), (-y - gauge / 2, y + gauge / 2), (height - gauge, height))
    return tag(pair(legs), "side") + links


def trestles(s: Style, x: float, y: float, height: float, gauge: float) -> Components:
    """At each side, posts between a foot and a bearer."""
    x, t = x - gauge / 2, min(gauge * s(0.5, 1.2), 0.25 * height)
    span = (x - gauge / 2, x + gauge / 2)
    offsets: list[float] = s.pick([0], [0], [0.5 * y], [-0.4 * y, 0.4 * y], [gauge / 2 - y, y - gauge / 2])
    section = s.stock(gauge * s.pick(1, s(0.5, 1)), gauge * (s(1, 3) if len(offsets) == 1 else 1))
    side = row(post((x, 0, t), (x, 0, height - t), section), Y, offsets)
    side += row(s.board(span, (-y, y), (0, t)), Z, (0, height - t))
    if offsets[0] < -0.5 * y and s.chance(0.5):
        side += move(sideways(infill(s, y - gauge, t, height - t, 0.6 * gauge)), x)
    z, reach = height * s(0.2, 0.8), x - section[:, 0].max() * (1 - max(s.sink, s.round))
    beam = s.board((-reach, reach), (-0.25 * gauge, 0.25 * gauge), (z, z + height * s(0.05, 0.18)))
    return tag(pair(side), "side") + row(beam, Y, offsets) * s.chance(0.8)


def panels(s: Style, x: float, y: float, height: float, gauge: float) -> Components:
    """A board at each side, with a rail, a back or shelves between them."""
    t = gauge * s(0.35, 1)
    pieces, inner = pair(s.board((x - t, x), (-y, y), (0, height))), (t - x, x - t)
    if s.chance(0.7):
        back, top = s.pick(y, y * s(0.5, 1), t / 2), height * s.pick(1, 1, s(0.5, 0.9))
        brace = s.board(inner, (back - t, back), (top * s(0, 0.85), top))
        pieces += pair(brace, Y) if back > t and s.chance(0.25) else brace
    if s.chance(0.45):
        shelf = s.board(inner, (-y * s.pick(1, s(0.2, 1)), y - t * s.chance(0.5)), (0, t))
        pieces += row(shelf, Z, spread(height * s(0, 0.3), height * s(0.4, 0.75), s.count(1, 2)))
    return pieces


def crossed_arches(s: Style, x: float, y: float, height: float, gauge: float) -> Components:
    """Two hoops over the diagonals, or one U for the front legs and one for the rear."""
    section, splay = s.tube(gauge * s(0.5, 0.8)), height * s(0.02, 0.2)
    z, diagonal = height - section[:, 1].max(), s.chance(0.55)
    top = min(x, y) * 1.2 if diagonal else x - gauge / 2
    path = [(-top - splay, 0, 0), (-top, 0, z), (top, 0, z), (top + splay, 0, 0)]
    hoop = sweep(rounded(path, s.maybe(0.8, 0.03, 0.12)), section, Y)
    if diagonal:
        return tag(turn(hoop, Z, pi / 4) + turn(hoop, Z, -pi / 4), "brace")
    shear = np.array([[1, 0, 0], [0, 1, -splay / height], [0, 0, 1]])
    return pair(move(transform(hoop, shear), y=0.8 * y + splay), Y)


def block(s: Style, x: float, y: float, height: float, gauge: float) -> Components:
    """A solid base, or two boards that cross."""
    if s.chance(0.4):
        board = s.board((-x, x), (-gauge / 3, gauge / 3), (0, height))
        return board + s.board((-gauge / 3, gauge / 3), (-y, y), (0, height))
    return stack(s.pick(ellipse(2 * x, 2 * y, 16), rectangle(2 * x, 2 * y)), s.vase(s(0.5, 0.9), 0, height))


def support(
    s: Style, weights: dict[Support, float], x: float, y: float, height: float, gauge: float
) -> Components:
    return tag(s.weighted(weights)(s, x, y, height, gauge), "under")
