"""Which version of part-core is running, for whatever is kept on disk and depends on its code."""

import hashlib
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel has the folder inside the package; a checkout and the add-on's zip have it alongside.
WEIGHTS = (PACKAGE if (PACKAGE / "weights").is_dir() else PACKAGE.parent) / "weights" / "part.safetensors"


@cache
def digest(package: Path = PACKAGE) -> str:
    """Of the name and the text of every module, wherever the package is installed."""
    whole = hashlib.sha256()
    for name in sorted(path.relative_to(package).as_posix() for path in package.rglob("*.py")):
        whole.update(name.encode() + hashlib.sha256((package / name).read_bytes()).digest())
    return whole.hexdigest()
