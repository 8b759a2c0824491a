"""What the add-on and the worker exchange: a job folder, requests and events. See docs/job-folder.md."""

import json
import os
import zipfile
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from .assembly import Assembly, Placement
from .errors import InputError
from .photo.inputs import Photo, Setup
from .settings import Settings
from .shape import Shape

FORMAT = 1
MANIFEST = "job.json"
ARRAYS = "arrays.npz"
EVENTS = "events.jsonl"
_TAIL = 1 << 12  # bytes at the end of the events that are read first


@dataclass(frozen=True)
class Kept:
    """The instances that stay on a target from an earlier run."""

    placements: tuple[Placement, ...]  # they count against the stock
    # What they explain, and within what distance. 0 is for approximate ones, and derives it from the target.
    surfaces: tuple[tuple[Shape, float], ...]
    units: float = 1.0  # of that run


@dataclass(frozen=True)
class Job:
    targets: tuple[Shape, ...]
    parts: tuple[Shape, ...]
    settings: Settings
    photos: tuple[Photo, ...] = ()  # further targets, numbered after the others
    setup: Setup = field(default_factory=Setup)
    kept: dict[int, Kept] = field(default_factory=dict)  # by the target's number
    runners_up_of: Placement | None = None  # asks for these on the only target, in place of an assembly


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
    units: float = 0.0  # in a refusal over units, the factor that the kit lacks, or 1 if it is not known

    def to_line(self) -> bytes:
        return json.dumps(asdict(self)).encode() + b"\n"


def arrays_of(shape: Shape) -> dict[str, np.ndarray]:
    """Those that it has, by the names of their fields."""
    arrays = {"vertices": shape.vertices, "faces": shape.faces}
    if shape.materials:
        arrays["material"] = shape.material
    if shape.uv is not None:
        arrays["uv"] = shape.uv
    return arrays


def write_job(folder: Path, job: Job) -> None:
    arrays: dict = {}
    manifest: dict = {"format": FORMAT, "settings": asdict(job.settings)}
    roles = {"targets": job.targets, "parts": job.parts}
    for number, kept in job.kept.items():
        roles[f"kept-{number}"] = tuple(shape for shape, _ in kept.surfaces)
        manifest.setdefault("kept", {})[number] = {
            "reaches": [reach for _, reach in kept.surfaces],
            "assembly": json.loads(Assembly(kept.placements, 0.0, units=kept.units).to_json()),
        }
    if job.runners_up_of:
        manifest["runners_up_of"] = json.loads(Assembly((job.runners_up_of,), 0.0).to_json())
    for role, shapes in roles.items():
        manifest[role] = [{"name": s.name, "up": s.up, "materials": s.materials} for s in shapes]
        for index, shape in enumerate(shapes):
            arrays |= {f"{role}.{index}.{name}": array for name, array in arrays_of(shape).items()}
    if job.photos:
        manifest["photos"] = [{"name": photo.name, "size": photo.size} for photo in job.photos]
        manifest["setup"] = asdict(job.setup)
        arrays |= {
            f"photos.{index}.data": np.frombuffer(p.data, np.uint8) for index, p in enumerate(job.photos)
        }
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
        with zipfile.ZipFile(folder / ARRAYS) as archive:
            arrays = _read_arrays(archive)
        targets, parts = (_shapes(role, manifest[role], arrays) for role in ("targets", "parts"))
        photos = tuple(
            Photo(entry["name"], arrays[f"photos.{index}"]["data"].tobytes(), entry["size"])
            for index, entry in enumerate(manifest.get("photos", ()))
        )
        kept = {
            int(number): _kept(entry, _shapes(f"kept-{number}", manifest[f"kept-{number}"], arrays))
            for number, entry in manifest.get("kept", {}).items()
        }
        (asked,) = _assembly(manifest["runners_up_of"]).placements if "runners_up_of" in manifest else (None,)
        settings, setup = Settings(**manifest["settings"]), Setup(**manifest.get("setup", {}))
        return Job(targets, parts, settings, photos, setup, kept, asked)
    except FileNotFoundError as error:
        raise InputError(f"{folder}: not a job folder, it has no {Path(error.filename).name}") from error
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{folder}: the job cannot be read ({error})") from error


