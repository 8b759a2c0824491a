"""A folder of assemblies, each a file of several objects or a `NAME.parts` folder of one file a part."""

from pathlib import Path

from part_core.errors import InputError
from part_core.formats.read import FORMATS, mesh_files, read_objects, read_parts
from part_core.training.datasets.dataset import Dataset, Split, in_hashed_split
from part_core.training.datasets.merge import merged
from part_core.training.truth import Truth

PARTS_SUFFIX = ".parts"


def open_folder(root: Path, split: Split) -> Dataset[tuple[str, Path]]:
    if not root.is_dir():
        raise InputError(f"{root}: {'not a folder' if root.exists() else 'no such folder'}")
    assemblies = {}
    for name, file in mesh_files(root).items():
        owner, is_part, _ = name.partition(f"{PARTS_SUFFIX}/")
        assemblies[owner] = root / f"{owner}{PARTS_SUFFIX}" if is_part else file
    if not assemblies:
        raise InputError(f"{root}: no assemblies, it holds no {', '.join(FORMATS)} file")
    return Dataset([(name, path) for name, path in assemblies.items() if in_hashed_split(name, split)], _read)


def _read(key: tuple[str, Path]) -> Truth:
    name, path = key
    return merged(name, read_parts(path) if path.is_dir() else read_objects(path), path)
