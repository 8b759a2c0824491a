"""A kit: its index, what is known of each part, and its stock."""

from part_core.library.index import Library

__all__ = ["Library"]
