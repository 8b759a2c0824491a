"""What a result was made from, so that a later run can tell whether it still stands."""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from part_core.batch import outputs
from part_core.batch.plan import Task
from part_core.formats.folders import library_files
from part_core.formats.read import side_files
from part_core.formats.remainder import link
from part_core.limits import excess
from part_core.settings import Settings
from part_core.storage import source
from part_core.storage.ledger import checksum


@dataclass(frozen=True)
class BatchSpec:
    """What the targets of a run share."""

    library: Path
    settings: Settings
    digest: str  # of the library, the settings, the weights and the code, wherever they lie
    device: str  # that of the settings, unless the batch has chosen for `auto`

    @classmethod
    def of(cls, library: Path, settings: Settings) -> "BatchSpec":
        parts = library_files(library) if library.is_dir() else {library.stem: library}
        sides = dict.fromkeys(side for file in parts.values() for side in side_files(file))
        weights = Path(settings.weights or source.WEIGHTS)
        made_from = [
            [(name, file.suffix, _content(file)) for name, file in parts.items()],
            [_content(file) for file in sides],
            asdict(settings) | {"weights": _content(weights) if settings.uses("learned") else None},
            source.digest(),
        ]
        return cls(library, settings, _digest(made_from), settings.device)


def fingerprint(spec: BatchSpec, task: Task) -> str:
    """Side files count with their place, since a remainder may link to them."""
    sides = [(link(file, task.result.parent), _content(file)) for file in side_files(task.target)]
    return _digest([spec.digest, task.target.suffix, task.lifted_from or _content(task.target), sides])


def is_finished(spec: BatchSpec, task: Task) -> bool:
    if outputs.is_interrupted(task):
        return False
    try:
        stored = json.loads(task.result.read_bytes())
        return stored["fingerprint"] == fingerprint(spec, task) and all(
            stored["files"][path.name] == _content(path) for path in task.extras
        )
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _content(path: Path) -> str | None:
    """None for a file that is missing, unreadable or too large: whatever needs it reports that."""
    try:
        if not path.is_file() or excess("bytes", path.stat().st_size):
            return None
        return checksum(path)
    except OSError:
        return None


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
