"""The training loop, for one process or for each of those that `torchrun` starts."""

import math
import os
import pickle
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import distributed, nn
from torch.utils.data import DataLoader

from part_core.errors import InputError
from part_core.paper.network.inputs import to_device
from part_core.training.batch import Batch, BatchNetwork
from part_core.training.criterion import Losses, losses
from part_core.training.datasets import open_dataset
from part_core.training.monitor import Monitor
from part_core.training.optimiser import Optimisers
from part_core.training.run import Run, resume, save
from part_core.training.stream import Stream

CHECKPOINT_SAMPLES, VALIDATION_SAMPLES = 5000, 25_000  # between two of them


def train(run: Run, say: Callable[[str], None]) -> int:
    """Train until the recipe's samples or the run's minutes are spent. Returns the samples seen in all."""
    deadline = time.monotonic() + (60 * run.minutes or math.inf)
    sources = [open_dataset(spec, "train") for spec in run.data]
    for spec, source in zip(run.data, sources, strict=True):
        if not len(source):
            raise InputError(f"{spec}: no assemblies fall in the training split")
    with _process_group(run.device) as (rank, processes):
        network, optimisers, seen = resume(run)
        if _largest(seen, run.device) != -_largest(-seen, run.device):
            raise InputError(f"{run.out}: the processes see different checkpoints; use a shared folder")
        if not rank:
            say(f"{run.out}: {seen:,} of {run.recipe.samples:,} samples are done")
        if seen >= run.recipe.samples:
            return seen
        model: nn.Module = BatchNetwork(network)
        if processes > 1:
            model = nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
        monitor, stride = None if rank else Monitor(run, seen, say), processes * run.recipe.batch
        steps = range(seen // stride, seen // stride + math.ceil((run.recipe.samples - seen) / stride))
        for batch in _batches(
            Stream(sources, run.recipe, (run.seed, rank), run.workers or 1), steps, run.workers
        ):
            terms = take_step(model, optimisers, to_device(batch, run.device), seen)
            seen += stride
            is_last = _largest(time.monotonic() > deadline, run.device) or seen >= run.recipe.samples
            if monitor:
                monitor.record(terms, seen)
                if is_last or seen % CHECKPOINT_SAMPLES < stride:
                    save(run, network, optimisers, seen)
                if is_last or seen % VALIDATION_SAMPLES < stride:
                    monitor.validate(network, seen)
            if is_last:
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


def _batches(stream: Stream, steps: range, workers: int) -> Iterable[Batch]:
    if not workers:
        return (stream[step] for step in steps)
    # As bytes, because each of a batch's hundreds of tensors would hold a file descriptor.
    return map(
        pickle.loads, DataLoader(stream, None, sampler=steps, num_workers=workers, collate_fn=pickle.dumps)
    )


def _largest(value: int, device: str) -> int:
    """Among all processes."""
    if not distributed.is_initialized():
        return value
    shared = torch.tensor(int(value), device=device)
    distributed.all_reduce(shared, distributed.ReduceOp.MAX)
    return int(shared)


@contextmanager
def _process_group(device: str) -> Iterator[tuple[int, int]]:
    """This process's rank, and the number of processes."""
    if device == "cuda":
        if (number := int(os.environ.get("LOCAL_RANK", 0))) >= torch.cuda.device_count():
            raise InputError(
                f"device: more processes than the {torch.cuda.device_count()} GPUs of this machine"
            )
        torch.cuda.set_device(number)
    if distributed.is_torchelastic_launched():
        distributed.init_process_group("nccl" if device == "cuda" else "gloo")
    torch.set_flush_denormal(True)  # the far side of a mask underflows, which a CPU is slow to handle
    try:
        yield (
            (distributed.get_rank(), distributed.get_world_size()) if distributed.is_initialized() else (0, 1)
        )
    finally:
        torch.set_flush_denormal(False)
        if distributed.is_initialized():
            distributed.destroy_process_group()
