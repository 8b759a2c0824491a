"""The settings that suit each kind of job, declared once for the command line and the panel."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from .errors import InputError
from .settings import Settings

NONE = "none"


@dataclass(frozen=True)
class Preset:
    label: str
    help: str
    values: Mapping[str, Any]  # by the names of the fields of Settings


PRESETS = {
    NONE: Preset("No Preset", "Exact copies first, then the closest parts, at the kit's own size", {}),
    "exact-copies": Preset(
        "Exact Copies",
        "Get instances back from a joined mesh, scaled and mirrored ones too",
        {"match": "exact", "scale": "stretch", "mirror": True},
    ),
    "modular-kit": Preset(
        "Modular Kit",
        "Dress a blockout with walls and floors, on the kit's own grid unless one is given",
        {"rotation": "quarter"},
    ),
    "approximate": Preset(
        "Approximate",
        "Rebuild a generated mesh or a scan from a kit of other shapes and sizes",
        {"match": "closest", "scale": "stretch", "fit_units": True},
    ),
    "room-scan": Preset(
        "Room Scan",
        "Stand whole pieces of furniture in the scan of a room",
        {"match": "closest", "rotation": "upright"},
    ),
}
# The settings that any preset sets, with their defaults.
GOVERNED = {s.name: s.default for s in fields(Settings) if any(s.name in p.values for p in PRESETS.values())}


def values_of(preset: str) -> dict[str, Any]:
    """A value for every governed setting, so that nothing of the preset before stays behind."""
    if preset not in PRESETS:
        raise InputError(f"preset: {preset!r} is not among {', '.join(PRESETS)}")
    return {**GOVERNED, **PRESETS[preset].values}


def settings_of(preset: str, **given: Any) -> Settings:
    """What is given overrides the preset."""
    return Settings(**values_of(preset) | given)
