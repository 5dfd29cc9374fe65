"""Stored ratings and events as their senders know them, a page at a time."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, select, text, tuple_

from truetaste.feedback import RATING, Reason
from truetaste.store.settling import UNTIMED_MICROSECONDS, Pair
from truetaste.store.tables import event_types, feedback, items, users

EPOCH = datetime.fromtimestamp(0, UTC)


class Listed(NamedTuple):
    position: Pair
    """Pass it as `after` to go on from here."""
    user_id: str
    item_id: str
    value: float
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
    order = (feedback.c.user_key, feedback.c.item_key, feedback.c.kind)
    rows = select(feedback).where(feedback.c.value.is_not(None)).order_by(*order).limit(limit)
    rows = rows.where(feedback.c.kind != RATING if events else feedback.c.kind == RATING)
    if after is not None:
        rows = rows.where(feedback.c.user_key >= after[0], tuple_(*order) > after)
    for key, table, wanted in [(order[0], users, user_id), (order[1], items, item_id)]:
        if wanted is not None:
            rows = rows.where(key == select(table.c.key).filter_by(id=wanted).scalar_subquery())
    if trusted is not None:
        # Spelt as in the partial index, which a bound parameter would not match.
        rows = rows.where(text("reason = 0" if trusted else "reason <> 0"))
    found = rows.subquery()
    named = (
        select(found, users.c.id.label("user_id"), items.c.id.label("item_id"), event_types.c.name)
        .join(users, users.c.key == found.c.user_key)
        .join(items, items.c.key == found.c.item_key)
        .outerjoin(event_types, event_types.c.kind == found.c.kind)
        .order_by(found.c.user_key, found.c.item_key, found.c.kind)
    )
    return [
        Listed(
            (row.user_key, row.item_key, row.kind),
            row.user_id,
            row.item_id,
            row.value,
            row.name,
            None if row.time == UNTIMED_MICROSECONDS else EPOCH + timedelta(microseconds=row.time),
            row.recommendation_id,
            Reason(row.reason),
            row.revision,
        )
        for row in connection.execute(named).all()
    ]
