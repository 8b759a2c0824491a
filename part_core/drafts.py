"""Files that appear whole or not at all: each is written as a hidden draft, and then renamed."""

import os
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

DRAFT = ".part-core-{}.tmp"
ABANDONED_SECONDS = 600  # since a draft was last written to; its process must have been killed


def write_together(files: Mapping[Path, bytes], durable: bool = True) -> None:
    """No file changes until all are on the disk. They then take their names in this order.

    `durable` files also survive a power cut, which takes time.
    """
    drafts = {path: path.with_name(DRAFT.format(uuid.uuid4().hex)) for path in files}
    try:
        for path, draft in drafts.items():
            with draft.open("xb") as file:
                file.write(files[path])
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def sweep(folder: Path) -> None:
    """Remove the drafts that killed processes have left here."""
    for draft in folder.glob(DRAFT.format("*")):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > ABANDONED_SECONDS:
                draft.unlink()
