"""Small assemblies that many families share: infills, frames, handles and feet."""

from .components import Components, X, Y, Z, between, facing_front, move, pair, row, sideways, spread, tag
from .curves import bow, rectangle, rounded
from .solids import STRAIGHT, ball, bar, box, disc, lathe, post, sweep
from .style import Style


def rail(s: Style, half: float, bottom: float, top: float, thickness: float, curve: float = 0) -> Components:
    """A board along X whose middle bows back by `curve`."""
    if not curve:
        return s.board((-half, half), (-thickness / 2, thickness / 2), (bottom, top))
    z = (bottom + top) / 2
    return sweep(bow((-half, 0, z), (0, 2 * curve, z), (half, 0, z)), rectangle(top - bottom, thickness), Z)


def infill(
    s: Style, half: float, bottom: float, top: float, thickness: float, curve: float = 0
) -> Components:
    """What fills the opening between two posts and two rails, in the plane y = 0."""
    kind = s.weighted({"slats": 4, "rungs": 3, "panel": 2.5, "cross": 1, "splat": 1})
    height, thin = top - bottom, thickness * s(0.4, 1)
    if kind == "slats":
        count = s.count(2, 5 + 3 * (half > 0.3))
        section = s.stock(max(thin, min(2 * half / (count + 1) * s(0.15, 0.8), 0.12)), thin)
        slat = post(
            (0, 0, bottom), (0, 0, top), section, s.turned() if s.round and s.chance(0.3) else STRAIGHT
        )
        offsets = between(-half, half, count)
        pieces = [piece for x in offsets for piece in move(slat, x, curve * (1 - (x / half) ** 2))]
    elif kind == "rungs":
        count = s.count(1, 4)
        width = min(height / (count + 1) * s(0.2, 0.8), 0.14)
        pieces = row(rail(s, half, -width / 2, width / 2, thin, curve), Z, between(bottom, top, count))
    elif kind == "cross":
        pieces = pair(bar((-half, 0, bottom), (half, 0, top), s.stock(thin, thin * s(1, 2.5))))
    elif kind == "splat":
        section = rectangle(half * s(0.4, 1.2), thin)
        pieces = post(
            (0, curve, bottom), (0, curve, top), section, s.vase(1, 0, 1) if s.chance(0.5) else STRAIGHT
        )
    else:
        pieces = rail(s, half, bottom, top, thin, curve)
    return tag(pieces, "infill")


def frame(s: Style, half: float, bottom: float, top: float, width: float, thickness: float) -> Components:
    """Four members round an opening in the plane y = 0: mitred as one, or butted either way."""
    y = (-thickness / 2, thickness / 2)
    if s.chance(0.3):
        x, low, high = half - width / 2, bottom + width / 2, top - width / 2
        path = [(-x, 0, low), (x, 0, low), (x, 0, high), (-x, 0, high)]
        return sweep(path, rectangle(thickness, width, s.bevel), Y, loop=True)
    cut = width * s.chance(0.6)
    stiles = pair(s.board((half - width, half), y, (bottom + width - cut, top - width + cut)))
    rails = row(s.board((cut - half, half - cut), y, (0, width)), Z, (bottom, top - width))
    return tag(stiles + rails, "ring")


def handle(s: Style, length: float) -> Components:
    """A knob or a pull along X that stands out from the plane y = 0 towards the front."""
    half, reach, gauge = length / 2, s(0.018, 0.045), s(0.006, 0.016)
    kind = s.weighted({"knob": 3, "bow": 3, "bar": 1.5, "block": 1.5})
    if kind == "knob":
        r = s(0.01, 0.025)
        return facing_front(
            lathe([(r / 2, 0), (r * s(0.3, 1), reach / 2), (r, reach * 0.7), (r * 0.7, reach)], 8)
        )
    if kind == "bow":
        path = [(-half, 0, 0), (-half, -reach, 0), (half, -reach, 0), (half, 0, 0)]
        return sweep(rounded(path, s.maybe(0.7, 0.01, 0.05)), s.tube(gauge), Z)
    if kind == "bar":
        studs = pair(bar((0.7 * half, 0, 0), (0.7 * half, -reach, 0), s.rod(0.8 * gauge)))
        return tag(bar((-half, -reach, 0), (half, -reach, 0), s.rod(gauge)) + studs, "unit")
    return s.board((-half, half), (-0.6 * reach, 0), (-gauge, gauge))


def castor(s: Style, height: float) -> Components:
    """A wheel on a stem, standing on z = 0."""
    r = height * s(0.33, 0.45)
    if s.chance(0.25):
        return tag(ball(r, r) + disc(0.3 * r, r, height, 8), "unit")
    wheel = move(facing_front(disc(r, -r * 0.5, r * 0.5)), z=r)
    return tag(wheel + box((-r / 3, r / 3), (-0.65 * r, 0.65 * r), (0.8 * r, height)), "unit")


def foot(s: Style, width: float, height: float) -> Components:
    if s.chance(0.15):
        return lathe(s.vase(width / 2, 0, height), s.sides)
    return post((0, 0, 0), (0, 0, height), s.stock(width, width), s.leg_profile())


def deck(s: Style, width: float, depth: float, bottom: float, top: float) -> Components:
    """Level planks that run along X or Y."""
    crosswise = s.chance(0.4)
    length, span = (depth, width) if crosswise else (width, depth)
    count = s.count(2, 7)
    half = span / count * (1 - s.maybe(0.8, 0.04, 0.35)) / 2
    plank = s.board((-length / 2, length / 2), (-half, half), (bottom, top))
    planks = row(plank, Y, spread(half - span / 2, span / 2 - half, count))
    if s.chance(0.5):
        x, t = length * s(0.25, 0.42), top - bottom
        planks += pair(s.board((x, x + 0.06 * length), (-0.49 * span, 0.49 * span), (bottom - t, bottom)), X)
    return tag(sideways(planks) if crosswise else planks, "top")
