"""Floor, table, desk, ceiling and wall lamps."""

from math import atan2, pi

import numpy as np

from .components import Components, X, Y, Z, around, facing_front, move, row, spread, tag, turn
from .curves import arc, bow, circle, rectangle, rounded, steps
from .solids import ball, bar, disc, lathe, post, slab, stack, sweep
from .style import Style


def _shade(s: Style, radius: float, height: float, closed: bool) -> Components:
    """A thin wall from its mouth at z = 0 up to `height`; `closed` narrows it to the socket there."""
    t = steps(6)
    if closed:
        ends = s.pick((0, 0.5 * pi), (0, 0.5 * pi), (-s(0.3, 1.1), 0.5 * pi))
        angles = ends[0] + (ends[1] - ends[0]) * t
        rise = (np.sin(angles) - np.sin(ends[0])) / (1 - np.sin(ends[0]))
        dome = np.stack([np.maximum(np.cos(angles), 0.12), rise], 1)
        bell = np.stack([0.15 + 0.85 * (1 - t) ** s(0.7, 2.5), t], 1)
        profile = s.pick(dome, dome, bell, np.array([(1, 0), (s(0.5, 1), 1), (0.1, 1)]))
    else:
        top = s.pick(1, s(0.4, 0.9), s(0.4, 0.9))
        bell = np.stack([top + (1 - top) * (1 - t) ** 2, t], 1)
        profile = s.pick(*[np.array([(1, 0), (top, 1.0)])] * 4, bell, s.vase(1, 0, 1))
    profile = profile * (radius, height)
    section = rectangle(1.6, 1.6) if s.chance(0.12) else circle(s.pick(6, 16, 16, 20, 24))
    if s.chance(0.55):
        return stack(section, profile, caps=False)
    inner = profile[::-1] * (1 - s(0.01, 0.05), 0.99)
    return stack(section, np.concatenate([profile, inner]), loop=True)


def _bulb(s: Style, r: float) -> Components:
    """A socket on z = 0 with a bulb above it, about 4 r in all."""
    socket = disc(r * s(0.45, 0.7), 0, 1.3 * r, s.sides)
    pear = lathe(np.array([(0.4, 1.2), (0.5, 1.8), (0.95, 2.5), (1, 3), (0.7, 3.6), (0.1, 3.9)]) * r)
    return tag(socket + s.pick(pear, pear, ball(r, 2.1 * r), ball(0.6 * r, 2.4 * r, 2.2), []), "unit")


def _upright_head(s: Style, radius: float) -> Components:
    """A light that stands on z = 0."""
    r = min(s(0.02, 0.035), 0.35 * radius)
    if s.chance(0.15):
        return disc(0.4 * radius, 0, 0.3 * radius, s.sides) + ball(0.8 * radius, 0.9 * radius, s(0.85, 1.3))
    if s.chance(0.2):
        return turn(_hanging_head(s, radius), X, pi)
    height = radius * s(0.9, 2.2)
    shade = move(_shade(s, radius, height, False), z=-s(0, 0.2) * height)
    if s.chance(0.35):
        reach = np.hypot(*shade[0].vertices[0, :2])
        spoke = bar((0, 0, r), (0.8 * reach, 0, shade[0].vertices[0, Z] + 0.1 * height), circle(5) * 0.002)
        shade += tag(around(spoke, s.count(3, 4)), "infill")
    return _bulb(s, r) + tag(shade, "top")


def _hanging_head(s: Style, radius: float) -> Components:
    """A light that hangs from z = 0."""
    height, r = radius * s(0.6, 2), min(s(0.02, 0.035), 0.3 * radius)
    pieces = move(_shade(s, radius, height, s.chance(0.85)), z=-height)
    if s.chance(0.5):
        pieces += disc(radius * s(0.15, 0.35), -0.05 * height, radius * s(0.15, 0.6), s.sides)
    return tag(pieces, "top") + turn(_bulb(s, r), X, pi)


def _plate(s: Style, radius: float, height: float) -> Components:
    if s.chance(0.4):
        return lathe(
            [
                (radius, 0),
                (radius, height * s(0.1, 0.6)),
                (radius * s(0.3, 0.8), 0.85 * height),
                (0.1 * radius, height),
            ],
            20,
        )
    return slab(s.outline(2 * radius, 2 * radius, 0.65), 0, height, s.bevel)


