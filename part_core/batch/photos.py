"""The photos of a run become meshes first, in one process: so one model is loaded, and no worker needs it."""

import hashlib
from dataclasses import replace

import numpy as np

from part_core.batch import outputs
from part_core.batch.plan import Task
from part_core.formats.glb_writer import GlbWriter
from part_core.photo.inputs import read_photo
from part_core.photo.lifter import Lifter
from part_core.progress import Progress


def lifted(task: Task, lifter: Lifter, progress: Progress) -> Task:
    """Writes the mesh beside the result, and returns the task that is left to do."""
    photo = read_photo(task.target)
    shape, writer = lifter.lift(photo, progress), GlbWriter()
    primitive = writer.primitive({"POSITION": shape.vertices}, shape.faces, None)
    writer.place(task.target.stem, writer.add("meshes", {"primitives": [primitive]}), np.eye(4))
    outputs.ledger_of(task).write({task.source: writer.encode()})
    return replace(task, lifted_from=hashlib.sha256(photo.data).hexdigest())
