"""The runners-up of one placement: look-alike parts, posed in its place and ranked by how they fit there."""

from dataclasses import replace

import numpy as np

from part_core import pipeline
from part_core.assembly import Assembly, Placement
from part_core.errors import InputError
from part_core.geometry import poses
from part_core.inventory import counts_of
from part_core.kernels.cpu import CPU
from part_core.library import Library
from part_core.library.stock import stocked
from part_core.progress import Progress
from part_core.result import report
from part_core.search.candidates import Candidates
from part_core.search.constraints import PoseConstraints
from part_core.search.context import SearchContext
from part_core.search.objective import quality_at
from part_core.search.propose.variants import SIDE_WEIGHTS
from part_core.search.refine import fast
from part_core.search.selection import PERFECT
from part_core.search.solution import Solution
from part_core.settings import Settings
from part_core.shape import Shape
from part_core.target.surface import Surface

TRIED, OFFERED = 12, 5  # parts
REACH = 3.0  # radii of the placed part within which the target is looked at
TOLERANCE = 0.02  # of the placed part's radius: wide enough to tell a near twin from a far one
SNUG = 0.5  # by which the logarithms of a turned box's sides may be further off than the best turn's
PLAINNESS = 0.004  # of the place's quality for each unit of a turn's trace, to decide among symmetric turns


def runners_up(
    target: Shape, library: Library, settings: Settings, placed: Placement, progress: Progress
) -> Assembly:
    """The best first. A fit is the lower of the part's own and the share of the place that it covers."""
    progress("Finding runners-up", 0)
    library, stock = stocked(library, replace(settings, inventory=None, use_all=False))
    names = [shape.name for shape in library.shapes]
    if placed.part not in names:
        raise InputError(f"{placed.part}: the library has no such part")
    own, size = names.index(placed.part), np.cbrt(abs(np.linalg.det(placed.matrix[:3, :3])))
    pose = poses.compose(placed.matrix[:3] / size, library.parts[own].to_file)
    radius = float(np.linalg.norm(library.table.half[own] * poses.scales(pose)))
    near = _around(replace(target, vertices=target.vertices / size), pose[:, 3], REACH * radius)
    rng = np.random.default_rng(settings.seed)
    surface = Surface.sample(near, 0, rng)
    surface = replace(
        surface, tolerance=settings.tolerance / size or max(surface.tolerance, TOLERANCE * radius)
    )
    allowed = PoseConstraints.of(settings, near.with_up(pipeline.up_of(target, settings)))
    context = SearchContext.of(surface, library, stock, settings, rng, CPU, allowed)
    present = Candidates.of(np.array([own]), poses.shifted(pose, -surface.centre)[None], "")
    is_place = quality_at(context, present, np.arange(surface.count))[0] > PERFECT / 4
    if not is_place.any():
        raise InputError(f"{placed.part}: this instance does not lie on {target.name}")
    starts = _starts(context, present, _wanted(names, own, settings))
    if not len(starts):
        return Assembly((), 0.0)
    progress("Fitting runners-up", 0.5)
    best = _best_of_each(context, starts, present, is_place)
    gaps = context.kernels.cover(best.part, best.pose, np.flatnonzero(is_place), 2 * surface.tolerance)
    found = [
        replace(each.scaled(size), fit=(fit := min(each.fit, float(covered))), confidence=fit)
        for each, covered in zip(
            report.placements(context, best), (gaps <= surface.tolerance).mean(1), strict=True
        )
    ]
    return Assembly(
        tuple(sorted(found, key=lambda each: -each.fit)[:OFFERED]),
        0.0,
        tolerance=float(surface.tolerance * size),
    )


def _wanted(names: list[str], own: int, settings: Settings) -> np.ndarray:
    """The other parts that are in stock."""
    is_stocked = (
        np.array(counts_of(names, settings.inventory) if settings.inventory else [1] * len(names)) > 0
    )
    return np.setdiff1d(np.flatnonzero(is_stocked), own)


def _around(target: Shape, centre: np.ndarray, reach: float) -> Shape:
    """The faces or points that come within `reach` of `centre` along every axis."""
    corners = target.vertices[:, None] if target.is_cloud else target.triangles()
    is_near = ((corners.min(1) < centre + reach) & (corners.max(1) > centre - reach)).all(1)
    if is_near.sum() < (4 if target.is_cloud else 1):
        raise InputError(f"{target.name}: it is nowhere near this instance")
    return target.only(np.flatnonzero(is_near))


def _starts(context: SearchContext, present: Candidates, parts: np.ndarray) -> Candidates:
    """Those of `parts` whose boxes are most like the present one's, in each turn that suits it."""
    half, blur, scales = context.library.table.half, context.surface.tolerance, poses.scales(present.pose)[0]
    box = np.abs(poses.TURNS).swapaxes(1, 2) @ (half[present.part[0]] * scales)  # (24, 3)
    factors = context.constraints.fitting(half[parts, None], box)  # (K, 24, 3)
    misfit = np.abs(np.log((half[parts, None] * factors + blur) / (box + blur))).sum(2)
    unlikeness = (
        misfit.min(1) + np.abs(np.log(half[parts] + blur) - np.log(box[0] + blur)) @ SIDE_WEIGHTS / 10
    )
    is_tried = np.argsort(np.argsort(unlikeness, kind="stable")) < TRIED
    row, turn = np.nonzero(is_tried[:, None] & (misfit <= misfit.min(1, keepdims=True) + SNUG))
    linear = present.pose[0, :, :3] / scales @ poses.TURNS[turn] * factors[row, turn, None]
    # A longer or a shorter part may share the middle or either end.
    along = present.pose[0, :, 0] / scales[0]
    spare = box[0, 0] - (np.abs(along @ linear) * half[parts[row]]).sum(1)
    centres = present.pose[0, :, 3] + np.multiply.outer(np.outer([0, -1, 1], spare), along)
    pose = poses.join(np.tile(linear, (3, 1, 1)), centres.reshape(-1, 3))
    return Candidates.of(np.tile(parts[row], 3), pose, "swap")


def _best_of_each(
    context: SearchContext, starts: Candidates, present: Candidates, is_place: np.ndarray
) -> Candidates:
    """Each part's best pose, as it started or as it is fitted to the place. The best part comes first."""
    fitted = fast.fit_each_to_mask(context, starts, np.ones(len(starts), int), is_place.astype(int))
    judged = Solution.judge(
        context, Candidates.join([context.constraints.nearest(context.library, starts), fitted])
    )
    pool = judged.pool
    profit = judged.quality[:, is_place].mean(1) / PERFECT - judged.cost / is_place.mean()
    likeness = (_as_modelled(context, pool) * _as_modelled(context, present)).sum((1, 2))
    order = np.argsort(-profit - PLAINNESS * likeness, kind="stable")
    return pool[order[np.sort(np.unique(pool.part[order], return_index=True)[1])]]


def _as_modelled(context: SearchContext, candidates: Candidates) -> np.ndarray:
    """(C, 3, 3) how each is turned from the way that it lies in the kit."""
    to_file = np.array([context.library.parts[part].to_file[:, :3] for part in candidates.part])
    return candidates.pose[..., :3] / poses.scales(candidates.pose)[:, None] @ to_file.swapaxes(1, 2)
