"""Users, items and their feedback, counted, sorted and paged for the dashboard."""

from collections.abc import Collection
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Row, Select, func, literal_column, select

from truetaste.feedback import RATING
from truetaste.store.sql.tables import event_types, feedback, users

Owner = Literal["user_key", "item_key"]
Which = Literal["all", "ratings", "events", "distrusted"]

_STANDS = feedback.c.count > 0
_CONDITIONS: dict[str, ColumnElement[bool]] = {
    "all": _STANDS,
    "ratings": _STANDS & (feedback.c.kind == RATING),
    "events": _STANDS & (feedback.c.kind != RATING),
    # A literal, or the index of distrusted rows would not be seen to apply.
    "distrusted": _STANDS & (feedback.c.reason != literal_column("0")),
}
_USER_ORDERS = {"name": users.c.id, "active": users.c.written_at}


def tallies(
    connection: Connection, owner: Owner, keys: Collection[int]
) -> dict[int, dict[str, int]]:
    """For each of these users or items, its number of rows of each sort."""
    numbers = [func.count().filter(rows).label(name) for name, rows in _CONDITIONS.items()]
    column = feedback.c[owner]
    found = connection.execute(select(column, *numbers).where(column.in_(keys)).group_by(column))
    none = {key: dict.fromkeys(_CONDITIONS, 0) for key in keys}
    return none | {key: dict(zip(_CONDITIONS, counts, strict=True)) for key, *counts in found}


def rows_by_item(connection: Connection, which: str) -> dict[int, int]:
    """It reads all such rows of the site."""
    return {row.key: row.number for row in connection.execute(_counting("item_key", which))}


def sorted_users(connection: Connection, by: str, descending: bool, part: slice) -> list[Row[Any]]:
    """By name, by when they were last active, or by their number of rows of one sort."""
    query = select(users)
    order: ColumnElement[Any] | None = _USER_ORDERS.get(by)
    if order is None:
        counted = _counting("user_key", by).subquery()
        query = query.outerjoin(counted, counted.c.key == users.c.key)
        order = func.coalesce(counted.c.number, 0)
    query = query.order_by(order.desc() if descending else order, users.c.key)
    return list(connection.execute(query.slice(part.start, part.stop)))


def find_user(connection: Connection, user_id: str) -> Row[Any] | None:
    return connection.execute(select(users).filter_by(id=user_id)).first()


def newest_feedback(
    connection: Connection, owner: Owner, key: int, which: Which, part: slice
) -> list[Row[Any]]:
    """Rows of `feedback`, each with its `user_id` and its event's `type`."""
    query = (
        select(feedback, users.c.id.label("user_id"), event_types.c.name.label("type"))
        .join(users, users.c.key == feedback.c.user_key)
        .outerjoin(event_types, event_types.c.kind == feedback.c.kind)
        .where(feedback.c[owner] == key, _CONDITIONS[which])
        .order_by(feedback.c.time.desc(), feedback.c.revision.desc(), *feedback.primary_key)
    )
    return list(connection.execute(query.slice(part.start, part.stop)))


def _counting(owner: Owner, which: str) -> Select:
    key = feedback.c[owner].label("key")
    return select(key, func.count().label("number")).where(_CONDITIONS[which]).group_by(key)
