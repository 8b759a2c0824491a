"""The modules of part_core that need only numpy.

build_addon.py copies them into this package, so that Blender loads no torch and `sys.path` stays as it is.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from part_core import presets, protocol
    from part_core.assembly import SURE, Assembly, Placement
    from part_core.errors import InputError
    from part_core.formats.tables import parts_list
    from part_core.photo.inputs import REMOVER_TERMS, SHAPE_TERMS, Photo, Setup, read_photo
    from part_core.settings import MAX_STOCK, Settings, from_file
    from part_core.shape import Shape
    from part_core.storage import ledger
else:
    from . import presets, protocol
    from .assembly import SURE, Assembly, Placement
    from .errors import InputError
    from .formats.tables import parts_list
    from .photo.inputs import REMOVER_TERMS, SHAPE_TERMS, Photo, Setup, read_photo
    from .settings import MAX_STOCK, Settings, from_file
    from .shape import Shape
    from .storage import ledger

__all__ = [
    "MAX_STOCK",
    "REMOVER_TERMS",
    "SHAPE_TERMS",
    "SURE",
    "Assembly",
    "InputError",
    "Photo",
    "Placement",
    "Settings",
    "Setup",
    "Shape",
    "from_file",
    "ledger",
    "parts_list",
    "presets",
    "protocol",
    "read_photo",
]
