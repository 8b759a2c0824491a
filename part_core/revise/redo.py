"""Assembles the rest of a target around instances that stay from an earlier run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from part_core import exact, pipeline
from part_core.assembly import Assembly, Placement
from part_core.geometry import poses, triangles
from part_core.geometry.sampling import area_vectors
from part_core.inventory import counts_of
from part_core.library import Library
from part_core.progress import Progress
from part_core.protocol import Kept
from part_core.result import notes, structure
from part_core.search import solver
from part_core.settings import Settings
from part_core.shape import Shape
from part_core.target import tiles

LIFT = 2  # reaches by which faces are raised along their normals, so that two that are back to back part
PROBES = 48  # samples of a new placement that are compared with what stays
DOUBLE = 0.7  # of them on what stays make it a second instance in the same place
_SPOTS = np.vstack([np.full(3, 1 / 3), (1 + 3 * np.eye(3)) / 6])  # a face's centre, and towards each corner


def complete(target: Shape, library: Library, settings: Settings, kept: Kept, progress: Progress) -> Assembly:
    """The placements are the new ones. Coverage, remainder and structure count those that stay too."""
    progress("Keeping instances", 0)
    target = target.without_loose_vertices()
    sizes = target.sizes()
    radius = min(
        np.linalg.norm(np.ptp(target.vertices, axis=0)) / 2, tiles.SPAN * library.radii.max() * kept.units
    )
    loose = settings.tolerance or solver.LOOSE_TOLERANCE * float(radius)
    is_held = np.zeros(len(sizes), bool)
    for shape, reach in kept.surfaces:
        is_held |= _explained(target, shape, reach or loose, is_oriented=reach > 0)

    # A blockout's walls are single faces, so it is dressed whole, and what is there already is dropped.
    rest = np.arange(len(sizes)) if settings.is_modular else np.flatnonzero(~is_held)
    found = Assembly((), 0.0, np.arange(len(rest)))
    stock = _stock_left(library, settings, kept.placements)
    if _is_worth_a_search(target, sizes[rest], library, kept.units) and (
        stock is None or any(stock.values())
    ):
        inventory = settings.inventory if settings.is_modular else stock
        found = _at_units(target.only(rest), library, replace(settings, inventory=inventory), kept, progress)
    placements = _within(stock, _without_doubles(found.placements, library, kept, loose / 2))

    is_new = np.zeros(len(sizes), bool)
    is_new[np.delete(rest, found.remainder)] = True
    ignored = found.ignored * sizes[rest].sum()
    # What is explained of the faces that are left.
    in_part = found.coverage * (sizes[rest].sum() - ignored) - sizes[is_new].sum()
    names, reaches = {shape.name for shape in library.shapes}, [reach for _, reach in kept.surfaces]
    staying = [p for p in kept.placements if p.part in names and abs(np.linalg.det(p.matrix)) > 0]
    result = Assembly(
        placements,
        min(float((sizes[is_held | is_new].sum() + in_part) / max(sizes.sum() - ignored, 1e-300)), 1.0),
        np.flatnonzero(~is_held & ~is_new),
        kept.units,
        structure.of([*placements, *staying], library, pipeline.up_of(target, settings)),
        found.job if found.placements else "copies" if all(reaches) else "rebuild",
        max([found.tolerance, *(reach or loose for reach in reaches)]),
        float(ignored / sizes.sum()),
        found.notes,
    )
    if result.coverage < notes.POOR:
        return result.noting(notes.unfilled(result))
    return result


def _is_worth_a_search(target: Shape, sizes: np.ndarray, library: Library, units: float) -> bool:
    least = (
        tiles.MIN_POINTS if target.is_cloud else tiles.SMALLEST_PIECE * library.table.area.min() * units**2
    )
    return bool(sizes.sum() > least)


def _at_units(rest: Shape, library: Library, settings: Settings, kept: Kept, progress: Progress) -> Assembly:
    """With the factor of the run before, so that the new instances match those that stay."""
    shrunk = exact.shrunk(rest, kept.units)
    found = pipeline.assemble(shrunk, library, settings.in_units(kept.units), progress, is_whole=False)
    placements = tuple(placement.scaled(kept.units) for placement in found.placements)
    return replace(found, placements=placements, tolerance=found.tolerance * kept.units)


def _stock_left(library: Library, settings: Settings, staying: Sequence[Placement]) -> dict[str, int] | None:
    if settings.inventory is None:
        return None
    used = Counter(placement.part for placement in staying)
    names = [shape.name for shape in library.shapes]
    counts = counts_of(names, settings.inventory)
    return {name: max(count - used[name], 0) for name, count in zip(names, counts, strict=True)}


def _within(stock: dict[str, int] | None, placements: Sequence[Placement]) -> tuple[Placement, ...]:
    used: Counter[str] = Counter()
    allowed = []
    for placement in placements:
        used[placement.part] += 1
        if stock is None or used[placement.part] <= stock[placement.part]:
            allowed.append(placement)
    return tuple(allowed)


def _explained(target: Shape, shape: Shape, reach: float, is_oriented: bool) -> np.ndarray:
    """Whether each face or point lies on `shape`. If `is_oriented`, a face must also look the same way."""
    if target.is_cloud:
        return _Near(shape.triangles(), reach)(target.vertices)
    own, corners = shape.triangles(), target.triangles()
    if is_oriented:
        own, corners = (t + LIFT * reach * poses.unit(area_vectors(t))[:, None] for t in (own, corners))
    is_near, found = _Near(own, reach), np.ones(len(corners), bool)
    for weights in _SPOTS:
        found[found] = is_near(weights @ corners[found])
    return found


def _without_doubles(
    placements: Sequence[Placement], library: Library, kept: Kept, loose: float
) -> list[Placement]:
    """A face that is explained only in part is searched again, and may bring the same instance back."""
    if not placements:
        return []
    samples = {
        shape.name: poses.apply(part.to_file, part.samples[:PROBES])
        for shape, part in zip(library.shapes, library.parts, strict=True)
    }
    points = np.array([poses.apply(p.matrix[:3], samples[p.part]) for p in placements])
    is_on = np.zeros(points.shape[:2], bool)
    for shape, reach in kept.surfaces:
        is_on |= _Near(shape.triangles(), reach or loose)(points.reshape(-1, 3)).reshape(is_on.shape)
    return [p for p, share in zip(placements, is_on.mean(1), strict=True) if share < DOUBLE]


class _Near:
    """Tells which of (N, 3) points lie within `reach` of (T, 3, 3) triangles."""

    def __init__(self, corners: np.ndarray, reach: float) -> None:
        self._low, self._high, self._reach = corners.min((0, 1)), corners.max((0, 1)), reach
        self._tree = triangles.build_tree(corners - self._low)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        found = ((points >= self._low - self._reach) & (points <= self._high + self._reach)).all(1)
        offsets = triangles.offsets(*self._tree, (points[found] - self._low).astype(np.float32))
        found[found] = np.linalg.norm(offsets, axis=1) <= self._reach
        return found
