"""Sofas, armchairs and beds."""

from math import pi

import numpy as np

from . import supports
from .components import Components, X, Y, Z, corners, mirror, move, pair, row, spread, tag, turn
from .curves import arc, rounded, steps
from .fittings import foot, infill, rail
from .solids import bar, box, cushion, loft, post, sweep
from .style import Style

BASES: dict[supports.Support, float] = {supports.four_legs: 2, supports.bent_frames: 2}


def _feet(s: Style, x: float, y: float, lift: float) -> Components:
    if not lift:
        return []
    gauge = s(0.035, 0.08)
    if lift > 0.12 and s.chance(0.6):
        return supports.support(s, BASES, x - gauge / 2, y - gauge / 2, lift + 0.01, 0.7 * gauge)
    return corners(move(foot(s, gauge, lift + 0.02), x - gauge * 1.2, y - gauge * 1.2))


def _pillows(s: Style, x: float, y: float, z: float, tilt: float, count: int) -> Components:
    half, height = s(0.15, 0.24), s(0.13, 0.2)
    pillow = move(
        cushion((-half, half), (-height, height), (-0.05, 0.05), s(0.1, 0.4), s(0.9, 1.4)), y=height
    )
    return row(move(turn(pillow, X, tilt), 0, y, z), X, spread(half - x, x - half, count))


def sofa(s: Style) -> Components:
    seats = s.pick(1, 1, 1, 2, 2, 3)
    half, y, lift = s(0.23, 0.38), s(0.3, 0.46), s.maybe(0.85, 0.03, 0.26)
    x, arm, thick, deck = seats * half, s.size(0.05, 0.25), s(0.08, 0.24), lift + s(0.07, 0.24)
    seat, bevel = deck + s(0.08, 0.2), s.maybe(0.8, 0.01, 0.04)
    rest, top = seat + s(0.08, 0.28), seat + s(0.2, 0.6)
    soft = s.chance(0.35)

    def block(xs: tuple[float, float], ys: tuple[float, float], zs: tuple[float, float]) -> Components:
        return cushion(xs, ys, zs, 0.2, 0.25) if soft else box(xs, ys, zs, bevel)

    kind = s.weighted({"blocks": 5, "wrapped": 1.5, "open": 1.5, "none": 1})
    low = s.pick(lift, lift, deck)
    outer = x + arm * (kind in ("blocks", "wrapped"))
    base = x + 0.01 if low == lift else outer
    body = block((-base, base), (-y, y), (lift, deck))
    if kind == "wrapped":
        a, z = x + arm / 2, (low + rest) / 2
        path = rounded([(a, -y, z), (a, y, z), (-a, y, z), (-a, -y, z)], s(0.05, 0.4))
        body += sweep(path, s.outline(rest - low, arm, 0), Z)
        front = y - arm / 2
    else:
        reach, front = s.pick(x, outer), y - thick
        body += move(
            turn(block((-reach, reach), (-thick, 0), (0, top - low)), X, -s.maybe(0.4, 0.05, 0.25)), 0, y, low
        )
    if kind == "blocks":
        side = block((x, outer), (-y, y), (low, rest))
        if s.chance(0.3):
            slope = (top - rest) * s(0.2, 0.9) / (2 * y * (rest - low))
            vertices = side[0].vertices
            vertices[:, Z] += slope * (vertices[:, Y] + y) * (vertices[:, Z] - low)
        elif s.chance(0.3):
            side += bar((x + arm * 0.6, -y, rest), (x + arm * 0.6, y, rest), s.rod(arm * 1.3))
        body += tag(pair(side), "arm")
    elif kind == "open":
        path = rounded(
            [(x, -0.9 * y, lift), (x, -0.9 * y, rest), (x, 0.9 * y, rest), (x, 0.9 * y, lift)],
            s.maybe(0.6, 0.04, 0.15),
        )
        body += pair(sweep(path, s.tube(s(0.025, 0.045)), X))
    count = s.pick(seats, seats, seats, 1)
    own = x / count
    cushions = s.pad((-own, own), (-y - s(0, 0.03), front), (deck - 0.015, seat))
    if s.chance(0.65):
        upright = s.pad((-own, own), (-s(0.08, 0.2), 0), (0, (top - seat) * s(0.85, 1.3)))
        cushions += move(turn(upright, X, -s(0, 0.25)), 0, front, seat - 0.03)
    pieces = tag(body, "body", "unit") + row(cushions, X, spread(own - x, x - own, count))
    if s.chance(0.3):
        pieces += _pillows(s, x, front - 0.22, seat - 0.02, s(1, 1.3), s.count(1, seats + 1 - (seats == 1)))
    return pieces + _feet(s, min(outer, base + arm * (outer > x)), y, lift)


