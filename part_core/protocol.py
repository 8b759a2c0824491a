"""What the add-on and the worker exchange: a job folder, requests and events. See docs/job-folder.md."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from .assembly import Assembly
from .errors import InputError
from .settings import Settings
from .shape import Shape

FORMAT = 1
MANIFEST = "job.json"
ARRAYS = "arrays.npz"
EVENTS = "events.jsonl"


@dataclass(frozen=True)
class Job:
    targets: tuple[Shape, ...]
    parts: tuple[Shape, ...]
    settings: Settings


@dataclass(frozen=True)
class Request:
    """One line on the worker's standard input."""

    command: Literal["run", "cancel"]
    folder: str

    def to_line(self) -> bytes:
        return json.dumps(asdict(self)).encode() + b"\n"

    @classmethod
    def from_line(cls, line: bytes) -> "Request":
        return cls(**json.loads(line))


@dataclass(frozen=True)
class Event:
    """One line of a job's event file. Every state but `running` is the last."""

    state: Literal["running", "done", "cancelled", "refused", "failed"]
    message: str = ""
    done: float = 0.0  # share of the whole job, 0 to 1

    def to_line(self) -> bytes:
        return json.dumps(asdict(self)).encode() + b"\n"


def write_job(folder: Path, job: Job) -> None:
    arrays: dict = {}
    manifest: dict = {"format": FORMAT, "settings": asdict(job.settings)}
    for role, shapes in (("targets", job.targets), ("parts", job.parts)):
        manifest[role] = [{"name": shape.name, "up": shape.up} for shape in shapes]
        for index, shape in enumerate(shapes):
            arrays[f"{role}.{index}.vertices"] = shape.vertices
            arrays[f"{role}.{index}.faces"] = shape.faces
    folder.mkdir(parents=True, exist_ok=True)
    np.savez(folder / ARRAYS, **arrays)
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")


def read_job(folder: Path) -> Job:
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        if manifest["format"] != FORMAT:
            raise InputError(
                f"{folder}: job format {manifest['format']} is not known: this version reads {FORMAT}"
            )
        with (folder / ARRAYS).open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            targets, parts = (_shapes(role, manifest[role], arrays) for role in ("targets", "parts"))
        return Job(targets, parts, Settings(**manifest["settings"]))
    except FileNotFoundError as error:
        raise InputError(f"{folder}: not a job folder, it has no {Path(error.filename).name}") from error
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{folder}: the job cannot be read ({error})") from error


def _shapes(role: str, entries: list[dict], arrays: Mapping[str, np.ndarray]) -> tuple[Shape, ...]:
    return tuple(
        Shape(entry["name"], arrays[f"{role}.{index}.vertices"], arrays[f"{role}.{index}.faces"], entry["up"])
        for index, entry in enumerate(entries)
    )


def result_path(folder: Path, target: int) -> Path:
    return folder / f"result-{target}.json"


def write_result(folder: Path, target: int, assembly: Assembly) -> None:
    """The file appears whole or not at all."""
    path = result_path(folder, target)
    partial = path.with_suffix(".partial")
    partial.write_text(assembly.to_json(), encoding="utf-8")
    partial.replace(path)


def read_result(folder: Path, target: int) -> Assembly:
    return Assembly.from_json(result_path(folder, target).read_text(encoding="utf-8"))


def latest_event(folder: Path) -> Event | None:
    """The last whole line that the worker has written; None if it has not taken up the job."""
    path = folder / EVENTS
    lines = path.read_bytes().rsplit(b"\n", 2)[:-1] if path.exists() else []
    return Event(**json.loads(lines[-1])) if lines else None
