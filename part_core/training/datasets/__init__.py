"""Assemblies on disk as sequences of `Truth`. docs/datasets.md describes the layouts."""

from collections.abc import Sequence
from pathlib import Path

from part_core.training.datasets.dataset import Split
from part_core.training.datasets.folder import open_folder
from part_core.training.truth import Truth

__all__ = ["Split", "open_dataset"]


def open_dataset(spec: str, split: Split) -> Sequence[Truth]:
    """One split of a folder of assemblies. Items are read on indexing. Raises InputError."""
    return open_folder(Path(spec).expanduser(), split)