def tub_chair(s: Style) -> Components:
    """A padded wall that curves round the seat."""
    r, lift, seat, thick = s(0.27, 0.42), s(0.04, 0.32), s(0.1, 0.22), s(0.04, 0.15)
    reach, height = s(1.5, 2.3), seat + s(0.25, 0.7)
    plan = arc(2, 2, pi / 2 - reach, pi / 2 + reach, 13)
    heights = height * (1 - s(0, 0.55) * (2 * steps(13) - 1) ** 2)
    flare = s(0, 0.25) * r
    radii = np.array(
        [r, r + flare, r + flare + thick / 4, r + flare + 0.75 * thick, r + flare + thick, r + thick]
    )
    rings = plan[:, None] * radii[:, None]
    rings[..., Z] = lift + heights[:, None] * (0, 0.94, 1, 1, 0.94, 0)
    k = r + thick / 2
    body = loft(rings) + cushion((-k, k), (-k, k), (lift, lift + seat), s(0.7, 1), 0.25)
    pieces = tag(body, "unit")
    if s.chance(0.6):
        pieces += s.pad(
            (-0.85 * r, 0.85 * r), (-r, 0.8 * r), (lift + seat - 0.02, lift + seat + s(0.05, 0.13))
        )
    if lift < 0.16:
        return pieces + _feet(s, 0.8 * r, 0.8 * r, lift)
    bases = BASES | {supports.pedestal: 3, supports.radial_legs: 3}
    return pieces + supports.support(s, bases, 0.7 * r, 0.7 * r, lift + 0.01, s(0.025, 0.05))


def _bed_end(s: Style, x: float, low: float, top: float, gauge: float, solid: bool) -> Components:
    if solid:
        return s.board((-x - gauge / 2, x + gauge / 2), (-gauge / 2, gauge / 2), (0, top))
    half, t, width = x - gauge / 2 * (1 - s.round), gauge * s(0.4, 0.9), s(0.04, 0.12)
    pieces = pair(post((x, 0, 0), (x, 0, top + s.maybe(0.5, 0.02, 0.1)), s.stock(gauge, gauge)))
    pieces += rail(s, half, low, low + width, t)
    if top > low + 2 * width + 0.1:
        pieces += rail(s, half, top - width, top, t) + infill(s, half, low + width, top - width, t)
    return tag(pieces, "back", "unit")


def bed(s: Style) -> Components:
    x, y, low, gauge = s(0.35, 0.95), s(0.7, 1.05), s(0.08, 0.3), s(0.03, 0.08)
    z, t, solid = low + s(0.06, 0.2), gauge * s(0.4, 1), s.chance(0.4)
    head = move(_bed_end(s, x, low, z + s(0.3, 0.8), gauge, solid), y=y)
    tail = (
        mirror(head, Y)
        if s.chance(0.25)
        else move(_bed_end(s, x, low, z + s.maybe(0.5, 0.1, 0.4), gauge, solid), y=-y)
    )
    reach = y - gauge / 2 * (1 - s.round)
    pieces = head + tail + pair(s.board((x - t / 2, x + t / 2), (-reach, reach), (low, z)))
    inner = (t / 2 - x, x - t / 2)
    if s.chance(0.3):
        slats = row(
            s.board(inner, (-0.04, 0.04), (z - 0.04, z - 0.02)), Y, spread(0.1 - y, y - 0.1, s.count(4, 10))
        )
        pieces += tag(slats + s.board((-0.02, 0.02), (-reach, reach), (low - 0.02, z - 0.04)), "top")
    elif s.chance(0.5):
        pieces += s.board(inner, (-reach, reach), (z - 0.04, z - 0.02))
    if s.chance(0.6):
        top = z + s(0.08, 0.25)
        pieces += box(inner, (-reach, reach), (z - 0.02, top), s(0.01, 0.05))
        pieces += _pillows(s, 0.8 * x, y - 0.45, top + 0.01, s(0, 0.3), 1 + (x > 0.55)) * s.chance(0.7)
        pieces += s.pad((-x - 0.03, x + 0.03), (-reach, y * s(0, 0.5)), (z, top + 0.04)) * s.chance(0.4)
    return pieces
