"""Rebuild a mesh or a point cloud from a library of parts."""

from .api import assemble
from .assembly import Assembly, Placement
from .errors import InputError
from .settings import Settings
from .shape import Shape

__all__ = ["Assembly", "InputError", "Placement", "Settings", "Shape", "assemble"]
