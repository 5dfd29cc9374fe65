"""Sums of named metrics over time, at a few widths, so that a chart reads a bounded few rows."""

import math
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

from sqlalchemy import Connection, and_, delete, func, or_, select

from truetaste.store.sql import counts
from truetaste.store.sql.bulk import Bulk
from truetaste.store.sql.tables import rollups

DAY = 86_400
KEPT_FOR = {1: 1_800, 60: 2 * DAY, 3_600: 90 * DAY, DAY: 3_650 * DAY}
"""Seconds for which the buckets of each width are kept."""

LIFETIME = 0
"""The width of the one bucket that holds everything."""

MAX_POINTS = 360


class Series(NamedTuple):
    width: int
    """Seconds that each point covers."""
    points: dict[int, dict[str, float]]
    """The metrics of each non-empty point by its start, in order of time."""

    def total(self, metric: str) -> float:
        return sum(point.get(metric, 0.0) for point in self.points.values())


_ADD = Bulk(
    """INSERT INTO rollups (width, start, metric, value) SELECT * FROM given WHERE true
    ON CONFLICT (width, start, metric) DO UPDATE SET value = rollups.value + excluded.value""",
    {"width": "int", "start": "bigint", "metric": "text", "value": "float8"},
)


def add(connection: Connection, amounts: Mapping[tuple[int | None, str], float]) -> None:
    """Add amounts by (second, metric). With None for the second, only the lifetime sum grows."""
    sums: dict[tuple[int, int, str], float] = defaultdict(float)
    for (second, metric), amount in amounts.items():
        sums[LIFETIME, 0, metric] += amount
        if second is not None:
            for width in KEPT_FOR:
                sums[width, second - second % width, metric] += amount
    # Sorted, so that two processes never wait for each other's rows.
    _ADD.run_rows(connection, sorted((*bucket, amount) for bucket, amount in sums.items()))


def series(connection: Connection, metrics: Collection[str], since: float = 0.0) -> Series:
    """From the bucket that holds `since` on, at the finest width that reaches back so far."""
    now = time.time()
    since = max(since, counts.counter(connection, "created_at"))
    width = _finest_width(now - since)
    step = width * max(1, math.ceil((now - since) / MAX_POINTS / width))
    start = (rollups.c.start - rollups.c.start % step).label("point")
    query = (
        select(start, rollups.c.metric, func.sum(rollups.c.value))
        .where(rollups.c.width == width, rollups.c.start > int(since) - width)
        .where(rollups.c.metric.in_(metrics))
        .group_by("point", rollups.c.metric)
        .order_by("point")
    )
    points: dict[int, dict[str, float]] = {}
    for point, metric, value in connection.execute(query):
        points.setdefault(point, {})[metric] = value
    return Series(step, points)


def totals(connection: Connection, prefixes: Iterable[str], since: float) -> dict[str, float]:
    """The sums of the metrics with these prefixes, over the very period that `series` covers.

    There may be hundreds of such metrics, so narrow buckets are read only up to a wider one's edge.
    """
    if since <= counts.counter(connection, "created_at"):
        spans = [rollups.c.width == LIFETIME]
    else:
        finest = _finest_width(time.time() - since)
        start, spans = int(since) - int(since) % finest, []
        for width, wider in pairwise(width for width in KEPT_FOR if width >= finest):
            edge = math.ceil(start / wider) * wider
            spans.append(and_(rollups.c.width == width, rollups.c.start.between(start, edge - 1)))
            start = edge
        spans.append(and_(rollups.c.width == DAY, rollups.c.start >= start))
    query = (
        select(rollups.c.metric, func.sum(rollups.c.value).label("total"))
        .where(or_(*spans), or_(*map(rollups.c.metric.startswith, prefixes)))
        .group_by(rollups.c.metric)
    )
    return {row.metric: row.total for row in connection.execute(query)}


def lifetime(connection: Connection) -> dict[str, float]:
    query = select(rollups.c.metric, rollups.c.value).filter_by(width=LIFETIME)
    return {row.metric: row.value for row in connection.execute(query)}


def expire(connection: Connection) -> None:
    for width, kept in KEPT_FOR.items():
        too_old = rollups.c.start < int(time.time()) - kept - width
        connection.execute(delete(rollups).where(rollups.c.width == width, too_old))


def _finest_width(age: float) -> int:
    return next((width for width, kept in KEPT_FOR.items() if age < kept), DAY)
