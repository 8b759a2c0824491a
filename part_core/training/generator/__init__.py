"""Generated furniture and household objects for training, and variations of real assemblies."""

from .catalogue import generate
from .variation import vary

__all__ = ["generate", "vary"]