def _stem(s: Style, radius: float, bottom: float, top: float) -> Components:
    """A rod, turned or in lengths with collars between them."""
    if s.chance(0.25):
        return post((0, 0, bottom), (0, 0, top), s.rod(s(3, 6) * radius), s.turned())
    count = s.pick(1, 1, 1, 2, 3)
    levels = spread(bottom, top, count + 1)
    collar = s.pick(disc(1.7 * radius, -2 * radius, 2 * radius, s.sides), ball(2.2 * radius, 0), [])
    length = post((0, 0, 0), (0, 0, levels[1] - bottom), s.stock(2 * radius, 2 * radius))
    return tag(row(length, Z, levels[:-1]) + row(collar, Z, levels[1:-1]), "unit")


def _cord(s: Style, start: float) -> Components:
    """Now and then, a lead that trails over the floor to a plug."""
    if s.chance(0.88):
        return []
    path = [(0.05 * k * s(-1, 1), 0.8 * start + 0.09 * k, 0.004) for k in range(4)]
    x, y, _ = path[-1]
    return sweep(rounded(path, 0.04), circle(5) * 0.003, Z) + s.board(
        (x - 0.015, x + 0.015), (y - 0.01, y + 0.03), (0, 0.02)
    )


def standing_lamp(s: Style) -> Components:
    tall = s.chance(0.4)
    height, radius = (s(1, 1.6), s(0.12, 0.28)) if tall else (s(0.14, 0.45), s(0.08, 0.2))
    base, low, r = radius * s(0.45, 0.95), s(0.012, 0.06), s(0.006, 0.017)
    if s.chance(0.15):
        hub = height * s.pick(1, s(0.3, 0.9))
        pieces = around(post((hub * s(0.2, 0.4), 0, 0), (r, 0, hub), s.stock(2 * r, 2 * r)), 3, pi / 2)
        pieces = tag(pieces + disc(3 * r, hub - 3 * r, hub + r, s.sides), "under") + disc(
            r, hub - 4 * r, height
        )
    elif not tall and s.chance(0.55):
        low, neck = low * s.chance(0.5), height * s(0.7, 0.95)
        body = stack(circle(s.pick(4, 12, 16, 16)), s.vase(base * s(0.5, 1), low, neck))
        pieces = body + disc(r, neck, height, s.sides) + (_plate(s, base, low) if low else [])
    else:
        pieces = tag(_plate(s, base, low) + _stem(s, r, low * (1 - s.sink), height), "under")
    if tall and s.chance(0.2):
        return pieces + move(around(_branch(s, s(0.1, 0.3)), s.count(2, 4)), z=height - 0.02)
    return pieces + move(_upright_head(s, radius), z=height) + _cord(s, base)


def _aimed(head: Components, at: np.ndarray, angle: float) -> Components:
    return move(turn(head, X, -angle), *at)


def arm_lamp(s: Style) -> Components:
    """A jointed arm, a gooseneck or an arc."""
    height, base, low, r = s.size(0.3, 1.8), s(0.07, 0.13), s(0.015, 0.05), s(0.005, 0.012)
    base, reach = base * (1 + height / 2), height * s(0.25, 0.8)
    pieces = _plate(s, base, low)
    start, end = np.array([0, 0, 0.8 * low]), np.array([0, -reach, height * s(0.75, 1)])
    if s.chance(0.5):
        elbow = np.array([0, s.maybe(0.7, 0.05, 0.3) * height, height * s(0.45, 0.8)])
        offsets, section = spread(-2 * r, 2 * r, s.pick(1, 1, 2)), s.stock(2 * r, 2 * r)
        for name, a, b in (("lower", start, elbow), ("upper", elbow, end)):
            pieces += tag(row(bar(a, b, section), X, offsets), f"unit:{name}")
        hinge = bar((-3 * r, 0, 0), (3 * r, 0, 0), s.rod(r * s(3, 6)))
        pieces += [
            p
            for at in (elbow, end, start + np.array([0, 0, r]))[: s.count(1 + (len(offsets) > 1), 3)]
            for p in move(hinge, *at)
        ]
        angle = s(0, 1.1)
    else:
        knee = np.array([0, 0, height * s(0.2, 0.7)])
        path = np.concatenate([[start], bow(knee, (0, 0, height * s(0.95, 1.4)), end, 9)])
        pieces += sweep(path, s.tube(2 * r), X)
        angle = min(atan2(path[-2, Y] - end[Y], path[-2, Z] - end[Z]), s(0, 1.4))
    if s.chance(0.15):
        head = s.board((-0.03, 0.03), (-s(0.12, 0.35), 0.01), (-0.015, r))
        pieces += move(head, *end)
    else:
        pieces += _aimed(_hanging_head(s, s(0.05, 0.1) * (1 + height / 2)), end, angle)
    if s.chance(0.25):
        pieces += move(disc(0.008, 0, low + 0.008, 8), y=-0.5 * base)
    return pieces + _cord(s, base)


