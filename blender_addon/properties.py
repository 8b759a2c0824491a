"""What a scene stores: the library, the settings and the last result's summary."""

from dataclasses import Field, fields
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

from .core import Settings, from_file, presets

NAME = "assemble_from_library"  # of the property on Scene
SETTING_NAMES = tuple(setting.name for setting in fields(Settings))
PREFERRED = ("device", "weights")  # settings of the machine, which the preferences hold
IN_PANEL = tuple(name for name in SETTING_NAMES if name not in PREFERRED)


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


class Summary(bpy.types.PropertyGroup):
    """Kept in the scene, so that undoing a result takes its summary away too."""

    targets: IntProperty(name="Targets")
    instances: IntProperty(name="Instances")
    approximate: IntProperty(name="Approximate", description="How many instances are not exact copies")
    kinds: IntProperty(name="Kinds", description="How many different parts were placed")
    coverage: FloatProperty(name="Coverage", description="The lowest among the targets")
    worst_fit: FloatProperty(name="Worst Fit")


class SceneProperties(bpy.types.PropertyGroup):
    library: PointerProperty(
        type=bpy.types.Collection,
        name="Library",
        description="The collection of parts. Each object, together with its children, is one part",
    )
    preset: preset_property(set(), _apply_preset)
    summary: PointerProperty(type=Summary)


add_settings(SceneProperties, set(), IN_PANEL)


def of(scene: bpy.types.Scene) -> Any:
    return getattr(scene, NAME)


CLASSES = (Summary, SceneProperties)
