"""Chairs, stools and benches."""

from math import pi

import numpy as np

from . import supports
from .curves import arc, ellipse, rectangle, rounded, steps
from .fittings import deck, infill, rail
from .pieces import Pieces, X, Y, Z, facing_front, move, pair, row, spread, tag, transform, turn
from .solids import bar, post, sheet, slab, sweep
from .style import Style
from .supports import Support, aprons, stretchers, support

BASES: dict[Support, float] = {
    supports.four_legs: 4,
    supports.radial_legs: 2,
    supports.bent_frames: 3,
    supports.cantilever: 1,
    supports.pedestal: 3.5,
    supports.crossed: 0.7,
}


def _dimensions(s: Style, bench: float = 0.1) -> tuple[float, float, float]:
    """Half width, half depth and height of a seat."""
    x = s(0.45, 0.9) if s.chance(bench) else s(0.18, 0.3)
    return x, s(0.18, 0.27), s(0.58, 0.78) if s.chance(0.13) else s(0.3, 0.48)


def _seat(s: Style, x: float, y: float, z: float, oval: float = 0.0) -> Pieces:
    kind, t = s.weighted({"board": 5, "pad": 2, "both": 1.5, "planks": 1, "dished": 1.2}), s.size(0.01, 0.045)
    if kind == "pad":
        return s.pad((-1.04 * x, 1.04 * x), (-1.04 * y, 1.04 * y), (z - 0.01, z + s(0.035, 0.12)))
    if kind == "planks":
        return deck(s, 2 * x, 2 * y, z, z + min(t, 0.025))
    if kind == "dished":
        u, v = np.meshgrid(2 * steps(5) - 1, 2 * steps(5) - 1)
        rise = s(0, 0.025) * (u**2 - 0.8) - s(0, 0.03) * np.minimum(v, 0) ** 4
        return sheet(np.stack([x * u, y * v, z + t / 2 + rise], -1), t)
    pieces = slab(s.outline(2 * x, 2 * y, oval), z, z + t, s.bevel)
    if kind == "both":
        k = s(0.8, 1)
        pieces += s.pad((-k * x, k * x), (-k * y, k * y), (z + t * (1 - s.sink / 2), z + t + s(0.02, 0.07)))
    return tag(pieces, "top")


def _backrest(s: Style, x: float, bottom: float, top: float) -> Pieces:
    """A board, a bent panel or a pad, centred on the plane y = 0."""
    t = s.size(0.01, 0.035)
    if s.chance(0.35):
        return rail(s, x, bottom, top, t, s(0.01, 0.05))
    half = (top - bottom) / 2
    flat = slab(s.outline(2 * x, 2 * half, 0.1), -t / 2, t / 2, s.bevel)
    if s.chance(0.5):
        flat = s.pad((-x, x), (-half, half), (-t / 2, s(0.025, 0.08))) + flat * s.chance(0.25)
    return tag(move(facing_front(flat), z=bottom + half), "infill")


