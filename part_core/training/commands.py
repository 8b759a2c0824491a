"""The `train` and `evaluate` commands. Each imports what it needs, so that `--help` is quick."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from part_core.errors import InputError

DATA_HELP = "A folder of multi-part meshes, partnet:ROOT:CATEGORY or 3d-front:ROOT; may be repeated"
DEVICE_HELP = "auto: CUDA if it works, otherwise the CPU"


def train(
    out: Annotated[Path, typer.Option(help="The folder for weights and logs. A checkpoint there is resumed")],
    data: Annotated[list[str] | None, typer.Option(help=DATA_HELP)] = None,
    config: Annotated[
        str, typer.Option(metavar="small|paper-384|paper-768", help="Size and recipe")
    ] = "small",
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="a-matrix|symmetry|fusion|pose|aids", help="An ablation; may be repeated"),
    ] = None,
    weights: Annotated[str, typer.Option(help="Weights to fine-tune: a file, or `shipped`")] = "",
    samples: Annotated[int | None, typer.Option(min=1, help="Length of the whole run")] = None,
    minutes: Annotated[float, typer.Option(min=0, help="Save and stop after this long; 0 never")] = 0,
    batch: Annotated[int | None, typer.Option(min=1, help="Samples a step in each process")] = None,
    library_size: Annotated[int | None, typer.Option(min=1, help="Parts offered with each sample")] = None,
    generated: Annotated[float | None, typer.Option(min=0, max=1, help="Share of generated shapes")] = None,
    rate: Annotated[float, typer.Option(min=0, help="Factor on the recipe's learning rates")] = 1,
    workers: Annotated[int, typer.Option(min=0, help="Processes that prepare batches")] = 0,
    device: Annotated[str, typer.Option(metavar="auto|cpu|cuda", help=DEVICE_HELP)] = "auto",
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> int:
    """Train the network, or fine-tune it on your own assets."""
    from part_core.kernels import devices
    from part_core.network.weights import SHIPPED
    from part_core.settings import Settings
    from part_core.training import trainer
    from part_core.training.recipe import RECIPES

    if config not in RECIPES:
        raise InputError(f"config: {config!r} is not among {', '.join(RECIPES)}")
    recipe = RECIPES[config].ablated(without or ())
    recipe = replace(
        recipe,
        samples=samples or recipe.samples,
        batch=batch or recipe.batch,
        library=library_size or recipe.library,
        generated=recipe.generated if generated is None else generated,
        rate=rate * recipe.rate,
        muon_rate=rate * recipe.muon_rate,
    )
    start = SHIPPED if weights == "shipped" else Path(weights) if weights else None
    device = devices.resolve(Settings(device=device).device)
    trainer.train(trainer.Run(out, recipe, data or (), start, minutes, workers, device, seed), typer.echo)
    return 0
