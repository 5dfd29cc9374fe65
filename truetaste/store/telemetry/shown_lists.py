"""The newest served lists, as a refit reviews them."""

import time
import zlib

import numpy as np
import orjson
from sqlalchemy import Connection

from truetaste.model.audience.impressions import NO_USER, PLACES, SHOWN_LIST, ShownLists, viewer_of
from truetaste.store.feedback import users
from truetaste.store.sql.bulk import Bulk
from truetaste.store.sql.time_ids import first_id_at, time_of
from truetaste.store.telemetry.served_lists import Detail

MOST_LISTS, MOST_SECONDS = 50_000, 14 * 86_400
LISTS_PER_READ = 5_000

_NEWEST = Bulk(
    """SELECT * FROM served_lists
    WHERE id >= (SELECT first FROM given) AND id < (SELECT past FROM given)
    ORDER BY id DESC LIMIT (SELECT most FROM given)""",
    {"first": "text", "past": "text", "most": "int"},
    returns=("id", "user_id", "detail"),
)


def newest(connection: Connection) -> ShownLists:
    """Read them before the feedback, which then holds every answer that came in time."""
    now = time.time()
    first, past, parts = first_id_at(now - MOST_SECONDS), first_id_at(now), []
    for _ in range(MOST_LISTS // LISTS_PER_READ):
        rows = sorted(
            zip(*_NEWEST.fetch(connection, [first], [past], [LISTS_PER_READ]), strict=True)
        )
        parts.append(_shown(connection, rows))
        if len(rows) < LISTS_PER_READ:
            break
        past = rows[0][0]
    return np.concatenate(parts[::-1])


def _shown(connection: Connection, rows: list[tuple[str, str, str]]) -> ShownLists:
    keys = {user.id: user.key for user in users.by_id(connection, {row[1] for row in rows})}
    records, padding, unpromoted = [], [-1] * PLACES, [False] * PLACES
    for list_id, user_id, packed in rows:
        detail = Detail(*orjson.loads(packed))
        if detail.source != "export" and not detail.holdout:
            items = (detail.items + padding)[:PLACES]
            promoted = (
                [item in detail.promoted for item in items] if detail.promoted else unpromoted
            )
            viewer, user = viewer_of(user_id or list_id), keys.get(user_id, NO_USER)
            when, context = time_of(list_id), _context(detail)
            records.append((viewer, user, detail.revision, when, context, items, promoted))
    return np.array(records, SHOWN_LIST)


def _context(detail: Detail) -> int:
    """A basket, a later page and each labelled spot earn answers at rates of their own."""
    kinds = bool(detail.basket), bool(detail.exclude), detail.candidates is None
    return zlib.crc32(f"{detail.source} {detail.label} {kinds}".encode())
