"""Where the sensor was, from the points alone and in any frame.

Points are in random order. Views are those of `depth`.
"""

import numpy as np
from scipy.spatial import cKDTree

from part_core.geometry import poses
from part_core.target import depth

ROUGH_POINTS, POINTS = 3000, 100_000  # by which eyes are first tried, and in the end
STARTS, NEARNESS = 200, 0.3  # sides from which they are first tried, and one over their distance
DISTANT = 0.1  # under which a picture looks alike from behind, so that the bulge must tell the side
NEAREST = 0.8  # the most that this becomes
STEPS = 0.16 / 2 ** np.arange(6)  # by which an eye is moved, in radians and in nearness
PIXEL = 2.5  # spacings; about six points a pixel show how evenly they lie
FINE = 1.2  # and at this size, rows of pixels show as more even than random points can be
GAP = 5  # pixels by which a point must lie behind another to be hidden; less is a slope
FLAWED = 0.03  # the most flaws that one picture has, from its edges
CLEAN = 0.03  # spacings: less noise is none
FLAT = 0.02  # standard deviation across a shape that is too thin to hide any of itself from any side
NEARBY = np.cos(np.radians(30))  # between that view and the best one, for the origin to be the eye
BULGES = (6000, 24), (2000, 24), (1000, 32)  # points and neighbours of each scale
BULGE_JURY = 1000


def eye(
    points: np.ndarray, spacing: float, noise: float, origin: np.ndarray, up: np.ndarray | None = None
) -> np.ndarray | None:
    """The homogeneous position from which the points are one picture, if any.

    The normal of their ground, `up`, is tried too: a bin shows its floor only from nearly there.
    """
    centre = (points.min(0) + points.max(0)) / 2
    radius = np.linalg.norm(points - centre, axis=1).max()
    local, camera = (points - centre) / radius, depth.view_from(np.append((origin - centre) / radius, 1))
    if noise < CLEAN * spacing and np.linalg.eigvalsh(np.cov(local.T, bias=True))[0] < FLAT**2:
        return None
    view = _single_view(local, spacing / radius, noise / radius, camera, up)
    return None if view is None else np.append(radius * view[:3] + view[3] * centre, view[3])


def _single_view(
    points: np.ndarray, spacing: float, noise: float, camera: np.ndarray, up: np.ndarray | None
) -> np.ndarray | None:
    """From there no point hides another, and all lie evenly. The points are about the origin, at radius 1.

    Depth cameras stand at their file's origin, the `camera`. That holds even for thinned points.
    """
    points = np.ascontiguousarray(points, np.float32)

    def flaws(views: np.ndarray, count: int = POINTS, size: float = PIXEL) -> np.ndarray:
        pixel = size * spacing * np.sqrt(max(len(points) / count, 1))
        lenses, side = depth.cameras(views, pixel), min(int(5 / pixel) + 2, 1500)
        return depth.flaws(lenses, points[:count], GAP + 4 * noise / pixel, side)

    def best(views: np.ndarray, count: int = POINTS) -> np.ndarray:
        return views[np.argsort(flaws(views, count).sum(1), kind="stable")]

    def improved(view: np.ndarray, steps: np.ndarray, count: int = POINTS) -> np.ndarray:
        for step in np.repeat(steps, 3):
            view = best(around(view, step), count)[0]
        return view

    first, second = best(np.column_stack([depth.sphere(STARTS), np.full(STARTS, NEARNESS)]), ROUGH_POINTS)[:2]
    views = [improved(view, STEPS[:3], ROUGH_POINTS) for view in (first, second, first * [-1, -1, -1, 1])]
    if up is not None:
        views.append(improved(np.append(up, NEARNESS), STEPS[1:4], 5 * ROUGH_POINTS))
    view = best(np.array(views))[0]
    if flaws(view[None]).sum() < 4 * FLAWED:
        view = improved(view, STEPS[1:])
        if view[3] < DISTANT and view[:3] @ bulge(points) < 0:
            view = improved(np.append(-view[:3], DISTANT), STEPS[2:])
    found, saved = flaws(np.array([view, camera]))
    is_outside = camera[3] * (points @ camera[:3]).max() < 1 - depth.NEAREST
    is_as_good = saved.sum() < FLAWED or found.sum() > 0
    if is_outside and is_as_good and camera[:3] @ view[:3] > NEARBY and saved[0] < FLAWED:
        return camera
    is_lattice = found[0] < 3 * FLAWED and flaws(view[None], size=FINE).sum() < 0
    is_thinned = found.sum() < FLAWED and noise > CLEAN * spacing  # clean random points are no sensor's
    return view if is_thinned or is_lattice else None


def bulge(points: np.ndarray) -> np.ndarray:
    """The side from which the points were seen, since things are mostly convex: how they mostly stand out."""
    total = np.zeros(3)
    for count, neighbours in BULGES:
        some = points[:count]
        near = some[cKDTree(some).query(some[:BULGE_JURY], list(range(1, min(neighbours, len(some)) + 1)))[1]]
        middle = near.mean(1)
        offsets = near - middle[:, None]
        normals = np.linalg.eigh(offsets.swapaxes(1, 2) @ offsets)[1][..., 0]
        total += poses.unit(((some[:BULGE_JURY] - middle) * normals).sum(1) @ normals)
    return total / len(BULGES)


def around(view: np.ndarray, step: float) -> np.ndarray:
    """Itself, and a step each way."""
    across = poses.perpendicular(view[None, :3])[0]
    moves = np.array([[*across, 0], [*np.cross(view[:3], across), 0], [0, 0, 0, 1.5]])
    views = view + step * np.vstack([np.zeros(4), moves, -moves])
    return np.column_stack([poses.unit(views[:, :3]), np.clip(views[:, 3], 0, NEAREST)])
