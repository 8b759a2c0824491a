"""Doors, ladders, vessels, appliances and other things about the house."""

from math import pi

import numpy as np

from .components import (
    Components,
    X,
    Y,
    Z,
    around,
    between,
    corners,
    facing_front,
    move,
    pair,
    row,
    spread,
    tag,
    turn,
)
from .curves import bow, circle, ellipse, rounded
from .fittings import foot, frame, handle, infill, rail
from .solids import ball, bar, box, disc, lathe, post, slab, stack, sweep
from .storage import leaf
from .style import Style
from .supports import pedestal


def opening(s: Style) -> Components:
    """A door, a window or a picture in its frame."""
    count, width, depth = s.pick(1, 1, 2, 2, 3), s(0.03, 0.1), s(0.03, 0.15)
    half, height, t = s(0.2, 0.45), s(0.6, 2.1), min(s(0.02, 0.05), depth)
    x = count * half
    pieces = frame(s, x + width, -width, height + width, width, depth)
    if s.chance(0.5):
        sash = move(leaf(s, half, height, t), y=t / 2)
    else:
        sash = frame(s, half, 0, height, 0.7 * width, t) + box(
            (width / 2 - half, half - width / 2), (-0.003, 0.003), (width / 2, height - width / 2)
        )
        sash += row(rail(s, half - width / 2, -0.01, 0.01, t), Z, between(0, height, s.pick(0, 0, 1, 3)))
    if s.chance(0.7):
        sash += move(turn(handle(s, s(0.08, 0.2)), Y, s.pick(0, pi / 2)), half - 0.04, -t / 2, height / 2)
    for k, offset in enumerate(spread(half - x, x - half, count)):
        pieces += [piece._replace(groups=(f"unit:{k}",)) for piece in move(sash, offset)]
    return pieces


def railing(s: Style) -> Components:
    x, height, gauge, low = s(0.3, 1), s(0.5, 1.2), s(0.025, 0.09), s(0.04, 0.2)
    pieces = pair(post((x, 0, 0), (x, 0, height + s.maybe(0.6, 0.02, 0.1)), s.stock(gauge, gauge)))
    rails = row(rail(s, x - gauge / 3, -gauge * s(0.5, 1.2), 0, 0.6 * gauge), Z, (low, height))
    return pieces + tag(rails, "infill") + infill(s, x - gauge / 3, low, height - gauge / 2, 0.6 * gauge)


def ladder(s: Style) -> Components:
    """A leaning ladder, a pair of steps or a clothes horse."""
    x, height, gauge = s(0.18, 0.4), s.size(0.5, 2), s.size(0.015, 0.05)
    reach, section = height * s(0.12, 0.35), s.stock(gauge, gauge * s(1, 2))
    rung = s.pick(bar((-x, 0, 0), (x, 0, 0), s.rod(0.7 * gauge)), s.board((-x, x), (-0.05, 0.05), (0, 0.02)))
    front = tag(pair(post((x, -reach, 0), (x, 0, height), section)), "side")
    for z in between(0, height, s.count(2, 3 + int(2 * height))):
        front += move(rung, 0, reach * (z / height - 1), z)
    if s.chance(0.3):
        return front
    rear = pair(post((x, reach, 0), (x, 0, height), section)) + move(rung, 0, 0.7 * reach, 0.3 * height)
    rear = turn(front, Z, pi) if s.chance(0.4) else rear
    top = s.board((-x - gauge, x + gauge), (-0.1, 0.1), (height, height + 0.025)) * s.chance(0.5)
    return tag(front, "unit:front") + tag(rear, "unit:rear") + top


