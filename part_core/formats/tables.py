"""A result in words and figures: the one-line summary and the parts list."""

import csv
import io
from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean

from ..assembly import SURE, Assembly

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet evaluates a cell that starts so


def summary(assembly: Assembly) -> str:
    placements = _counted(len(assembly.placements), "placement")
    parts = _counted(len({placement.part for placement in assembly.placements}), "part")
    within = f" within {assembly.tolerance:.2g}" if assembly.placements else ""
    ignored = f", {assembly.ignored:.1%} ignored" if assembly.ignored else ""
    return f"{placements} of {parts}, {assembly.coverage:.1%} covered{within}{ignored}"


def account(assembly: Assembly) -> str:
    """The summary, and all else that a user would want to know, in one line."""
    figures = ", ".join([summary(assembly), f"job: {assembly.job}", *_remarks(assembly)])
    return f"{figures}. {' '.join(assembly.notes)}" if assembly.notes else figures


def parts_list(assembly: Assembly, stock: Mapping[str, int] | None = None) -> bytes:
    """CSV with a row for each part in use. The byte-order mark tells spreadsheets that it is UTF-8.

    With `stock` there is a column more, which is empty for a part without a limit.
    """
    by_part = defaultdict(list)
    for placement in assembly.placements:
        by_part[placement.part].append(placement)
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(
        ["part", "count", "mean_fit", "lowest_fit", *["stock"] * (stock is not None), "lowest_confidence"]
    )
    for part, placements in sorted(by_part.items()):
        name = f"'{part}" if part.startswith(FORMULA_STARTS) else part
        fits = [each.fit for each in placements]
        limit = [] if stock is None else [stock.get(part, "")]
        lowest = min(each.confidence for each in placements)
        writer.writerow([name, len(fits), f"{fmean(fits):.4f}", f"{min(fits):.4f}", *limit, f"{lowest:.4f}"])
    return text.getvalue().encode("utf-8-sig", errors="replace")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _remarks(assembly: Assembly) -> list[str]:
    found = [f"kit scaled by {assembly.units:.4g}"] if assembly.units != 1 else []
    if assembly.job != "approximate" and (unsure := sum(p.confidence < SURE for p in assembly.placements)):
        found.append(f"{unsure:,} to check")
    if (structure := assembly.structure) and not all(placement.is_exact for placement in assembly.placements):
        found += [f"{structure.bodies} separate bodies"] * (structure.bodies > 1)
        found += [_counted(len(structure.overlaps), "deep overlap")] * bool(structure.overlaps)
        found += ["would not stand"] * (not structure.stands)
    return found
