"""Reading feedback as arrays for the model, and writing back the learner's labels."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from sqlalchemy import Connection, func, select, text

from truetaste.feedback import FEEDBACK, RATING, Feedback, history_order, in_history_order
from truetaste.store import users
from truetaste.store.bulk import Bulk
from truetaste.store.tables import feedback

ROWS_PER_READ = 20_000
"""Parsing more at once would hold the interpreter lock long enough to delay requests."""

_COLUMNS = ("user_key", "revision", "time", "value", "item_key", "kind", "served", "reason")
_HISTORIES, _WITH_FIRST_REVISIONS = (
    Bulk(
        """SELECT feedback.*, CAST(recommendation_id IS NOT NULL AS integer) AS served
        FROM given CROSS JOIN feedback WHERE user_key = given.key AND value IS NOT NULL""",
        {"key": "bigint"},
        returns,
    )
    for returns in (_COLUMNS, (*_COLUMNS, "first_revision"))
)
# A row that is newer than the learner's view, or locked, is being replaced: its label is moot.
# Never waiting for a lock also keeps the learner out of any deadlock with writers.
_LABEL = Bulk(
    """UPDATE feedback SET reason = labels.reason FROM (
        SELECT given.* FROM given CROSS JOIN feedback WHERE feedback.user_key = given.user_key
        AND feedback.item_key = given.item_key AND feedback.kind = given.kind
        AND feedback.revision <= given.learnt {skip_locked}
    ) AS labels WHERE feedback.user_key = labels.user_key
    AND feedback.item_key = labels.item_key AND feedback.kind = labels.kind""",
    {
        "user_key": "bigint",
        "item_key": "int",
        "kind": "smallint",
        "reason": "smallint",
        "learnt": "bigint",
    },
)


def of_users(connection: Connection, keys: Collection[int]) -> Feedback:
    return in_history_order(_rows(_HISTORIES.fetch(connection, sorted(keys))))


def for_looking_back(connection: Connection, keys: Collection[int]) -> Feedback:
    """The same, but a rewritten row carries the revision at which its pair was first rated."""
    *columns, first_revisions = _WITH_FIRST_REVISIONS.fetch(connection, sorted(keys))
    rows = _rows(columns)
    order = history_order(rows)
    rows["revision"] = first_revisions
    return rows[order]


def everything(connection: Connection) -> Feedback:
    pages, after = [np.empty(0, FEEDBACK)], -1
    while page := users.page(connection, after, ROWS_PER_READ):
        pages.append(of_users(connection, [user.key for user in page]))
        after = page[-1].key
    return np.concatenate(pages)


def label(connection: Connection, rows: Feedback, learnt: Mapping[int, int]) -> None:
    """Store each row's reason. `learnt` is the revision at which the learner saw each user."""
    columns = [rows[field].tolist() for field in ("user", "item", "kind", "reason")]
    _LABEL.run(connection, *columns, [learnt[user] for user in columns[0]])


def count_distrusted(connection: Connection) -> int:
    distrusted = (text("reason <> 0"), feedback.c.kind == RATING)
    return connection.execute(select(func.count()).where(*distrusted)).scalar_one()


def _rows(columns: list[list[Any]]) -> Feedback:
    rows = np.empty(len(columns[0]), FEEDBACK)
    for field, column in zip(FEEDBACK.names or (), columns, strict=True):
        rows[field] = column
    rows["time"] /= 1e6
    return rows
