"""The one factor between the size of a kit and that of a target."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from part_core import exact
from part_core.errors import UnitsError
from part_core.geometry import poses
from part_core.geometry.sampling import sides_of
from part_core.kernels import devices
from part_core.library import Library
from part_core.library.stock import Stock
from part_core.progress import Progress, within
from part_core.search import confidence, loop, solver
from part_core.search.candidates import Candidates
from part_core.search.context import SearchContext
from part_core.search.effort import EFFORTS, Effort
from part_core.search.refine import fast
from part_core.search.selection import PERFECT
from part_core.search.solution import Solution
from part_core.settings import Settings
from part_core.shape import Shape
from part_core.target import background, scene
from part_core.target.strays import bulk_radius
from part_core.target.surface import Surface

USUAL = 3.0  # an object's radius over its median part's
RANGE = 5.0  # by which the factor may differ from that guess
SAME = 0.02  # between the logarithms of scales that vote together
LOOKS, FINALISTS, HINT_FINALISTS = 2, 5, 2  # of the vote; factors that are tried, and for a mere hint
TRIAL = Effort(2, 1, 0.6)
SURE = 0.9  # the own share from which no other factor is tried
CONTROL, LEAD = 1.2, 0.08  # a factor is sure if one so much larger explains this much less of the target
COPIED = 0.3  # of the target's area in exact copies of one scale, which settles it
BOX_FACES = 12  # copies of no more prove nothing: any square of ground is a scaled floor tile
TOO_LARGE, TOO_SMALL = 12, 0.2  # a target's radius over the largest part's, and over the median part's
ROOM_RATIOS = np.array([10, 25.4, 39.37, 100, 1000])  # between units, that a room's height can tell apart
ROOM = 3.0  # a room's radius over its largest piece's
HEIGHTS = (0.25, 1.5, 7)  # of a room over its tallest piece: the least, the usual and the most
PLAINLY = 5  # a factor that no choice of parts explains
ABOUT = 1.5  # no units are this near each other, but parts that are alike often are
COARSE = 0.5  # of the median part's radius: a target without any finer detail cannot show a part
JURY = 5000  # faces or points by which that detail is judged
KNOWN = {
    2.54: "inches and centimetres",
    10: "centimetres and millimetres",
    25.4: "inches and millimetres",
    39.37: "metres and inches",
    100: "metres and centimetres",
    1000: "metres and millimetres",
}
_REMEDY = "Turn on fit units to scale the kit, or give a tolerance if the sizes are meant"


class Estimate(NamedTuple):
    factor: float  # by which the kit must be scaled
    is_sure: bool  # the target's own parts were found at it. Otherwise it is only the best of some guesses

    @property
    def times(self) -> float:
        return max(self.factor, 1 / self.factor)

    def __str__(self) -> str:
        known = [
            f", as between {names}"
            for ratio, names in KNOWN.items()
            if abs(np.log(self.times / ratio)) < SAME
        ]
        way = "large" if self.factor > 1 else "small"
        return f"{_rounded(self.times)} times too {way} for the kit{''.join(known)}"


def estimate(
    target: Shape,
    library: Library,
    settings: Settings,
    progress: Progress,
    finalists: int = FINALISTS,
) -> Estimate:
    guess = bulk_radius(target) / (USUAL * float(np.median(library.radii)))
    if settings.uses("exact") and (copied := _of_copies(target, library, settings, guess, progress)):
        return copied
    if not settings.searches:
        return Estimate(1.0, False)
    if settings.rotation != "free" and (found := _of_room(target, library)):
        # A height alone may be that of a tall hall, or of a low bench.
        return Estimate(found, _is_small(target, library) or _is_coarse(target, library))
    rng, device = np.random.default_rng(settings.seed), devices.resolve(settings.device, progress)
    if settings.background == "auto":  # a floor can be tiled at any factor
        target = target.only(scene.subject(exact.shrunk(target, guess), library, rng))
        guess = bulk_radius(target) / (USUAL * float(np.median(library.radii)))
    plain = replace(settings, scale="fixed", method="full", optimiser="auto")

    def context_at(value: float) -> SearchContext:
        shrunk = replace(target, vertices=target.vertices / value)
        surface = Surface.sample(shrunk, settings.tolerance / value, rng, device=device)
        return SearchContext.of(surface, library, Stock.unlimited(library), plain, rng, device)

    def trial(value: float, steps: Progress) -> tuple[SearchContext, Solution]:
        context = replace(context_at(value), effort=TRIAL)
        with loop.proposers(context, plain, steps) as proposers:
            return loop.search(context, proposers, steps)

    voted = guess * _voted(context_at(guess), plain, within(progress, 0, 0.3))
    values, trials = [*voted, guess][:finalists], []
    for number, value in enumerate(values):
        share = 0.6 / len(values)
        context, solution = trial(value, within(progress, 0.3 + number * share, share))
        own = confidence.own_share(*confidence.supported(context, solution))
        trials.append((solution.value, float(value * _correction(context, solution)), own))
        if own > SURE and solution.size > 2:
            break
    worth, factor, own = max(trials)
    if own < solver.MOSTLY:
        return Estimate(factor, False)
    # A floor can be covered at any factor, but true parts fit at one only.
    _, control = trial(CONTROL * factor, within(progress, 0.9, 0.1))
    return Estimate(factor, worth - control.value > LEAD)


def check(target: Shape, library: Library, settings: Settings, progress: Progress) -> None:
    """For a target without exact copies. Raises UnitsError if it and the kit plainly differ in units.

    Size alone shows nothing, since a scan of a hall is far larger than its chairs.
    """
    radius, radii = bulk_radius(target), library.radii
    is_large = radius > TOO_LARGE * radii.max() * (1 if settings.rotation == "free" else ROOM)
    if not (is_large or _is_small(target, library)):
        return
    found = estimate(target, library, settings, progress)
    if found.is_sure and found.times > PLAINLY:
        raise UnitsError(f"{target.name}: it seems {found}. {_REMEDY}", found.factor)
    if is_large and _is_coarse(target, library):
        cause = f"it is {_rounded(radius / radii.max())} times the largest part, and too coarse to show one"
        raise UnitsError(f"{target.name}: {cause}. {_REMEDY}")
    if radius < TOO_SMALL * radii.min():
        cause = f"the smallest part is {_rounded(radii.min() / radius)} times its size"
        raise UnitsError(f"{target.name}: {cause}. {_REMEDY}")


def hint(target: Shape, library: Library, settings: Settings, progress: Progress) -> str:
    """For a target that the kit did not fit as it is: a note, if it has the parts at another size."""
    if settings.match == "exact":  # which would look for scaled copies even in a remesh, for minutes
        settings = replace(settings, match="auto", proposers=("exact",))
    found = estimate(target, library, settings, progress, HINT_FINALISTS)
    return f"The target seems {found}. Turn on fit units." if found.is_sure and found.times > ABOUT else ""


def _rounded(times: float) -> str:
    return f"{float(f'{times:.3g}'):,g}"


def _is_small(target: Shape, library: Library) -> bool:
    return bool(bulk_radius(target) < TOO_SMALL * np.median(library.radii))


def _is_coarse(target: Shape, library: Library) -> bool:
    """Whether even its short edges, or the short gaps between its points, are as long as a part."""
    if target.is_cloud:
        points = target.vertices
        lengths = cKDTree(points).query(points[:: 1 + len(points) // JURY], [2])[0]
    else:
        lengths = sides_of(target.vertices[target.faces[:: 1 + len(target.faces) // JURY]])[:, 0]
    finest = np.quantile(lengths[lengths > 0], 0.1) if lengths.any() else 0
    return bool(finest > COARSE * np.median(library.radii))


def _of_copies(
    target: Shape, library: Library, settings: Settings, guess: float, progress: Progress
) -> Estimate | None:
    """The scale that most exact copies have. A level is far larger than an object, hence two tries."""
    if target.is_cloud:
        return None
    loose, stock = replace(settings, scale="uniform", tolerance=0), Stock.unlimited(library)
    for start in (guess, guess / 50):
        copies = exact.propose(exact.shrunk(target, start), library, stock, loose, progress)
        if len(copies.part) and np.average(~copies.left, weights=target.areas()) > COPIED:
            logs = np.log([np.linalg.norm(placement.matrix[:3, 0]) for placement in copies.placements])
            bins = np.unique(np.rint((logs - np.median(logs)) / 1e-3), return_inverse=True)[1]
            is_usual = bins == np.bincount(bins).argmax()
            faces = sum(len(library.shapes[part].faces) for part in set(copies.part[is_usual]))
            return Estimate(start * float(np.exp(np.median(logs[is_usual]))), faces > BOX_FACES)
    return None


def _of_room(target: Shape, library: Library) -> float:
    """The usual ratio of units under which it has a room's height, or 0 if it has no floor then."""
    heights = np.quantile(target.vertices[:, "xyz".index(target.up)], [0.01, 0.99])
    tallest = poses.apply(library.stands, library.table.samples)[..., 2].max()
    times, ratios = (
        max(np.ptp(heights), 1e-30) / max(tallest, 1e-30),
        np.r_[ROOM_RATIOS, 1 / ROOM_RATIOS],
    )
    least, usual, most = HEIGHTS
    ratio = 1.0 if least < times < most else ratios[np.abs(np.log(ratios * usual / times)).argmin()]
    shrunk = replace(target, vertices=target.vertices / ratio)
    return float(ratio) * (
        background.of(shrunk, shrunk.sizes() >= 0, library, np.random.default_rng(0)) is not None
    )


