import pytest

from part_core.geometry import kernel_cache


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PART_CORE_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("NUMBA_CACHE_DIR", str(kernel_cache.folder()))  # so that the add-on's worker shares it
        yield
