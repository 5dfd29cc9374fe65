"""Stored feedback as the learner and the trainer read it. A banned row is never among it."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, text

from truetaste.feedback import FEEDBACK, RATING, Feedback, Reason, history_order
from truetaste.store.feedback import event_types, users
from truetaste.store.sql.bulk import Column, NumericBulk

ROWS_PER_READ = 50_000
"""Copying more at once would hold the interpreter lock long enough to delay requests."""


class ItemSample(NamedTuple):
    share: float
    """The share of the item's accounts whose feedback this holds."""
    rows: Feedback


def _reading(source: str, given: dict[str, str], **more: str) -> NumericBulk:
    """The cost is by the column, so the small ones travel as one number."""
    return NumericBulk(
        f"""SELECT user_key, feedback.item_key, revision, first_revision, time,
        coalesce(rating, 0) AS rating, coalesce(origin, 0) AS origin,
        ((CAST(count AS bigint) * 65536 + kind) * 256 + reason) * 4 + CAST(verified AS integer) * 2
            + CAST(recommendation_id IS NOT NULL AS integer) AS small
        FROM {source} AND count > 0""",
        given,
        returns={"user_key": "bigint", "item_key": "int", "revision": "bigint", "time": "bigint"}
        | {"rating": "float8", "origin": "bigint", "small": "bigint"}
        | more,
    )


_NOT_BANNED = f"reason <> {Reason.BANNED}"
_OF_KEYS = f"given CROSS JOIN feedback WHERE user_key = given.key AND {_NOT_BANNED}"
_OF_USERS = _reading(_OF_KEYS, {"key": "bigint"})
_WITH_FIRST_REVISIONS = _reading(_OF_KEYS, {"key": "bigint"}, first_revision="bigint")
_OF_ITEM = _reading(
    "given CROSS JOIN feedback WHERE user_key = given.key AND feedback.item_key = given.item",
    {"key": "bigint", "item": "int"},
)
_RATERS = NumericBulk(
    "SELECT DISTINCT user_key FROM given CROSS JOIN feedback WHERE item_key = given.item",
    {"item": "int"},
    returns={"user_key": "bigint"},
)
_DISTRUSTED = text(f"SELECT count(*) FROM feedback WHERE reason <> 0 AND kind = {RATING}")


def of_users(connection: Connection, keys: Collection[int]) -> Feedback:
    """In history order."""
    rows, _ = _read(connection, _OF_USERS, sorted(set(keys)))
    return rows.take(history_order(rows))


def for_looking_back(connection: Connection, keys: Collection[int]) -> Feedback:
    """The same, but a rewritten row carries the revision at which its pair was first rated."""
    rows, (first_revisions,) = _read(connection, _WITH_FIRST_REVISIONS, sorted(set(keys)))
    order = history_order(rows)
    rows["revision"] = first_revisions
    return rows.take(order)


def everything(connection: Connection) -> Feedback:
    pages, after = [np.empty(0, FEEDBACK)], -1
    while page := users.page(connection, after, ROWS_PER_READ):
        pages.append(of_users(connection, [user.key for user in page]))
        after = page[-1].key
    return np.concatenate(pages)


def sample_of_item(connection: Connection, item: int, most: int) -> ItemSample:
    """The rows of `most` random accounts, banned ones too."""
    (everybody,) = _RATERS.arrays(connection, [item])
    drawn = np.sort(np.random.default_rng(0).permutation(np.sort(everybody))[:most])
    rows, _ = _read(connection, _OF_ITEM, drawn, np.full(len(drawn), item))
    return ItemSample(len(drawn) / len(everybody) if len(drawn) else 1.0, rows)


def count_distrusted(connection: Connection) -> int:
    return connection.execute(_DISTRUSTED).scalar_one()


def _read(connection: Connection, query: NumericBulk, *given: Column) -> tuple[Feedback, list]:
    user, item, revision, time, rating, origin, small, *more = query.arrays(connection, *given)
    rows = np.zeros(len(user), FEEDBACK)
    rows["user"], rows["item"], rows["revision"], rows["time"] = user, item, revision, time / 1e6
    rows["value"], rows["origin"] = rating, origin
    rows["count"], rows["kind"], rows["reason"] = small >> 26, small >> 10 & 65535, small >> 2 & 255
    rows["verified"], rows["served"] = small & 2, small & 1
    event_types.weigh(connection, rows)
    return rows, more
