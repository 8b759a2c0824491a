"""The seats, backs and arms that chairs are made of."""

from math import pi

import numpy as np

from .components import Components, X, Y, Z, facing_front, move, pair, row, spread, tag, transform
from .curves import arc, rectangle, rounded, steps
from .fittings import deck, infill, rail
from .solids import bar, cushion, post, sheet, slab, sweep
from .style import Style


def seat(s: Style, x: float, y: float, z: float, corner: float = np.inf) -> Components:
    kind, t = s.weighted({"board": 5, "pad": 2, "both": 1.5, "planks": 1, "dished": 1.2}), s.size(0.01, 0.045)
    if kind == "pad":
        xs, ys, zs = (-1.04 * x, 1.04 * x), (-1.04 * y, 1.04 * y), (z - 0.01, z + s(0.035, 0.12))
        return s.pad(xs, ys, zs) if corner > y else cushion(xs, ys, zs, s(0.08, 0.2), s(0.15, 0.35))
    if kind == "planks":
        return deck(s, 2 * x, 2 * y, z, z + min(t, 0.025))
    if kind == "dished":
        u, v = np.meshgrid(2 * steps(5) - 1, 2 * steps(5) - 1)
        rise = s(0, 0.025) * (u**2 - 0.8) - s(0, 0.03) * np.minimum(v, 0) ** 4
        return sheet(np.stack([x * u, y * v, z + t / 2 + rise], -1), t)
    pieces = slab(s.outline(2 * x, 2 * y, 0, corner), z, z + t, s.bevel)
    if kind == "both":
        k = s(0.8, 1)
        pieces += s.pad((-k * x, k * x), (-k * y, k * y), (z + t * (1 - s.sink / 2), z + t + s(0.02, 0.07)))
    return tag(pieces, "top")


def backrest(s: Style, x: float, bottom: float, top: float) -> Components:
    """A board, a bent panel or a pad, centred on the plane y = 0."""
    t = s.size(0.01, 0.035)
    if s.chance(0.35):
        return rail(s, x, bottom, top, t, s(0.01, 0.05))
    half = (top - bottom) / 2
    flat = slab(s.outline(2 * x, 2 * half, 0.1), -t / 2, t / 2, s.bevel)
    if s.chance(0.5):
        flat = s.pad((-x, x), (-half, half), (-t / 2, s(0.025, 0.08))) + flat * s.chance(0.25)
    return tag(move(facing_front(flat), z=bottom + half), "infill")


def between_posts(s: Style, x: float, height: float, gauge: float) -> Components:
    """What spans two posts at +-x, from z = 0 to `height`."""
    if s.chance(0.25):
        return move(
            backrest(s, x + gauge / 2 * s(-1, 1.5), height * s(0.05, 0.65), height), y=-gauge * s(0, 0.55)
        )
    half, t = x - gauge / 2 * (1 - max(s.sink, 0.7 * s.round)), gauge * s(0.4, 1)
    curve, crest = s.maybe(0.35, 0.01, 0.045), min(s(0.03, 0.13), 0.35 * height)
    top = height - s.maybe(0.3, 0.005, 0.03)
    if s.chance(0.25):
        count = s.count(1, 4)
        width = min(crest, 0.65 * height / count)
        return row(rail(s, half, -width, 0, t, curve), Z, np.linspace(top, height * s(0.3, 0.55), count))
    capped = s.chance(0.2)
    top = height + crest * (1 - s.sink / 3) if capped else top
    pieces = rail(
        s, x + gauge * s(0.5, 1.2) if capped else half, top - crest, top, gauge if capped else t, curve
    )
    low = s.maybe(0.7, 0.12, 0.35) * height
    if low:
        pieces += rail(s, half, low - s(0.02, 0.05), low, t, curve)
    sunk = 0.01 * s.sink
    return tag(pieces, "infill") + infill(s, half, low - sunk, top - crest + sunk, t, curve)


