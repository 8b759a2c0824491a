"""The Python entry point. Heavy imports wait for the first call, so that `import part_core` is quick."""

from collections.abc import Sequence
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from part_core.assembly import Assembly
from part_core.photo.inputs import Setup, for_lifted, is_photo, read_photo
from part_core.progress import Progress, silent, within
from part_core.settings import Settings
from part_core.shape import Shape

if TYPE_CHECKING:
    from part_core.library import Library

_DEFAULTS, _FROM_ENVIRONMENT = Settings(), Setup()
LIFT_SHARE = 0.5  # of the progress bar


def lift(
    photo: str | PathLike[str],
    setup: Setup = _FROM_ENVIRONMENT,
    settings: Settings = _DEFAULTS,
    progress: Progress = silent,
) -> Shape:
    """The mesh that Hunyuan3D makes of a PNG or JPEG file. It has no units: assemble it with `fit_units`."""
    from part_core.photo.lifter import Lifter

    with closing(Lifter(setup, settings)) as lifter:
        return lifter.lift(read_photo(Path(photo)), progress)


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

    if not isinstance(target, Shape) and is_photo(Path(target)):
        target = lift(target, settings=settings, progress=within(progress, 0, LIFT_SHARE))
        settings, progress = for_lifted(settings), within(progress, LIFT_SHARE, 1 - LIFT_SHARE)
    if not isinstance(target, Shape):
        target = read_shape(target)
    if isinstance(library, str | PathLike):
        library = read_parts(library)
    if not isinstance(library, Library):
        library = Library.index(library, progress)
    return pipeline.assemble(target, library, settings, progress)
