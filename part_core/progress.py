"""How long steps tell their caller where they are."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Takes a short label and the share done, 0 to 1. It may raise to stop the work."""


def silent(label: str, done: float) -> None:
    """The Progress of a caller that does not listen."""


def within(progress: Progress, start: float, share: float) -> Progress:
    """For a step that takes this `share` of the work."""
    return lambda label, done: progress(label, start + share * done)