def arms(s: Style, x: float, y: float, z: float, back: float, gauge: float) -> Components:
    """Armrests over the seat's sides at height `z`, reaching `back` along Y."""
    top, front = z + s(0.15, 0.26), -y * s.pick(1, s(0.4, 1))
    kind = s.weighted({"rest": 3, "bent": 2, "loop": 1, "tee": 1})
    w, t = gauge * s(0.5, 1.1), s(0.015, 0.035)
    if kind == "rest":
        arm = row(
            post((x, 0, z), (x, 0, top), s.stock(gauge, gauge)),
            Y,
            spread(front, 0.4 * y, s.pick(2, 2, 3, 4))[:-1],
        )
        arm += s.board((x - w, x + w), (front - gauge * s(0.5, 1.5), back), (top, top + t))
    elif kind == "tee":
        arm = sweep(rounded([(0.6 * x, 0, z), (x + 0.03, 0, z), (x + 0.03, 0, top)], 0.04), s.tube(0.025), Y)
        arm += s.pad((x, x + 0.06), (-0.6 * y, 0.5 * y), (top - 0.005, top + t))
    else:
        path = [(x, front, z), (x, front + s(-0.04, 0.06), top), (x, back, top)]
        path += [(x, 0.7 * y, z)] * (kind == "loop")
        arm = sweep(rounded(path, s(0.03, 0.12)), s.tube(0.7 * gauge), X)
    return tag(pair(arm), "arm", "side")


def leaning(pieces: Components, y: float, z: float, slope: float) -> Components:
    """Shear an upright back, so that its joints stay level, and stand it at (y, z)."""
    return move(transform(pieces, np.array([[1, 0, 0], [0, 1, slope], [0, 0, 1]])), 0, y, z)


def _spindle_back(s: Style, x: float, y: float, height: float) -> Components:
    """Spindles on an arc, under a bent rail."""
    reach, flare, count = s(0.6, 1.7), s(1, 1.25), s.count(3, 8)
    feet = arc(1.75 * x, 1.75 * y, pi / 2 - reach, pi / 2 + reach, count)
    section, lift = s.rod(s(0.012, 0.026)), np.array([0, s(0, 0.06), height])
    spindles = [piece for foot in feet for piece in post(foot, foot * flare + lift, section)]
    path = arc(1.75 * x, 1.75 * y, pi / 2 - reach - 0.12, pi / 2 + reach + 0.12) * flare + lift
    return tag(spindles, "infill") + sweep(path, s.stock(s(0.025, 0.09), s(0.02, 0.035)), Z)


def carried_back(s: Style, x: float, y: float, z: float, gauge: float) -> Components:
    """A back that is carried by the seat."""
    height, slope = s(0.22, 0.62), s(0.02, 0.3)
    kind = s.weighted({"posts": 3, "hoop": 2, "spine": 2.5, "spindles": 1.5, "slab": 1.5, "tub": 1})
    if kind == "spindles":
        return move(_spindle_back(s, x, y, 0.8 * height), z=z)
    if kind == "tub":
        reach = s(1, 2)
        base = arc(2 * x, 2 * y, pi / 2 - reach, pi / 2 + reach)
        top = base * s(1, 1.25)
        top[:, Z] = 0.8 * height * (1 - s(0, 0.65) * (2 * steps(len(base)) - 1) ** 2)
        return move(sheet(np.array([base, top]), s.size(0.01, 0.07)), z=z)
    x -= gauge
    if kind == "posts":
        back = pair(post((x, 0, 0), (x, 0, height), s.stock(gauge, gauge))) + between_posts(
            s, x, height, gauge
        )
    elif kind == "hoop":
        top, bend = x * s(0.85, 1.15), s(0.04, 0.22)
        path = rounded([(-x, 0, 0), (-top, 0, height), (top, 0, height), (x, 0, 0)], bend)
        back = sweep(path, s.tube(0.7 * gauge), Y)
        if s.chance(0.5):
            back += backrest(s, (x + top) / 2, height * s(0.2, 0.55), height - bend / 3)
        else:
            back += infill(s, (x + top) / 2, 0, height - bend / 12, 0.6 * gauge)
    elif kind == "spine":
        path = rounded([(0, -0.6 * y, -0.005), (0, 0.045, -0.005), (0, 0.045, 0.8 * height)], 0.05)
        offsets = spread(-0.7 * x, 0.7 * x, s.count(1, 2))
        back = row(sweep(path, s.tube(s(0.02, 0.03)), X), X, offsets)
        back += move(backrest(s, x * s(0.85, 1.15), height * s(0.15, 0.55), height), y=0.028)
        if height > 0.45 and s.chance(0.3):
            head = move(backrest(s, 0.6 * x, height + 0.03, height + s(0.13, 0.22)), y=0.028)
            back += head + bar((0, 0.04, 0.8 * height), (0, 0.04, height + 0.1), rectangle(0.05, 0.02))
    else:
        back = backrest(s, x + gauge, -s(0, 0.04), height)
    return leaning(back, y - gauge * s(0.3, 0.8), z, slope)
