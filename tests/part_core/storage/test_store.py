import errno
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from part_core import InputError
from part_core.storage import atomic, cache
from part_core.storage.store import Store

BUSY = """
import sys
from pathlib import Path
from part_core.storage.store import Store

store, found = Store(Path(sys.argv[1]), 200_000), 0
print(flush=True), input()
for turn in range(600):
    key = str(turn % 30)
    store.save(key, key.encode() * 5000)
    data = store.load(key)
    assert data in (None, key.encode() * 5000)
    found += data is not None
assert found > 300
"""


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path, 3500)


def test_the_least_recently_used_entry_goes_first_and_no_other_file(store, tmp_path):
    mine = tmp_path / "mine.entry"
    mine.write_bytes(bytes(9000))
    os.utime(mine, (0, 0))
    for age, key in enumerate("abc"):
        store.save(key, bytes(1000))
        os.utime(store.path(key), (age, age))
    store.load("a")
    store.save("d", bytes(1000))
    store.save("too large", bytes(4000))
    assert set(tmp_path.iterdir()) == {mine, *map(store.path, "acd")}


@pytest.mark.parametrize(
    "damage",
    [lambda own, _: b"", lambda own, _: own[:-1], lambda own, _: own[:-1] + b"@", lambda _, other: other],
    ids=["empty", "cut", "one byte", "another entry"],
)
def test_a_damaged_entry_is_computed_again_and_replaced(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("PART_CORE_CACHE", str(tmp_path))
    cache.cached("own", lambda: {"row": np.ones(9)})
    cache.cached("other", lambda: {"row": np.zeros(9)})
    own, other = map(cache.store().path, ("own", "other"))
    own.write_bytes(damage(own.read_bytes(), other.read_bytes()))
    assert cache.cached("own", lambda: {"row": np.full(9, 2)})["row"].tolist() == [2] * 9
    assert cache.cached("own", None)["row"].tolist() == [2] * 9


def test_a_read_only_cache_still_serves_what_it_has(store, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    store.save("a", b"kept")
    # Permissions would not stop a test that runs as root.
    for owner, name in ((os, "utime"), (Path, "unlink"), (atomic, "write_together")):
        monkeypatch.setattr(owner, name, refuse)
    store.save("b", bytes(3279))
    assert (store.load("a"), store.load("b")) == (b"kept", None)


def test_only_abandoned_temporaries_are_swept(store, tmp_path):
    old, live = (tmp_path / atomic.TEMPORARY.format(name) for name in ("old", "live"))
    old.touch(), live.touch(), os.utime(old, (0, 0))
    store.save("a", b"1")
    assert set(tmp_path.iterdir()) == {live, store.path("a")}


def test_two_processes_share_a_cache_that_is_too_small(tmp_path):
    command, pipes = (
        [sys.executable, "-c", BUSY, tmp_path],
        dict.fromkeys(("stdin", "stdout"), subprocess.PIPE),
    )
    with subprocess.Popen(command, **pipes) as first, subprocess.Popen(command, **pipes) as second:
        first.stdout.readline(), second.stdout.readline()
        for process in (first, second):
            process.stdin.write(b"\n"), process.stdin.flush()
        assert (first.wait(60), second.wait(60)) == (0, 0)
    assert {path.suffix for path in tmp_path.iterdir()} == {".entry"}
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 1.2 * 200_000


def test_the_limit_comes_from_the_environment(monkeypatch):
    monkeypatch.setenv("PART_CORE_CACHE_MB", "7")
    assert cache.store().limit == 7_000_000
    monkeypatch.setenv("PART_CORE_CACHE_MB", "7G")
    with pytest.raises(InputError, match="PART_CORE_CACHE_MB"):
        cache.store()
