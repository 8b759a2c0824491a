"""Dressing a blockout with the walls and floors of a modular kit."""

from part_core.modular.dressing import dress

__all__ = ["dress"]
