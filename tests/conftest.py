"""Services to test against: embedded, and on real Redis and PostgreSQL with two workers."""

import os
import threading
from contextlib import ExitStack, closing, contextmanager

import httpx
import pytest
from hypothesis import settings as hypothesis_settings

from tests.servers import MissingProgram, PostgresServer, RedisServer
from truetaste.settings import Settings
from truetaste_app import server
from truetaste_app.api import create_app
from truetaste_app.service.service import open_service
from truetaste_workers.stores import open_database, open_live
from truetaste_workers.warm_up import warm_up
from truetaste_workers.worker import following, working

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("TRUETASTE_")]:
    if name != "TRUETASTE_PUBLIC_DATA":
        del os.environ[name]  # never test against a developer's own database


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Compile the kernels once, rather than in each worker."""
    warm_up()


def skip_for_lack_of(program):
    """CI installs every program, so there a missing one is a failure."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(str(program))


def start_or_skip(server_class):
    try:
        return closing(server_class())
    except MissingProgram as missing:
        skip_for_lack_of(missing)


@pytest.fixture(scope="session")
def postgres():
    with start_or_skip(PostgresServer) as running:
        yield running


@pytest.fixture
def redis_server():
    with start_or_skip(RedisServer) as running:
        yield running
        endless = [key for key in running.client.scan_iter() if running.client.ttl(key) == -1]
        assert not endless, "every key must expire"


@pytest.fixture
def cluster(postgres, redis_server):
    """The settings that name a cluster's empty stores."""
    return {"database_url": postgres.new_database(), "redis_url": redis_server.url}


@pytest.fixture(params=["embedded", "cluster"])
def stores(request, tmp_path):
    """The settings that name empty stores, in each mode."""
    if request.param == "embedded":
        return {"data_dir": tmp_path / "data"}
    return request.getfixturevalue("cluster")


@contextmanager
def running_worker(settings):
    with (
        open_database(settings) as database,
        open_live(settings, database) as live,
        following(settings, database, live) as model_cache,
        working(settings, database, live, model_cache),
    ):
        yield


@contextmanager
def running_api(workers=2, application=create_app, **options):
    """An HTTP client of a real server in this process; `client.service` is the service behind it.

    Automatic refits are off unless asked for, so that a test decides when the model changes.
    """
    settings = Settings(**{"auto_refit": False} | options)
    with ExitStack() as stack:
        listener = stack.enter_context(server.claim_address(settings, "127.0.0.1", 0))
        service = stack.enter_context(open_service(settings))
        for _ in range(workers if settings.redis_url else 0):
            stack.enter_context(running_worker(settings))
        uvicorn = server.create_server(application(service))
        listener.listen()
        thread = threading.Thread(target=uvicorn.run, args=([listener],))
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, uvicorn, "should_exit", True)
        client = stack.enter_context(
            httpx.Client(base_url=server.address_of(listener), timeout=120)
        )
        client.service = service
        yield client


@pytest.fixture
def api(stores):
    with running_api(**stores) as client:
        yield client


@pytest.fixture
def embedded_api(tmp_path):
    """For behaviour that the stores have no part in."""
    with running_api(data_dir=tmp_path / "data") as client:
        yield client
