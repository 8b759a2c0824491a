"""The `train` and `evaluate` commands. Each imports what it needs, so that `--help` is quick."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from part_core.errors import InputError
from part_core.settings import Settings
from part_core.storage.ledger import Ledger, require_writable

DATA_HELP = "A folder of multi-part meshes, partnet:ROOT:CATEGORY or 3d-front:ROOT; may be repeated"
GENERATED_SHAPES = 100
FIRST_TEST_SEED = 1000  # validation takes the first seeds, and training those from 2 ** 32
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
    from part_core.paper.network.weights import SHIPPED
    from part_core.training import trainer
    from part_core.training.recipe import RECIPES
    from part_core.training.run import Run

    if config not in RECIPES:
        raise InputError(f"config: {config!r} is not among {', '.join(RECIPES)}")
    require_writable(out)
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
    device = devices.for_training(Settings(device=device).device)
    trainer.train(Run(out, recipe, data or (), start, minutes, workers, device, seed), typer.echo)
    return 0


def evaluate(
    data: Annotated[
        list[str] | None, typer.Option(help=f"{DATA_HELP}. Without it, unseen generated shapes")
    ] = None,
    split: Annotated[str, typer.Option(metavar="train|val|test|all")] = "test",
    limit: Annotated[int | None, typer.Option(min=1, help="Shapes to take from each dataset")] = None,
    form: Annotated[str, typer.Option(metavar="cloud|skin|scan", help="How targets are sampled")] = "cloud",
    library_size: Annotated[
        int, typer.Option(min=0, help="0 gives each shape its own parts and counts")
    ] = 100,
    pca: Annotated[bool, typer.Option("--pca", help="Pose the network's parts by their masks' axes")] = False,
    figures: Annotated[Path | None, typer.Option(help="A folder for pictures of masks and attention")] = None,
    *,
    settings: Settings,
) -> int:
    """Measure SCD, PA, CA, SR and SmIoU on assemblies whose parts are known."""
    import io

    from part_core.training import evaluation
    from part_core.training.datasets import open_dataset
    from part_core.training.figure import figure
    from part_core.training.generator import generate
    from part_core.training.targets import FORMS

    if form not in FORMS:
        raise InputError(f"form: {form!r} is not among {', '.join(FORMS)}")
    if settings.inventory:
        raise InputError("inventory: evaluate makes its own, with --library-size 0")
    if ledger := figures and Ledger(figures, "attention"):
        require_writable(ledger.folder)
        ledger.require_replaceable(ledger.folder.glob("attention-*-*.png"))
    datasets = {spec: open_dataset(spec, cast(Any, split)) for spec in data or ()}
    if not datasets:
        limit = limit or GENERATED_SHAPES
        datasets = {"generated": [generate(FIRST_TEST_SEED + n) for n in range(max(limit, library_size))]}
    for number, (name, truths) in enumerate(datasets.items()):
        if not len(truths):
            raise InputError(f"{name}: no assemblies fall in the {split} split")
        shown = evaluation.cases(truths, limit or len(truths), cast(Any, form), library_size, settings.seed)
        row = evaluation.Row()
        for index, case in enumerate(shown):
            outcome = row.add(case, settings, pca)
            if ledger and outcome:
                figure(outcome).save(picture := io.BytesIO(), "PNG")
                ledger.write({ledger.folder / f"attention-{number}-{index:04}.png": picture.getvalue()})
        typer.echo(f"{name}: {row}")
    return 0
