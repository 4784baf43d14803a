import pytest

from tests.cases import add_case, open_store


@pytest.fixture(scope="session")
def operation(tmp_path_factory):
    store = open_store(tmp_path_factory.mktemp("operation"))
    yield add_case(store)
    store.close()
