"""What a lift starts from, and the terms of its models. The add-on uses this module too."""

from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import InputError
from ..settings import Settings

SUFFIXES = (".png", ".jpg", ".jpeg")
PYTHON_VARIABLE = "PART_CORE_PHOTO_PYTHON"
WEIGHTS_VARIABLE = "PART_CORE_PHOTO_WEIGHTS"
SHAPE_TERMS = (
    "Hunyuan3D 2.0 (tencent/Hunyuan3D-2, 4.9 GB) is under the Tencent Hunyuan 3D 2.0 Community License, "
    "which allows no use of the model or its output in the European Union, the United Kingdom or "
    "South Korea, and has further conditions."
)
REMOVER_TERMS = "The background remover U-2-Net (176 MB) is under the Apache License 2.0."


@dataclass(frozen=True)
class Photo:
    name: str
    data: bytes  # a PNG or JPEG file
    size: float = 2.0  # the side of the cube in which the mesh lies; the model's own is 2


@dataclass(frozen=True)
class Setup:
    """Where the lift is on this machine. The environment variables stand in for what is empty."""

    python: str = ""  # the interpreter of an environment that has hy3dgen
    weights: str = ""  # the folder that holds the models, or is to hold them
    may_download: bool = False  # the user's consent to the terms and to the download


def for_lifted(settings: Settings) -> Settings:
    """A lifted mesh has no units, and knows its up axis."""
    return replace(settings, fit_units=True, up="auto")


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def read_photo(path: Path) -> Photo:
    try:
        return Photo(str(path), path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
