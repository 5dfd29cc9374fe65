import pytest

from tests.record.processes import Process
from truetaste.settings import Settings
from truetaste_workers.stores import open_database


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'truetaste.db'}"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def processes(database_url):
    settings = Settings(database_url=database_url)
    with open_database(settings) as one, open_database(settings) as other:
        yield Process(one), Process(other)