def _assembly(entry: dict) -> Assembly:
    return Assembly.from_json(json.dumps(entry))


def _kept(entry: dict, shapes: tuple[Shape, ...]) -> Kept:
    assembly = _assembly(entry["assembly"])
    return Kept(assembly.placements, tuple(zip(shapes, entry["reaches"], strict=True)), assembly.units)


def _read_arrays(archive: zipfile.ZipFile) -> dict[str, dict[str, Any]]:
    """By shape and field. np.load searches a list for each name, which is slow for thousands of shapes."""
    arrays: dict[str, dict[str, Any]] = {}
    for entry in archive.infolist():
        shape, _, name = entry.filename.removesuffix(".npy").rpartition(".")
        with archive.open(entry) as file:
            arrays.setdefault(shape, {})[name] = np.lib.format.read_array(file, allow_pickle=False)
    return arrays


def _shapes(role: str, entries: list[dict], arrays: dict[str, dict[str, Any]]) -> tuple[Shape, ...]:
    return tuple(
        Shape(
            entry["name"], up=entry["up"], materials=entry.get("materials", ()), **arrays[f"{role}.{index}"]
        )
        for index, entry in enumerate(entries)
    )


def result_path(folder: Path, target: int) -> Path:
    return folder / f"result-{target}.json"


def lifted_path(folder: Path, target: int) -> Path:
    return folder / f"lifted-{target}.npz"


def _remainder_path(folder: Path, target: int) -> Path:
    return folder / f"remainder-{target}.npy"


def _failure_path(folder: Path, target: int) -> Path:
    return folder / f"failure-{target}.txt"


def write_result(folder: Path, target: int, assembly: Assembly) -> None:
    """The JSON appears last, and whole or not at all."""
    _forget(folder, target)
    if len(assembly.remainder):
        np.save(_remainder_path(folder, target), assembly.remainder.astype(np.int64), allow_pickle=False)
    path = result_path(folder, target)
    partial = path.with_suffix(".partial")
    partial.write_text(assembly.to_json(), encoding="utf-8")
    partial.replace(path)


def read_result(folder: Path, target: int) -> Assembly:
    assembly = Assembly.from_json(result_path(folder, target).read_text(encoding="utf-8"))
    path = _remainder_path(folder, target)
    return replace(assembly, remainder=np.load(path, allow_pickle=False)) if path.exists() else assembly


def write_lifted(folder: Path, target: int, shape: Shape) -> None:
    """The mesh of a photo, with Z up like the add-on's other shapes."""
    partial = folder / "lifted.partial.npz"
    np.savez(partial, vertices=shape.vertices, faces=shape.faces)
    partial.replace(lifted_path(folder, target))


def read_lifted(folder: Path, target: int, name: str) -> Shape:
    with np.load(lifted_path(folder, target), allow_pickle=False) as arrays:
        return Shape(name, arrays["vertices"], arrays["faces"])


def write_failure(folder: Path, target: int, reason: str) -> None:
    _forget(folder, target)
    _failure_path(folder, target).write_text(reason, encoding="utf-8")


def read_failure(folder: Path, target: int) -> str:
    """Why this target has no result; empty if it has not failed."""
    path = _failure_path(folder, target)
    return path.read_text(encoding="utf-8") if path.exists() else ""


def _forget(folder: Path, target: int) -> None:
    """A replay finds the files of the run before."""
    for path in (result_path, _remainder_path, _failure_path):
        path(folder, target).unlink(missing_ok=True)


def latest_event(folder: Path) -> Event | None:
    """The last whole line that the worker has written; None if it has not taken up the job."""
    if not (folder / EVENTS).exists():
        return None
    with (folder / EVENTS).open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL))
        lines = file.read().rsplit(b"\n", 2)[:-1]
        if len(lines) < 2:  # the only one may have begun before the tail
            file.seek(0)
            lines = file.read().rsplit(b"\n", 2)[:-1]
    return Event(**json.loads(lines[-1])) if lines else None
