"""Text files in UTF-8, UTF-16 or UTF-32, with any line ending."""

import json
from pathlib import Path
from typing import TextIO


def open_text(path: Path) -> TextIO:
    """Bytes of another encoding are kept as escapes, so that a name can be written back as it came."""
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    return path.open(encoding=encoding, errors="surrogateescape")
