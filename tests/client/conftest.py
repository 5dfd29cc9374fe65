import asyncio
import inspect
from contextlib import ExitStack

import pytest

from truetaste import AsyncClient, Client


class Awaited:
    """An AsyncClient called as a Client is, so that one test serves both."""

    def __init__(self, client, runner):
        self._client, self._runner = client, runner

    def __getattr__(self, name):
        async def finish(result):
            return [row async for row in result] if inspect.isasyncgen(result) else await result

        method = getattr(self._client, name)
        return lambda *args, **kwargs: self._runner.run(finish(method(*args, **kwargs)))


@pytest.fixture(params=["blocking", "async"])
def connect(request):
    with ExitStack() as stack:

        def connected(url, *key, **options):
            if request.param == "blocking":
                return stack.enter_context(Client(str(url), *key, **options))
            runner = stack.enter_context(asyncio.Runner())
            client = Awaited(AsyncClient(str(url), *key, **options), runner)
            stack.callback(client.aclose)
            return client

        yield connected


@pytest.fixture
def client(connect, embedded_api):
    return connect(embedded_api.base_url)
