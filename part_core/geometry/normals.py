"""Local directions on sampled surfaces. No normal's sign means anything."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from part_core.geometry.poses import frames, perpendicular, unit
from part_core.geometry.threads import THREADS, in_slices

NEIGHBOURS = 12, 48  # few, so that a thin board's two sides are mixed less often; and the most, amid noise
PATCH = 7  # standard deviations of the noise that a plane must reach to each side
NOISE_POINTS = 5000  # among more, neighbours share their errors and their rows of pixels
NOISE_PATCHES = 600
NOISE_PER_SLAB = 5.2  # measured on a plane with Gaussian noise
VOLUME_POINTS, SOLID = (300, 5000, 200_000), 0.21  # scales; and noise over a patch's radius, 0.25 in a volume
AXIS_PULL = 0.02  # lets the given axes decide where the neighbourhood is flat
SNAP = np.cos(np.radians(7))  # a frame this close to the given axes is taken to mean them


class Planes(NamedTuple):
    normals: np.ndarray  # (N, 3)
    flatness: np.ndarray  # (N,) trust in the normal, 0 to 1
    spacing: np.ndarray  # (N,) side of the square of surface that each point stands for
    noise: float  # standard deviation of the points across the surface


def fit_planes(points: np.ndarray, least_noise: float = 0) -> Planes:
    """A plane through the neighbours of each point of a cloud, which is in random order."""
    tree, noise = cKDTree(points), max(noise_of(points), least_noise)
    reach = np.median(tree.query(points[:NOISE_PATCHES], [min(NEIGHBOURS[0], len(points))])[0])
    count = min(int(np.clip(NEIGHBOURS[0] * (PATCH * noise / (reach or 1)) ** 2, *NEIGHBOURS)), len(points))
    distance, near = tree.query(points, list(range(1, count + 1)), workers=THREADS)
    normals, thickness, doubts = np.empty(points.shape), np.empty(len(points)), np.empty(near.shape)
    in_slices(_fit, len(points), points, near, normals, thickness)
    in_slices(_doubt, len(points), points, near, distance[:, -1:], normals, thickness, doubts)
    rows, best = np.arange(len(points)), doubts.argmin(1)
    return Planes(
        normals[near[rows, best]].astype(points.dtype),
        np.clip(1.2 - 3 * doubts[rows, best], 0, 1).astype(points.dtype),
        (distance[:, -1] * np.sqrt(np.pi / count)).astype(points.dtype),
        noise,
    )


def _fit(
    start: int, stop: int, points: np.ndarray, near: np.ndarray, normals: np.ndarray, thickness: np.ndarray
) -> None:
    patches = points[near[start:stop]]
    offsets = patches - patches.mean(1, keepdims=True)
    spread, axes = np.linalg.eigh((offsets.swapaxes(1, 2) @ offsets).astype(np.float64) / near.shape[1])
    normals[start:stop] = axes[..., 0]
    thickness[start:stop] = np.sqrt(np.maximum(spread[:, 0], 0) / np.maximum(spread[:, 1], 1e-300))


def _doubt(
    start: int,
    stop: int,
    points: np.ndarray,
    near: np.ndarray,
    reach: np.ndarray,
    normals: np.ndarray,
    thickness: np.ndarray,
    doubts: np.ndarray,
) -> None:
    """A neighbour on a flatter plane through a point knows better than a fit that straddles an edge."""
    own = near[start:stop]
    height = np.abs(np.einsum("nki,nki->nk", points[own] - points[start:stop, None], normals[own]))
    doubts[start:stop] = thickness[own] + 2 * height / np.maximum(reach[start:stop], 1e-30)


def noise_of(points: np.ndarray) -> float:
    """The standard deviation of points across their surface. They are in random order."""
    return _slab(_patches(points[:NOISE_POINTS])) if len(points) >= NEIGHBOURS[0] else 0.0


def fills_a_volume(points: np.ndarray, rng: np.random.Generator) -> bool:
    """Whether they form a surface at no scale."""
    points = points[rng.choice(len(points), min(len(points), VOLUME_POINTS[-1]), replace=False)]
    scales = (_patches(points[:count]) for count in VOLUME_POINTS)
    return len(points) > VOLUME_POINTS[0] and all(
        _slab(patches) > SOLID * np.median(np.linalg.norm(patches[:, -1], axis=1)) for patches in scales
    )


def _patches(points: np.ndarray) -> np.ndarray:
    """(N, K, 3) offsets from some of the points to their neighbours."""
    some = points[:NOISE_PATCHES]
    return points[cKDTree(points).query(some, NEIGHBOURS[0])[1]] - some[:, None]


def _slab(patches: np.ndarray) -> float:
    """The noise, from how thin a slab around a plane through three points of a patch holds half of it.

    A least-squares plane would take the two sides of a thin board for noise.
    """
    count = patches.shape[1]
    first, second = np.triu_indices(count - 1, 1)
    normals = np.cross(patches[:, first + 1], patches[:, second + 1]).astype(np.float64)
    heights = np.sort(np.abs(unit(normals) @ patches.swapaxes(1, 2)), axis=2)[..., count // 2 - 1]
    slabs = np.where(normals.any(2), heights, np.abs(patches).max((1, 2))[:, None]).min(1)
    return NOISE_PER_SLAB * float(np.quantile(slabs, 0.3))


def splat(points: np.ndarray) -> np.ndarray:
    """Triangles (N, 3, 3) that stand in for the surface of a cloud, one of the right area a point."""
    planes = fit_planes(points)
    x = perpendicular(planes.normals)
    y = np.cross(planes.normals, x)
    size = 0.88 * np.clip(planes.spacing, 1e-3 * np.ptp(points, axis=0).max(), None)[:, None]
    corners = [points + size * (np.cos(a) * x + np.sin(a) * y) for a in np.radians([0, 120, 240])]
    return np.stack(corners, axis=1)


def crease_frames(
    points: np.ndarray, normals: np.ndarray, around: np.ndarray, axes: np.ndarray
) -> np.ndarray:
    """A frame at each point: z is its normal, and x runs along or across the way the surface bends.

    `around` holds the neighbours' normals, (N, K, 3). On flat ground x follows the columns of `axes`.
    A part and its copy in a target get the same frames, up to quarter turns and a flip.
    """
    x = perpendicular(normals)
    y = np.cross(normals, x)
    tangent = np.stack([x, y], axis=-1)  # (N, 3, 2)

    def fourfold(directions: np.ndarray) -> np.ndarray:
        flat = directions @ tangent
        return ((flat[..., 0] + 1j * flat[..., 1]) ** 4).mean(1)

    angle = np.angle(fourfold(around) + AXIS_PULL * fourfold(axes.T))[:, None] / 4
    return frames(points, np.cos(angle) * x + np.sin(angle) * y, normals).astype(np.float32)


def snapped(poses: np.ndarray, axes: np.ndarray, limit: float = SNAP) -> np.ndarray:
    """Each frame whose x and z are within `limit` (a cosine) of columns of `axes`, turned onto them."""
    local = axes.T @ poses[..., :3]
    rows = np.arange(len(poses))
    ix = np.abs(local[:, :, 2]).argmax(1)
    z = axes.T[ix] * np.sign(local[rows, ix, 2])[:, None]
    across = np.abs(local[:, :, 0])
    across[rows, ix] = -1
    jx = across.argmax(1)
    x = axes.T[jx] * np.where(local[rows, jx, 0] < 0, -1, 1)[:, None]
    close = np.minimum(np.abs(local[rows, ix, 2]), across[rows, jx]) >= limit
    return np.where(close[:, None, None], frames(poses[..., 3], x, z), poses).astype(np.float32)


def dominant_directions(normals: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` directions that many of the normals share, the commonest first."""
    alike = np.abs(normals @ normals.T) > np.cos(np.radians(4))
    found: list[np.ndarray] = []
    left = np.ones(len(normals), bool)
    while left.any() and len(found) < count:
        seed = (alike[:, left].sum(1) * left).argmax()
        members = normals[alike[seed] | (np.arange(len(normals)) == seed)]
        found.append(np.median(members * np.sign(members @ normals[seed])[:, None], axis=0))
        left &= np.abs(normals @ normals[seed]) < np.cos(np.radians(15))
        left[seed] = False
    return unit(np.array(found))


def dominant_axes(normals: np.ndarray) -> np.ndarray:
    """The right-handed axes (columns) to which most of the normals are parallel or perpendicular."""
    z = dominant_directions(normals, 6)
    around = np.broadcast_to(normals, (len(z), *normals.shape))
    options = crease_frames(np.zeros_like(z), z, around, np.zeros((3, 3), z.dtype))[..., :3]
    cosines = np.abs(normals @ options)
    support = (cosines.max(2) > 0.995).sum(1) + (cosines.min(2) < 0.05).sum(1)
    return options[support.argmax()]
