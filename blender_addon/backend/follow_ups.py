"""Jobs on an existing result: redoing what is not locked, and finding an instance's runners-up."""

from dataclasses import replace

import numpy as np
from bpy.types import Collection, Context, Object

from ..core import InputError, Placement, Shape, protocol
from ..scene import earlier, kit, properties, read, records, summary
from ..scene.evaluation import evaluate
from ..scene.read import Snapshot
from ..scene.swapping import Offer, Option
from ..steps import Steps
from .job import SceneJob, session
from .worker_client import WAITING


class Redo(SceneJob):
    """The latest result's targets again, each as if it still stood where its result is."""

    def _chosen(self, context: Context) -> tuple[list[Object], dict[Object, Collection]]:
        results = earlier.by_target(summary.latest(context.scene), True)
        if not (present := {obj: c for obj, c in results.items() if obj.users_scene}):
            raise InputError("The latest result, or its target, has been deleted")
        return list(present), present

    def _positioned(self, snapshot: Snapshot) -> Snapshot:
        return replace(
            snapshot,
            targets=tuple(target.moved_to(self._before[target.uid].origin) for target in snapshot.targets),
            references=tuple(replace(r, origin=self._before[r.uid].origin) for r in snapshot.references),
        )


class RunnersUp(SceneJob):
    """For the active instance. An exact copy is its own measure, and so is one whose target has gone."""

    def _reading(self, context: Context, library: Collection) -> Steps[None]:
        root = records.instance_of(context.active_object)
        result = records.roots(context.scene, records.results(context.scene)).get(root)
        if result is None:
            raise InputError("Select an instance of a result")
        self._uid, self._name, self._fit = root.session_uid, root[records.NAME], root.get(records.FIT, 0.0)
        self._matrix = evaluate(context, [root])[root].matrix
        if not np.isfinite(self._matrix).all() or np.linalg.matrix_rank(self._matrix) < 4:
            raise InputError(f"{root.name}: its scale is zero, or its transform is NaN or infinite")
        target, limits = result.get(records.TARGET), properties.limits(properties.of(context.scene))
        is_own_measure = root.get(records.EXACT) or not (
            target and target.users_scene and kit.may_have_geometry(target)
        )
        self._origin = self._matrix[:3, 3] if is_own_measure else np.array(result[records.ORIGIN][:])
        self.snapshot = yield read.capture(context, [target] if target else [], library, not is_own_measure)
        self._parts = {part.shape.name: part for part in self.snapshot.parts}
        if self._name not in self._parts:
            raise InputError(f"{self._name}: the library has no such part")
        self._settings = properties.limited(self._settings, limits, list(self._parts))
        self.folder = yield lambda: self._worker.submit(self._order())
        self.event = WAITING

    def _order(self) -> protocol.Job:
        part = self._parts[self._name]
        pose = part.pose(self._matrix, self._origin)
        if self.snapshot.targets:
            target = self.snapshot.targets[0].shape
        else:
            faces = part.shape.faces[:, :: int(np.sign(np.linalg.det(pose)))]
            target = Shape(self._name, part.shape.vertices @ pose[:3, :3].T + pose[:3, 3], faces)
        parts = tuple(each.shape for each in self.snapshot.parts)
        return protocol.Job(
            (target,), parts, self._settings, runners_up_of=Placement(self._name, pose, self._fit, "")
        )

    def _placing(self, context: Context) -> Steps[list[str]]:
        found = yield lambda: protocol.read_result(self.folder, 0).placements
        options = {self._name: Option(self._parts[self._name], np.eye(4), self._fit)}
        for placement in found:
            part = self._parts[placement.part]
            matrix = placement.matrix @ part.members[0].matrix
            matrix[:3, 3] += self._origin
            options[placement.part] = Option(part, np.linalg.solve(self._matrix, matrix), placement.fit)
        session.offer = Offer(options, {self._uid})
        return [] if found else [f"{self._name}: the library has no other part in stock"]
