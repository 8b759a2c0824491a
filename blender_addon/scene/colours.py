"""Colours results by part or by confidence, through their own Object Color. No material is touched."""

import colorsys
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from . import properties, records, stamps, summary

Colour = tuple[float, float, float]

HUE_STEP = 0.618  # the golden ratio keeps neighbours apart
REMAINDER = (1.0, 0.0, 1.0)
# Blue and orange, which the colour-blind tell apart too.
FITS, RAMP = (0.5, 0.8, 1.0), np.array([(0.9, 0.06, 0.02), (1.0, 0.7, 0.1), (0.1, 0.5, 0.9)])


def show(scene: Scene, mode: str) -> None:
    """Colour the results, and have the viewports show it; or put both back."""
    stored = properties.of(scene)
    for shading in _shadings(scene):
        if mode != "NONE" and shading.color_type != "OBJECT":
            stored.shading_before, shading.color_type = shading.color_type, "OBJECT"
        elif mode == "NONE" and shading.color_type == "OBJECT" and stored.shading_before:
            shading.color_type = stored.shading_before
    if mode == "NONE":
        stored.shading_before = ""
        for obj in scene.objects:
            if records.has(obj, records.COLOUR) and not obj.library:
                obj.color = stamps.own_colour(obj)
                del obj[records.COLOUR]
    stored.colour_by = mode
    refresh(scene)


def refresh(scene: Scene) -> None:
    if (mode := properties.of(scene).colour_by) == "NONE":
        return
    found = records.placed(scene, records.results(scene))
    names = sorted({placed.root[records.NAME] for placed in found if records.has(placed.root, records.NAME)})
    hues = {name: colorsys.hsv_to_rgb(number * HUE_STEP % 1, 0.8, 0.9) for number, name in enumerate(names)}
    in_results = {collection: set(collection.objects) for collection in {p.collection for p in found}}
    for placed in found:
        root = placed.root
        if not records.has(root, records.NAME):
            colour = REMAINDER
        else:
            colour = hues[root[records.NAME]] if mode == "PART" else _of_fit(summary.standing(scene, root))
        for obj in placed.objects:
            if obj == root or obj in in_results[placed.collection]:  # not what the artist has parented to it
                _paint(obj, colour)


def _of_fit(fit: float) -> Colour:
    red, green, blue = (float(np.interp(fit, FITS, channel)) for channel in RAMP.T)
    return red, green, blue


def _paint(obj: Object, colour: Colour) -> None:
    own = stamps.own_colour(obj)
    obj.color = (*colour, own[3])
    obj[records.COLOUR] = own + obj.color[:]


def _shadings(scene: Scene) -> list[Any]:
    windows = [window for window in bpy.context.window_manager.windows if window.scene == scene]
    spaces: list[Any] = [a.spaces.active for w in windows for a in w.screen.areas if a.type == "VIEW_3D"]
    return [space.shading for space in spaces]
