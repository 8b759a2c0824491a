import pytest

from part_core.storage import kernel_cache


def pytest_addoption(parser):
    parser.addoption("--online", action="store_true", help="also run the tests that download gigabytes")


def pytest_runtest_setup(item):
    if item.get_closest_marker("online") and not item.config.getoption("online"):
        pytest.skip("needs --online, as in dev.py test --full")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PART_CORE_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("NUMBA_CACHE_DIR", str(kernel_cache.folder()))  # so that the add-on's worker shares it
        yield
