"""A request for a list in the caller's terms, and its translation for the model and the log."""

import time
from collections.abc import Iterable, Sequence
from functools import partial
from random import getrandbits, random
from typing import NamedTuple

import numpy as np

from truetaste.errors import InvalidInput, NotFound, Problem
from truetaste.filters.syntax import FilterError
from truetaste.model.audience.impressions import viewer_of
from truetaste.model.ranking import orders
from truetaste.model.ranking.query import Keys, Objective, Page, Query, Seen
from truetaste.serving.model_cache import Snapshot
from truetaste.store.telemetry.served_lists import Detail, Source

LOGGED_ITEMS = 100
"""Of a list, or of a basket."""
LOGGED_KEYS, LOGGED_TEXT = 128, 1_024
"""A request that names more items, or has longer rules, is logged as its best eligible items."""


class Ask(NamedTuple):
    user_id: str
    """`NOBODY` for a guest."""
    n: int
    objective: Objective = "blend"
    explore: bool = True
    explain: bool = False
    tags: Sequence[str] = ()
    exclude: Sequence[str] = ()
    shown: Sequence[int] = ()
    """The items of earlier pages."""
    filter: str | None = None
    seen: Seen | None = None
    diversity: float = 0.0
    label: str | None = None
    boosts: Sequence[tuple[str, float]] = ()
    pins: Sequence[tuple[str, int]] = ()
    """Items with their positions, from 1 and across pages."""
    candidates: Sequence[str] | None = None
    basket: Sequence[str] = ()
    source: Source = "personal"
    like: str = ""
    """The item that a similar list is to match."""
    window: float = 0.0
    """The seconds over which a trending list counts."""


_RULES = slice(Ask._fields.index("tags"), None)
_NO_RULES = Ask("", 0)[_RULES]


def query_for(ask: Ask, snapshot: Snapshot) -> Query:
    viewer, lot = viewer_of(ask.user_id) if ask.user_id else getrandbits(56), random()
    if ask[_RULES] == _NO_RULES:
        return Query(ask.n, ask.objective, ask.explore, viewer=viewer, lot=lot)
    catalogue, n_items = snapshot.catalogue, snapshot.model.n_items

    def keys_of(ids: Iterable[str], more: Iterable[int] = ()) -> Keys:
        keys = [*(catalogue.keys.get(item_id, n_items) for item_id in ids), *more]
        return np.array([key for key in keys if key < n_items], np.int32)

    field = "filter"
    try:
        allowed = catalogue.allowed(ask.tags, ask.filter, n_items)
        for number, (text, _) in enumerate(ask.boosts):
            field = f"boost.{number}.filter"
            catalogue.attributes.matching(text)
    except FilterError as error:
        raise InvalidInput([Problem(str(error), field)]) from None
    query = Query(
        ask.n,
        ask.objective,
        ask.explore,
        None if ask.candidates is None else keys_of(ask.candidates),
        allowed,
        keys_of(ask.exclude, ask.shown) if ask.exclude or ask.shown else None,
        ask.seen,
        keys_of(ask.basket) if ask.basket else None,
        boosts=catalogue.boosts(ask.boosts, n_items),
        pins=[
            (max(position - 1 - len(ask.shown), 0), key)
            for item_id, position in ask.pins
            if (key := catalogue.keys.get(item_id, n_items)) < n_items
        ],
        diversity=ask.diversity,
        contenders=LOGGED_KEYS * _is_bulky(ask),
        viewer=viewer,
        lot=lot,
    )
    match ask.source:
        case "similar":
            return orders.like(key_of(ask.like, snapshot), query)
        case "trending":
            return query._replace(
                order=partial(orders.trending, window=ask.window, now=time.time())
            )
        case "latest":
            published_at = catalogue.published_at
            return query._replace(
                order=partial(orders.latest, published_at=published_at, now=time.time())
            )
    return query


def key_of(item_id: str, snapshot: Snapshot) -> int:
    key = snapshot.catalogue.keys.get(item_id, snapshot.model.n_items)
    if key >= snapshot.model.n_items or key in snapshot.catalogue.deleted:
        raise NotFound(f"there is no item {item_id!r}")
    return key


def detail_of(ask: Ask, query: Query, page: Page, revision: int, holdout: bool) -> Detail:
    """What the log keeps. Its size is bounded, whatever the request's."""
    items, greedy = page.items[:LOGGED_ITEMS], page.greedy[:LOGGED_ITEMS]
    if ask[_RULES] == _NO_RULES:
        return Detail(
            revision, ask.n, ask.objective, None, (), (), items, greedy, holdout, drawn=page.drawn
        )
    exclude = [] if query.exclude is None else query.exclude.tolist()
    candidates = None if query.candidates is None else query.candidates.tolist()
    detail = Detail(
        revision,
        ask.n,
        ask.objective,
        candidates,
        ask.tags,
        exclude + [key for _, key in query.pins],
        items,
        greedy,
        holdout,
        ask.source,
        _among(page.promoted, items + greedy),
        _among(page.repeated, items + greedy),
        ask.seen,
        () if query.basket is None else query.basket[-LOGGED_ITEMS:].tolist(),
        ask.filter,
        ask.boosts,
        ask.diversity,
        ask.label,
        page.drawn,
    )
    if not query.contenders:
        return detail
    detail = detail._replace(candidates=list(page.contenders), tags=(), exclude=(), filter=None)
    if sum(len(text) for text, _ in ask.boosts) > LOGGED_TEXT:
        return detail._replace(boosts=(), promoted=items)  # the order cannot be judged without them
    return detail


def _is_bulky(ask: Ask) -> bool:
    named = len(ask.candidates or ()) + len(ask.exclude) + len(ask.shown) + len(ask.pins)
    rules = [ask.filter or "", *ask.tags, *(text for text, _ in ask.boosts)]
    return (
        named > LOGGED_KEYS or len(ask.basket) > LOGGED_ITEMS or sum(map(len, rules)) > LOGGED_TEXT
    )


def _among(keys: Sequence[int], logged: list[int]) -> Sequence[int]:
    return sorted(set(keys).intersection(logged)) if keys else ()
