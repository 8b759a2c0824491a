"""What the preferences say of the backend."""

from pathlib import Path
from typing import Any

import bpy

from ..core import Setup
from . import environment
from .installer.home import Home, python_of
from .installer.messages import Order

PACKAGE = str(__package__).rpartition(".")[0]  # the add-on's


def of(context: bpy.types.Context) -> Any:
    return context.preferences.addons[PACKAGE].preferences


def existing_python(context: bpy.types.Context) -> str:
    """The file browser may have stored the path relative to the .blend."""
    return environment.chosen_interpreter(bpy.path.abspath(of(context).python))


def python(context: bpy.types.Context) -> str:
    """An existing Python if one is chosen, otherwise the backend's if that is ready, otherwise nothing."""
    return existing_python(context) or ("" if home().fault() else str(python_of(home().environment)))


def install_order(context: bpy.types.Context, action: str) -> Order:
    stored = of(context)
    wheels = stored.wheels and str(Path(bpy.path.abspath(stored.wheels)).expanduser().absolute())
    return Order(action, stored.torch, wheels, bpy.app.online_access)


def photo_setup(context: bpy.types.Context) -> Setup:
    stored = of(context)
    interpreter, weights = map(bpy.path.abspath, (stored.photo_python, stored.photo_weights))
    return Setup(interpreter, weights, stored.photo_download and bpy.app.online_access)


def user_folder() -> Path:
    return Path(bpy.utils.extension_path_user(PACKAGE, create=True))


def home() -> Home:
    return Home(user_folder().absolute())
