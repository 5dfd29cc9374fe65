"""The small integers that stand for event types in stored feedback, and their weights."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, insert, select, update

from truetaste.feedback import RATING, Feedback
from truetaste.store.sql import counts
from truetaste.store.sql.tables import event_types

_TYPES = select(event_types).order_by(event_types.c.kind)
_WEIGHTS = select(event_types.c.weight).order_by(event_types.c.kind)


class EventType(NamedTuple):
    kind: int
    weight: float
    first_weight: float
    """Part of the receipt of each such event, so it never changes."""


def by_name(connection: Connection) -> dict[str, EventType]:
    rows = connection.execute(_TYPES)
    return {row.name: EventType(row.kind, row.weight, row.first_weight) for row in rows}


def kinds(connection: Connection) -> dict[str, int]:
    return {name: each.kind for name, each in by_name(connection).items()}


def register(connection: Connection, weights: Mapping[str, float]) -> None:
    """Give each new name the next kind."""
    counts.advance(connection, "catalogue", 0)  # a lock: processes may start at the same moment
    known = kinds(connection)
    for name, weight in weights.items():
        if name not in known:
            known[name] = kind = len(known) + 1
            added = {"kind": kind, "name": name, "weight": weight, "first_weight": weight}
            connection.execute(insert(event_types), added)


def reweigh(connection: Connection, weights: Mapping[str, float]) -> None:
    """From now on, the events already stored are read with these weights."""
    for name, weight in weights.items():
        connection.execute(update(event_types).filter_by(name=name).values(weight=weight))


def weigh(connection: Connection, rows: Feedback) -> None:
    """Set the value of each event among the rows to the weight that its type has now."""
    events = np.flatnonzero(rows["kind"] != RATING)
    if len(events):
        weights = np.array(connection.scalars(_WEIGHTS).all())
        rows["value"][events] = weights[rows["kind"][events] - 1]
