"""The training loop, for one process or for each of those that `torchrun` starts."""

import itertools
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import distributed, nn
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter

from part_core.errors import InputError
from part_core.formats.write import make_folder, write_atomically
from part_core.network import weights
from part_core.network.inputs import to_device
from part_core.network.model import Network
from part_core.training import validation
from part_core.training.batch import Batch, BatchNetwork
from part_core.training.criterion import Losses, losses
from part_core.training.datasets import open_dataset
from part_core.training.generator import generate
from part_core.training.optimiser import Optimisers
from part_core.training.recipe import Recipe
from part_core.training.stream import Stream

CHECKPOINT, WEIGHTS = "checkpoint.safetensors", "weights.safetensors"
LOG_STEPS = 50
CHECKPOINT_SAMPLES, VALIDATION_SAMPLES = 5000, 25_000  # between two of them
VALIDATION_SHAPES = 64  # at most, of real and of generated ones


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


def train(run: Run, say: Callable[[str], None]) -> int:
    """Train until the recipe's samples or the run's minutes are spent. Returns the samples seen in all."""
    deadline = time.monotonic() + (60 * run.minutes or np.inf)
    sources = [open_dataset(spec, "train") for spec in run.data]
    for spec, source in zip(run.data, sources, strict=True):
        if not len(source):
            raise InputError(f"{spec}: no assemblies fall in the training split")
    with _process_group(run.device) as (rank, processes, device):
        network, optimisers, seen = _resume(run, device)
        model: nn.Module = BatchNetwork(network)
        if processes > 1:
            model = nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
        monitor = None if rank else _Monitor(run, network, optimisers, seen, device, say)
        stride = processes * run.recipe.batch
        stream = Stream(sources, run.recipe, (run.seed, rank), max(run.workers, 1))
        steps = range(seen // stride, seen // stride - (seen - run.recipe.samples) // stride)
        loader = DataLoader(stream, None, sampler=steps, num_workers=run.workers)
        for batch in loader:
            terms = take_step(model, optimisers, to_device(batch, device), seen)
            seen += stride
            is_late = torch.tensor(float(time.monotonic() > deadline), device=device)
            if processes > 1:
                distributed.all_reduce(is_late)
            if monitor:
                monitor.record(terms, seen)
                is_last = bool(is_late) or seen >= run.recipe.samples
                if is_last or seen % CHECKPOINT_SAMPLES < stride:
                    monitor.save(seen)
                if is_last or seen % VALIDATION_SAMPLES < stride:
                    monitor.validate(seen)
            if is_late:
                break
    return seen


def take_step(model: nn.Module, optimisers: Optimisers, batch: Batch, seen: int) -> Losses:
    device, prices = batch.sizes.device.type, optimisers.recipe.prices
    with torch.autocast(device, torch.bfloat16, enabled=device == "cuda"):
        output = model(batch)
    terms = losses(output, batch.answers, prices)
    terms.total(prices).backward()
    optimisers.step(seen)
    return Losses(*(term.detach() for term in terms))


def _resume(run: Run, device: str) -> tuple[Network, Optimisers, int]:
    torch.manual_seed(run.seed)
    is_resumed = (run.out / CHECKPOINT).exists()
    if not is_resumed and (run.out / WEIGHTS).exists():
        raise InputError(f"{run.out / WEIGHTS}: training would replace these weights; choose another --out")
    path = run.out / CHECKPOINT if is_resumed else run.start
    stored = weights.Weights.read(path) if path else None
    network = stored.network if stored else Network(run.recipe.architecture)
    if network.architecture != run.recipe.architecture:
        raise InputError(f"{path}: made with another --config or --without")
    optimisers = Optimisers(network.to(device).train(), run.recipe)
    if stored and is_resumed:
        optimisers.restore(stored.others)
    return network, optimisers, stored.samples if stored and is_resumed else 0


@contextmanager
def _process_group(device: str) -> Iterator[tuple[int, int, str]]:
    """This process's rank, the number of processes, and its device."""
    torch.set_flush_denormal(True)  # the far side of a mask underflows, which a CPU is slow to handle
    if device == "cuda":
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    if distributed.is_torchelastic_launched():
        distributed.init_process_group("nccl" if device == "cuda" else "gloo")
    try:
        yield (
            (distributed.get_rank(), distributed.get_world_size(), device)
            if distributed.is_initialized()
            else (0, 1, device)
        )
    finally:
        torch.set_flush_denormal(False)
        if distributed.is_initialized():
            distributed.destroy_process_group()


class _Monitor:
    """Logs, validation and checkpoints, in the first process."""

    def __init__(
        self,
        run: Run,
        network: Network,
        optimisers: Optimisers,
        seen: int,
        device: str,
        say: Callable[[str], None],
    ) -> None:
        self.run, self.network, self.optimisers, self.device, self.say = run, network, optimisers, device, say
        make_folder(run.out)
        self.writer = SummaryWriter(str(run.out / "logs"), purge_step=seen + 1)
        self.recent: list[torch.Tensor] = []
        self.mark = time.monotonic(), seen
        real = itertools.chain.from_iterable(open_dataset(spec, "val") for spec in run.data)
        count = min(VALIDATION_SHAPES, run.recipe.samples)
        held_out = {
            "real": list(itertools.islice(real, count)),
            "generated": [generate(seed) for seed in range(count) if run.recipe.generated or not run.data],
        }
        self.held_out = {
            name: validation.batches(truths, run.recipe) for name, truths in held_out.items() if truths
        }

    def record(self, terms: Losses, seen: int) -> None:
        self.recent.append(torch.stack(terms))
        if len(self.recent) == LOG_STEPS:
            values = dict(zip(terms._fields, torch.stack(self.recent).mean(0).tolist(), strict=True))
            values["samples_a_second"] = (seen - self.mark[1]) / (time.monotonic() - self.mark[0])
            self._log("train", values, seen)
            self.recent, self.mark = [], (time.monotonic(), seen)

    def save(self, seen: int) -> None:
        write_atomically(
            self.run.out / CHECKPOINT, weights.encode(self.network, seen, self.optimisers.state())
        )
        write_atomically(self.run.out / WEIGHTS, weights.encode(self.network, seen, {}))

    def validate(self, seen: int) -> None:
        for name, batches in self.held_out.items():
            figures = validation.validate(BatchNetwork(self.network), batches, self.run.recipe, self.device)
            self._log(name, figures._asdict(), seen)

    def _log(self, group: str, values: dict[str, float], seen: int) -> None:
        for name, value in values.items():
            self.writer.add_scalar(f"{group}/{name}", value, seen)
        self.writer.flush()
        self.say(f"{seen} {group}: " + ", ".join(f"{name} {value:.4g}" for name, value in values.items()))
