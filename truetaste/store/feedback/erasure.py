"""Removing a user from every table that holds their feedback."""

import numpy as np
from sqlalchemy import Connection, delete

from truetaste.feedback import RATING
from truetaste.store.feedback import folding, histories, log, raters
from truetaste.store.sql import tables
from truetaste.store.sql.counts import Totals


def erase(connection: Connection, user_id: str) -> int | None:
    """Returns the key that the user had."""
    folding.interrupt(connection)  # before the log's lock, the order in which a fold takes them
    locked, users = log.lock(connection), tables.users
    key = connection.scalar(delete(users).where(users.c.id == user_id).returning(users.c.key))
    if key is None:
        return None
    rows = histories.by_pair(connection, [key])
    raters.remove(connection, raters.entries_of(rows))
    for table in (tables.histories, tables.answers):
        connection.execute(delete(table).filter_by(user_key=key))
    kinds = rows["kind"][~np.isnan(rows["value"])].tolist()
    ratings = kinds.count(RATING)
    change = Totals(-1, -ratings, ratings - len(kinds), changes=len(kinds))
    log.strike_out(connection, locked, key, change)
    return key
