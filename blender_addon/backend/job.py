"""One run, from reading the scene to placing the result. The button and scripts take the same path."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from bpy.types import Collection, Context, Object

from ..core import InputError, Settings, protocol
from ..scene import earlier, properties, read, records, write
from ..scene.read import Snapshot
from ..scene.swapping import Offer
from ..steps import Stepper, Steps, finish
from . import environment, preferences
from .worker_client import WAITING, WorkerClient

SLICE_SECONDS = 0.04  # of work between two turns of the interface
READING = protocol.Event("running", "Reading the scene")


class SceneJob:
    """Reads the selection and the library, and hands them to the worker.

    A script then calls `poll` and `place`. With `in_steps`, nothing happens but by calls of `advance`.
    """

    def __init__(
        self, context: Context, library: Collection, settings: Settings, in_steps: bool = False
    ) -> None:
        self._worker = session.worker_for(environment.find_interpreter(preferences.python(context)))
        self._settings = settings
        self.event = READING
        self.snapshot: Snapshot | None = None
        self.folder: Path | None = None  # once the worker has the job
        self.warnings: list[str] | None = None  # once the result is in the scene
        self._placed: float | None = None
        self._stepper: Stepper = Stepper(reading := self._reading(context, library))
        if not in_steps:
            finish(reading)

    @property
    def holds_scene(self) -> bool:
        """Whether the scene must stay as it is until the next `advance`."""
        return self._stepper.holds_scene

    @property
    def progress(self) -> tuple[str, float]:
        if self._placed is not None:
            return "Placing", self._placed
        return self.event.message if self.event.state == "running" else "Placing", self.event.done

    def advance(self, context: Context, may_place: bool = True) -> bool:
        """Work for a moment. Returns whether the result is in the scene. Raises as `poll` and `place` do."""
        if self.event.state == "done":
            if (may_place or self.holds_scene) and self._stepper.advance(SLICE_SECONDS):
                self.warnings = self._stepper.result
        elif self._stepper.advance(SLICE_SECONDS) and self.poll():
            self._stepper = Stepper(self._placing(context))
        return self.warnings is not None

    def poll(self) -> bool:
        """Whether the results are ready. Raises InputError or WorkerError if there will be none."""
        try:
            self.event = self._worker.poll()
        except InputError:
            session.units = protocol.latest_event(self.folder).units
            raise
        return self.event.state == "done"

    def place(self, context: Context) -> list[str]:
        """Add the results to the scene. Returns warnings."""
        self.warnings = finish(self._placing(context))
        context.view_layer.update()
        return self.warnings

    def cancel(self) -> None:
        self._stepper.close()
        self._worker.cancel()

    def _chosen(self, context: Context) -> tuple[list[Object], dict[Object, Collection]]:
        """The targets, and their earlier results. A box around a target selects its result too."""
        selected, known = context.selected_objects, earlier.by_target(records.results(context.scene), False)
        results = {obj: known[obj] for obj in selected if obj in known}
        placed = {
            obj for each in records.placed(context.scene, list(results.values())) for obj in each.objects
        }
        return [obj for obj in selected if obj in results or obj not in placed], results

    def _reading(self, context: Context, library: Collection) -> Steps[None]:
        targets, results = self._chosen(context)
        limits, setup = properties.limits(properties.of(context.scene)), preferences.photo_setup(context)
        self._before = yield from earlier.read(context, results)
        self.snapshot = self._positioned((yield read.capture(context, targets, library)))
        self._settings = properties.limited(
            self._settings, limits, [p.shape.name for p in self.snapshot.parts]
        )
        self.folder = yield lambda: self._worker.submit(replace(self._order(), setup=setup))
        self.event = WAITING

    def _positioned(self, snapshot: Snapshot) -> Snapshot:
        return snapshot

    def _order(self) -> protocol.Job:
        snapshot = self.snapshot
        places = [(each.uid, each.origin) for each in snapshot.targets] + [
            (r.uid, r.origin) for r in snapshot.references
        ]
        return protocol.Job(
            tuple(target.shape for target in snapshot.targets),
            tuple(part.shape for part in snapshot.parts),
            self._settings,
            tuple(reference.photo for reference in snapshot.references),
            kept={
                number: earlier.kept(self._before[uid], snapshot.parts, origin)
                for number, (uid, origin) in enumerate(places)
                if uid in self._before and self._before[uid].staying
            },
        )

    def _placing(self, context: Context) -> Steps[list[str]]:
        plans, failures = yield self._plans
        yield from write.write(context, self.snapshot, plans, partial(setattr, self, "_placed"))
        return [
            *failures,
            *self.event.message.splitlines(),  # the worker's warnings
            *self.snapshot.warnings,
            *(
                f"{plan.target.shape.name}: no part of the library fits it"
                for plan in plans
                if not (plan.poses or (plan.before and plan.before.staying))
            ),
        ]

    def _plans(self) -> tuple[list[write.Plan], list[str]]:
        plans, failures = [], []
        for number, name in enumerate(self.snapshot.names):
            if failure := protocol.read_failure(self.folder, number):
                failures.append(f"{name}: {self._worker.note_failure(failure)}")
                continue
            target, assembly = self._target(number), protocol.read_result(self.folder, number)
            before = self._before.get(target.uid)
            plans.append(write.Plan.of(target, assembly, self.snapshot, before))
        return plans, failures

    def _target(self, number: int) -> read.Target:
        if number < len(self.snapshot.targets):
            return self.snapshot.targets[number]
        reference = self.snapshot.references[number - len(self.snapshot.targets)]
        return read.lifted_target(reference, protocol.read_lifted(self.folder, number, reference.photo.name))


class Session:
    """What lasts from one job to the next while Blender runs."""

    def __init__(self) -> None:
        self.worker: WorkerClient | None = None
        self.job: SceneJob | None = None  # the one that is running
        self.error = ""  # why the last one failed
        self.units = 0.0  # if it failed over units, the factor that the kit lacks, or 1 if that is not known
        self.offer: Offer | None = None  # the latest runners-up

    def worker_for(self, interpreter: Path) -> WorkerClient:
        if self.worker and self.worker.interpreter != interpreter:
            self.close()
        if self.worker is None:
            self.worker = WorkerClient(interpreter, preferences.user_folder())
        return self.worker

    def forget(self) -> None:
        """Drop what the last job left for the panel."""
        self.error, self.units, self.offer = "", 0.0, None

    def end_job(self) -> None:
        """Forget the running job. The worker drops it, unless it has finished."""
        job, self.job = self.job, None
        if job:
            job.cancel()

    def close(self) -> None:
        self.end_job()
        if self.worker:
            self.worker.close()
        self.worker = None


session = Session()
