"""Files that appear whole or not at all: each is written as a hidden temporary file, and then renamed."""

import os
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

TEMPORARY = ".part-core-{}.tmp"
ABANDONED_SECONDS = 600  # since a temporary file was last written to; its process must have been killed


def write_together(files: Mapping[Path, bytes], durable: bool = True) -> None:
    """No file changes until all are on the disk. They then take their names in this order.

    `durable` files also survive a power cut, which takes time.
    """
    temporaries = {path: path.with_name(TEMPORARY.format(uuid.uuid4().hex)) for path in files}
    try:
        for path, temporary in temporaries.items():
            with temporary.open("xb") as file:
                file.write(files[path])
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
        for path, temporary in temporaries.items():
            temporary.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        for temporary in temporaries.values():
            with suppress(OSError):
                temporary.unlink()


def sweep(folder: Path) -> None:
    """Remove the temporary files that killed processes have left here."""
    for temporary in folder.glob(TEMPORARY.format("*")):
        with suppress(OSError):
            if time.time() - temporary.stat().st_mtime > ABANDONED_SECONDS:
                temporary.unlink()


def write_files(files: Mapping[Path, bytes]) -> None:
    """`write_together`, for users' folders, which nothing else would sweep."""
    for path in files:
        _sweep_once(path.parent.absolute())
    write_together(files)


_sweep_once = cache(sweep)  # a batch writes thousands of files into one folder
