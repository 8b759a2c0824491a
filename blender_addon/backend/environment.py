"""Which Python runs the worker, and how it is started."""

import os
import shutil
from pathlib import Path

from ..core import InputError
from .installer.home import BUNDLE

VARIABLE = "PART_CORE_PYTHON"
_START = "import sys; sys.path.insert(0, sys.argv[1]); from part_core.worker import main; main()"


def chosen_interpreter(preference: str) -> str:
    return os.environ.get(VARIABLE) or preference


def find_interpreter(preference: str) -> Path:
    """Links are not followed: a virtual environment's Python is a link to one without its packages."""
    chosen = chosen_interpreter(preference)
    if not chosen:
        raise InputError(
            "No Python for the worker: press Install Backend or Repair in the add-on's preferences, "
            f"run `blender --command assemble_backend install`, or set {VARIABLE}"
        )
    found = shutil.which(Path(chosen).expanduser())
    if found is None:
        raise InputError(f"{chosen}: the worker's Python does not exist or is not a program")
    return Path(found).absolute()


def worker_command(interpreter: Path) -> list[str]:
    """Isolated (-I), so that Blender's or a studio's PYTHONPATH and PYTHONHOME do not reach the worker."""
    return [str(interpreter), "-I", "-u", "-X", "utf8", "-X", "faulthandler", "-c", _START, str(BUNDLE)]


def worker_variables(user_folder: Path) -> dict[str, str]:
    """Caches go under the extension's user folder, unless the user has placed them."""
    kernels = user_folder / "kernels"
    return {"NUMBA_CACHE_DIR": str(kernels), "PART_CORE_CACHE": str(user_folder / "indexes"), **os.environ}
