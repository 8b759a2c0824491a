"""Targets as sensors and remeshers make them. Triangles are within the unit sphere, with Z up."""

import numpy as np
import trimesh
from scipy import ndimage

from part_core.demo.skin import relax
from part_core.formats.raster import draw_triangles
from part_core.geometry import poses
from part_core.training import targets

Mesh = tuple[np.ndarray, np.ndarray]
FLYING = 0.15  # of the pixels at a step in depth, that fall between its sides
GROUND_STEP = 1 / 50


def picture(
    triangles: np.ndarray,
    rng: np.random.Generator,
    distance: float,
    pixels: int,
    noise: float,
    blur: float = 0,
) -> np.ndarray:
    """One depth picture in perspective. `noise` runs along the line of sight and grows with range.

    A depth camera smooths over `blur` pixels, which rounds edges and leaves points in the air behind them.
    """
    azimuth = rng.uniform(0, 2 * np.pi)
    toward = poses.unit(np.array([np.cos(azimuth), np.sin(azimuth), rng.uniform(0.3, 1.4)]))
    axes, focal = poses.stood(toward), distance * pixels / 2.3
    local = triangles.reshape(-1, 3) @ axes.T - [0, 0, distance]
    nearness = -1 / local[:, 2:]  # which is linear across the picture of a triangle
    corners = np.hstack([focal * nearness * local[:, :2] + pixels / 2, nearness])
    depth = np.zeros((pixels, pixels), np.float32)
    faces = np.arange(len(corners)).reshape(-1, 3)
    draw_triangles(corners, faces, 0, depth, np.empty_like(depth), np.empty(depth.shape, np.int32))
    y, x = np.nonzero(depth)
    smooth, cover = ndimage.gaussian_filter(np.stack([depth, depth > 0]), (0, blur, blur))[:, y, x]
    is_step = np.abs(smooth / cover / depth[y, x] - 1) > 0.005
    ranges = np.where(is_step & (rng.random(len(x)) > FLYING), 1 / depth[y, x], cover / smooth)
    # Half of the error is shared by neighbours, as in structured light.
    rays = np.column_stack([(x - pixels / 2) / focal, (y - pixels / 2) / focal, -np.ones(len(x))])
    errors = rng.normal(size=len(x)) + rng.uniform(0, 1) * bumps(np.column_stack([x, y, 0 * x]) / 40, rng)
    ranges = ranges + noise * (ranges / distance) ** 2 * errors
    return (rays * ranges[:, None] + [0, 0, distance]) @ axes


def rounded(skin: Mesh, rng: np.random.Generator) -> Mesh:
    """As a sculpt or a generated mesh."""
    vertices, faces = skin
    return vertices + rng.uniform(0.3, 1) * (relax(vertices, faces) - vertices), faces


def captured(skin: Mesh, rng: np.random.Generator) -> Mesh:
    """As from photogrammetry: bumpy and round, open where no camera saw, on a ragged patch of ground."""
    (vertices, faces), ground = rounded(skin, rng), _ground(skin[0], rng)
    both = np.vstack([vertices, ground.vertices]), np.vstack([faces, ground.faces + len(vertices)])
    whole = trimesh.Trimesh(*both, process=False)
    heights = rng.uniform(0.0005, 0.003) * (
        bumps(whole.vertices, rng) + rng.normal(0, 0.4, len(whole.vertices))
    )
    vertices = whole.vertices + heights[:, None] * whole.vertex_normals
    azimuth = rng.uniform(0, 2 * np.pi) + 2.4 * np.arange(12)
    views = poses.unit(np.column_stack([np.cos(azimuth), np.sin(azimuth), rng.uniform(0.2, 1.3, 12)]))
    corners = (vertices[whole.faces] / np.linalg.norm(vertices, axis=1).max()).astype(np.float32)
    return vertices, np.array(whole.faces)[targets.seen(corners.mean(1), corners, views)]


def _ground(vertices: np.ndarray, rng: np.random.Generator) -> trimesh.Trimesh:
    side = int(3 / GROUND_STEP)
    grid = np.indices((side, side)).reshape(2, -1).T * GROUND_STEP - 1.5
    first = np.arange(side * side).reshape(side, side)[:-1, :-1].ravel()
    faces = (first[:, None] + np.array([0, side, side + 1, 0, side + 1, 1])).reshape(-1, 3)
    centres = grid[faces].mean(1) @ [1, 1j]
    rim = np.interp(np.angle(centres), np.linspace(-np.pi, np.pi, 30), rng.uniform(1, 1.4, 30))
    points = np.column_stack([grid, np.full(len(grid), vertices[:, 2].min())])
    return trimesh.Trimesh(points, faces[np.abs(centres) < rim])


def bumps(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Smooth over about a twentieth of a unit, with a standard deviation of 1."""
    return np.cos(points @ rng.normal(0, 14, (3, 18)) + rng.uniform(0, 2 * np.pi, 18)).sum(1) / 3
