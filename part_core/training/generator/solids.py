"""Low-poly solids and sheets. Each is one piece, skinned over rings of vertices, with outward faces."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from .components import Component, Components, Point
from .curves import circle, rectangle, squircle, steps

Profile = Sequence[tuple[float, float]] | np.ndarray  # (scale of the section, position along the axis)
STRAIGHT = ((1.0, 0.0), (1.0, 1.0))
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])
_AXES = np.eye(3)


@cache
def _faces(rings: int, sides: int, caps: bool, loop: bool, wrap: bool) -> np.ndarray:
    ring, side = np.meshgrid(np.arange(rings - (not loop)), np.arange(sides - (not wrap)), indexing="ij")
    low, high, after = ring * sides, (ring + 1) % rings * sides, (side + 1) % sides
    quads = np.stack([low + side, low + after, high + after, high + side], -1).reshape(-1, 4)
    faces = [quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]]
    if caps:
        # A strip from both ends of the ring also closes a thin curved section, which a fan would not.
        k = np.arange((sides - 1) // 2)
        j = np.arange((sides - 2) // 2)
        cap = np.concatenate(
            [np.stack([k, k + 1, sides - 1 - k], 1), np.stack([j + 1, sides - 2 - j, sides - 1 - j], 1)]
        )
        faces += [cap[:, ::-1], cap + (rings - 1) * sides]
    return np.concatenate(faces)


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Several times quicker than `np.cross` on a few vectors."""
    return a.take(_NEXT, -1) * b.take(_LAST, -1) - a.take(_LAST, -1) * b.take(_NEXT, -1)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt((vectors * vectors).sum(-1, keepdims=True) + 1e-30)


def loft(rings: np.ndarray, caps: bool = True, loop: bool = False, wrap: bool = True) -> Components:
    """Skin `rings`, (N, M, 3). `loop` joins the last ring to the first; `wrap` closes each ring."""
    return [
        Component(rings.reshape(-1, 3), _faces(len(rings), rings.shape[1], caps and not loop, loop, wrap))
    ]


def stack(section: np.ndarray, profile: Profile, caps: bool = True, loop: bool = False) -> Components:
    """A level `section` at each (scale, height) of `profile`."""
    levels = np.asarray(profile, float)
    rings = np.empty((len(levels), len(section), 3))
    rings[..., :2] = section * levels[:, :1, None]
    rings[..., 2] = levels[:, 1:]
    return loft(rings, caps, loop)


def lathe(profile: Profile, sides: int = 12, caps: bool = True) -> Components:
    """A (radius, height) profile turned about Z."""
    return stack(circle(sides), profile, caps)


def disc(radius: float, bottom: float, top: float, sides: int = 12) -> Components:
    return lathe([(radius, bottom), (radius, top)], sides)


def slab(section: np.ndarray, bottom: float, top: float, bevel: float = 0) -> Components:
    if not bevel:
        return stack(section, [(1, bottom), (1, top)])
    half = np.abs(section).max(0)
    bevel = min(bevel, 0.4 * (top - bottom), 0.8 * half.min())
    rings = np.empty((4, len(section), 3))
    rings[1:3, :, :2] = section
    rings[::3, :, :2] = section * (1 - bevel / half)
    rings[..., 2] = [[bottom], [bottom + bevel], [top - bevel], [top]]
    return loft(rings)


def box(x: Point, y: Point, z: Point, bevel: float = 0) -> Components:
    """A box between two values on each axis."""
    (x0, x1), (y0, y1), (z0, z1) = sorted(x), sorted(y), sorted(z)
    if not bevel:
        ring = ((x1, y1), (x0, y1), (x0, y0), (x1, y0))
        return loft(np.array([[(a, b, c) for a, b in ring] for c in (z0, z1)], float))
    bevel = min(bevel, 0.3 * min(x1 - x0, y1 - y0, z1 - z0))
    vertices, faces, _ = slab(rectangle(x1 - x0, y1 - y0, bevel), z0, z1, bevel)[0]
    return [Component(vertices + np.array([x0 + x1, y0 + y1, 0]) / 2, faces)]


