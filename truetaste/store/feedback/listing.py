"""Stored ratings and events as their senders know them, a page at a time."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, literal_column, select, tuple_

from truetaste.feedback import RATING, Reason
from truetaste.store.feedback.conflicts import Pair
from truetaste.store.feedback.entries import UNTIMED_MICROSECONDS
from truetaste.store.sql.tables import event_types, feedback, items, users

EPOCH = datetime.fromtimestamp(0, UTC)
REASONS = {reason.value: reason for reason in Reason}


class Listed(NamedTuple):
    position: Pair
    """Pass it as `after` to go on from here."""
    user_id: str
    item_id: str
    value: float | None
    """The rating, or the event's weight."""
    type: str | None
    timestamp: datetime | None
    recommendation_id: str | None
    reason: Reason
    revision: int
    """Orders one user's rows by arrival."""
    repeats: int
    verified: bool
    origin: str | None
    """Its keyed hash."""


def page(
    connection: Connection,
    *,
    events: bool = False,
    limit: int,
    after: Pair | None = None,
    user_id: str | None = None,
    item_id: str | None = None,
    trusted: bool | None = None,
    since: float | None = None,
    deleted: bool = False,
) -> list[Listed]:
    """The current ratings, or events, that match every filter given; or their deletions."""
    row = feedback.c
    wanted = [
        row.count == 0 if deleted else row.count > 0,
        row.kind != RATING if events else row.kind == RATING,
    ]
    if user_id is not None:
        wanted.append(row.user_key == select(users.c.key).filter_by(id=user_id).scalar_subquery())
    if item_id is not None:
        wanted.append(row.item_key == select(items.c.key).filter_by(id=item_id).scalar_subquery())
    if trusted is not None:
        # A literal, or the index of distrusted rows would not be seen to apply.
        zero: ColumnElement[int] = literal_column("0")
        wanted.append(row.reason == zero if trusted else row.reason != zero)
    if since is not None:
        wanted.append(row.time >= max(0, round(since * 1e6)))
    if after:
        wanted += [row.user_key >= after[0], tuple_(*feedback.primary_key) > after]
    found = select(feedback).where(*wanted).order_by(*feedback.primary_key).limit(limit).subquery()
    named = (
        select(found, users.c.id, items.c.id, event_types.c.name, event_types.c.weight)
        .join(users, users.c.key == found.c.user_key)
        .join(items, items.c.key == found.c.item_key)
        .outerjoin(event_types, event_types.c.kind == found.c.kind)
    )
    return sorted(map(_listed, connection.execute(named).all()))


def _listed(row: Sequence[Any]) -> Listed:
    *stored, user_id, item_id, name, weight = row
    user, revision, _, time, rating, origin, item, count, kind, reason, verified, answered = stored
    return Listed(
        (user, item, kind),
        user_id,
        item_id,
        rating if kind == RATING else weight,
        name,
        None if time == UNTIMED_MICROSECONDS else EPOCH + timedelta(microseconds=time),
        answered,
        REASONS[reason],
        revision,
        count,
        verified,
        origin and f"{origin:016x}",
    )