def _voted(context: SearchContext, settings: Settings, progress: Progress) -> np.ndarray:
    """Parts are fitted at any scale. The best scales are those at which they explain most between them."""
    context = replace(
        context, constraints=replace(context.constraints, scales=1, most=RANGE), effort=EFFORTS["normal"]
    )
    solution, seen = Solution.judge(context, Candidates.none()), []
    with loop.proposers(context, settings, progress) as proposers:
        for look in range(LOOKS):
            progress("Fitting the units", look / LOOKS)
            rough = loop.judged(context, proposers, solution, look)
            solution = solution.merged(context, [rough])
            seen += [rough, Solution.judge(context, fast.fit(context, solution.pool, fast.POLISH_SCALES))]
            solution = solution.merged(context, seen[-1:])
    quality, cost = (
        np.concatenate([each.quality for each in seen]),
        np.concatenate([each.cost for each in seen]),
    )
    logs = np.log(np.concatenate([poses.scales(each.pool.pose)[:, 0] for each in seen]))
    purity = np.clip(1 - cost * PERFECT / np.maximum(quality.mean(1), 1e-3), 0, 1)
    earned = ((quality / np.float32(PERFECT)) ** 3 * purity[:, None] ** 2).astype(np.float32)
    own = earned.mean(1)
    centres = logs[np.argsort(-own, kind="stable")[:150]]
    votes = np.array([earned[np.abs(logs - centre) < SAME / 2].max(0).mean() for centre in centres])
    found: list[float] = []
    while len(found) < FINALISTS - 1 and votes.any():
        found.append(centres[votes.argmax()])
        votes[np.abs(centres - found[-1]) < 2 * SAME] = 0
    return np.exp(found)


def _correction(context: SearchContext, solution: Solution) -> float:
    """The scale that the chosen parts take when they may, each counting by its size and its fit."""
    if not solution.size:
        return 1.0
    free = context.scaling(1)
    fitted = Solution.judge(free, fast.fit_together(free, solution))
    scales, weight = poses.scales(fitted.pool.pose)[:, 0], ((fitted.quality / PERFECT) ** 4).sum(1)
    order = np.argsort(scales)
    return float(scales[order][np.searchsorted(weight[order].cumsum(), weight.sum() / 2)])