def cushion(x: Point, y: Point, z: Point, plan: float, edge: float) -> Components:
    """A superellipsoid; `plan` and `edge` are its roundness from above and from the side, 0 to 1."""
    angles = (steps(7) - 0.5) * 0.94 * np.pi
    rise = np.sign(angles) * np.abs(np.sin(angles)) ** edge
    profile = np.stack([np.cos(angles) ** edge, rise / rise[-1] * abs(z[1] - z[0]) / 2], 1)
    vertices, faces, _ = stack(squircle(abs(x[1] - x[0]), abs(y[1] - y[0]), plan), profile)[0]
    return [Component(vertices + np.array([x[0] + x[1], y[0] + y[1], z[0] + z[1]]) / 2, faces)]


def ball(radius: float, height: float, stretch: float = 1) -> Components:
    """A sphere on the Z axis, centred at `height`."""
    angles = (steps(7) - 0.5) * 0.94 * np.pi
    return lathe(np.stack([radius * np.cos(angles), height + stretch * radius * np.sin(angles)], 1))


def post(foot: Point, head: Point, section: np.ndarray, profile: Profile = STRAIGHT) -> Components:
    """A leaning member whose ends are cut level."""
    return _member(np.array([foot, head], float), section @ _AXES[:2], profile)


def bar(start: Point, end: Point, section: np.ndarray, profile: Profile = STRAIGHT) -> Components:
    """A member whose ends are cut square. The section's first axis is level."""
    ends = np.array([start, end], float)
    along = _unit(ends[1] - ends[0])
    across = _unit(_cross(_AXES[2], along)) if abs(along[2]) < 1 - 1e-12 else _AXES[0]
    return _member(ends, section @ np.array([across, _cross(along, across)]), profile)


def _member(ends: np.ndarray, ring: np.ndarray, profile: Profile) -> Components:
    levels = np.asarray(profile, float)
    return loft((ends[0] + levels[:, 1:] * (ends[1] - ends[0]))[:, None] + ring * levels[:, :1, None])


def sweep(
    path: Sequence[Point] | np.ndarray, section: np.ndarray, axis: int, loop: bool = False, taper: float = 1
) -> Components:
    """A mitred tube. The section's first axis starts nearest to `axis`, and does not twist from there."""
    points = np.asarray(path, float)
    edges = _unit(np.diff(np.concatenate([points, points[:1]]) if loop else points, axis=0))
    before = np.concatenate([edges[-1:], edges[:-1]] if loop else [edges[:1], edges])
    tangents = _unit(before + (edges if loop else np.concatenate([edges, edges[-1:]])))
    across = np.empty_like(points)
    across[:] = current = _AXES[axis]
    if np.abs(tangents[:, axis]).max() > 1e-9:
        current = current if abs(tangents[0, axis]) < 0.99 else _AXES[axis - 1]
        for k, tangent in enumerate(tangents):
            current = current - tangent * (current @ tangent)
            across[k] = current = current / (current @ current) ** 0.5
    offsets = section @ np.stack([across, _cross(tangents, across)], 1)  # (N, M, 3)
    cosine = (before * tangents).sum(1, keepdims=True)
    bend = _unit((before - cosine * tangents).round(9))
    offsets += (offsets @ bend[..., None]) * (bend * (1 / np.maximum(cosine, 0.5) - 1))[:, None]
    return loft(points[:, None] + offsets * (1 + (taper - 1) * steps(len(points)))[:, None, None], loop=loop)


def sheet(grid: np.ndarray, thickness: float = 0) -> Components:
    """A curved panel through `grid`, (N, M, 3); open and single-sided if it has no thickness."""
    if not thickness:
        return loft(grid, caps=False, wrap=False)
    offset = _unit(_cross(np.gradient(grid, axis=1), np.gradient(grid, axis=0))) * thickness / 2
    return loft(np.concatenate([grid + offset, (grid - offset)[:, ::-1]], 1))
