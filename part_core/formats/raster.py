"""Z-buffer kernels. Screen space is in pixels: x to the right, y down, z towards the viewer."""

import numpy as np

from part_core.geometry.compiled import compiled

KEY_LIGHT = (-0.42, -0.72, 0.55)  # unit vector: above the viewer's left shoulder
FILL_LIGHT = (0.8, -0.1, 0.59)  # unit vector: from the right, so that no side is black


@compiled
def _brightness(x: float, y: float, z: float) -> float:
    """Of a surface with this normal, whose length and sign do not matter."""
    scale = np.copysign(1 / np.sqrt(x * x + y * y + z * z), z)
    key = scale * (x * KEY_LIGHT[0] + y * KEY_LIGHT[1] + z * KEY_LIGHT[2])
    fill = scale * (x * FILL_LIGHT[0] + y * FILL_LIGHT[1] + z * FILL_LIGHT[2])
    return 0.54 + 0.5 * max(key, 0.0) + 0.14 * max(fill, 0.0)


@compiled
def _pixels(low: float, high: float, size: int) -> tuple[int, int]:
    """The half-open range of pixels whose centres lie between `low` and `high`."""
    return int(np.ceil(min(max(low, 0), size))), int(np.floor(max(min(high, size - 1), -1))) + 1


@compiled
def draw_triangles(
    vertices: np.ndarray,
    faces: np.ndarray,
    owner: int,
    depth: np.ndarray,
    light: np.ndarray,
    owners: np.ndarray,
) -> None:
    """Draw both sides of each face into the three (H, W) buffers."""
    for a, b, c in faces:
        ax, ay, az = vertices[a]
        ux, uy, uz = vertices[b, 0] - ax, vertices[b, 1] - ay, vertices[b, 2] - az
        vx, vy, vz = vertices[c, 0] - ax, vertices[c, 1] - ay, vertices[c, 2] - az
        area = ux * vy - uy * vx
        if abs(area) < 1e-12:
            continue
        brightness = _brightness(uy * vz - uz * vy, uz * vx - ux * vz, area)
        left, right = _pixels(ax + min(0, ux, vx), ax + max(0, ux, vx), depth.shape[1])
        top, bottom = _pixels(ay + min(0, uy, vy), ay + max(0, uy, vy), depth.shape[0])
        for y in range(top, bottom):
            for x in range(left, right):
                u = ((x - ax) * vy - (y - ay) * vx) / area
                v = ((y - ay) * ux - (x - ax) * uy) / area
                z = az + u * uz + v * vz
                if min(u, v, 1 - u - v) >= -1e-9 and z > depth[y, x]:
                    depth[y, x], light[y, x], owners[y, x] = z, brightness, owner


@compiled
def draw_points(
    points: np.ndarray, radius: float, owner: int, depth: np.ndarray, light: np.ndarray, owners: np.ndarray
) -> None:
    """Draw each point as a ball into the three (H, W) buffers."""
    for px, py, pz in points:
        left, right = _pixels(px - radius, px + radius, depth.shape[1])
        top, bottom = _pixels(py - radius, py + radius, depth.shape[0])
        for y in range(top, bottom):
            for x in range(left, right):
                bulge = np.sqrt(max(radius**2 - (x - px) ** 2 - (y - py) ** 2, 0.0))
                if bulge > 0 and pz + bulge > depth[y, x]:
                    depth[y, x], owners[y, x] = pz + bulge, owner
                    light[y, x] = _brightness(x - px, y - py, bulge)
