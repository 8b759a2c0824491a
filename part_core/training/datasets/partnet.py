"""One category of PartNet (Mo et al. 2019), cut and filtered as in section 4.1."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from part_core.errors import InputError
from part_core.formats.read import read_joined
from part_core.training.datasets.dataset import Dataset, Split
from part_core.training.datasets.files import reading, require_folder
from part_core.training.datasets.merge import merged
from part_core.training.truth import Truth

MIN_PARTS, MAX_PARTS = 2, 20
SHAPE_FOLDERS = ("data", "data_v0")  # as PartNet's README names it, and as its archive unpacks
LEVELS = (3, 2, 1)  # the finest first; few categories have all three


class _Part(NamedTuple):
    label: str
    files: tuple[str, ...]  # stems in objs/


class _Annotation(NamedTuple):
    name: str
    folder: Path
    parts: tuple[_Part, ...]


def open_partnet(root: Path, category: str, split: Split) -> Dataset[_Annotation]:
    """Reads the split's hierarchies, to count their parts, but no mesh."""
    stats = require_folder(require_folder(root) / "stats")
    identifiers = _identifiers(require_folder(stats / "train_val_test_split"), category, split)
    labels = _finest_labels(stats / "after_merging_label_ids", category)
    shapes = next((root / name for name in SHAPE_FOLDERS if (root / name).is_dir()), None)
    if shapes is None:
        raise InputError(f"{root}: PartNet's shapes are missing, expected in {' or '.join(SHAPE_FOLDERS)}")
    annotations = (_annotation(f"{category}/{name}", shapes / name, labels) for name in identifiers)
    return Dataset([each for each in annotations if MIN_PARTS <= len(each.parts) <= MAX_PARTS], _read)


def _identifiers(folder: Path, category: str, split: Split) -> list[str]:
    categories = sorted({file.name.partition(".")[0] for file in folder.glob("[!.]*.json")})
    if category not in categories:
        raise InputError(f"{folder}: no category {category!r}; it has {', '.join(categories) or 'none'}")
    identifiers = []
    for name in ("train", "val", "test") if split == "all" else (split,):
        path = folder / f"{category}.{name}.json"
        with reading(path, "PartNet split"):
            identifiers += [str(entry["anno_id"]) for entry in json.loads(path.read_bytes())]
    return identifiers


def _finest_labels(folder: Path, category: str) -> set[str]:
    """Paths in the hierarchy, such as chair/chair_head/headrest."""
    for level in LEVELS:
        if (path := folder / f"{category}-level-{level}.txt").is_file():
            with reading(path, "list of PartNet labels"):
                return {line.split()[1] for line in path.read_text("utf-8").splitlines() if line.strip()}
    raise InputError(f"{folder}: it holds no {category}-level-N.txt")


def _annotation(name: str, folder: Path, labels: set[str]) -> _Annotation:
    path = folder / "result_after_merging.json"
    with reading(path, "PartNet hierarchy"):
        return _Annotation(name, folder, tuple(_cut(json.loads(path.read_bytes())[0], "", labels)))


def _cut(node: dict[str, Any], above: str, labels: set[str]) -> Iterator[_Part]:
    """The nodes of the level, and the leaves of branches that end before it."""
    label = above + node["name"]
    if node.get("children") and not (above and label in labels):
        for child in node["children"]:
            yield from _cut(child, f"{label}/", labels)
    elif node["objs"]:
        yield _Part(node["name"], tuple(node["objs"]))


def _read(annotation: _Annotation) -> Truth:
    placed = [
        read_joined([annotation.folder / "objs" / f"{stem}.obj" for stem in files], f"{label}.{number}")
        for number, (label, files) in enumerate(annotation.parts)
    ]
    return merged(annotation.name, placed, annotation.folder)
