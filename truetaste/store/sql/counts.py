"""Running totals and named counters, so that no status query has to count a large table."""

from typing import Literal, NamedTuple

from sqlalchemy import Connection, text

from truetaste.store.sql.bulk import Bulk

Counter = Literal[
    "catalogue", "described", "items", "vector_length", "refits", "created_at", "cluster"
]


class Totals(NamedTuple):
    users: int = 0
    ratings: int = 0
    events: int = 0
    changes: int = 0
    """Writes that a refit would learn from."""
    imported: int = 0
    """Rows that bypassed the queue, and are learnt at the next refit."""


_TOTALS = text(f"SELECT {', '.join(f'sum({name})' for name in Totals._fields)} FROM totals")
_ADD = Bulk(
    f"""UPDATE totals SET {", ".join(f"{n} = totals.{n} + given.{n}" for n in Totals._fields)}
    FROM given WHERE shard = coalesce((SELECT shard FROM totals LIMIT 1 FOR UPDATE SKIP LOCKED), 0)
    """,
    dict.fromkeys(Totals._fields, "bigint"),
)
_ADVANCE = text(
    """INSERT INTO counters (name, value) VALUES (:name, :amount)
    ON CONFLICT (name) DO UPDATE SET value = counters.value + excluded.value RETURNING value"""
)
_COUNTER = text("SELECT value FROM counters WHERE name = :name")


def totals(connection: Connection) -> Totals:
    return Totals(*map(int, connection.execute(_TOTALS).one()))


def add(connection: Connection, change: Totals) -> None:
    if any(change):
        _ADD.run_rows(connection, [change])


def advance(connection: Connection, name: Counter, amount: int = 1) -> int:
    """Add to a counter and hold it until the commit, so that its values commit in order."""
    return connection.execute(_ADVANCE, {"name": name, "amount": amount}).scalar_one()


def counter(connection: Connection, name: Counter) -> int:
    return connection.scalar(_COUNTER, {"name": name}) or 0