def vessel(s: Style) -> Components:
    """A pot, a bottle, a cup or a basket."""
    r = s(0.04, 0.15)
    height, section = r * s.size(0.6, 5), s.pick(circle(16), circle(20), s.outline(2, s(1.3, 2)))
    profile = s.vase(r, 0, height) if s.chance(0.6) else np.array([(r * s(0.6, 1), 0), (r, height)])
    mouth, waist = profile[-1, 0], profile[len(profile) // 2, 0]
    inner = profile[::-1] * (s(0.88, 0.97), 0.96) + (0, 0.04 * height)
    pieces = stack(section, np.concatenate([profile, inner]))
    if s.chance(0.55):
        rise = mouth * s.size(0.1, 1)
        lid = stack(
            section,
            [(1.04 * mouth, height), (1.04 * mouth, height + rise / 2), (mouth * s(0.2, 1), height + rise)],
        )
        pieces += tag(
            lid + lathe(s.vase(0.2 * r, height + rise, height + rise + 0.3 * r), 8) * s.chance(0.6), "top"
        )
    elif s.chance(0.5):
        rim = np.column_stack([section * mouth, np.full(len(section), height)])
        pieces += sweep(rim, circle(6) * r * s(0.03, 0.09), Z, loop=True)
    kind, grip, out = (
        s.pick("ear", "ears", "bail", "stick", "none"),
        s.tube(r * s(0.08, 0.2)),
        r * s(1.3, 1.8),
    )
    if kind == "bail":
        pieces += sweep(
            bow((-mouth, 0, height), (0, 0, height + s(2, 4) * r), (mouth, 0, height), 9), grip, Y
        )
    elif kind == "stick":
        pieces += bar((0.95 * mouth, 0, 0.95 * height), (r * s(2, 3.5), 0, height * s(1, 1.3)), grip * 1.5)
    elif kind != "none":
        path = [
            (0.95 * mouth, 0, 0.93 * height),
            (out, 0, 0.9 * height),
            (out, 0, 0.5 * height),
            (0.9 * waist, 0, 0.45 * height),
        ]
        pieces += around(sweep(rounded(path, r / 2), grip, Y), 1 + (kind == "ears"))
    if s.chance(0.3):
        pieces += lathe([(r * s(0.7, 1), -0.12 * r), (r * s(1, 1.7), 0)], 20)
    return pieces


def appliance(s: Style) -> Components:
    """A casing with a fascia, knobs and feet."""
    x, y, height = s.size(0.1, 0.4), s.size(0.02, 0.35), s.size(0.15, 0.9)
    pieces = box((-x, x), (-y, y), (0, height), s.maybe(0.8, 0.003, 0.04))
    band, t = height * s(0.15, 0.4), s(0.003, 0.025)
    door = s.outline(2 * x * s(0.6, 0.95), (height - band) * s(0.6, 0.95), 0.25)
    face = move(slab(door, -0.002, t, s.bevel), y=(height - band) / 2)
    if s.chance(0.4):
        face += move(slab(door * s(0.5, 0.85), t, t + 0.004), y=(height - band) / 2)
    count = s.count(1, 5)
    size = min(0.7 * x / count, 0.35 * band) * s(0.5, 1.6) / 1.6
    knob = slab(s.outline(2 * size, 2 * size, 0.6), -0.002, size * s(0.3, 1.5), s.bevel)
    face += row(move(knob, y=height - 0.6 * band), X, between(-x, x * s(0.2, 1), count))
    pieces += move(facing_front(face), y=-y)
    if s.chance(0.4):
        pieces += move(handle(s, x * s(0.4, 1)), 0, -y - t, 0.72 * (height - band))
    if s.chance(0.3):
        pieces += slab(s.outline(2.04 * x, 2.04 * y, 0), height, height + s(0.005, 0.04), s.bevel)
    if y > 0.08 and s.chance(0.5):
        return move(pieces, z=0.02) + corners(move(foot(s, 0.03, 0.025), 0.75 * x, 0.7 * y))
    if y < 0.06 and s.chance(0.6):
        return move(pieces, z=0.12) + pedestal(s, 0.6 * x, 0.6 * x, 0.125, 0.03)
    return pieces


def stand(s: Style) -> Components:
    """A coat stand, a rail of hooks or a clothes rail."""
    reach, gauge = s(0.06, 0.2), s(0.025, 0.05)
    hook = sweep(
        rounded([(0, 0, 0), (0.7 * reach, 0, -reach * s(0, 0.6)), (reach, 0, reach * s(0.1, 0.7))], reach),
        s.tube(reach / 8),
        Y,
    )
    kind, height = s.pick("coat", "hooks", "rail"), s(1.1, 1.8)
    if kind == "coat":
        hooks = row(around(hook, s.count(3, 5)), Z, [0.96 * height, 0.8 * height][: s.count(1, 2)])
        return (
            pedestal(s, 0.22, 0.22, 0.4, gauge)
            + disc(gauge / 2, 0.39, height, s.sides)
            + hooks
            + ball(gauge, height) * s.chance(0.5)
        )
    x = s(0.25, 0.65)
    if kind == "hooks":
        board = s.board((-x, x), (0, 0.02), (-s(0.03, 0.1), 0.12))
        shelf = s.board((-x, x), (-s(0.1, 0.25), 0.02), (0.12, 0.14)) * s.chance(0.5)
        return board + shelf + row(turn(hook, Z, -pi / 2), X, between(-x, x, s.count(2, 6)))
    section = ellipse(0.7 * gauge, 0.7 * gauge, 8)
    hoop = sweep(
        rounded([(-x, 0, 0), (-x, 0, height), (x, 0, height), (x, 0, 0)], s.maybe(0.7, 0.05, 0.2)), section, Y
    )
    feet = pair(bar((x, -0.25, 0), (x, 0.25, 0), s.stock(gauge, gauge)))
    return (
        hoop
        + feet
        + row(bar((-x, 0, 0), (x, 0, 0), section), Z, between(0, height * s(0.2, 1), s.count(1, 3)))
    )
