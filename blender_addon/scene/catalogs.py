"""A catalog of the Asset Browser as a library: a collection that its assets are linked into."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
from bpy.types import ID, Collection, Context, Object

from ..core import InputError
from . import records

CURRENT_FILE = "Current File"
DEFINITIONS = "blender_assets.cats.txt"
MARK = "part_catalog"  # on such a collection, and on the Empties that stand for collection assets in it


@dataclass(frozen=True)
class Catalog:
    library: str
    path: str
    ids: frozenset[str]  # its own and those of the catalogs within it
    folder: Path | None  # None for the current file

    @property
    def name(self) -> str:
        return f"{self.library}: {self.path}"


def available(context: Context) -> list[Catalog]:
    folders = {
        library.name: Path(bpy.path.abspath(library.path))
        for library in context.preferences.filepaths.asset_libraries
        if library.path
    }
    found = _catalogs(CURRENT_FILE, _paths_in_use(list(folders.values())), None)
    for name, folder in folders.items():
        found += _catalogs(name, _defined(folder), folder)
    return found


def gather(catalog: Catalog) -> tuple[Collection, list[str]]:
    """Its collection, brought up to date, and warnings. Raises InputError if it has no parts."""
    assets: list[Any] = []
    warnings = []
    for path in sorted(catalog.folder.rglob("*.blend")) if catalog.folder else [Path(bpy.data.filepath)]:
        if not catalog.folder or (bpy.data.filepath and path.resolve() == Path(bpy.data.filepath).resolve()):
            assets += [asset for asset in _local_assets() if asset.asset_data.catalog_id in catalog.ids]
            continue
        try:
            assets += _linked(path, catalog.ids)
        except OSError:
            warnings.append(f"{path}: Blender cannot read it, so it is left out")
    if not assets:
        raise InputError(f"{catalog.name}: the catalog has no objects or collections")
    collection = next(
        (c for c in bpy.data.collections if c.get(MARK) == catalog.name and not c.library), None
    )
    if collection is None:
        collection = bpy.data.collections.new(catalog.path.rpartition("/")[2])
        collection[MARK], collection[records.VERSION] = catalog.name, records.FORMAT
    stand_ins = {obj.instance_collection: obj for obj in collection.objects if records.has(obj, MARK)}
    wanted = {
        asset if isinstance(asset, Object) else stand_ins.get(asset) or _stand_in(asset) for asset in assets
    }
    present = set(collection.objects)
    for obj in wanted - present:
        collection.objects.link(obj)
    for obj in present - wanted:
        if obj.users > 1 or obj.library or records.has(obj, MARK):  # else the artist's object would be lost
            collection.objects.unlink(obj)
    return collection, warnings


def _stand_in(asset: Any) -> Object:
    empty = bpy.data.objects.new(asset.name, None)
    empty.instance_type, empty.instance_collection, empty[MARK] = "COLLECTION", asset, True
    return empty


def _local_assets() -> list[ID]:
    return [
        block
        for block in (*bpy.data.objects, *bpy.data.collections)
        if block.asset_data and not block.library
    ]


def _linked(path: Path, ids: frozenset[str]) -> list[ID]:
    """Only a loaded asset tells its catalog, so all are linked and the others dropped again.

    `bpy.data.temp_data` would spare the open file that, but it corrupts memory in Blender 4.5.
    """
    data: Any = bpy.data
    before = set(data.user_map())
    with data.libraries.load(str(path), link=True, assets_only=True, relative=bool(data.filepath)) as (
        offered,
        linked,
    ):
        linked.objects, linked.collections = list(offered.objects), list(offered.collections)
    assets = [block for block in (*linked.objects, *linked.collections) if block and block.asset_data]
    wanted = [asset for asset in assets if asset.asset_data.catalog_id in ids]
    users = data.user_map()
    spare = users.keys() - before - set(wanted) - set(data.libraries)
    while needed := {block for block in spare if users[block] - spare}:
        spare -= needed
    in_use = {block.library for block in users.keys() - spare}
    # A shape key goes with its mesh.
    data.batch_remove([block for block in spare if not isinstance(block, bpy.types.Key)])
    data.batch_remove(list(set(data.libraries) - before - in_use))
    return wanted


def _defined(folder: Path) -> dict[str, str]:
    """Each catalog's path by its id."""
    with contextlib.suppress(OSError):
        lines = (folder / DEFINITIONS).read_text(encoding="utf-8", errors="replace").splitlines()
        rows = (line.strip().split(":") for line in lines if not line.startswith("#"))
        return {row[0].lower(): row[1] for row in rows if len(row) > 1}
    return {}


def _paths_in_use(folders: list[Path]) -> dict[str, str]:
    """This file's catalogs are defined by the library that it lies in, or beside it, or not saved yet."""
    file = Path(bpy.data.filepath)
    homes = [folder for folder in folders if file.is_relative_to(folder)] + [file.parent]
    defined = _defined(homes[0]) if bpy.data.filepath else {}
    named = {asset.asset_data.catalog_id: asset.asset_data.catalog_simple_name for asset in _local_assets()}
    return {key: defined.get(key) or name or "Unassigned" for key, name in named.items()}


def _catalogs(library: str, paths: dict[str, str], folder: Path | None) -> list[Catalog]:
    within: dict[str, set[str]] = {}
    for key, path in paths.items():
        levels = path.split("/")
        for depth in range(len(levels)):
            within.setdefault("/".join(levels[: depth + 1]), set()).add(key)
    return [Catalog(library, path, frozenset(ids), folder) for path, ids in sorted(within.items())]
