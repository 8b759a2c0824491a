"""Cabinets, bookcases and open shelving."""

from itertools import pairwise
from math import pi

from . import supports
from .components import (
    Components,
    X,
    Y,
    Z,
    between,
    corners,
    fuse,
    mirror,
    move,
    pair,
    row,
    sideways,
    spread,
    tag,
    turn,
)
from .curves import rectangle
from .fittings import castor, deck, foot, frame, handle, infill
from .solids import bar, box, post, slab
from .style import Style


def _unit(pieces: Components, name: str) -> Components:
    """Make the pieces one group, apart from the neighbours that they touch."""
    return [piece._replace(groups=(f"unit:{name}",)) for piece in pieces]


def leaf(s: Style, half: float, height: float, t: float) -> Components:
    """A door or a drawer's front between y = -t and 0: plain, or a panel in a frame."""
    width = min(s(0.035, 0.09), 0.5 * half, 0.25 * height)
    if s.chance(0.72):
        return s.board((-half, half), (-t, 0), (0, height))
    pane = box((width - half, half - width), (-0.6 * t, -0.3 * t), (width, height - width))
    pieces = fuse(move(frame(s, half, 0, height, width, t), y=-t / 2)) + pane
    return fuse(pieces) if s.chance(0.6) else pieces


def drawers(s: Style, half: float, y: float, bottom: float, top: float, t: float) -> Components:
    """A stack of drawers whose fronts stand before -y."""
    count = max(1, min(5, round((top - bottom) / s(0.13, 0.35))))
    pitch, gap = (top - bottom) / count, s.maybe(0.7, 0.001, 0.006)
    drawer = move(leaf(s, half - gap, pitch - gap, t), y=-y)
    if s.chance(0.5):
        x, z, wall = half - t, (0.1 * pitch, 0.8 * pitch), 0.6 * t
        tray = pair(box((x - wall, x), (-y, 0.85 * y), z)) + box(
            (wall - x, x - wall), (0.85 * y - wall, 0.85 * y), z
        )
        tray += box((wall - x, x - wall), (-y, 0.85 * y - wall), (z[0], z[0] + wall))
        drawer = (
            drawer + tray
            if count < 3 and s.chance(0.4)
            else fuse(drawer + tray)
            if s.chance(0.6)
            else drawer + fuse(tray)
        )
    if s.chance(0.7):
        drawer += move(handle(s, half * s(0.3, 1.2)), 0, -y - t, pitch * s(0.45, 0.8))
    return [p for k in range(count) for p in _unit(move(drawer, z=bottom + k * pitch), f"{bottom}/{k}")]


def doors(s: Style, half: float, y: float, bottom: float, top: float, t: float) -> Components:
    double, height = half > s(0.18, 0.35), top - bottom
    own = half / (1 + double)
    door = leaf(s, own - s.maybe(0.7, 0.001, 0.004), height, t)
    if s.chance(0.7):
        pull = turn(handle(s, min(s(0.08, 0.3), 0.4 * height)), Y, pi / 2)
        door += move(pull, -own * s(0.65, 0.85), -t, height * s(0.3, 0.75))
    door = move(turn(move(door, -own), Z, s.maybe(0.08, 0.3, 1.6)), half, -y, bottom)
    return _unit(door, f"{bottom}/right") + _unit(mirror(door, X), f"{bottom}/left") * double


def _shell(s: Style, x: float, y: float, height: float, t: float, floor: float) -> Components:
    """Sides, top, bottom and back. At each joint either the side or the level board runs through."""
    top_through, bottom_through = s.chance(0.5), not floor and s.chance(0.4)
    over, cap = s.maybe(0.5, 0.005, 0.035) * top_through, t * s.pick(1, 1, s(1, 2))
    inner = x - t * (1 - s.sink / 2)
    sides = s.board(
        (x - t, x),
        (-y, y),
        (t * bottom_through, height - t * top_through + s.maybe(0.1, 0, 0.06) * (not top_through)),
    )
    reach = x + over if top_through else inner
    top = s.board((-reach, reach), (-y - over, y), (height - t, height - t + cap))
    reach = x if bottom_through else inner
    pieces = pair(sides) + s.board((-reach, reach), (-y, y), (floor, floor + t))
    if floor and s.chance(0.8):
        front = s.maybe(0.6, 0.005, 0.05) - y
        pieces += s.board((-inner, inner), (front, front + t), (0, floor))
    if s.chance(0.7):
        thin = s.pick(t, s(0.003, 0.008))
        if s.chance(0.4):
            pieces += box((-x, x), (y, y + thin), (floor, height))
        else:
            pieces += box((-inner, inner), (y - thin, y), (floor + t, height - t))
    return tag(pieces, "body") + (top if s.chance(0.3) else tag(top, "body"))


def _bay(s: Style, half: float, y: float, z: tuple[float, float], t: float, closed: float) -> Components:
    """Shelves, doors and drawers for one opening; `closed` is the chance of fronts."""
    bottom, top = z
    count = min(5, int((top - bottom) / s(0.22, 0.5)))
    inset = s.maybe(0.5, 0.003, 0.03)
    shelf = s.board((-half, half), (inset - y, y - t * s.chance(0.5)), (-t / 2, t / 2))
    if not s.chance(closed):
        return tag(row(shelf, Z, between(bottom, top, count)), "infill")
    lap = t * s.pick(0, 0.5, 0.5)
    face, fronts = y - t * (not lap), s.pick(drawers, doors)
    if top - bottom < 0.4 or s.chance(0.5):
        hidden = (
            row(shelf, Z, between(bottom, top, min(count, 2))) if fronts is doors and s.chance(0.5) else []
        )
        return fronts(s, half + lap, face, bottom - lap, top + lap, t) + hidden
    middle = bottom + (top - bottom) * s(0.25, 0.75)
    lower = fronts(s, half + lap, face, bottom - lap, middle, t) + move(shelf, z=middle)
    return lower + _bay(s, half, y, (middle + t / 2, top), t, 0.4)


