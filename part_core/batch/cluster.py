"""A Dask cluster whose workers see the same files under the same paths."""

import logging
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from part_core.batch.outcome import Outcome
from part_core.batch.plan import Task
from part_core.batch.resume import BatchSpec
from part_core.batch.work import attempt_in_worker
from part_core.errors import InputError
from part_core.formats.read import read_parts

if TYPE_CHECKING:
    from distributed import Client

CONNECT_SECONDS = 10


def run(spec: BatchSpec, tasks: Sequence[Task], address: str) -> Generator[tuple[Task, Outcome], None, None]:
    """Outcomes as they come. Dask gives the targets of a worker that dies to the others."""
    with _connect(address) as client:
        from distributed import as_completed

        read_parts(spec.library)  # a damaged library is one error, not one for each target
        if not client.nthreads():
            logging.getLogger(__name__).warning("%s has no worker yet; waiting for one", address)
        spec = replace(spec, library=spec.library.absolute())
        futures = client.map(
            attempt_in_worker, [spec] * len(tasks), [t.absolute() for t in tasks], pure=False
        )
        pending = dict(zip(futures, tasks, strict=True))
        for future in as_completed(futures):
            task = pending.pop(future)
            try:
                outcome = future.result()
            except Exception as error:  # noqa: BLE001 - a target that kills its workers
                outcome = Outcome.of_error(error, task.target)
            future.release()  # or Dask would work it again if its worker died later
            yield task, outcome


def _connect(address: str) -> "Client":
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("scheduler: Dask is not installed; run pip install 'part-core[dask]'") from error
    try:
        return Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"scheduler: no Dask scheduler answers at {address}: {error}") from error
