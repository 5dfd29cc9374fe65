"""The small integers that stand for event types in the feedback table."""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, insert, select, update

from truetaste.store import counts
from truetaste.store.tables import event_types, feedback


def kinds(connection: Connection) -> dict[str, int]:
    return {row.name: row.kind for row in connection.execute(select(event_types))}


def register(connection: Connection, names: Collection[str]) -> dict[str, int]:
    """Give each new name the next kind, and return them all."""
    counts.advance(connection, "catalogue", 0)  # a lock: processes may start at the same moment
    known = kinds(connection)
    for name in names:
        if name not in known:
            known[name] = len(known) + 1
            connection.execute(insert(event_types).values(kind=known[name], name=name))
    return known


def reweigh(connection: Connection, weights: Mapping[str, float]) -> None:
    """Apply changed weights to the events already stored."""
    for name, kind in kinds(connection).items():
        if name in weights:
            outdated = (feedback.c.kind == kind, feedback.c.value != weights[name])
            connection.execute(update(feedback).where(*outdated).values(value=weights[name]))
