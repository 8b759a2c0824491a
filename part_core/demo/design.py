"""The drawing of a farmhouse chair that faces -Y: its parts, some decoys, and the poses. In metres."""

import numpy as np
from scipy.interpolate import PchipInterpolator
from trimesh.transformations import euler_matrix, translation_matrix

from part_core.demo.solids import Sawn, Solid, Turned

SEAT_HEIGHT, SEAT_THICKNESS = 0.425, 0.036  # the height is that of its underside
LEG_LENGTH, LEG_SPREAD, LEG_SPLAY = 0.437, 0.15, np.radians(9)
BACK_LENGTH, BACK_RADIUS, BACK_LEAN = 0.37, 0.5, np.radians(11)  # the back follows an arc of this radius
STRETCHER_LENGTH, SLAT_THICKNESS = 0.345, 0.015
JOINT = 0.006  # how far one part enters another

# Half-widths in millimetres at shares of the length, from the foot up.
_LEG = {0: 12, 0.28: 19, 0.42: 22, 0.5: 14, 0.55: 21, 0.6: 14, 0.78: 27, 0.92: 19, 1: 18}
_POST = {0: 16, 0.08: 21, 0.15: 13, 0.21: 19, 0.27: 13, 0.45: 21, 1: 11}
_STRETCHER = {0: 9, 0.5: 16, 1: 9}
_SLAT = {0: 12, 0.25: 13, 0.62: 27, 1: 13}


def _curve(length: float, half_widths: dict[float, int]) -> np.ndarray:
    """A smooth side (N, 2), as half-width and height, with four steps between given half-widths."""
    knots = list(half_widths)
    shares = np.interp(np.arange(4 * len(knots) - 3) / 4, range(len(knots)), knots)
    widths = PchipInterpolator(knots, list(half_widths.values()))(shares) / 1000
    return np.column_stack([widths, shares * length])


def _slat(length: float, half_widths: dict[float, int], thickness: float) -> Sawn:
    side = _curve(length, half_widths)
    return Sawn(np.vstack([side, side[::-1] * (-1, 1)]), thickness)


def _seat(width: float, depth: float, squareness: float, taper: float) -> Sawn:
    """A superellipse that narrows towards the back."""
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    x, y = (circle / np.linalg.norm(circle, squareness, axis=1, keepdims=True)).T
    return Sawn(np.column_stack([x * (1 - taper * y) * width / 2, y * depth / 2]), SEAT_THICKNESS)


def _bow(span: float, radius: float, thickness: float, height: float) -> Sawn:
    """A rail that bends towards -Y at both ends."""
    angles = np.linspace(-1, 1, 17) * np.arcsin(span / 2 / radius)
    arc = np.column_stack([np.sin(angles), np.cos(angles)])
    outline = np.vstack([arc * (radius - thickness / 2), arc[::-1] * (radius + thickness / 2)])
    return Sawn(outline - (0, radius), height)


def _board(width: float, depth: float, thickness: float) -> Sawn:
    return Sawn(np.array([(0, 0), (width, 0), (width, depth), (0, depth)]), thickness)


PARTS: dict[str, Solid] = {
    "seat_shield": _seat(0.46, 0.44, 4, 0.07),
    "leg_turned": Turned(_curve(LEG_LENGTH, _LEG)),
    "stretcher": Turned(_curve(STRETCHER_LENGTH, _STRETCHER)),
    "post_turned": Turned(_curve(BACK_LENGTH, _POST)),
    "slat_arrow": _slat(BACK_LENGTH, _SLAT, SLAT_THICKNESS),
    "crest_curved": _bow(0.44, BACK_RADIUS, 0.028, 0.085),
    # Near misses.
    "seat_round": _seat(0.42, 0.42, 2, 0),
    "seat_wide": _seat(0.54, 0.44, 4, 0.07),
    "leg_turned_short": Turned(_curve(0.36, _LEG)),
    "leg_tapered": Turned(_curve(LEG_LENGTH, {0: 11, 1: 21})),
    "stretcher_long": Turned(_curve(0.44, _STRETCHER)),
    "post_turned_tall": Turned(_curve(0.48, _POST)),
    "slat_plain": _board(0.04, BACK_LENGTH, SLAT_THICKNESS),
    "crest_straight": _board(0.44, 0.028, 0.085),
    "crest_deep": _bow(0.44, 0.28, 0.028, 0.085),
    # Parts of other furniture.
    "leg_square": _board(0.045, 0.045, 0.7),
    "shelf": _board(0.6, 0.25, 0.018),
    "rocker": _bow(0.75, 0.9, 0.04, 0.03),
    "foot_bun": Turned(_curve(0.07, {0: 25, 0.45: 48, 0.85: 26, 1: 30})),
    "paddle_arm": _slat(0.4, {0: 18, 0.5: 24, 0.85: 48, 1: 26}, 0.024),
}


def poses() -> list[tuple[str, np.ndarray]]:
    return [("seat_shield", _move(0, 0, SEAT_HEIGHT)), *_undercarriage(), *_back()]


def _move(x: float, y: float, z: float) -> np.ndarray:
    return translation_matrix((x, y, z))


def _undercarriage() -> list[tuple[str, np.ndarray]]:
    """The same leg and stretcher on each of four sides, the stretchers at two heights."""
    top = SEAT_HEIGHT + JOINT
    leg = (
        _move(LEG_SPREAD, LEG_SPREAD, top) @ euler_matrix(0, -LEG_SPLAY, np.pi / 4) @ _move(0, 0, -LEG_LENGTH)
    )
    placed = []
    for side, share in enumerate((0.42, 0.32, 0.42, 0.32)):
        _, y, z, _ = leg @ (0, 0, share * LEG_LENGTH, 1)
        stretcher = _move(-STRETCHER_LENGTH / 2, y, z) @ euler_matrix(0, np.pi / 2, 0)
        turn = euler_matrix(0, 0, side * np.pi / 2)
        placed += [("leg_turned", turn @ leg), ("stretcher", turn @ stretcher)]
    return placed


def _back() -> list[tuple[str, np.ndarray]]:
    frame = _move(0, 0.18, SEAT_HEIGHT + SEAT_THICKNESS - 2 * JOINT) @ euler_matrix(-BACK_LEAN, 0, 0)

    def on_arc(angle: float) -> np.ndarray:
        return frame @ _move(0, -BACK_RADIUS, 0) @ euler_matrix(0, 0, angle) @ _move(0, BACK_RADIUS, 0)

    upright = _move(0, SLAT_THICKNESS / 2, 0) @ euler_matrix(np.pi / 2, 0, 0)
    return [
        *(("post_turned", on_arc(angle)) for angle in (-0.34, 0.34)),
        *(("slat_arrow", on_arc(angle) @ upright) for angle in (-0.17, 0, 0.17)),
        ("crest_curved", frame @ _move(0, 0, BACK_LENGTH - JOINT)),
    ]
