"""Libraries that are not a collection of the open file."""

import bpy
import pytest

from tests.blender_addon.scenes import assert_same_surface, joined, reopen, rock, triangles

ROCKS, PEBBLES, TREES = (f"{digit * 8}-1111-4111-8111-111111111111" for digit in "abc")
CATALOGS = (
    f"# Catalogs\nVERSION 1\n\n{ROCKS}:Nature/Rocks:Rocks\n{PEBBLES}:Nature/Rocks/Small:S\n{TREES}:Trees:T\n"
)


def asset(block, catalog):
    block.asset_mark()
    block.asset_data.catalog_id = catalog
    return block


def write_and_forget(path, *blocks):
    bpy.data.libraries.write(str(path), set(blocks), fake_user=True)
    bpy.ops.wm.read_homefile(use_empty=True)


def assert_rebuilds(*seeds):
    sources = [rock("Source", seed=seed, location=(0, 0, 3 * seed)) for seed in seeds]
    bpy.context.view_layer.update()
    target = joined(*sources)
    bpy.ops.part.assemble(match="exact")
    result = list(bpy.data.collections["Target Assembly"].objects)
    assert_same_surface(result, triangles([target]))
    assert not any(obj.library or obj.asset_data or "part_remainder" in obj for obj in result)
    return result


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "Asset bibliothèque"
    (folder / "more").mkdir(parents=True)
    (folder / "blender_assets.cats.txt").write_text(CATALOGS)
    libraries = bpy.context.preferences.filepaths.asset_libraries
    library = libraries.new(name="Studio", directory=str(folder))
    yield folder
    libraries.remove(library)


def test_a_collection_linked_from_another_file_is_a_library(kit, tmp_path):
    rock("Rock", kit, seed=1).modifiers.new("Triangulate", "TRIANGULATE")
    write_and_forget(tmp_path / "kit é.blend", kit)
    with bpy.data.libraries.load(str(tmp_path / "kit é.blend"), link=True) as (_, linked):
        linked.collections = ["Kit"]
    bpy.context.scene.assemble_from_library.library = linked.collections[0]
    reopen(tmp_path / "scene.blend")
    result = assert_rebuilds(1)
    assert [(obj.data.library.name, len(obj.modifiers)) for obj in result] == [("kit é.blend", 1)] * 2

    (tmp_path / "kit é.blend").unlink()
    reopen(tmp_path / "scene.blend")
    with pytest.raises(RuntimeError, match=r"Kit: it is linked from .*kit é\.blend"):
        bpy.ops.part.assemble()


def test_a_catalog_on_disk_gives_its_objects_and_collections_and_those_of_the_catalogs_within(folder):
    write_and_forget(folder / "a.blend", asset(rock("Rock", seed=1), ROCKS), asset(rock("Oak"), TREES))
    pile = bpy.data.collections.new("Pile")
    rock("Pebble", pile, seed=2)
    write_and_forget(folder / "more" / "b.blend", asset(pile, PEBBLES))
    write_and_forget(folder / "trees.blend", asset(rock("Elm"), TREES))
    (folder / "broken.blend").write_text("not a blend")
    for _ in range(2):
        bpy.ops.part.use_catalog(catalog="Studio: Nature/Rocks")
    assert sorted(bpy.data.objects.keys()) == ["Pebble", "Pile", "Rock"]
    assert sorted(bpy.data.libraries.keys()) == ["a.blend", "b.blend"]
    assert sorted(bpy.data.meshes.keys()) == ["Pebble", "Rock"]
    assert not bpy.context.scene.objects
    reopen(folder.parent / "scene.blend")
    assert len(assert_rebuilds(1, 2)) == 4


def test_a_catalog_of_the_current_file_follows_its_assets(folder):
    for name, seed, catalog in (("Rock", 1, ROCKS), ("Oak", 2, TREES)):
        asset(rock(name, seed=seed), catalog)
    reopen(folder / "scene.blend")
    bpy.ops.part.use_catalog(catalog="Current File: Nature")
    library = bpy.context.scene.assemble_from_library.library
    assert library.objects.keys() == ["Rock"]
    assert {obj.data for obj in assert_rebuilds(1)} == {bpy.data.objects["Rock"].data}

    bpy.data.objects["Rock"].asset_data.catalog_id, bpy.data.objects["Oak"].asset_data.catalog_id = (
        TREES,
        ROCKS,
    )
    bpy.ops.part.use_catalog(catalog="Current File: Nature")
    assert library.objects.keys() == ["Oak"]
    with pytest.raises(RuntimeError, match="Small: the catalog has no objects"):
        bpy.ops.part.use_catalog(catalog="Studio: Nature/Rocks/Small")
