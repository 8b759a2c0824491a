"""A folder of cache entries with a size limit. Any fault only costs time, and processes need no lock."""

import hashlib
import os
import re
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from part_core.storage import atomic

SLACK = 1 / 16  # share of the limit that a process may write between two looks at the folder's size
_ENTRY = re.compile(r"[0-9a-f]{32}\.entry")  # nothing else is ever removed: the folder may be shared
_room: dict[Path, float] = {}  # bytes that this process may still write to each folder before it looks


@dataclass(frozen=True)
class Store:
    """An entry starts with a checksum of its key and its data. Its date is that of its last use."""

    folder: Path
    limit: int  # bytes

    def path(self, key: str) -> Path:
        return self.folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.entry"

    def load(self, key: str) -> bytes | None:
        path = self.path(key)
        try:
            with path.open("rb", buffering=0) as file:
                checksum, data = file.read(4), file.readall()
        except OSError:
            return None
        if checksum != _checksum(key, data):
            return None
        with suppress(OSError):
            os.utime(path)
        return data

    def save(self, key: str, data: bytes) -> None:
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            room = _room[self.folder] = _room.get(self.folder, 0) - len(data)
            if room < 0:
                _room[self.folder] = SLACK * self.limit
                self._shrink_to((1 - SLACK) * self.limit - len(data))
            if len(data) <= (1 - SLACK) * self.limit:
                atomic.write_together({self.path(key): _checksum(key, data) + data}, durable=False)

    def _shrink_to(self, size: float) -> None:
        """The least recently used entries go first. None goes for an entry that could never fit."""
        atomic.sweep(self.folder)
        entries = []
        for path in self.folder.iterdir():
            with suppress(OSError):  # another process may be shrinking it too
                if _ENTRY.fullmatch(path.name):
                    status = path.stat()
                    entries.append((status.st_mtime_ns, status.st_size, path))
        kept = 0
        for _, own, path in sorted(entries, reverse=True):
            if (kept := kept + own) > size >= 0:
                with suppress(OSError):
                    path.unlink()


def _checksum(key: str, data: bytes) -> bytes:
    return zlib.crc32(data, zlib.crc32(key.encode())).to_bytes(4)
