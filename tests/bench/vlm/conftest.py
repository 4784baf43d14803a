import pytest

from tests.bench.vlm.stand_ins import write_datasets


@pytest.fixture(scope="session")
def painted(tmp_path_factory):
    return write_datasets(tmp_path_factory.mktemp("painted"))