def carcass(s: Style, x: float, y: float, height: float, closed: float, plinth: float = 0) -> Components:
    """A case on z = 0 with one to four bays; `plinth` is the chance that its bottom is raised."""
    t, floor = min(s.size(0.012, 0.045), 0.15 * height), min(s.maybe(plinth, 0.03, 0.1), 0.2 * height)
    pieces, z = _shell(s, x, y, height, t, floor), (floor + t, height - t)
    count = max(1, min(4, round(2 * x / s(0.35, 1.1))))
    thin = t * s.pick(1, 1, s(0.4, 1))
    edges = spread(t - thin / 2 - x, x - t + thin / 2, count + 1)
    if count > 1 and s.chance(0.25):
        return pieces + _grid(s, edges, y, z, thin)
    alike = s.chance(0.55)
    if count == 2 and not alike:
        edges[1] = x * s(-0.4, 0.4)
    pieces += tag(row(s.board((-thin / 2, thin / 2), (-y, y - t / 2), z), X, edges[1:-1]), "infill", "body")
    bay: Components = []
    for k, (left, right) in enumerate(pairwise(edges)):
        bay = bay if alike and k else _bay(s, (right - left - thin) / 2, y, z, thin, closed)
        named = [p._replace(groups=tuple(f"{g}/{k}" if ":" in g else g for g in p.groups)) for p in bay]
        pieces += move(named, (left + right) / 2)
    return pieces


def _grid(s: Style, edges: list[float], y: float, z: tuple[float, float], t: float) -> Components:
    """Pigeonholes whose shelves run through, with short dividers between them."""
    count = max(1, min(3, int((z[1] - z[0]) / s(0.3, 0.5))))
    levels = spread(z[0] - t / 2, z[1] + t / 2, count + 2)
    shelf = s.board((edges[0] + t / 2, edges[-1] - t / 2), (-y, y), (-t / 2, t / 2))
    divider = s.board((-t / 2, t / 2), (-y, y), (t / 2, levels[1] - levels[0] - t / 2))
    return tag(row(shelf, Z, levels[1:-1]) + row(row(divider, X, edges[1:-1]), Z, levels[:-1]), "infill")


def cabinet(s: Style) -> Components:
    x, y, height = s.size(0.17, 0.95), s(0.12, 0.32), s.size(0.32, 2.2)
    raised = s.chance(0.4)
    pieces = carcass(s, x, y, height, s.pick(0, 0.6, 1), 0 if raised else 0.55)
    if not raised:
        return pieces
    lift, gauge = s.size(0.03, 0.3 if height > 1 else 0.55), s(0.03, 0.06)
    if lift > 0.12:
        bases: dict[supports.Support, float] = {supports.four_legs: 3, supports.bent_frames: 1}
        return move(pieces, z=lift) + supports.support(
            s, bases, x * s.pick(1, 0.9), y * s.pick(1, 0.9), lift, gauge
        )
    if s.chance(0.2):
        return move(pieces, z=lift) + s.board((gauge - x, x - gauge), (gauge - y, y), (0, lift))
    leg = castor(s, lift) if s.chance(0.2) else foot(s, gauge, lift)
    inset = gauge * s.pick(0.5, s(0.5, 1.5))
    return move(pieces, z=lift) + corners(move(leg, x - inset, y - inset))


def rack(s: Style) -> Components:
    """Shelves between posts, ladders or boards; also a trolley."""
    x, y, height, gauge = s.size(0.18, 0.7), s(0.12, 0.28), s.size(0.5, 2), s.size(0.018, 0.05)
    count, t = s.count(2, 3 + int(1.6 * height)), s.size(0.01, 0.04)
    levels = spread(height * s(0.04, 0.2), height - t - s.maybe(0.5, 0.02, 0.15), count)
    section, lean = s.stock(gauge, gauge), s.maybe(0.15, 0.5, 1.5) * y
    side = post((x, y, 0), (x, y, height), section) + post((x, -y, 0), (x, lean - y, height), section)
    reach, rungs, pieces = x + gauge / 2 * s.pick(-1, 0, 1), s.chance(0.6), []
    shelf = (
        fuse(deck(s, 2 * x, 2 * y, 0, t))
        if s.chance(0.2)
        else slab(rectangle(2 * reach, 2 * y), 0, t, s.bevel)
    )
    if s.chance(0.2):
        rim = turn(fuse(frame(s, x, -y, y, 0.012, 0.05)), X, pi / 2)
        shelf = fuse(shelf + move(rim, z=0.025))
    for z in levels:
        front = lean * z / height - y
        pieces += move(s.board((-reach, reach), (front, y), (0, t)) if lean else shelf, z=z)
        if rungs:
            side += bar(
                (x, front + gauge / 2, z - 0.3 * gauge), (x, y - gauge / 2, z - 0.3 * gauge), section * 0.8
            )
    if not lean and not rungs and s.chance(0.3):
        side += move(sideways(infill(s, y, levels[0], levels[-1], gauge / 2)), x)
    if s.chance(0.25):
        pieces += tag(pair(bar((-x, y, levels[0]), (x, y, levels[-1]), s.stock(0.008, 0.02))), "brace")
    if s.chance(0.15):
        pieces += corners(move(castor(s, 0.07), x, y, -0.07))
    return pieces + tag(pair(side), "side")
