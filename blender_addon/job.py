"""One run, from reading the scene to placing the result. The button and scripts take the same path."""

from pathlib import Path

from bpy.types import Collection, Context

from . import environment, preferences, scene_read, scene_write
from .core import Settings, protocol
from .worker_client import WAITING, WorkerClient


class Job:
    """Reads the selection and the library, and hands them to the worker."""

    def __init__(self, context: Context, library: Collection, settings: Settings) -> None:
        interpreter = environment.find_interpreter(preferences.python(context))
        self.snapshot = scene_read.read(context, list(context.selected_objects), library)
        targets = tuple(target.shape for target in self.snapshot.targets)
        parts = tuple(part.shape for part in self.snapshot.parts)
        self._match = settings.match
        self._worker = session.worker_for(interpreter)
        photos = tuple(reference.photo for reference in self.snapshot.references)
        job = protocol.Job(targets, parts, settings, photos, preferences.photo_setup(context))
        self.folder = self._worker.submit(job)
        self.event = WAITING

    def poll(self) -> bool:
        """Whether the results are ready. Raises InputError or WorkerError if there will be none."""
        self.event = self._worker.poll()
        return self.event.state == "done"

    def cancel(self) -> None:
        self._worker.cancel()

    def place(self, context: Context) -> list[str]:
        """Add the results to the scene. Returns warnings."""
        results, failures = [], []
        for number, name in enumerate(self.snapshot.names):
            if failure := protocol.read_failure(self.folder, number):
                failures.append(f"{name}: {self._worker.note_failure(failure)}")
            else:
                results.append((self._target(number), protocol.read_result(self.folder, number)))
        scene_write.write(context, self.snapshot, results, self._match)
        unfit = [target.shape.name for target, assembly in results if not assembly.placements]
        return [
            *failures,
            *self.event.message.splitlines(),  # the worker's warnings
            *self.snapshot.warnings,
            *(f"{name}: no part of the library fits it" for name in unfit),
        ]

    def _target(self, number: int) -> scene_read.Target:
        if number < len(self.snapshot.targets):
            return self.snapshot.targets[number]
        reference = self.snapshot.references[number - len(self.snapshot.targets)]
        return scene_read.lifted_target(
            reference, protocol.read_lifted(self.folder, number, reference.photo.name)
        )


class Session:
    """What lasts from one job to the next while Blender runs."""

    def __init__(self) -> None:
        self.worker: WorkerClient | None = None
        self.job: Job | None = None  # the one that is running
        self.error = ""  # why the last one failed

    def worker_for(self, interpreter: Path) -> WorkerClient:
        if self.worker and self.worker.interpreter != interpreter:
            self.close()
        if self.worker is None:
            self.worker = WorkerClient(interpreter, preferences.user_folder())
        return self.worker

    def end_job(self) -> None:
        """Forget the running job. The worker drops it, unless it has finished."""
        if self.job:
            self.job.cancel()
        self.job = None

    def close(self) -> None:
        self.end_job()
        if self.worker:
            self.worker.close()
        self.worker = None


session = Session()
