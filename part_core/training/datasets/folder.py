"""A folder of assemblies, each a file of several objects or a `NAME.parts` folder of one file a part."""

from pathlib import Path

from part_core.errors import InputError
from part_core.formats.folders import mesh_files
from part_core.formats.kinds import FORMATS
from part_core.formats.read import read_objects, read_parts
from part_core.training.datasets.dataset import Dataset, Split, in_hashed_split
from part_core.training.datasets.files import require_folder
from part_core.training.datasets.merge import merged
from part_core.training.truth import Truth

PARTS_SUFFIX = ".parts"


def open_folder(root: Path, split: Split) -> Dataset[tuple[str, Path]]:
    require_folder(root)
    assemblies = {}
    for name, file in mesh_files(root).items():
        owner, is_part, _ = name.partition(f"{PARTS_SUFFIX}/")
        assemblies[owner] = root / f"{owner}{PARTS_SUFFIX}" if is_part else file
    if not assemblies:
        raise InputError(f"{root}: no assemblies, it holds no {', '.join(FORMATS)} file")
    return Dataset([(name, path) for name, path in assemblies.items() if in_hashed_split(name, split)], _read)


def _read(key: tuple[str, Path]) -> Truth:
    name, path = key
    placed = read_parts(path) if path.is_dir() else read_objects(path)
    if len(placed) < 2:
        raise InputError(
            f"{path}: an assembly needs two meshes or more, and this has {len(placed)}; "
            f"a folder of one file a part is named NAME{PARTS_SUFFIX}"
        )
    return merged(name, placed, path)
