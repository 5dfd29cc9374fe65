"""Stored ratings and events as their senders know them, a page at a time."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from truetaste.feedback import FEEDBACK, RATING, Feedback, Reason
from truetaste.store import items
from truetaste.store.feedback import answers, event_types, histories, raters, users
from truetaste.store.feedback.conflicts import UNTIMED_MICROSECONDS, Pair, pairs_of, states_of
from truetaste.store.feedback.merging import Keys
from truetaste.store.feedback.users import User

EPOCH = datetime.fromtimestamp(0, UTC)


class Listed(NamedTuple):
    position: Pair
    """Pass it as `after` to go on from here."""
    user_id: str
    item_id: str
    value: float | None
    type: str | None
    timestamp: datetime | None
    recommendation_id: str | None
    reason: Reason
    revision: int
    """Orders one user's rows by arrival."""


def page(
    connection: Connection,
    *,
    events: bool = False,
    limit: int,
    after: Pair | None = None,
    user_id: str | None = None,
    item_id: str | None = None,
    trusted: bool | None = None,
) -> list[Listed]:
    """The current ratings, or events, that match every filter given."""
    item = None if item_id is None else items.keys_of(connection, [item_id]).get(item_id)
    if item is None and item_id is not None:
        return []
    first_user, last_item, last_kind = after or (0, -1, 0)
    if user_id is not None:
        groups = iter([users.by_id(connection, [user_id])])
    elif item is not None:
        groups = _among(connection, partial(raters.of_item, connection, item), first_user, limit)
    elif trusted is False:
        suspects = partial(histories.perhaps_distrusted, connection)
        groups = _among(connection, suspects, first_user, limit)
    else:
        groups = _everybody(connection, first_user, limit)

    found = np.empty(0, FEEDBACK)
    ids: dict[int, str] = {}
    for group in groups:
        rows = histories.by_pair(connection, [user.key for user in group if user.key >= first_user])
        wanted = ~np.isnan(rows["value"]) & ((rows["kind"] != RATING) == events)
        is_later = rows["item"] + (rows["kind"] > last_kind) > last_item
        wanted &= (rows["user"] > first_user) | is_later
        if item is not None:
            wanted &= rows["item"] == item
        if trusted is not None:
            wanted &= (rows["reason"] == Reason.TRUSTED) == trusted
        if wanted.any():
            found = np.concatenate([found, rows.compress(wanted)[: limit - len(found)]])
            ids |= {user.key: user.id for user in group}
        if len(found) == limit:
            break
    return _named(connection, found, ids)


def _everybody(connection: Connection, first: int, max_rows: int) -> Iterator[list[User]]:
    """In groups that grow, in case few of their rows match."""
    while group := users.page(connection, first - 1, max_rows):
        yield group
        first, max_rows = group[-1].key + 1, min(2 * max_rows, histories.ROWS_PER_READ)


def _among(
    connection: Connection, next_keys: Callable[[int, int], Keys], first: int, most: int
) -> Iterator[list[User]]:
    while keys := next_keys(first, most).tolist():
        yield from users.in_groups(users.by_key(connection, keys), histories.ROWS_PER_READ)
        first, most = keys[-1] + 1, min(2 * most, histories.ROWS_PER_READ)


def _named(connection: Connection, rows: Feedback, user_ids: dict[int, str]) -> list[Listed]:
    item_ids = items.ids_of(connection, set(rows["item"].tolist()))
    types = {kind: name for name, kind in event_types.kinds(connection).items()}
    answered = answers.find(connection, rows)
    return [
        Listed(
            pair,
            user_ids[pair[0]],
            item_ids[pair[1]],
            value,
            types.get(pair[2]),
            None if time == UNTIMED_MICROSECONDS else EPOCH + timedelta(microseconds=time),
            answered.get(pair),
            Reason(reason),
            revision,
        )
        for pair, (time, value), reason, revision in zip(
            pairs_of(rows),
            states_of(rows),
            rows["reason"].tolist(),
            rows["revision"].tolist(),
            strict=True,
        )
    ]
