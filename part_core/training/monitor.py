"""A run's logs and validation, kept by its first process."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import torch
from torch.utils.tensorboard import SummaryWriter

from part_core.errors import InputError
from part_core.paper.network.model import Network
from part_core.training import validation
from part_core.training.batch import BatchNetwork
from part_core.training.criterion import Losses
from part_core.training.datasets import open_dataset
from part_core.training.generator import generate
from part_core.training.run import Run
from part_core.training.truth import Truth

LOG_STEPS = 50
VALIDATION_SHAPES = 64  # at most, of real and of generated ones


class Monitor:
    def __init__(self, run: Run, seen: int, say: Callable[[str], None]) -> None:
        self.run, self.say = run, say
        self.writer = SummaryWriter(str(run.out / "logs"), purge_step=seen + 1)
        count = min(VALIDATION_SHAPES, run.recipe.samples)
        held_out = {
            "real": list(islice(_in_turn([open_dataset(spec, "val") for spec in run.data]), count)),
            "generated": [generate(seed) for seed in range(count) if run.recipe.generated or not run.data],
        }
        self.held_out = {
            name: validation.batches(truths, run.recipe) for name, truths in held_out.items() if truths
        }
        self.recent: list[torch.Tensor] = []
        self.mark = time.monotonic(), seen

    def record(self, terms: Losses, seen: int) -> None:
        self.recent.append(torch.stack(terms))
        if len(self.recent) == LOG_STEPS:
            values = dict(zip(terms._fields, torch.stack(self.recent).mean(0).tolist(), strict=True))
            values["samples_a_second"] = (seen - self.mark[1]) / (time.monotonic() - self.mark[0])
            self._log("train", values, seen)
            self.recent, self.mark = [], (time.monotonic(), seen)

    def validate(self, network: Network, seen: int) -> None:
        for name, batches in self.held_out.items():
            figures = validation.validate(BatchNetwork(network), batches, self.run.recipe, self.run.device)
            self._log(name, figures._asdict(), seen)

    def _log(self, group: str, values: dict[str, float], seen: int) -> None:
        for name, value in values.items():
            self.writer.add_scalar(f"{group}/{name}", value, seen)
        self.writer.flush()
        self.say(f"{seen} {group}: " + ", ".join(f"{name} {value:.4g}" for name, value in values.items()))


def _in_turn(datasets: Sequence[Sequence[Truth]]) -> Iterator[Truth]:
    for index in range(max(map(len, datasets), default=0)):
        for dataset in datasets:
            try:
                yield from dataset[index : index + 1]
            except InputError as error:
                logging.getLogger(__name__).warning("left out of validation: %s", error)
