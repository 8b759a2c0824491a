"""Rebuild a mesh or a point cloud from a library of parts."""

from part_core.api import assemble, lift
from part_core.assembly import Assembly, Placement
from part_core.errors import InputError
from part_core.settings import Settings
from part_core.shape import Shape

__all__ = ["Assembly", "InputError", "Placement", "Settings", "Shape", "assemble", "lift"]
