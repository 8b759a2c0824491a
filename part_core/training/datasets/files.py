"""A dataset's folders and index files, with whatever is wrong with them as an InputError."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from part_core.errors import InputError


def require_folder(path: Path) -> Path:
    if not path.is_dir():
        raise InputError(f"{path}: {'not a folder' if path.exists() else 'no such folder'}")
    return path


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Around code that reads `path` and trusts it to be a `kind`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except KeyError as error:
        raise InputError(f"{path}: not a {kind}: {error} is missing") from error
    except (ValueError, IndexError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: not a {kind}: {error}") from error
