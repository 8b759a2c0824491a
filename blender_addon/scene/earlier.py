"""A target's earlier result: what of it a new run replaces, and what stays and is worked around."""

from collections import defaultdict
from dataclasses import dataclass, field

import bpy
import numpy as np
from bpy.types import Collection, Context, Object, Scene

from ..core import InputError, Placement, Shape, protocol
from ..steps import Steps
from . import kit, records
from .evaluation import Evaluated, evaluate
from .geometry import PosedGeometry, shape_of
from .read import Part
from .records import Placed
from .stamps import Stamper, State

PRECISION = 2e-3  # of an exact copy's radius: how far its faces may lie from the target's
ROUNDING = 4 * 2.0**-23  # of its distance from the world's origin, which single precision adds to that


@dataclass(frozen=True)
class Staying:
    """An instance that is locked or touched."""

    part: str
    fit: float
    is_exact: bool
    matrix: np.ndarray  # (4, 4) its root's, to the world
    pieces: list[PosedGeometry]  # what it shows now
    original: Placement | None  # if it may show something else: what the run put there, as a root's matrix


@dataclass(frozen=True)
class Earlier:
    """Holds no bpy reference."""

    uid: int  # of the collection
    origin: np.ndarray  # (3,) where the target stood
    units: float
    replaced: set[int] = field(default_factory=set)  # session_uid of each root
    staying: list[Staying] = field(default_factory=list)


def by_target(collections: list[Collection], renamed_too: bool) -> dict[Object, Collection]:
    """To rename or duplicate a result is to set it aside."""
    named = [collection for collection in collections if collection.name == collection.get(records.TITLE)]
    chosen = collections[::-1] * renamed_too + named
    return {c[records.TARGET]: c for c in chosen if isinstance(c.get(records.TARGET), Object)}


def states(scene: Scene, collections: list[Collection]) -> Steps[list[tuple[Placed, State]]]:
    if not (found := records.placed(scene, collections)):
        return []
    yield None
    stamper, users = Stamper(), bpy.data.user_map(subset=[obj for each in found for obj in each.objects])
    judged = []
    for each in found:
        yield None
        judged.append((each, stamper.state(each, users)))
    return judged


def is_replaceable(placed: Placed, state: State) -> bool:
    return state is State.UNTOUCHED and not placed.root.get(records.LOCKED)


def read(context: Context, results: dict[Object, Collection]) -> Steps[dict[int, Earlier]]:
    """By the target's session_uid."""
    found = {
        c: Earlier(c.session_uid, np.array(c[records.ORIGIN][:]), c[records.UNITS]) for c in results.values()
    }
    staying = []
    for placed, state in (yield from states(context.scene, list(found))):
        if is_replaceable(placed, state):
            found[placed.collection].replaced.add(placed.root.session_uid)
        elif records.has(placed.root, records.NAME):
            staying.append((placed, state))
    if staying:
        yield None
        seen = evaluate(context, [obj for placed, _ in staying for obj in placed.objects])
        for placed, state in staying:
            yield None
            found[placed.collection].staying.append(_staying(placed, state, seen))
    return {target.session_uid: found[collection] for target, collection in results.items()}


def _staying(placed: Placed, state: State, seen: dict[Object, Evaluated]) -> Staying:
    root, original = placed.root, None
    name, is_exact = root[records.NAME], bool(root.get(records.EXACT))
    if records.has(root, records.HOME) and (
        state is not State.UNTOUCHED or records.has(root, records.SWAPPED)
    ):
        was = root.get(records.SWAPPED, {"name": name, "exact": is_exact})
        is_exact = bool(was["exact"])
        home = np.reshape(root[records.HOME][:], (4, 4))
        original = Placement(was["name"], home, 1, "exact" if is_exact else "")
    pieces = [piece for obj in kit.matched(placed.objects, set()) for piece in seen[obj].pieces]
    usable = [piece for piece in pieces if np.isfinite(piece.matrix).all()]
    return Staying(name, root.get(records.FIT, 0.0), is_exact, seen[root].matrix, usable, original)


def kept(earlier: Earlier, parts: tuple[Part, ...], origin: np.ndarray) -> protocol.Kept:
    """For a target whose shape is measured from `origin`. Uses no bpy."""
    by_name = {part.shape.name: part for part in parts}
    placements, triangles, radii = [], defaultdict(list), []
    for each in earlier.staying:
        if each.part in by_name and np.isfinite(each.matrix).all():
            placements.append(
                Placement(each.part, by_name[each.part].pose(each.matrix, origin), each.fit, "kept")
            )
        if (shown := _triangles(each.pieces, origin)) is None:
            continue
        triangles[each.is_exact].append(shown)
        radii.append(float(np.linalg.norm(np.ptp(shown, axis=(0, 1)))) / 2)
        # One that was nudged, reshaped or swapped still stands for what it was placed for.
        if each.original and (part := by_name.get(each.original.part)) and not part.shape.is_cloud:
            pose = part.pose(each.original.matrix, origin)
            home = part.shape.triangles() @ pose[:3, :3].T + pose[:3, 3]
            if ((home.min((0, 1)) <= shown.max((0, 1))) & (shown.min((0, 1)) <= home.max((0, 1)))).all():
                triangles[each.is_exact].append(home)
    surfaces = []
    for is_exact, some in triangles.items():
        corners = np.concatenate(some).reshape(-1, 3)
        reach = PRECISION * float(np.median(radii)) + ROUNDING * float(np.abs(corners + origin).max())
        surfaces.append((Shape("kept", corners, np.arange(len(corners))), reach * is_exact))
    return protocol.Kept(tuple(placements), tuple(surfaces), earlier.units)


def _triangles(pieces: list[PosedGeometry], origin: np.ndarray) -> np.ndarray | None:
    """(F, 3, 3), or None for an instance that shows no surface."""
    try:
        return (
            shape_of("", pieces, origin).triangles() if any(len(p.geometry.sizes) for p in pieces) else None
        )
    except InputError:
        return None
