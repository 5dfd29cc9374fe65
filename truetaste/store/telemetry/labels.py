"""The labels of lists whose earnings are tallied. Only so many are, so that tallies stay few."""

import time
from collections.abc import Collection, Mapping

from sqlalchemy import Connection, delete, select

from truetaste.store.sql.bulk import Bulk
from truetaste.store.sql.tables import labels, rollups
from truetaste.store.telemetry.rollups import DAY

MAX_LABELS = 100
PREFIX = "label/"

_SAVE = Bulk(
    """INSERT INTO labels (digest, label, used_at) SELECT * FROM given WHERE true
    ON CONFLICT (digest) DO UPDATE SET used_at = excluded.used_at""",
    {"digest": "text", "label": "text", "used_at": "float8"},
)


def names(connection: Connection) -> dict[str, str]:
    """By digest, the longest unused first."""
    query = select(labels.c.digest, labels.c.label).order_by(labels.c.used_at)
    return {row.digest: row.label for row in connection.execute(query)}


def admit(connection: Connection, used: Mapping[str, str]) -> Collection[str]:
    """Note that these are in use, and return the digests of all that are tallied.

    Where there is no room, a new label takes the place of one that has been idle for a day.
    """
    now, held = time.time(), names(connection).keys()
    new = [digest for digest in used if digest not in held]
    idle = select(labels.c.digest).where(labels.c.used_at < now - DAY).order_by(labels.c.used_at)
    evicted = [digest for digest in connection.scalars(idle) if digest not in used]
    del evicted[max(0, len(held) + len(new) - MAX_LABELS) :]
    for digest in evicted:
        connection.execute(delete(labels).filter_by(digest=digest))
        connection.execute(delete(rollups).where(rollups.c.metric.startswith(PREFIX + digest)))
    del new[max(0, MAX_LABELS - len(held) + len(evicted)) :]
    kept = {*held, *new}.difference(evicted)
    _SAVE.run_rows(
        connection, [(digest, used[digest], now) for digest in sorted(kept & used.keys())]
    )
    return kept
