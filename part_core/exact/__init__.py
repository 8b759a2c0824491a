"""Exact copies of parts in a mesh. `solver` has the order of the steps."""

from part_core.exact.solver import Copies, propose, shrunk

__all__ = ["Copies", "propose", "shrunk"]