def _between_posts(s: Style, x: float, height: float, gauge: float) -> Pieces:
    """What spans two posts at +-x, from z = 0 to `height`."""
    if s.chance(0.25):
        return move(
            _backrest(s, x + gauge / 2 * s(-1, 1.5), height * s(0.05, 0.65), height), y=-gauge * s(0, 0.55)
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


def _arms(s: Style, x: float, y: float, z: float, back: float, gauge: float) -> Pieces:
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


def _leaning(pieces: Pieces, y: float, z: float, slope: float) -> Pieces:
    """Shear an upright back, so that its joints stay level, and stand it at (y, z)."""
    return move(transform(pieces, np.array([[1, 0, 0], [0, 1, slope], [0, 0, 1]])), 0, y, z)


def joined_chair(s: Style) -> Pieces:
    """The rear legs run on as the posts of the back."""
    x, y, z = _dimensions(s)
    gauge, height, slope = (
        s.size(0.02, 0.055),
        s(0.22, 0.42) if z > 0.5 else s(0.3, 0.65),
        s.maybe(0.75, 0.04, 0.25),
    )
    section, kick = s.stock(gauge, gauge), s.maybe(0.55, 0.02, 0.1)
    path = [(x, y + kick, 0), (x, y, z * 0.75), (x, y, z), (x, y + slope * height, z + height)]
    rear = sweep(path, section, X)
    if s.chance(0.12):
        rear = post(path[0], path[2], section) + post(path[2], path[3], section)
    front = post((x, -y - s.maybe(0.2, 0.01, 0.05), 0), (x, -y, z), section, s.leg_profile())
    pieces = tag(pair(rear), "side", "back", "end") + tag(pair(front), "side", "end")
    pieces += tag(_leaning(_between_posts(s, x, height, gauge), y, z, slope), "back", "end")
    if s.chance(0.85):
        pieces += aprons(s, x, y, z, gauge, s(0.025, 0.08))
    if s.chance(0.55):
        pieces += stretchers(s, np.array([x, y + kick / 4, 0]), np.array([x, y, z]), gauge)
    if s.chance(0.22):
        pieces += _arms(s, x, y, z, y + 0.2 * slope, gauge)
    over, rear_edge = gauge / 2 + s.maybe(0.6, 0, 0.025), y + gauge / 2 * s.pick(-1, -1, 1, 0)
    if s.chance(0.2):
        seat = _seat(s, x - gauge / 2, y, z - s(0, 0.015))
    else:
        seat = move(_seat(s, x + over, (rear_edge + y + over) / 2, z), y=(rear_edge - y - over) / 2)
    return tag(pieces, "body") + seat


def _spindle_back(s: Style, x: float, y: float, height: float) -> Pieces:
    """Spindles on an arc, under a bent rail."""
    reach, flare, count = s(0.6, 1.7), s(1, 1.25), s.count(3, 8)
    feet = arc(1.75 * x, 1.75 * y, pi / 2 - reach, pi / 2 + reach, count)
    section, lift = s.rod(s(0.012, 0.026)), np.array([0, s(0, 0.06), height])
    spindles = [piece for foot in feet for piece in post(foot, foot * flare + lift, section)]
    path = arc(1.75 * x, 1.75 * y, pi / 2 - reach - 0.12, pi / 2 + reach + 0.12) * flare + lift
    return tag(spindles, "infill") + sweep(path, s.stock(s(0.025, 0.09), s(0.02, 0.035)), Z)


def _back(s: Style, x: float, y: float, z: float, gauge: float) -> Pieces:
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
        back = pair(post((x, 0, 0), (x, 0, height), s.stock(gauge, gauge))) + _between_posts(
            s, x, height, gauge
        )
    elif kind == "hoop":
        top, bend = x * s(0.85, 1.15), s(0.04, 0.22)
        path = rounded([(-x, 0, 0), (-top, 0, height), (top, 0, height), (x, 0, 0)], bend)
        back = sweep(path, s.tube(0.7 * gauge), Y)
        if s.chance(0.5):
            back += _backrest(s, (x + top) / 2, height * s(0.2, 0.55), height - bend / 3)
        else:
            back += infill(s, (x + top) / 2, 0, height - bend / 12, 0.6 * gauge)
    elif kind == "spine":
        path = rounded([(0, -0.6 * y, -0.005), (0, 0.045, -0.005), (0, 0.045, 0.8 * height)], 0.05)
        offsets = spread(-0.7 * x, 0.7 * x, s.count(1, 2))
        back = row(sweep(path, s.tube(s(0.02, 0.03)), X), X, offsets)
        back += move(_backrest(s, x * s(0.85, 1.15), height * s(0.15, 0.55), height), y=0.028)
    else:
        back = _backrest(s, x + gauge, -s(0, 0.04), height)
    return _leaning(back, y - gauge * s(0.3, 0.8), z, slope)


def mounted_chair(s: Style) -> Pieces:
    """A seat on any base, which carries the back and the arms."""
    x, y, z = _dimensions(s, 0.04)
    gauge, inset = s.size(0.022, 0.05), s(0.75, 1)
    pieces = support(s, BASES, x * inset, y * inset, z, gauge) + tag(_seat(s, x, y, z), "body")
    pieces += tag(_back(s, x, y, z, gauge), "back", "body")
    return pieces + (_arms(s, x - gauge / 3, y - gauge, z, y, gauge) if s.chance(0.3) else [])


def shell_chair(s: Style) -> Pieces:
    """Seat and back are one moulded sheet."""
    x, y, z = _dimensions(s, 0.02)
    height, t = s(0.15, 0.6), s.size(0.006, 0.05)
    spine = [(0, -y - 0.02, -s(0, 0.04)), (0, -0.6 * y, 0), (0, y, 0), (0, y + height * s(0.05, 0.4), height)]
    path, u = rounded(spine, s(0.05, 0.16)), 2 * steps(7) - 1
    along = steps(len(path))[:, None]
    widths = x * (1 - s(0, 0.35) * along**3 - s.maybe(0.4, 0, 0.3) * np.exp(-(((along - 0.8) / 0.12) ** 2)))
    cup = s.maybe(0.75, 0.01, 0.13) * np.abs(u) ** 3 * np.sin(0.2 + 2.5 * along)
    grid = np.stack(
        [widths * u, path[:, 1:2] - cup * along**2, z + t / 2 + path[:, 2:] + cup * (1 - along**2)], -1
    )
    pieces = sheet(grid, t * s.chance(0.9)) + support(
        s, BASES, 0.72 * x, 0.72 * y, z + t / 2, s.size(0.02, 0.045)
    )
    if s.chance(0.25):
        pieces += s.pad((-0.8 * x, 0.8 * x), (-0.9 * y, 0.8 * y), (z + t, z + t + s(0.03, 0.08)))
    return pieces


def tube_chair(s: Style) -> Pieces:
    """Bent side frames run from the floor to the top of the back, or into the arms."""
    x, y, z = _dimensions(s, 0.04)
    section, height = s.tube(s(0.018, 0.032)), s(0.3, 0.6)
    r, slope, bend = section[:, 1].max(), s(0.05, 0.45), s(0.04, 0.12)
    top, knee, hip = (x, y + slope * height, z + height), (x, -y, z - r), (x, y, z - r)
    toe, heel, arm = (x, -y - s(0, 0.06), r), (x, y + s(0, 0.12), r), z + s(0.15, 0.22)
    paths = s.pick(
        [[heel, toe, knee, hip, top]],
        [[toe, knee, hip, top], [heel, (x, 0.7 * y, z - r)]],
        [[heel, hip, top], [toe, knee, hip]],
        [[knee, hip, top], [toe, (x + 2 * r, -y, arm), (x + 2 * r, y + slope * (arm - z), arm), heel]],
        [[knee, hip, top], [heel, toe, (x + r, -y, arm), (x + r, y + slope * (arm - z), arm)]],
    )
    first, pieces = paths[0], []
    if s.chance(0.4):
        pieces = sweep(rounded(first + [(-a, b, c) for a, b, c in first[::-1]], bend), section, X)
        paths = paths[1:]
    for path in paths:
        pieces += tag(pair(sweep(rounded(path, bend * (len(path) > 2)), section, X)), "side")
    link = bar((-x, 0, z - r), (x, 0, z - r), s.stock(1.8 * r, 1.8 * r))
    pieces = tag(pieces + row(link, Y, spread(-0.7 * y, 0.7 * y, s.pick(0, 2, 2))), "under")
    back = _leaning(_between_posts(s, x, height, 2 * r), y, z, slope)
    return pieces + tag(back, "back") + _seat(s, x + r * s(-0.5, 1), y * s(0.9, 1), z - s.maybe(0.3, 0, r))


def folding_chair(s: Style) -> Pieces:
    x, y, z = _dimensions(s, 0)
    t, height = s(0.016, 0.028), z + s(0.3, 0.5)
    section, slope = s.stock(t, t * s(1, 2)), s(1.9, 2.6) * y / height
    long = pair(post((x, 0, 0), (x, 0, height), section))
    long += move(_between_posts(s, x, (height - z) * 0.6, t), z=height - (height - z) * 0.6)
    long += bar((-x, 0, 0.2 * z), (x, 0, 0.2 * z), section * 0.8) * s.chance(0.7)
    short = pair(post((x - t, 0, 0), (x - t, 0, z), section))
    short += row(
        bar((t - x, 0, 0), (x - t, 0, 0), section * 0.8), Z, [s(0.1, 0.3) * z, z - t][: s.count(1, 2)]
    )
    frames = tag(_leaning(long, -1.1 * y, 0, slope), "back") + tag(
        _leaning(short, 1.2 * y, 0, -1.9 * y / z), "unit"
    )
    return frames + move(_seat(s, x - t / 2, y * 0.9, z), y=-0.2 * y)


def lounger(s: Style) -> Pieces:
    x, y, z, length = s(0.26, 0.4), s(0.3, 0.65), s(0.18, 0.36), s(0.5, 0.8)
    base = support(
        s, {supports.four_legs: 3, supports.bent_frames: 2, supports.crossed: 1}, x, y, z, s(0.03, 0.06)
    )
    back = _seat(s, x, length / 2, 0) + pair(
        bar((x, -length / 2, 0), (x, length / 2, 0), s.stock(0.03, 0.03))
    )
    back = move(turn(move(back, y=length / 2), X, s(0.4, 1.25)), 0, y, z)
    return (
        base
        + _seat(s, x, y, z)
        + tag(back, "back")
        + (_arms(s, x, y / 2, z, y + 0.1, 0.035) if s.chance(0.3) else [])
    )


def stool(s: Style) -> Pieces:
    """A stool or a bench."""
    z, gauge = s(0.25, 0.8), s.size(0.022, 0.06)
    y = s(0.14, 0.24)
    if s.chance(0.35):
        x, inset = y * s(1.3, 4.5), s(0.75, 1)
        bases = {
            supports.four_legs: 4.0,
            supports.bent_frames: 1.5,
            supports.panels: 1.5,
            supports.trestles: 1,
        }
        z = min(z, 0.5)
        return _seat(s, x, y, z) + support(
            s, bases | {supports.crossed: 1}, x * inset, y * s(0.85, 1), z, gauge
        )
    if s.chance(0.5):
        seat = slab(
            s.pick(ellipse(2 * y, 2 * y, 24), rectangle(2 * y, 2 * y, y / 3, 3)),
            z,
            z + s(0.015, 0.08),
            s(0, 0.02),
        )
        inset = s(0.6, 0.75)
    else:
        seat, inset = _seat(s, y, y, z), s(0.75, 1)
    return seat + support(s, BASES | {supports.radial_legs: 4}, y * inset, y * inset, z, gauge)
