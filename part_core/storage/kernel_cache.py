"""Compiled code on disk, under a hash of the source that went into it.

numba's own cache goes by a kernel's file alone, so it misses a change to what the kernel inlines. It also
compiles again in every install, and fails on a damaged entry or a folder that cannot be written.
"""

import hashlib
import os
import pickle
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import caching, serialize

from part_core.storage.store import Store

LIMIT = 250 * 10**6  # bytes; the kernels of one version take about a tenth
_ROOT = Path(__file__).parents[1]
_IMPORT = re.compile(
    rb"from part_core\.(exact|geometry|kernels)(?:\.(\w+))? import (.*)"
)  # all that kernels use


def folder() -> Path:
    return Path(
        os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("part-core", False) / "kernels"
    )


@cache
def _imports(path: Path) -> tuple[bytes, list[Path]]:
    source = path.read_bytes()
    found = [
        _ROOT / package.decode() / f"{name.decode()}.py"
        for package, module, names in _IMPORT.findall(source)
        for name in ([module] if module else re.findall(rb"\w+", names))
    ]
    return hashlib.sha256(source).digest(), [
        path for path in found if path.is_file() and path != Path(__file__)
    ]


@cache
def _digest(path: Path) -> str:
    paths = [path]
    for each in paths:
        paths += [other for other in dict.fromkeys(_imports(each)[1]) if other not in paths]
    return hashlib.sha256(b"".join(_imports(each)[0] for each in paths)).hexdigest()


class _Files:
    """One entry for each signature."""

    def __init__(self, function: Callable) -> None:
        self._name, self._source = function.__qualname__, Path(function.__code__.co_filename)

    def _facts(self, key: Any) -> str:
        return repr((_digest(self._source), self._name, str(key[0]), key[1], numba.__version__, sys.version))

    def load(self, key: Any) -> Any:
        data = Store(folder(), LIMIT).load(self._facts(key))
        return None if data is None else pickle.loads(data)

    def save(self, key: Any, code: Any) -> None:
        Store(folder(), LIMIT).save(self._facts(key), serialize.dumps(code))


class KernelCache(caching.FunctionCache):
    """Keeps numba's way of reducing and rebuilding compiled code, and none of its files."""

    def __init__(self, function: Callable) -> None:
        self._name, self._py_func, self._cache_file = repr(function), function, _Files(function)
        self._impl = caching.CompileResultCacheImpl.__new__(caching.CompileResultCacheImpl)
        self._cache_path = str(folder())
        self.enable()

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # noqa: BLE001 - an entry that cannot be rebuilt is compiled again, and replaced
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        self._cache_file.save(self._index_key(signature, result.codegen), self._impl.reduce(result))
