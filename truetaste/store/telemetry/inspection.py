"""Samples of lists and users for the dashboard. No query here grows with the site."""

from itertools import takewhile

import numpy as np
from sqlalchemy import Connection, func, select

from truetaste.store.feedback import users
from truetaste.store.feedback.users import User
from truetaste.store.sql import tables
from truetaste.store.telemetry import served_lists
from truetaste.store.telemetry.served_lists import Logged


def latest_lists(connection: Connection, most: int) -> list[Logged]:
    """Newest first."""
    ids = tables.served_lists.c.id
    newest = connection.scalars(select(ids).order_by(ids.desc()).limit(most)).all()
    return served_lists.find(connection, newest)[::-1]


def users_starting_with(connection: Connection, prefix: str, most: int) -> list[str]:
    ids = tables.users.c.id
    following = connection.scalars(select(ids).where(ids >= prefix).order_by(ids).limit(most)).all()
    return list(takewhile(lambda user_id: user_id.startswith(prefix), following))


def sample_users(connection: Connection, most: int, most_rows: int) -> list[User]:
    """The same random users each time while none join, who hold `most_rows` rows at most."""
    last = _last_user_key(connection)
    keys = (np.random.default_rng(0).choice(last, min(last, most), replace=False) + 1).tolist()
    drawn = []
    for user in _in_order(connection, keys):
        if user.revision <= most_rows:
            drawn.append(user)
            most_rows -= user.revision
    return drawn


def _in_order(connection: Connection, keys: list[int]) -> list[User]:
    found = {user.key: user for user in users.by_key(connection, keys)}
    return [found[key] for key in keys if key in found]


def _last_user_key(connection: Connection) -> int:
    return connection.scalar(select(func.max(tables.users.c.key))) or 0
