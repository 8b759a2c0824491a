"""Chairs, stools and benches."""

import numpy as np

from . import supports
from .components import Components, X, Y, Z, move, pair, row, spread, tag, turn
from .curves import bow, ellipse, rectangle, rounded, steps
from .seating import arms, between_posts, carried_back, leaning, seat
from .solids import bar, post, sheet, slab, sweep
from .style import Style
from .supports import Support, aprons, stretchers, support

BASES: dict[Support, float] = {
    supports.four_legs: 4,
    supports.radial_legs: 2,
    supports.bent_frames: 3,
    supports.crossed_arches: 1.5,
    supports.cantilever: 1,
    supports.pedestal: 3.5,
    supports.crossed: 0.7,
}


def _dimensions(s: Style, bench: float = 0.1) -> tuple[float, float, float]:
    """Half width, half depth and height of a seat."""
    x = s(0.45, 0.9) if s.chance(bench) else s(0.18, 0.3)
    return x, s(0.18, 0.27), s(0.58, 0.78) if s.chance(0.13) else s(0.3, 0.48)


def joined_chair(s: Style) -> Components:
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
    pieces += tag(leaning(between_posts(s, x, height, gauge), y, z, slope), "back", "end")
    if s.chance(0.85):
        pieces += aprons(s, x, y, z, gauge, s(0.025, 0.08))
    if s.chance(0.55):
        pieces += stretchers(s, np.array([x, y + kick / 4, 0]), np.array([x, y, z]), gauge)
    if s.chance(0.22):
        pieces += arms(s, x, y, z, y + 0.2 * slope, gauge)
    over, rear_edge = gauge / 2 + s.maybe(0.6, 0, 0.025), y + gauge / 2 * s.pick(-1, -1, 1, 0)
    if s.chance(0.2):
        top = seat(s, x - gauge / 2, y, z - s(0, 0.015), 0)
    else:
        top = move(seat(s, x + over, (rear_edge + y + over) / 2, z, 1.5 * over), y=(rear_edge - y - over) / 2)
    if s.chance(0.04):
        runner = bow((x, -1.4 * y, 0.04), (x, 0, -0.08), (x, 2 * y, 0.07))
        pieces += tag(pair(sweep(runner, rectangle(gauge, 0.05), X)), "side")
    pieces = tag(pieces, "body") + top
    return _widened(pieces, x - gauge, y - gauge, s(0.03, 0.14)) if x < 0.3 and s.chance(0.35) else pieces


def _widened(pieces: Components, x: float, y: float, slope: float) -> Components:
    """The sides, beyond +-x, part from each other in front of `y`: the seat becomes a trapezium."""
    widened = []
    for piece in pieces:
        vertices = piece.vertices.copy()
        vertices[:, X] += slope * np.maximum(y - vertices[:, Y], 0) * (vertices[:, X] / x).clip(-1, 1)
        widened.append(piece._replace(vertices=vertices))
    return widened


def mounted_chair(s: Style) -> Components:
    """A seat on any base, which carries the back and the arms."""
    x, y, z = _dimensions(s, 0.04)
    gauge, inset = s.size(0.022, 0.05), s(0.75, 1)
    pieces = support(s, BASES, x * inset, y * inset, z, gauge) + tag(seat(s, x, y, z, 2 * gauge), "body")
    pieces += tag(carried_back(s, x, y, z, gauge), "back", "body")
    return pieces + (arms(s, x - gauge / 3, y - gauge, z, y, gauge) if s.chance(0.3) else [])


def shell_chair(s: Style) -> Components:
    """Seat and back are one moulded sheet."""
    x, y, z = _dimensions(s, 0.02)
    height, t = s(0.15, 0.6), s.size(0.006, 0.05)
    spine = [(0, -y - 0.02, -s(0, 0.04)), (0, -0.6 * y, 0), (0, y, 0), (0, y + height * s(0.05, 0.4), height)]
    path, u = rounded(spine, s(0.05, 0.16)), 2 * steps(7) - 1
    lengths = np.linalg.norm(np.diff(path, axis=0, prepend=path[:1]), axis=1).cumsum()
    along = lengths[:, None] / lengths[-1]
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


def tube_chair(s: Style) -> Components:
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
    back = leaning(between_posts(s, x, height, 2 * r), y, z, slope)
    return pieces + tag(back, "back") + seat(s, x + r * s(-0.5, 1), y * s(0.9, 1), z - s.maybe(0.3, 0, r))


def folding_chair(s: Style) -> Components:
    x, y, z = _dimensions(s, 0)
    t, height = s(0.016, 0.028), z + s(0.3, 0.5)
    section, slope = s.stock(t, t * s(1, 2)), s(1.9, 2.6) * y / height
    long = pair(post((x, 0, 0), (x, 0, height), section))
    long += move(between_posts(s, x, (height - z) * 0.6, t), z=height - (height - z) * 0.6)
    long += bar((-x, 0, 0.2 * z), (x, 0, 0.2 * z), section * 0.8) * s.chance(0.7)
    short = pair(post((x - t, 0, 0), (x - t, 0, z), section))
    short += row(
        bar((t - x, 0, 0), (x - t, 0, 0), section * 0.8), Z, [s(0.1, 0.3) * z, z - t][: s.count(1, 2)]
    )
    frames = tag(leaning(long, -1.1 * y, 0, slope), "back") + tag(
        leaning(short, 1.2 * y, 0, -1.9 * y / z), "unit"
    )
    return frames + move(seat(s, x - t / 2, y * 0.9, z), y=-0.2 * y)


def lounger(s: Style) -> Components:
    x, y, z, length = s(0.26, 0.4), s(0.3, 0.65), s(0.18, 0.36), s(0.5, 0.8)
    base = support(
        s, {supports.four_legs: 3, supports.bent_frames: 2, supports.crossed: 1}, x, y, z, s(0.03, 0.06)
    )
    back = seat(s, x, length / 2, 0) + pair(bar((x, -length / 2, 0), (x, length / 2, 0), s.stock(0.03, 0.03)))
    back = move(turn(move(back, y=length / 2), X, s(0.4, 1.25)), 0, y, z)
    return (
        base
        + seat(s, x, y, z)
        + tag(back, "back")
        + (arms(s, x, y / 2, z, y + 0.1, 0.035) if s.chance(0.3) else [])
    )


def stool(s: Style) -> Components:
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
        return seat(s, x, y, z) + support(
            s, bases | {supports.crossed: 1}, x * inset, y * s(0.85, 1), z, gauge
        )
    if s.chance(0.5):
        top = slab(
            s.pick(ellipse(2 * y, 2 * y, 24), rectangle(2 * y, 2 * y, y / 3, 3)),
            z,
            z + s(0.015, 0.08),
            s(0, 0.02),
        )
        inset = s(0.6, 0.75)
    else:
        top, inset = seat(s, y, y, z), s(0.75, 1)
    return top + support(s, BASES | {supports.radial_legs: 4}, y * inset, y * inset, z, gauge)
