"""The small integers that stand for event types in stored feedback, and their weights."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, insert, select, update

from truetaste.feedback import RATING
from truetaste.store.sql import counts
from truetaste.store.sql.tables import event_types

_TYPES = select(event_types).order_by(event_types.c.kind)
_WEIGHTS = select(event_types.c.weight).order_by(event_types.c.kind)


def kinds(connection: Connection) -> dict[str, int]:
    return {row.name: row.kind for row in connection.execute(_TYPES)}


def register(connection: Connection, weights: Mapping[str, float]) -> dict[str, int]:
    """Give each new name the next kind, and return them all."""
    counts.advance(connection, "catalogue", 0)  # a lock: processes may start at the same moment
    known = kinds(connection)
    for name, weight in weights.items():
        if name not in known:
            known[name] = kind = len(known) + 1
            connection.execute(insert(event_types).values(kind=kind, name=name, weight=weight))
    return known


def reweigh(connection: Connection, weights: Mapping[str, float]) -> None:
    """From now on, the events already stored are read with these weights."""
    for name, weight in weights.items():
        connection.execute(update(event_types).filter_by(name=name).values(weight=weight))


def weigh(connection: Connection, rows: NDArray[np.void]) -> None:
    """Set the value of each event among the rows to the weight that its type has now."""
    events = np.flatnonzero(rows["kind"] != RATING)
    if len(events):
        weights = np.array(connection.scalars(_WEIGHTS).all())
        rows["value"][events] = weights[rows["kind"][events] - 1]
