"""Recover a welded level in Blender, against Separate by Loose Parts, and compare renders of both.

It runs the built zip in the bpy wheel, in a scratch profile, with this Python as the worker's.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import build_addon
from part_core.storage import kernel_cache

MODULE = "bl_ext.user_default.assemble_from_library"
MAX_RATIO = 10  # of a press to Separate by Loose Parts
MAX_DIFFERENT = 0.005  # share of the pixels
SAME_COLOUR = 2  # of 255 in any channel: a vertex that moves by its last bit may round a pixel differently


@contextmanager
def installed(keep_caches: bool = False) -> Iterator[Any]:
    """The bpy module, with an empty scene and the add-on enabled."""
    with tempfile.TemporaryDirectory() as profile:
        os.environ["BLENDER_USER_RESOURCES"] = profile  # read by the import
        os.environ["PART_CORE_PYTHON"] = sys.executable
        if keep_caches:
            os.environ["NUMBA_CACHE_DIR"] = str(kernel_cache.folder())
        else:  # so that the first press finds both empty
            os.environ.pop("NUMBA_CACHE_DIR", None)
            os.environ.pop("PART_CORE_CACHE", None)
        import bpy

        addon = build_addon.build(Path(profile))
        bpy.ops.extensions.package_install_files(
            filepath=str(addon), repo="user_default", enable_on_install=True
        )
        try:
            bpy.ops.wm.read_homefile(use_empty=True)
            yield bpy
        finally:  # bpy hangs at exit if classes are still registered
            bpy.ops.preferences.addon_disable(module=MODULE)


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def share_that_differs(first: Path, second: Path, by_more_than: int) -> float:
    a, b = (np.asarray(Image.open(path).convert("RGB"), int) for path in (first, second))
    return float((np.abs(a - b).max(axis=2) > by_more_than).mean())


def run(bpy: Any, options: argparse.Namespace) -> None:
    from benchmarks import blender_level, levels

    shapes = levels.kit(options.kinds, options.seed)
    parts, layout = blender_level.kit(shapes), levels.layout(shapes, options.instances, options.seed)
    level = blender_level.joined(parts, layout)
    print(f"Level: {len(layout):,} instances of {len(parts)} kinds, {len(level.data.polygons):,} triangles")
    with blender_level.undone():
        blender_level.select_copy_of(level)
        bar = seconds(lambda: bpy.ops.mesh.separate(type="LOOSE"))
        print(
            f"Separate by Loose Parts, unwelded: {bar:.2f} s, {len(bpy.context.selected_objects):,} objects"
        )
    if options.separate:
        blender_level.select_copy_of(level)
        bpy.ops.mesh.separate(type="LOOSE")
        bpy.data.objects.remove(level)
    else:
        print(f"Merge by Distance removed {blender_level.weld(level):,} vertices")
    targets = list(bpy.context.selected_objects)

    def press(label: str) -> None:
        taken = seconds(lambda: bpy.ops.part.assemble(library="Kit", match=options.match))
        print(f"{label}: {taken:.2f} s, ratio {taken / bar:.1f} (the bar: at most {MAX_RATIO})", flush=True)

    with blender_level.undone():
        press("First press after the install, which compiles and indexes")
    sys.modules[MODULE].backend.job.session.close()
    with blender_level.undone():
        press("First press of a later session, which starts the worker")
    before = set(bpy.data.objects)
    press("Second press")
    result, summary = set(bpy.data.objects) - before, bpy.context.scene.assemble_from_library.summary
    left = sum(len(obj.data.polygons) for obj in result if obj.get("part_remainder"))
    print(
        f"Result: {summary.instances:,} instances, {summary.approximate:,} approximate, {left:,} faces left"
    )

    options.out.mkdir(parents=True, exist_ok=True)
    pictures = options.out.absolute() / "target.png", options.out.absolute() / "result.png"
    blender_level.set_up_render(targets, options.pixels)
    for path, shown in zip(pictures, (targets, result), strict=True):
        blender_level.render(shown, path)
    visibly, at_all = (share_that_differs(*pictures, by) for by in (SAME_COLOUR, 0))
    print(
        f"Pixels that differ: {visibly:.3%} by more than {SAME_COLOUR} of 255 "
        f"(the bar: under {MAX_DIFFERENT:.1%}), {at_all:.3%} at all"
    )
    print(f"Pictures: {pictures[0]} {pictures[1]}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.in_blender", description=__doc__)
    parser.add_argument("--instances", type=int, default=2000)
    parser.add_argument("--kinds", type=int, default=40, help="parts in the kit")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--match", default="auto", choices=("auto", "exact", "closest"))
    parser.add_argument("--separate", action="store_true", help="select the level as loose objects, unwelded")
    parser.add_argument("--pixels", type=int, default=1280, help="width of the pictures")
    parser.add_argument("--out", type=Path, default=Path("dist/in_blender"), help="folder for the pictures")
    options = parser.parse_args()
    with installed() as bpy:
        run(bpy, options)


if __name__ == "__main__":
    main()
