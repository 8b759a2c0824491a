"""A software renderer for posed shapes: a three-quarter view, without OpenGL."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from part_core.formats.palette import Colour
from part_core.formats.raster import draw_points, draw_triangles
from part_core.shape import Shape, Up, rotation_between

BACKGROUND = (250, 249, 246)
SUPERSAMPLING = 2  # rendered pixels per final pixel, along each side
MARGIN = 0.07  # share of the picture's side that stays free, on each side
ELEVATION = np.radians(24)  # high enough to see a seat, low enough to see the legs under it
SHADOW_STRENGTH, SHADOW_BLUR = 0.16, 0.014  # the blur is a share of the picture's side
CREVICE_STRENGTH, CREVICE_REACH = 0.25, 0.012  # the reach is a share of the picture's side
OUTLINE_STRENGTH, OUTLINE_STEP = 0.35, 0.01  # the least step in depth, as a share of the picture's side


class Item(NamedTuple):
    shape: Shape
    matrix: np.ndarray  # (4, 4), shape to scene
    colour: Colour


class _Buffers(NamedTuple):
    depth: np.ndarray  # (H, W) in pixels, larger is nearer
    light: np.ndarray  # (H, W) brightness
    owners: np.ndarray  # (H, W) index of the item, or -1 for the background


def render(
    items: Sequence[Item], up: Up = "z", size: int = 720, frame: Sequence[Item] = (), heading: float = 35
) -> Image.Image:
    """A square picture of `items`, seen from `heading` degrees to the right of the front.

    The camera fits `frame`, or else `items`: pictures with one frame can be compared pixel by pixel.
    """
    if not items:
        return Image.new("RGB", (size, size), BACKGROUND)
    side = size * SUPERSAMPLING
    camera, floor_camera = _cameras(frame or items, up, heading, side)
    buffers = _draw(items, camera, side)
    covered = buffers.owners >= 0
    shadow = _blur(_draw(items, floor_camera, side).owners >= 0, SHADOW_BLUR * side)
    light = np.where(covered, buffers.light * _relief(buffers), 1 - SHADOW_STRENGTH * shadow)
    colours = np.array([*(colour for _, _, colour in items), BACKGROUND], np.float32)
    pixels = (colours[buffers.owners] * light[..., None]).clip(0, 255).astype(np.uint8)
    return Image.fromarray(pixels).reduce(SUPERSAMPLING)


def _cameras(frame: Sequence[Item], up: Up, heading: float, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Two matrices from scene to screen. The second first flattens the scene onto its floor."""
    upright = rotation_between(up, "z")
    turn = np.radians(heading)
    right = np.array([np.cos(turn), np.sin(turn), 0])
    near = np.array([np.sin(turn), -np.cos(turn), np.tan(ELEVATION)]) * np.cos(ELEVATION)
    view = np.eye(4)
    view[:3, :3] = right, np.cross(right, near), near
    flatten = np.diag([1.0, 1, 0, 1])
    flatten[2, 3] = _bounds(frame, upright)[0, 2]
    low, high = _bounds(frame, view @ upright)
    scale = side * (1 - 2 * MARGIN) / (max((high - low)[:2]) or high[2] - low[2])
    fit = np.diag([scale, scale, scale, 1])
    fit[:3, 3] = np.array([side, side * (1 - MARGIN / 2), 0]) / 2 - scale * (low + high) / 2
    return fit @ view @ upright, fit @ view @ flatten @ upright


def _posed(shape: Shape, matrix: np.ndarray) -> np.ndarray:
    return shape.vertices @ matrix[:3, :3].T + matrix[:3, 3]


def _bounds(items: Sequence[Item], view: np.ndarray) -> np.ndarray:
    """The lowest and the highest corner, (2, 3)."""
    posed = (_posed(shape, view @ matrix) for shape, matrix, _ in items)
    corners = np.concatenate([(vertices.min(axis=0), vertices.max(axis=0)) for vertices in posed])
    return np.array([corners.min(axis=0), corners.max(axis=0)])


def _draw(items: Sequence[Item], camera: np.ndarray, side: int) -> _Buffers:
    size = (side, side)
    buffers = _Buffers(
        np.full(size, -1e9, np.float32), np.ones(size, np.float32), np.full(size, -1, np.int32)
    )
    for owner, (shape, matrix, _) in enumerate(items):
        vertices = _posed(shape, camera @ matrix)
        if shape.is_cloud:
            spacing = np.ptp(vertices, axis=0).max() / np.sqrt(len(vertices))
            draw_points(vertices, float(np.clip(spacing / 2, 1.5, side / 100)), owner, *buffers)
        else:
            draw_triangles(vertices, shape.faces, owner, *buffers)
    return buffers


def _blur(image: np.ndarray, reach: float) -> np.ndarray:
    """Two box filters: close to a Gaussian, at a cost that does not grow with `reach`."""
    width = 2 * int(reach) + 1
    return ndimage.uniform_filter(ndimage.uniform_filter(image.astype(np.float32), width), width)


def _relief(buffers: _Buffers) -> np.ndarray:
    """A factor (H, W) that darkens crevices, silhouettes and the seams between items."""
    side = len(buffers.depth)
    covered = buffers.owners >= 0
    depth = np.where(covered, buffers.depth, 0)
    reach = CREVICE_REACH * side
    surroundings = _blur(depth, reach) / np.maximum(_blur(covered, reach), 1e-3)
    crevice = np.tanh(np.maximum(surroundings - depth, 0) / (2 * reach))
    seam = ndimage.minimum_filter(buffers.owners, 3) != buffers.owners
    step = buffers.depth - ndimage.minimum_filter(buffers.depth, 3) > OUTLINE_STEP * side
    return (1 - CREVICE_STRENGTH * crevice) * (1 - OUTLINE_STRENGTH * (seam | step))
