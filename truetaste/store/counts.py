"""Running totals and named counters, so that no status query has to count a large table."""

import secrets
from typing import Literal, NamedTuple

from sqlalchemy import Connection, func, select, text

from truetaste.store import tables
from truetaste.store.bulk import Bulk

SHARDS = 16

Counter = Literal["catalogue", "items", "vector_length", "refits", "created_at"]


class Totals(NamedTuple):
    users: int = 0
    ratings: int = 0
    events: int = 0
    changes: int = 0
    """Writes that a refit would learn from."""
    imported: int = 0
    """Rows that bypassed the queue, and are learnt at the next refit."""


_ADD_TOTALS = Bulk(
    f"""INSERT INTO totals (shard, {", ".join(Totals._fields)}) SELECT * FROM given WHERE true
    ON CONFLICT (shard) DO UPDATE SET
    {", ".join(f"{name} = totals.{name} + excluded.{name}" for name in Totals._fields)}""",
    dict.fromkeys(("shard", *Totals._fields), "bigint"),
)
_TOTALS = select(*(func.coalesce(func.sum(tables.totals.c[name]), 0) for name in Totals._fields))
_ADVANCE = text(
    """INSERT INTO counters (name, value) VALUES (:name, :amount)
    ON CONFLICT (name) DO UPDATE SET value = counters.value + excluded.value RETURNING value"""
)
_COUNTER = text("SELECT value FROM counters WHERE name = :name")


def add_totals(connection: Connection, change: Totals) -> None:
    """Call it last in a transaction: it holds a lock that other writers want."""
    _ADD_TOTALS.run_rows(connection, [(secrets.randbelow(SHARDS), *change)])


def totals(connection: Connection) -> Totals:
    return Totals(*map(int, connection.execute(_TOTALS).one()))


def advance(connection: Connection, name: Counter, amount: int = 1) -> int:
    """Add to a counter and hold it until the commit, so that its values commit in order."""
    return connection.execute(_ADVANCE, {"name": name, "amount": amount}).scalar_one()


def counter(connection: Connection, name: Counter) -> int:
    return connection.scalar(_COUNTER, {"name": name}) or 0
