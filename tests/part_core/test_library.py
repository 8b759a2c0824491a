import numpy as np
import pytest
import trimesh

from part_core.errors import InputError
from part_core.library import Library
from part_core.shape import Shape


def box(name, extents):
    mesh = trimesh.creation.box(extents)
    return Shape(name, mesh.vertices, mesh.faces)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PART_CORE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_the_cache_goes_by_content_not_by_name(cache):
    Library.index([box("a", [1, 2, 3])])
    (entry,) = cache.rglob("*.entry")
    written = entry.stat().st_ino
    renamed, changed = Library.index([box("b", [1, 2, 3]), box("a", [1, 2, 4])]).parts
    assert entry.stat().st_ino == written
    assert len(list(cache.rglob("*.entry"))) == 2
    np.testing.assert_allclose([renamed.half, changed.half], [[1.5, 1, 0.5], [2, 1, 0.5]], atol=1e-3)


def test_a_damaged_or_unwritable_cache_changes_nothing(cache, monkeypatch):
    (first,) = Library.index([box("a", [1, 2, 3])]).parts
    (entry,) = cache.rglob("*.entry")
    entry.write_bytes(entry.read_bytes()[:500])
    np.testing.assert_array_equal(Library.index([box("a", [1, 2, 3])]).parts[0].samples, first.samples)
    monkeypatch.setenv("PART_CORE_CACHE", str(entry))  # a file, so that no folder can be made in it
    np.testing.assert_array_equal(Library.index([box("a", [1, 2, 3])]).parts[0].samples, first.samples)


def test_doubled_faces_count_once():
    single = box("a", [1, 2, 3])
    (part,) = Library.index(
        [Shape("a", single.vertices, np.vstack([single.faces, single.faces[:, ::-1]]))]
    ).parts
    assert part.area == pytest.approx(22)


@pytest.mark.parametrize(("names", "cause"), [([], "empty"), (["a", "a"], "a: 2 parts")])
def test_unusable_libraries_are_refused(names, cause):
    with pytest.raises(InputError, match=cause):
        Library.index([box(name, [1, 1, 1]) for name in names])
