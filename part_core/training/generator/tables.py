"""Tables and desks."""

from . import supports
from .components import Components, X, Y, bounds, corners, facing_front, mirror, move, row, spread, tag
from .curves import ellipse, rectangle
from .fittings import deck, frame
from .solids import box, post, slab
from .storage import carcass, drawers
from .style import Style
from .supports import Support, support

LONG_BASES: dict[Support, float] = {
    supports.four_legs: 9,
    supports.bent_frames: 2,
    supports.trestles: 2,
    supports.panels: 2,
    supports.crossed: 1.5,
    supports.cantilever: 0.3,
    supports.block: 0.3,
}
ROUND_BASES: dict[Support, float] = {
    supports.pedestal: 4,
    supports.radial_legs: 4,
    supports.four_legs: 2,
    supports.crossed_arches: 1,
    supports.block: 0.6,
}


def _top(s: Style, x: float, y: float, z: float, over: float) -> Components:
    kind, t = (
        s.weighted({"board": 8, "planks": 1, "leaves": 1, "framed": 1, "layers": 0.7}),
        s.size(0.01, 0.06),
    )
    if kind == "planks":
        return deck(s, 2 * x, 2 * y, z, z + t)
    if kind == "leaves":
        count = s.count(2, 3)
        half = x / count
        return row(s.board((-half, half), (-y, y), (z, z + t)), X, spread(half - x, x - half, count))
    if kind == "framed":
        width = min(s(0.04, 0.1), 0.4 * y)
        pane = box((width - x, x - width), (width - y, y - width), (z + t * s(0.3, 0.7), z + t))
        return tag(move(facing_front(frame(s, x, -y, y, width, t)), z=z + t / 2) + pane, "top")
    top = slab(s.outline(2 * x, 2 * y, 0, 0.01 + 2 * over), z, z + t, s.bevel)
    if kind == "layers":
        grow = s(-0.03, 0.03)
        top += slab(rectangle(2 * (x + grow), 2 * (y + grow)), z + t, z + t + s(0.005, 0.02))
    return tag(top, "top")


def table(s: Style) -> Components:
    y, z, gauge = s(0.18, 0.52), s.pick(s(0.28, 0.55), s(0.65, 0.78), s(0.4, 1.05)), s.size(0.025, 0.09)
    x, over = y * (1 + s.maybe(0.78, 0.1, 1.6)), s.maybe(0.65, 0.02, 0.25) * y
    ends = over * s.pick(1, 1, s(1, 2.5))
    pieces = _top(s, x, y, z, over) + support(s, LONG_BASES, x - ends, y - over, z, min(gauge, 0.3 * y))
    if s.chance(0.13):
        count, drop = 1 + (x > 0.45), min(s(0.08, 0.15), 0.35 * z)
        half = (x - ends - gauge) / count
        pieces += row(
            drawers(s, half, y - over - 0.01, z - drop, z + 0.006, 0.018), X, spread(-half, half, count)
        )
    return pieces


def round_table(s: Style) -> Components:
    y, z, t = s(0.18, 0.62), s(0.33, 1.05), s.size(0.008, 0.05)
    x = y * (1 + s.maybe(0.2, 0.2, 0.7))
    plan = ellipse(2 * x, 2 * y, s.pick(8, 24, 32, 32)) if s.chance(0.8) else s.outline(2 * x, 2 * y)
    inset = s(0.55, 0.7)
    top = slab(plan, z, z + t, s.bevel)
    if s.chance(0.2):
        top += slab(plan * s(0.75, 0.95), z - s(0.02, 0.07), z)
    return tag(top, "top") + support(s, ROUND_BASES, x * inset, y * inset, z, s.size(0.028, 0.08))


def inset_table(s: Style) -> Components:
    """The legs run through to the surface, and the top lies between them or on their rails."""
    y, z, gauge = s(0.2, 0.5), s(0.3, 0.8), s.size(0.02, 0.07)
    x, t = y * (1 + s.maybe(0.7, 0.1, 1.4)), s.size(0.006, 0.03)
    legs = tag(corners(post((x, y, 0), (x, y, z), s.stock(gauge, gauge))), "side", "end")
    legs += supports.aprons(s, x, y, z, gauge, gauge * s.pick(1, s(1, 2)))
    pane = s.board((gauge / 2 - x, x - gauge / 2), (-y + gauge / 4, y - gauge / 4), (z - t, z))
    if s.chance(0.5):
        low = z * s(0.1, 0.5)
        legs += supports.aprons(s, x, y, low, gauge, gauge)
        pane += move(pane, z=low - z) * s.chance(0.7)
    return tag(legs, "under") + pane


def case_table(s: Style) -> Components:
    """A shallow case, open or with drawers, on legs: a coffee table, a console or a night stand."""
    x, y, height, lift = s(0.2, 0.65), s(0.17, 0.38), s(0.1, 0.3), s(0.1, 0.65)
    case, inset = move(carcass(s, x, y, height, s.pick(0, 0.5, 1)), z=lift), s.maybe(0.6, 0.01, 0.05)
    return case + support(s, LONG_BASES, x - inset, y - inset, lift, s.size(0.025, 0.06))


def desk(s: Style) -> Components:
    x, y, z, t = s(0.45, 0.9), s(0.24, 0.4), s(0.66, 0.78), s.size(0.016, 0.04)
    half, over = s(0.15, 0.24), s.maybe(0.6, 0.005, 0.04)
    lift, gauge, edge = s.maybe(0.35, 0.1, 0.55), s(0.03, 0.06), x - over
    case = move(carcass(s, half, y - over, z - lift, 0.8, 0.4 * (not lift)), edge - half, z=lift)
    section = s.stock(gauge, gauge)
    leg = post((edge - gauge / 2, 0, 0), (edge - gauge / 2, 0, z), section)
    legs = tag(row(leg, Y, (gauge + over - y, y - over - gauge)), "side")
    if lift:
        case += [p._replace(vertices=p.vertices * (1, 1, lift / z)) for p in legs]
    other = s.pick(case, legs, *[s.board((edge - t, edge), (over - y, y - over), (0, z))] * 2)
    pieces = case + mirror(other, X) + slab(s.outline(2 * x, 2 * y, 0, 0.01 + 2 * over), z, z + t, s.bevel)
    if s.chance(0.6):
        left = -bounds(other)[0, X]
        pieces += s.board(
            (left, edge - 2 * half),
            (y - over - gauge - t / 2, y - over - gauge + t / 2),
            (z * s(0.2, 0.85), z),
        )
    if s.chance(0.2):
        depth = y * s(0.25, 0.45)
        pieces += move(carcass(s, edge, depth, s(0.15, 0.6), 0), 0, y - depth, z + t)
    return mirror(pieces, X) if s.chance(0.5) else pieces
