"""What the dashboard reads. No query here grows with the logged lists or the site's ratings."""

import math
import time
from collections.abc import Iterable
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, func, or_, select

from truetaste.store import counts, served_lists, tables, users
from truetaste.store.bulk import Bulk
from truetaste.store.rollups import KEPT_FOR, LIFETIME
from truetaste.store.served_lists import Logged
from truetaste.store.users import User

FEWEST_BUCKETS = 5
STRATA = 64

_OF_ITEM = Bulk(
    """SELECT time, value, kind, reason FROM given CROSS JOIN feedback
    WHERE item_key = given.item AND user_key BETWEEN given.low AND given.high
    AND value IS NOT NULL LIMIT (SELECT max(most) FROM given)""",
    {"item": "int", "low": "bigint", "high": "bigint", "most": "int"},
    returns=("time", "value", "kind", "reason"),
)


class ItemSample(NamedTuple):
    share: float
    """The share of all accounts whose feedback this holds."""
    times: NDArray[np.float64]
    values: NDArray[np.float64]
    kinds: NDArray[np.float64]
    reasons: NDArray[np.float64]


def sums(connection: Connection, prefixes: Iterable[str], since: float) -> dict[str, float]:
    """The totals of the metrics with these prefixes, from the bucket that holds `since` on.

    The buckets are the widest of which a few fit, since each may hold many such metrics.
    """
    rollups, span = tables.rollups, time.time() - since
    query = (
        select(rollups.c.metric, func.sum(rollups.c.value).label("total"))
        .where(or_(*map(rollups.c.metric.startswith, prefixes)))
        .group_by(rollups.c.metric)
    )
    if since <= counts.counter(connection, "created_at"):
        query = query.where(rollups.c.width == LIFETIME)
    else:
        width = max((width for width in KEPT_FOR if FEWEST_BUCKETS * width <= span + 1), default=1)
        query = query.where(rollups.c.width == width, rollups.c.start > int(since) - width)
    return {row.metric: row.total for row in connection.execute(query)}


def open_incidents(connection: Connection) -> int:
    unjudged = tables.incidents.c.verdict.is_(None)
    return connection.execute(select(func.count()).where(unjudged)).scalar_one()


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
    found = {user.key: user for user in users.by_key(connection, keys)}
    drawn = []
    for user in (found[key] for key in keys if key in found):
        if user.revision <= most_rows:
            drawn.append(user)
            most_rows -= user.revision
    return drawn


def feedback_of_item(connection: Connection, item: int, most: int) -> ItemSample:
    """All of it if that is `most` rows or fewer, else that of evenly spread runs of accounts."""
    stride = length = math.ceil((_last_user_key(connection) + 1) / STRATA)
    lows = range(0, STRATA * stride, stride)
    while True:
        highs = [low + length - 1 for low in lows]
        found = _OF_ITEM.fetch(connection, [item] * STRATA, lows, highs, [most + 1] * STRATA)
        if len(found[0]) <= most or length == 1:
            microseconds, values, kinds, reasons = np.array(found, float)
            return ItemSample(length / stride, microseconds / 1e6, values, kinds, reasons)
        length = math.ceil(length / 4)


def _last_user_key(connection: Connection) -> int:
    return connection.scalar(select(func.max(tables.users.c.key))) or 0
