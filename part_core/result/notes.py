"""What a result assumed, and what to try if it is poor, for the panel and the command line alike."""

from collections.abc import Iterator

from part_core.assembly import SURE, Assembly
from part_core.library import Library
from part_core.library.stock import Stock
from part_core.settings import Settings
from part_core.shape import Shape

POOR = 0.9  # a coverage under which an artist would look twice

BACKGROUND = "Ground, walls or a table were left out. Set background to none to build them too."
UNKNOWN = "Things that the library seems to lack were left out."
SHAPELESS = "Points that fill a volume, and form no surface, got no parts."
LEVELLED = "The floor is tilted, so parts stand square to it."
SHELLS = "A second skin inside the target was left out."
SPIKE = "A spike to a stray vertex was left out."
GUESSED_UNITS = "The kit's scale is a guess, since no factor made its parts fit exactly."
SOME_LACKING = "The kit seems to lack some of the target's parts, so the closest stand in for those."
ALL_LACKING = "The kit seems to lack the parts of most of the target, so the closest stand in."
WIDENED = "The tolerance was widened for that, which raises the coverage."


def undressed(cause: str) -> str:
    return f"The target was not dressed as a blockout: {cause}" + ("" if cause.endswith("?") else ".")


def unfilled(result: Assembly) -> str:
    """For a result that was made around instances that stay."""
    return f"No part in stock fits {1 - result.coverage:.0%} of the target. Unlock what lies around that."


def advice(
    result: Assembly, target: Shape, library: Library, left: Stock, settings: Settings
) -> Iterator[str]:
    """Why a result is empty or poor, and what to try. `left` is the stock that it did not use."""
    unsure = sum(each.confidence < SURE for each in result.placements)
    if unsure and result.job != "approximate":
        yield f"Check those with a confidence under {SURE:.0%}: {unsure:,} of {len(result.placements):,}."
    is_short = result.coverage < POOR or not result.placements
    if not is_short and result.job != "approximate":
        return
    if len(library.parts) == 1 and settings.inventory is None:
        yield (
            f"The library has only one part, {library.shapes[0].name}. "
            "If that is a whole kit under one parent, clear its objects' parent, or save each as a file."
        )
    if is_short and not left.counts.all():
        spent = [shape.name for shape, count in zip(library.shapes, left.counts, strict=True) if not count]
        more = f" and {len(spent) - 1:,} more" if len(spent) > 1 else ""
        yield f"The stock of {spent[0]}{more} ran out."
    if is_short:
        yield _shortfall(result, target, settings)
    elif remedies := _remedies(result, settings):
        yield f"For a closer fit, try {' or '.join(remedies)}."


def _shortfall(result: Assembly, target: Shape, settings: Settings) -> str:
    if not settings.searches and target.is_cloud:
        return "A point cloud holds no exact copies. Set match to auto."
    if SHAPELESS in result.notes and not result.placements:
        return "Check that the target's columns are X, Y and Z."
    if BACKGROUND in result.notes and not result.placements and settings.rotation != "free":
        return "No part fits what is left. Check the target's and the kit's up axes, or set rotation to free."
    tries = _remedies(result, settings)
    what = f"{1 - result.coverage:.0%} of the target" if result.placements else "the target"
    cause = f"No part fits {what}" if settings.searches else f"No part has an exact copy in {what}"
    return f"{cause}. Try {', '.join(tries)}{' or ' if tries else ''}a kit with more parts."


def _remedies(result: Assembly, settings: Settings) -> list[str]:
    remedies = {
        "match set to auto": not settings.searches,
        "scale set to stretch": settings.scale != "stretch",
        "fit units": not settings.fit_units and (result.job == "approximate" or not result.placements),
        "mirror": not settings.mirror and result.job == "copies",
        "rotation set to free": settings.rotation != "free" and result.job != "dress",
        "a wider tolerance": settings.tolerance > 0,
        "more parts in stock": settings.inventory is not None,
    }
    return [remedy for remedy, may_help in remedies.items() if may_help]
