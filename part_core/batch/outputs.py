"""A target's files. Only those of its own earlier result, unchanged since, are replaced or removed.

The result's JSON names its target, and holds its own checksum and those of the other files. While they take
their names one after another, a ledger beside it does.
"""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from part_core.assembly import Assembly
from part_core.batch.plan import Task
from part_core.errors import InputError
from part_core.formats.remainder import link
from part_core.storage.ledger import Ledger, checksum, foreign


def check(task: Task) -> None:
    """Raises InputError if the task would replace a file that is not its own."""
    ledger_of(task).require_replaceable(task.extras)


def ledger_of(task: Task) -> Ledger:
    """With the files of the earlier result. Raises InputError if that is changed, or another target's."""
    ledger = Ledger(task.result.parent, task.result.name)
    if task.result.is_symlink() or task.result.exists():
        stored = _earlier(task.result)
        if (target := stored.get("target")) and not _is_same(target, task):
            raise InputError(
                f"{task.target}: its result would replace {task.result}, which is that of {target['path']} "
                "from there; move it, or choose another --out"
            )
        ledger.enter(task.result, checksum(task.result))
        for name, digest in stored["files"].items():
            if digest:
                ledger.enter(ledger.folder / Path(name).name, digest)
    return ledger


def write(task: Task, assembly: Assembly, fingerprint: str, files: Mapping[Path, bytes]) -> None:
    """The JSON appears last. Afterwards, no file of an earlier result lies beside it."""
    ledger = ledger_of(task)  # again, since a batch may run for hours
    sums = {path.name: checksum(path) if path == task.lifted else None for path in task.extras}
    sums |= {path.name: hashlib.sha256(data).hexdigest() for path, data in files.items()}
    target = {"path": link(task.target, ledger.folder), "sha256": checksum(task.target)}
    result = json.loads(assembly.to_json()) | {"target": target, "fingerprint": fingerprint, "files": sums}
    ledger.write({**files, task.result: _sealed(result)})
    for path in (*task.obsolete, *(path for path in task.extras if not sums[path.name])):
        if ledger.owns(path):
            path.unlink()
    ledger.path.unlink()


def is_interrupted(task: Task) -> bool:
    return Ledger(task.result.parent, task.result.name).path.exists()


def _sealed(result: dict[str, Any]) -> bytes:
    content = {name: value for name, value in result.items() if name != "sha256"}
    return json.dumps(content | {"sha256": hashlib.sha256(json.dumps(content).encode()).hexdigest()}).encode()


def _earlier(path: Path) -> dict[str, Any]:
    """Raises InputError unless the file is a result as it was written. A first release's has no checksum."""
    data = path.read_bytes() if path.is_file() and not path.is_symlink() else b""
    with suppress(ValueError, TypeError, KeyError):
        stored = json.loads(data)
        is_sealed = "sha256" in stored or "target" in stored
        as_written = _sealed(stored) if is_sealed else json.dumps(stored).encode()
        if stored["fingerprint"] and data == as_written and isinstance(stored["files"], dict):
            return stored
    raise foreign(path, is_changed=b'"fingerprint"' in data)


def _is_same(recorded: dict[str, str], task: Task) -> bool:
    """A target may have been edited or moved, but not both."""
    if recorded["path"] == link(task.target, task.result.parent):
        return True
    return task.target.is_file() and recorded["sha256"] == checksum(task.target)
