"""The modules of part_core that need only numpy.

build_addon.py copies them into this package, so that Blender loads no torch and `sys.path` stays as it is.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from part_core import protocol
    from part_core.assembly import Assembly, Placement
    from part_core.errors import InputError
    from part_core.settings import Settings, from_file
    from part_core.shape import Shape
else:
    from . import protocol
    from .assembly import Assembly, Placement
    from .errors import InputError
    from .settings import Settings, from_file
    from .shape import Shape

__all__ = ["Assembly", "InputError", "Placement", "Settings", "Shape", "from_file", "protocol"]
