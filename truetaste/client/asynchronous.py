"""The client for asyncio."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import httpx

from . import lists, operations
from . import users as user_operations
from .exchange import Exchange, Outcome, Plan, method_for
from .listing import Listing, Shape

P = ParamSpec("P")
T = TypeVar("T")


def _awaitable(
    operation: Callable[P, Plan[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._run(operation(*args, **kwargs))

    return method_for(operation, method)


def _streaming(
    operation: Callable[P, Listing[Shape]],
) -> Callable[Concatenate["AsyncClient", P], AsyncIterator[Shape]]:
    async def method(
        self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs
    ) -> AsyncIterator[Shape]:
        listing = operation(*args, **kwargs)
        while listing.has_more:
            for row in await self._run(listing.next_page()):
                yield row

    return method_for(operation, method)


class AsyncClient(Exchange):
    """`Client` for asyncio: await each method, and read listings with `async for`."""

    _connect = httpx.AsyncClient

    rate = _awaitable(operations.rate)
    add_event = _awaitable(operations.add_event)
    add_ratings = _awaitable(operations.add_ratings)
    add_events = _awaitable(operations.add_events)
    add_items = _awaitable(operations.add_items)
    recommend = _awaitable(lists.recommend)
    rank = _awaitable(lists.rank)
    similar = _awaitable(lists.similar)
    trending = _awaitable(lists.trending)
    latest = _awaitable(lists.latest)
    item = _awaitable(operations.item)
    user = _awaitable(user_operations.user)
    export_user = _awaitable(user_operations.export_user)
    update_user = _awaitable(user_operations.update_user)
    merge_user = _awaitable(user_operations.merge_user)
    item_ratings = _awaitable(operations.item_ratings)
    incident = _awaitable(operations.incident)
    delete_rating = _awaitable(operations.delete_rating)
    delete_event = _awaitable(operations.delete_event)
    delete_item = _awaitable(operations.delete_item)
    delete_user = _awaitable(user_operations.delete_user)
    give_verdict = _awaitable(operations.give_verdict)
    reopen_incident = _awaitable(operations.reopen_incident)
    regret = _awaitable(operations.regret)
    refit = _awaitable(operations.refit)
    status = _awaitable(operations.status)
    ready = _awaitable(operations.ready)
    ratings = _streaming(operations.ratings)
    events = _streaming(operations.events)
    items = _streaming(operations.items)
    users = _streaming(user_operations.users)
    incidents = _streaming(operations.incidents)

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _run(self, plan: Plan[T]) -> T:
        steps = self._steps(plan)
        outcome: Outcome = None
        while True:
            try:
                step = steps.send(outcome)
            except StopIteration as finished:
                return finished.value
            if isinstance(step, httpx.Request):
                try:
                    outcome = await self._http.send(step)
                except httpx.RequestError as error:
                    outcome = error
            else:
                await asyncio.sleep(step)
