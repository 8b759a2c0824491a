"""The Python entry point. Heavy imports wait for the first call, so that `import part_core` is quick."""

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING

from part_core.assembly import Assembly
from part_core.progress import Progress, silent
from part_core.settings import Settings
from part_core.shape import Shape

if TYPE_CHECKING:
    from part_core.library import Library

_DEFAULTS = Settings()


def assemble(
    target: str | PathLike[str] | Shape,
    library: "str | PathLike[str] | Sequence[Shape] | Library",
    settings: Settings = _DEFAULTS,
    progress: Progress = silent,
) -> Assembly:
    """Rebuild `target` from the parts of `library`. Raises InputError for input that cannot be used."""
    from part_core import pipeline
    from part_core.formats.read import read_parts, read_shape
    from part_core.library import Library

    if not isinstance(target, Shape):
        target = read_shape(target)
    if isinstance(library, str | PathLike):
        library = read_parts(library)
    if not isinstance(library, Library):
        library = Library.index(library, progress)
    return pipeline.assemble(target, library, settings, progress)
