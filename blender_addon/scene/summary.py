"""The latest result in figures: the summary and the parts list, which the scene stores for the panel."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from bpy.types import Collection, Object, Scene

from ..core import SURE, Assembly, Placement, parts_list
from . import properties, records

MAX_NOTES = 8  # that the panel has room for


def latest(scene: Scene) -> list[Collection]:
    """The collections that the latest run wrote to."""
    run = properties.of(scene).summary.run
    return [collection for collection in records.results(scene) if collection.get(records.RUN) == run]


def instances(scene: Scene) -> list[Object]:
    """The roots of the latest result's instances, as they are now."""
    return [root for root in records.roots(scene, latest(scene)) if records.has(root, records.NAME)]


def standing(scene: Scene, root: Object) -> float:
    """By which an instance is good or poor: its confidence. No stand-in has any, so those go by their fit."""
    is_approximation = properties.of(scene).summary.job == "approximate"
    return root.get(records.FIT, 0.0) if is_approximation else records.confidence(root)


def begin(scene: Scene, run: str, results: list[tuple[str, Assembly]], parts: list[str]) -> None:
    """`results` have their targets' names."""
    stored, assemblies = properties.of(scene), [assembly for _, assembly in results]
    stored.format = records.FORMAT
    summary, structures = stored.summary, [assembly.structure for assembly in assemblies]
    summary.run, summary.targets, summary.is_dated = run, len(assemblies), False
    summary.coverage = min(assembly.coverage for assembly in assemblies)
    summary.units = assemblies[0].units if len({assembly.units for assembly in assemblies}) == 1 else 1
    summary.job = ", ".join(sorted({assembly.job for assembly in assemblies}))
    summary.tolerance = max(assembly.tolerance for assembly in assemblies)
    summary.ignored = max(assembly.ignored for assembly in assemblies)
    summary.notes = "\n".join(_notes(results))
    known = structures if all(structures) else []
    summary.bodies = sum(structure.bodies for structure in known)
    summary.overlaps = sum(len({frozenset(pair) for pair in structure.overlaps}) for structure in known)
    summary.stands = all(structure.stands for structure in known)
    recount(scene, parts)


def _notes(results: list[tuple[str, Assembly]]) -> list[str]:
    """Each once. Among several targets, it says whose it is."""
    owners = defaultdict(list)
    for name, assembly in results:
        for note in assembly.notes:
            owners[note].append(name)
    if len(results) == 1:
        return list(owners)
    lines = [
        f"{names[0]}{f' and {len(names) - 1:,} more' if names[1:] else ''}: {note}"
        for note, names in owners.items()
    ]
    return (
        lines if len(lines) <= MAX_NOTES else [*lines[:MAX_NOTES], f"{len(lines) - MAX_NOTES:,} more notes."]
    )


def note_remainder(scene: Scene, is_shown: bool) -> None:
    properties.of(scene).summary.shows_remainder = is_shown


def recount(scene: Scene, parts: Iterable[str] | None = None) -> None:
    """Bring the figures up to date. `parts` are the library's, if they may have changed."""
    stored, roots = properties.of(scene), instances(scene)
    counts, summary = Counter(root[records.NAME] for root in roots), stored.summary
    summary.instances, summary.kinds = len(roots), len(counts)
    summary.approximate = sum(not root.get(records.EXACT) for root in roots)
    summary.locked = sum(bool(root.get(records.LOCKED)) for root in roots)
    summary.worst_fit = min((root.get(records.FIT, 0.0) for root in roots), default=0.0)
    summary.unsure = sum(records.confidence(root) < SURE for root in roots)
    limits = {row.name: (row.is_limited, row.stock) for row in stored.parts}
    names = {*(limits if parts is None else parts), *counts, *properties.limits(stored)}
    stored.parts.clear()
    for name in sorted(names, key=lambda name: (-counts[name], name)):
        row = stored.parts.add()
        row.name, row.count = name, counts[name]
        if name in limits:
            row.is_limited, row.stock = limits[name]


def csv(scene: Scene) -> bytes:
    def placement(root: Any) -> Placement:
        return Placement(
            root[records.NAME], np.eye(4), root.get(records.FIT, 0.0), "", records.confidence(root)
        )

    assembly = Assembly(tuple(map(placement, instances(scene))), 0.0)
    return parts_list(assembly, properties.limits(properties.of(scene)))
