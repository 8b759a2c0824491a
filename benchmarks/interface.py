"""How much the add-on holds up Blender's interface, as ratios within one run.

It runs the built zip in the bpy wheel, and calls the job as the button's timer does. A stall is one such call
with the scene evaluation that follows it. Drawing and the undo push need a window, and are not in it.
"""

import argparse
import sys
import time
from typing import Any

import numpy as np

from benchmarks.in_blender import MODULE, installed, seconds

MAX_STALL, MAX_PLACING = 1, 2  # of reading the mesh, and of the bare loop
REPEATS = 3  # of which the quickest counts, for the add-on and for its bar alike


def sheet(bpy: Any, name: str, side: int) -> Any:
    """A smooth, bumpy grid of 2 * side**2 triangles with a UV map."""
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=side, y_subdivisions=side, size=side)
    obj = bpy.context.object
    points = np.empty((len(obj.data.vertices), 3), np.float32)
    obj.data.vertices.foreach_get("co", points.ravel())
    points[:, 2] = np.random.default_rng(side).random(len(points))
    obj.data.vertices.foreach_set("co", points.ravel())
    obj.data.shade_smooth()
    obj.name = name
    return obj


def scene(bpy: Any, copies: int, side: int, unknown: int) -> tuple[Any, Any, np.ndarray]:
    """A part, a selected target of its copies and of `unknown` other triangles, and the copies' poses."""
    from benchmarks import blender_level

    bpy.ops.wm.read_homefile(use_empty=True)
    part, kit = sheet(bpy, "Part", side), bpy.data.collections.new("Kit")
    bpy.context.scene.collection.objects.unlink(part)
    bpy.context.scene.collection.children.link(kit)
    kit.objects.link(part)
    matrices = np.tile(np.eye(4), (copies, 1, 1))
    matrices[:, :2, 3] = (side + 2) * np.column_stack(np.divmod(np.arange(copies), int(copies**0.5)))
    matrices[:, 2, 3] = 3
    sources, layout = [part], [(0, matrix) for matrix in matrices]
    if unknown:
        sources.append(sheet(bpy, "Unknown", round((unknown / 2) ** 0.5)))
        layout.append((1, np.eye(4)))
    target = blender_level.joined(sources, layout)
    bpy.data.batch_remove(sources[1:])
    bpy.context.view_layer.update()
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj == target)
    return part, target, matrices


def new_job(bpy: Any, in_steps: bool) -> Any:
    addon = sys.modules[MODULE]
    settings = addon.core.Settings(match="exact")
    return addon.backend.job.SceneJob(bpy.context, bpy.data.collections["Kit"], settings, in_steps)


def discard(bpy: Any, name: str) -> None:
    collection = bpy.data.collections[name]
    sys.modules[MODULE].scene.records.remove(list(collection.objects))
    bpy.data.collections.remove(collection)
    bpy.context.view_layer.update()


def stalls(bpy: Any, triangles: int, copies: int) -> None:
    addon, context = sys.modules[MODULE], bpy.context
    side = max(2, int((triangles / 4 / copies) ** 0.5))
    _, target, _ = scene(bpy, copies, side, triangles - copies * 2 * side**2)

    def afresh() -> None:
        """Blender keeps a mesh's triangles and normals, which would make a second reading quicker."""
        target.data.update()
        context.view_layer.update()

    def longest() -> tuple[float, str]:
        found, start, job = [], time.perf_counter(), new_job(bpy, True)
        while job.warnings is None:
            label = job.progress[0]
            job.advance(context)
            context.view_layer.update()
            found.append((time.perf_counter() - start, label))
            time.sleep(addon.ui.operators.TICK_SECONDS)
            start = time.perf_counter()
        discard(bpy, "Level Assembly")
        return max(found)

    copying, reading, stalled = [], [], []
    for _ in range(REPEATS):
        afresh()
        copying.append(seconds(lambda: addon.scene.evaluation.evaluate(context, [target])))
        afresh()
        reading.append(seconds(lambda: addon.scene.read.read(context, [target], bpy.data.collections["Kit"])))
        afresh()
        stalled.append(longest())
    (stall, label), read = min(stalled), min(reading)
    print(f"Target: {len(target.data.loop_triangles):,} triangles, with {copies:,} copies of a part")
    print(f"Reading the mesh: {read:.3f} s, of which copying Blender's arrays takes {min(copying):.3f} s")
    print(f"Longest stall: {stall:.3f} s ({label}), ratio {stall / read:.2f} (the bar: at most {MAX_STALL})")


def placing(bpy: Any, instances: int) -> None:
    from mathutils import Matrix

    part, _, matrices = scene(bpy, instances, 5, 0)
    job = new_job(bpy, False)
    while not job.poll():
        time.sleep(0.05)

    def bare_loop() -> None:
        collection = bpy.data.collections.new("Bare")
        for rows in matrices.tolist():
            copy = part.copy()
            copy.matrix_basis = Matrix(rows)
            collection.objects.link(copy)
        bpy.context.scene.collection.children.link(collection)
        bpy.context.view_layer.update()

    bare, own = [], []
    for _ in range(REPEATS):
        bare.append(seconds(bare_loop))
        discard(bpy, "Bare")
        own.append(seconds(lambda: job.place(bpy.context)))
        placed = len(bpy.data.collections["Level Assembly"].objects)
        discard(bpy, "Level Assembly")
    ratio = min(own) / min(bare)
    print(f"Bare data-API loop, {instances:,} instances: {min(bare):.3f} s")
    print(f"Placing {placed:,}: {min(own):.3f} s, ratio {ratio:.2f} (the bar: at most {MAX_PLACING})")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.interface", description=__doc__)
    parser.add_argument("--triangles", type=int, default=1_000_000, help="0 skips the stalls")
    parser.add_argument("--copies", type=int, default=2000, help="of a part, making up about half of them")
    parser.add_argument("--instances", type=int, default=10_000, help="0 skips the placing")
    options = parser.parse_args()
    with installed(keep_caches=True) as bpy:
        if options.triangles:
            stalls(bpy, options.triangles, options.copies)
        if options.instances:
            placing(bpy, options.instances)


if __name__ == "__main__":
    main()