def pendant(s: Style) -> Components:
    drop, count = s.size(0.08, 0.9), s.pick(1, 1, 1, 2, 3)
    radius = s(0.1, 0.3) / count**0.7
    head = _hanging_head(s, radius) if s.chance(0.8) else turn(_upright_head(s, radius), X, pi)
    light = move(head, z=-drop) + disc(s.size(0.003, 0.012), -drop, 0, 6)
    if count == 1:
        return light + turn(_plate(s, s(0.04, 0.08), s(0.02, 0.07)), X, pi)
    half = radius * (count - 1) * s(1.1, 1.8)
    return row(light, X, spread(-half, half, count)) + s.board(
        (-half - 0.05, half + 0.05), (-0.04, 0.04), (0, 0.025)
    )


def _branch(s: Style, reach: float) -> Components:
    """An arm from the origin along +X, with its light."""
    up, rise = s.chance(0.65), reach * s(-0.2, 0.5)
    dip = min(rise, 0) - reach * s(0.1, 0.5) if up else max(rise, 0) + reach * s(0.1, 0.5)
    path = [(0, 0, 0), (0.4 * reach, 0, dip), (reach, 0, dip), (reach, 0, rise)]
    if s.chance(0.4):
        rise = reach * s(0.1, 0.4) * (1 if up else -1)
        path = [(0, 0, 0), (reach, 0, 0), (reach, 0, rise)]
    radius = min(s(0.04, 0.1), 0.5 * reach)
    head = _upright_head(s, radius) if up else _hanging_head(s, radius)
    if up and s.chance(0.35):
        head = lathe([(0.01, 0), (0.04, 0.015)]) + disc(0.01, 0.01, 0.1, 8) + ball(0.012, 0.12, 2)
    arm = sweep(rounded(path, reach * s(0.1, 0.5)), s.tube(s(0.008, 0.018)), Y)
    return tag(arm, "brace") + tag(move(head, reach, 0, rise), "arm")


def chandelier(s: Style) -> Components:
    reach, drop = s(0.18, 0.45), s(0.15, 0.7)
    hub = lathe(s.vase(s(0.03, 0.08), -s(0.03, 0.1), s(0.03, 0.13)), s.sides)
    pieces = (
        hub
        + _stem(s, s(0.004, 0.012), 0, drop)
        + move(turn(_plate(s, s(0.05, 0.09), 0.04), X, pi), z=drop + 0.03)
    )
    count = s.count(3, 6)
    if s.chance(0.25):
        ring = sweep(arc(2 * reach, 2 * reach, 0, 2 * pi, 25)[:-1], s.tube(0.025), Z, loop=True)
        spokes = around(bar((0, 0, 0), (reach, 0, 0), s.rod(0.01)), count)
        return (
            pieces
            + tag(ring + spokes, "brace")
            + around(tag(move(_upright_head(s, 0.06), reach), "arm"), count)
        )
    return pieces + around(_branch(s, reach), count)


def wall_lamp(s: Style) -> Components:
    count, radius = s.pick(1, 1, 2, 3), s(0.04, 0.08)
    half = (count - 1) * s(0.09, 0.14)
    plate = slab(s.outline(2 * (half + radius), 2 * radius * s(1, 1.8), 0.4), -0.005, s(0.01, 0.03), s.bevel)
    return facing_front(plate) + row(
        turn(_branch(s, s(0.1, 0.25)), Z, -pi / 2), X, spread(-half, half, count)
    )


def ceiling_lamp(s: Style) -> Components:
    """A bowl, or spotlights, under a plate."""
    radius, t = s(0.1, 0.25), s(0.015, 0.05)
    plate = slab(s.outline(2 * radius, 2 * radius, 0.7), 0, t, s.bevel)
    if s.chance(0.5):
        depth = radius * s(0.3, 1)
        bowl = turn(_shade(s, radius * s(0.75, 1), depth, True), X, pi)
        return plate + bowl + turn(_bulb(s, depth / 5), X, pi) + ball(0.14 * radius, -depth) * s.chance(0.4)
    spot = disc(0.006, -0.06, 0, 8) + tag(
        _aimed(_hanging_head(s, s(0.03, 0.05)), np.array([0, 0, -0.06]), s(0.2, 1.2)), "arm"
    )
    return plate + around(move(spot, y=-0.65 * radius), s.count(2, 4))
