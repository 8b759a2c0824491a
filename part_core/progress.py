"""How long steps tell their caller where they are."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Takes a short label and the share done, 0 to 1. It may raise to stop the work."""


def silent(label: str, done: float) -> None:
    """The Progress of a caller that does not listen."""
