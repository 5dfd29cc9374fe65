"""Users' feedback: one packed value a user, read together with what the log holds of them."""

from collections.abc import Collection
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from truetaste.feedback import (
    FEEDBACK,
    RATING,
    Feedback,
    Reason,
    history_order,
    in_history_order,
    unpack,
)
from truetaste.store.feedback import event_types, log, tail, users
from truetaste.store.feedback.merging import KEPT, Histories, Keys, merge
from truetaste.store.sql.bulk import PACKED, Bulk
from truetaste.store.sql.counts import Totals

ROWS_PER_READ = 50_000
"""Copying more at once would hold the interpreter lock long enough to delay requests."""

_OF_KEYS = "SELECT histories.* FROM given CROSS JOIN histories WHERE user_key = given.key"
_FOLDED = Bulk(_OF_KEYS, {"key": "bigint"}, returns=("user_key", PACKED))
_SIZES = Bulk(_OF_KEYS, {"key": "bigint"}, returns=("user_key", "size"))
_SAVE = Bulk(
    """INSERT INTO histories SELECT * FROM given WHERE true ON CONFLICT (user_key) DO UPDATE SET
    written_at = CASE WHEN excluded.revision > histories.revision
        THEN excluded.written_at ELSE histories.written_at END,
    revision = CASE WHEN excluded.revision > histories.revision
        THEN excluded.revision ELSE histories.revision END,
    size = excluded.size, distrusted = excluded.distrusted,
    distrusted_ratings = excluded.distrusted_ratings, packed = excluded.packed""",
    {
        "user_key": "bigint",
        "revision": "bigint",
        "written_at": "float8",
        "size": "int",
        "distrusted": "int",
        "distrusted_ratings": "int",
        PACKED: "bytea",
    },
)
_DISTRUSTED = Bulk(
    """SELECT user_key, distrusted_ratings FROM histories
    WHERE distrusted > 0 AND user_key >= (SELECT first FROM given)
    ORDER BY user_key LIMIT (SELECT most FROM given)""",
    {"first": "bigint", "most": "bigint"},
    returns=("user_key", "distrusted_ratings"),
)


def by_pair(
    connection: Connection, keys: Collection[int], locked: log.Head | None = None
) -> Feedback:
    """In order of user, item and kind, deletions included."""
    return _current(connection, keys, locked).feedback()


def of_users(connection: Connection, keys: Collection[int]) -> Feedback:
    rows = by_pair(connection, keys)
    return in_history_order(rows.compress(~np.isnan(rows["value"])))


def for_looking_back(connection: Connection, keys: Collection[int]) -> Feedback:
    """The same, but a rewritten row carries the revision at which its pair was first rated."""
    current = _current(connection, keys)
    rows = current.feedback()
    order = history_order(rows)
    rows["revision"] = current.rows["first_revision"]
    return rows.take(order[~np.isnan(rows["value"][order])])


def everything(connection: Connection) -> Feedback:
    pages, after = [np.empty(0, FEEDBACK)], -1
    while page := users.page(connection, after, ROWS_PER_READ):
        pages.append(of_users(connection, [user.key for user in page]))
        after = page[-1].key
    return np.concatenate(pages)


def label(connection: Connection, rows: Feedback) -> None:
    """Store each row's reason. It has no effect on a row that has been replaced since."""
    if not len(rows):
        return
    locked = log.lock(connection)
    rows = rows.compress(np.isin(rows["user"], users.not_erased(connection, rows["user"])))
    # Hijacks count as changes, so that the next scan makes incidents of them.
    hijacked = int(np.count_nonzero(rows["reason"] == Reason.HIJACK))
    log.append(connection, locked, rows, Totals(changes=hijacked), only_labels=True)


def perhaps_distrusted(connection: Connection, first: int, most: int) -> Keys:
    """The next keys from `first` on, among which is every user with a distrusted row."""
    recent = tail.current(connection)
    labelled = recent.rows["user"][(recent.rows["reason"] != 0) & (recent.rows["user"] >= first)]
    folded = np.array(_DISTRUSTED.fetch(connection, [first], [most])[0], np.int64)
    return np.union1d(labelled, folded)[:most]


def count_distrusted(connection: Connection) -> int:
    recent = tail.current(connection)
    keys, amounts = np.array(_DISTRUSTED.fetch(connection, [0], [2**62]), np.int64)
    is_outdated = np.isin(keys, recent.rows["user"])
    count = int(amounts[~is_outdated].sum())
    outdated = np.union1d(keys[is_outdated], recent.rows["user"][recent.rows["reason"] != 0])
    while len(outdated):
        page = first_page(connection, outdated)
        rows = merge(folded(connection, page), recent.of_users(page)).rows
        count += int(np.count_nonzero((rows["reason"] != 0) & (rows["kind"] == RATING)))
        outdated = outdated[len(page) :]
    return count


def first_page(connection: Connection, keys: Keys) -> Keys:
    """The first of these sorted keys, whose histories hold about `ROWS_PER_READ` rows."""
    keys = keys[: ROWS_PER_READ // users.USUAL_HISTORY]
    found, amounts = np.array(_SIZES.fetch(connection, keys.tolist()), np.int64)
    sizes = np.zeros(len(keys), np.int64)
    sizes[np.searchsorted(keys, found)] = amounts
    return keys[: np.searchsorted(sizes.cumsum(), ROWS_PER_READ) + 1]


def folded(connection: Connection, keys: Keys) -> Histories:
    """What the table holds of these sorted users."""
    wanted = keys.tolist()
    found = dict(zip(*_FOLDED.fetch(connection, wanted), strict=True))
    packed = [found.get(key, b"") for key in wanted]
    starts = np.cumsum([0, *map(len, packed)]) // KEPT.itemsize
    return Histories(keys, starts, unpack(packed, KEPT))


def save(connection: Connection, merged: Histories, revisions: Keys, written_at: float) -> None:
    keys, starts, rows = merged

    def by_user(flags: NDArray[np.bool_]) -> list[int]:
        return np.diff(np.searchsorted(np.flatnonzero(flags), starts)).tolist()

    distrusted, whole = rows["reason"] != 0, rows.tobytes()
    _SAVE.run(
        connection,
        keys.tolist(),
        revisions.tolist(),
        [written_at] * len(keys),
        np.diff(starts).tolist(),
        by_user(distrusted),
        by_user(distrusted & (rows["kind"] == RATING)),
        [whole[start:end] for start, end in pairwise((starts * KEPT.itemsize).tolist())],
    )


def _current(
    connection: Connection, keys: Collection[int], locked: log.Head | None = None
) -> Histories:
    wanted, recent = np.unique(np.fromiter(keys, np.int64)), tail.current(connection, locked)
    merged = merge(folded(connection, wanted), recent.of_users(wanted))
    event_types.weigh(connection, merged.rows)
    return merged
