import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.servers"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The language model's first set-up takes minutes, so one process starts on it at once."""
    items.sort(key=lambda item: item.path.name != "test_real_models.py")


@pytest.fixture(scope="session")
def data():
    """The folder of real surgical datasets. CI may not skip the tests that need it."""
    folder = os.environ.get("SURGEYE_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        reason = "SURGEYE_TEST_DATA does not name a folder of surgical datasets"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    return Path(folder).resolve()


@pytest.fixture
def store(tmp_path):
    from tests.cases import open_store

    store = open_store(tmp_path)
    yield store
    store.close()
