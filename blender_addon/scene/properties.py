"""What a scene stores: the library, the settings, the stock and the latest result's summary."""

from dataclasses import Field, fields, replace
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ..core import MAX_STOCK, Settings, from_file, presets

NAME = "assemble_from_library"  # of the property on Scene
SETTING_NAMES = tuple(setting.name for setting in fields(Settings))
PREFERRED = ("device", "weights")  # settings of the machine, which the preferences hold
IN_PANEL = tuple(name for name in SETTING_NAMES if name not in PREFERRED)
COLOUR_MODES = (
    ("NONE", "Off", "The objects' own colours"),
    ("PART", "Part", "A colour for each part, and magenta for the remainder"),
    (
        "FIT",
        "Fit",
        "Blue for a sure instance, through yellow to red for a doubtful one, and magenta for the remainder",
    ),
)


def _label(identifier: str) -> str:
    return identifier.upper() if identifier in ("cpu", "cuda") else identifier.replace("_", " ").title()


def _property(setting: Field, options: set[Any]) -> Any:
    default: Any = setting.default
    common: dict[str, Any] = {"name": _label(setting.name), "description": setting.metadata["help"]}
    items = [(choice, _label(choice), "") for choice in setting.metadata["choices"]]
    if setting.metadata["is_file"]:
        return StringProperty(subtype="FILE_PATH", options=options, **common)
    match default:
        case tuple():
            return EnumProperty(items=items, default=set(default), options=options | {"ENUM_FLAG"}, **common)
        case str() if items:
            return EnumProperty(items=items, default=default, options=options, **common)
        case bool():
            return BoolProperty(default=default, options=options, **common)
        case int():
            return IntProperty(default=default, soft_min=0, options=options, **common)
        case float():  # every real-valued setting is a length
            return FloatProperty(
                default=default, soft_min=0, unit="LENGTH", precision=4, step=1, options=options, **common
            )
    raise TypeError(f"the setting {setting.name} has no Blender property of its type")


def add_settings(cls: type, options: set[str], names: tuple[str, ...] = SETTING_NAMES) -> None:
    """Give `cls` a Blender property for each of these fields of Settings."""
    cls.__annotations__ |= {s.name: _property(s, options) for s in fields(Settings) if s.name in names}


def preset_property(options: set[Any], update: Any = None) -> Any:
    items = [(name, preset.label, preset.help) for name, preset in presets.PRESETS.items()]
    return EnumProperty(
        name="Preset",
        description="Settings for a kind of job",
        items=items,
        default=presets.NONE,
        options=options,
        **({"update": update} if update else {}),
    )


def _apply_preset(panel: Any, context: bpy.types.Context) -> None:
    for name, value in presets.values_of(panel.preset).items():
        setattr(panel, name, value)


def read_settings(keywords: Any, panel: Any, preferences: Any) -> Settings:
    """The operator's keyword arguments, then the preset among them, then the stored values."""
    preset = presets.values_of(keywords.preset) if keywords.is_property_set("preset") else {}
    values: dict[str, Any] = {}
    for setting in fields(Settings):
        stored = preferences if setting.name in PREFERRED else panel
        if keywords.is_property_set(setting.name):
            value = getattr(keywords, setting.name)
        else:
            value = preset.get(setting.name, getattr(stored, setting.name))
        if setting.metadata["is_file"]:
            value = from_file(setting, bpy.path.abspath(value))
        elif isinstance(value, set):
            value = tuple(choice for choice in setting.metadata["choices"] if choice in value)
        values[setting.name] = value
    return Settings(**values)


def limits(panel: Any) -> dict[str, int]:
    return {row.name: row.stock for row in panel.parts if row.is_limited}


def limited(settings: Settings, stock: dict[str, int], parts: list[str]) -> Settings:
    """With the parts list's limits, which also cap an inventory file's counts."""
    if not stock.keys() & parts:
        return settings
    inventory = settings.inventory or dict.fromkeys(parts, MAX_STOCK)
    return replace(settings, inventory={name: min(n, stock.get(name, n)) for name, n in inventory.items()})


def is_over_stock(row: Any, panel: Any) -> bool:
    return row.is_limited and row.count > row.stock * max(panel.summary.targets, 1)


class PartRow(bpy.types.PropertyGroup):
    """A line of the parts list, named after its part."""

    count: IntProperty(name="Used")
    is_limited: BoolProperty(
        name="Limit", description="Limit how many of this part are placed", options=set()
    )
    stock: IntProperty(
        name="Stock",
        description="The most that one target may get, counting those that stay. 0 leaves the part out",
        min=0,
        max=MAX_STOCK,
        options=set(),
    )


class Summary(bpy.types.PropertyGroup):
    """Kept in the scene, so that undoing a result takes its summary away too."""

    run: StringProperty(name="Run", description="The token that its collections carry")
    targets: IntProperty(name="Targets")
    instances: IntProperty(name="Instances")
    approximate: IntProperty(name="Approximate", description="How many instances are not exact copies")
    kinds: IntProperty(name="Kinds", description="How many different parts were placed")
    coverage: FloatProperty(name="Coverage", description="The lowest among the targets")
    job: StringProperty(name="Job", description="What the targets were taken for")
    tolerance: FloatProperty(name="Tolerance", description="The widest at which coverage was measured")
    ignored: FloatProperty(name="Ignored", description="The largest share of a target that needed no parts")
    notes: StringProperty(name="Notes", description="What was assumed and what to try, a line each")
    worst_fit: FloatProperty(name="Worst Fit")
    unsure: IntProperty(name="Unsure", description="How many instances have a confidence under 90%")
    locked: IntProperty(name="Locked")
    units: FloatProperty(name="Units", description="The factor that Fit Units found", default=1)
    bodies: IntProperty(name="Bodies", description="Groups of parts that touch; 0 if that is not known")
    overlaps: IntProperty(name="Overlaps", description="Pairs of parts that run deep into each other")
    stands: BoolProperty(name="Stands")
    is_dated: BoolProperty(name="Dated", description="A swap has changed the coverage and the structure")
    shows_remainder: BoolProperty(name="Shows Remainder")


class SceneProperties(bpy.types.PropertyGroup):
    library: PointerProperty(
        type=bpy.types.Collection,
        name="Library",
        description="The collection of parts. Each object, together with its children, is one part",
    )
    preset: preset_property(set(), _apply_preset)
    format: IntProperty(name="Format", description="The version of what is stored here; 0 until it is saved")
    summary: PointerProperty(type=Summary)
    parts: CollectionProperty(type=PartRow)
    active_part: IntProperty(name="Part", options=set())
    poor_fit: FloatProperty(
        name="Poor Fit",
        description="An instance is poor if its confidence is under this; or, in an approximation, its fit",
        default=90,
        min=0,
        max=100,
        precision=0,
        step=100,
        subtype="PERCENTAGE",
        options=set(),
    )
    colour_by: EnumProperty(name="Colour By", items=COLOUR_MODES, options=set())
    shading_before: StringProperty(
        name="Shading Before", description="What the viewport's colour goes back to"
    )


add_settings(SceneProperties, set(), IN_PANEL)


def of(scene: bpy.types.Scene) -> Any:
    return getattr(scene, NAME)


CLASSES = (PartRow, Summary, SceneProperties)
