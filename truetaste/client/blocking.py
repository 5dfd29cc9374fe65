"""The client for ordinary code."""

import time
from collections.abc import Callable, Iterator
from typing import Concatenate, ParamSpec, Self, TypeVar

import httpx

from . import lists, operations
from . import users as user_operations
from .exchange import Exchange, Outcome, Plan, method_for
from .listing import Listing, Shape

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(operation: Callable[P, Plan[T]]) -> Callable[Concatenate["Client", P], T]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._run(operation(*args, **kwargs))

    return method_for(operation, method)


def _iterating(
    operation: Callable[P, Listing[Shape]],
) -> Callable[Concatenate["Client", P], Iterator[Shape]]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> Iterator[Shape]:
        listing = operation(*args, **kwargs)
        while listing.has_more:
            yield from self._run(listing.next_page())

    return method_for(operation, method)


class Client(Exchange):
    """A TrueTaste service. Keep one for the life of your program; threads may share it."""

    _connect = httpx.Client

    rate = _blocking(operations.rate)
    add_event = _blocking(operations.add_event)
    add_ratings = _blocking(operations.add_ratings)
    add_events = _blocking(operations.add_events)
    add_items = _blocking(operations.add_items)
    recommend = _blocking(lists.recommend)
    rank = _blocking(lists.rank)
    similar = _blocking(lists.similar)
    trending = _blocking(lists.trending)
    latest = _blocking(lists.latest)
    item = _blocking(operations.item)
    user = _blocking(user_operations.user)
    export_user = _blocking(user_operations.export_user)
    update_user = _blocking(user_operations.update_user)
    merge_user = _blocking(user_operations.merge_user)
    item_ratings = _blocking(operations.item_ratings)
    incident = _blocking(operations.incident)
    delete_rating = _blocking(operations.delete_rating)
    delete_event = _blocking(operations.delete_event)
    delete_item = _blocking(operations.delete_item)
    delete_user = _blocking(user_operations.delete_user)
    give_verdict = _blocking(operations.give_verdict)
    reopen_incident = _blocking(operations.reopen_incident)
    regret = _blocking(operations.regret)
    refit = _blocking(operations.refit)
    status = _blocking(operations.status)
    ready = _blocking(operations.ready)
    ratings = _iterating(operations.ratings)
    events = _iterating(operations.events)
    items = _iterating(operations.items)
    users = _iterating(user_operations.users)
    incidents = _iterating(operations.incidents)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, plan: Plan[T]) -> T:
        steps = self._steps(plan)
        outcome: Outcome = None
        while True:
            try:
                step = steps.send(outcome)
            except StopIteration as finished:
                return finished.value
            if isinstance(step, httpx.Request):
                try:
                    outcome = self._http.send(step)
                except httpx.RequestError as error:
                    outcome = error
            else:
                time.sleep(step)
