"""Writes a sample of each stored format, under its current version. A sample that exists is kept."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import trimesh

from part_core import Settings, Shape, assemble, assembly, protocol
from part_core.paper.network import weights
from part_core.paper.network.architecture import SMALL, Backbone
from part_core.training.recipe import RECIPES
from part_core.training.run import WEIGHTS, Run, resume, save

HERE = Path(__file__).parent
ROCK = trimesh.convex.convex_hull(np.random.default_rng(0).normal(size=(8, 3)))
STRAY = trimesh.Trimesh([(0, 9, 0), (1, 9, 0), (0, 9, 2)], [(0, 1, 2)])


def job():
    """Two rocks, at X = 5 and X = 9, and a triangle that is no part."""
    whole = trimesh.util.concatenate([*(ROCK.copy().apply_translation((x, 0, 0)) for x in (5, 9)), STRAY])
    target, part = Shape("pair", whole.vertices, whole.faces), Shape("rocks/grün", ROCK.vertices, ROCK.faces)
    return protocol.Job((target,), (part,), Settings(match="exact", inventory={part.name: 2}, seed=7))


def result():
    return assemble(job().targets[0], job().parts, job().settings)


def write_result(path):
    path.write_text(result().to_json() + "\n")


def write_job(folder):
    protocol.write_job(folder, job())
    protocol.write_result(folder, 0, result())


def write_checkpoint(folder):
    """The smallest network, after one step with every gradient at 1."""
    sizes = {"depths": (1, 1), "patches": (8, 8), "head_width": 4, "expansion": 1, "full_kernel": False}
    target, parts = (
        Backbone(0.25, (4, 4), up_widths=(4,), up_depths=(1,), **sizes),
        Backbone(0.5, (4, 4), **sizes),
    )
    tiny = replace(SMALL, target=target, parts=parts, width=16, mask_width=4, heads=2, layers=1, expansion=1)
    run = Run(folder, replace(RECIPES["small"], architecture=replace(tiny, memory_level=0, queries=4)))
    network, optimisers, _ = resume(run)
    for parameter in network.parameters():
        parameter.grad = torch.ones_like(parameter)
    optimisers.step(0)
    folder.mkdir()
    save(run, network, optimisers, 12)
    (folder / WEIGHTS).unlink()


if __name__ == "__main__":
    for write, name in (
        (write_result, f"result-{assembly.FORMAT}.json"),
        (write_job, f"job-{protocol.FORMAT}"),
        (write_checkpoint, f"run-{weights.FORMAT}"),
    ):
        if not (HERE / name).exists():
            write(HERE / name)
