"""One run's options and its folder, from which it is resumed."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch

from part_core.errors import InputError
from part_core.paper.network import weights
from part_core.paper.network.model import Network
from part_core.storage.atomic import write_files
from part_core.training.optimiser import Optimisers
from part_core.training.recipe import Recipe

CHECKPOINT, WEIGHTS = "checkpoint.safetensors", "weights.safetensors"


@dataclass(frozen=True)
class Run:
    out: Path  # a checkpoint here is resumed
    recipe: Recipe
    data: Sequence[str] = ()
    start: Path | None = None  # weights to fine-tune
    minutes: float = 0  # 0 for no limit
    workers: int = 0  # processes that prepare batches
    device: str = "cpu"
    seed: int = 0

    def options(self) -> dict[str, object]:
        """What may not change between the stages of a run."""
        return asdict(replace(self.recipe, samples=0)) | {"data": self.data, "seed": self.seed}


def resume(run: Run) -> tuple[Network, Optimisers, int]:
    """From the run's checkpoint, else from its starting weights, else afresh; and the samples seen."""
    torch.manual_seed(run.seed)
    is_resumed = (run.out / CHECKPOINT).exists()
    path = run.out / CHECKPOINT if is_resumed else run.start
    stored = weights.Weights.read(path) if path else None
    if (run.out / WEIGHTS).exists() and not (
        stored and is_resumed and _holds(run.out / WEIGHTS, stored.network)
    ):
        raise InputError(f"{run.out / WEIGHTS}: training would replace these weights; choose another --out")
    network = stored.network if stored else Network(run.recipe.architecture)
    if network.architecture != run.recipe.architecture:
        raise InputError(f"{path}: made with another --config or --without")
    optimisers = Optimisers(network.to(run.device).train(), run.recipe)
    if not (stored and is_resumed):
        return network, optimisers, 0
    now = json.loads(json.dumps(run.options()))
    for name, value in json.loads(stored.options or "{}").items():
        if now.get(name, value) != value:
            raise InputError(f"{path}: this run began with {name} {value}; give the same, or another --out")
    optimisers.restore(stored.others)
    return network, optimisers, stored.samples


def _holds(path: Path, network: Network) -> bool:
    theirs, own = weights.Weights.read(path).network.state_dict(), network.state_dict()
    return theirs.keys() == own.keys() and all(torch.equal(theirs[name], own[name]) for name in own)


def save(run: Run, network: Network, optimisers: Optimisers, seen: int) -> None:
    checkpoint = weights.encode(network, seen, optimisers.state(), json.dumps(run.options()))
    write_files({run.out / CHECKPOINT: checkpoint, run.out / WEIGHTS: weights.encode(network, seen, {})})
