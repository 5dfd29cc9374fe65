"""Users: their keys, the revisions that order their writes, and their erasure."""

import zlib
from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, select

from truetaste.feedback import RATING
from truetaste.store import counts
from truetaste.store.bulk import Bulk
from truetaste.store.tables import feedback, users

USUAL_HISTORY = 20


class User(NamedTuple):
    key: int
    id: str
    revision: int
    written_at: float


def user_hash(user_id: str) -> int:
    """Its remainder is the user's partition."""
    return zlib.crc32(user_id.encode()) >> 1


_ADVANCE = Bulk(
    """INSERT INTO users (id, hash, revision, written_at) SELECT * FROM given WHERE true
    ON CONFLICT (id) DO UPDATE
    SET revision = users.revision + excluded.revision, written_at = excluded.written_at""",
    {"id": "text", "hash": "int", "writes": "bigint", "now": "float8"},
)
_REVISIONS = Bulk(
    "SELECT users.* FROM given CROSS JOIN users WHERE users.id = given.id",
    {"id": "text"},
    returns=("id", "key", "revision"),
)
_BY_ID, _BY_KEY = (
    Bulk(
        f"SELECT users.* FROM given CROSS JOIN users WHERE users.{column} = given.{column}",
        {column: kind},
        returns=User._fields,
    )
    for column, kind in [("id", "text"), ("key", "bigint")]
)
_PAGE = Bulk(
    """SELECT * FROM users WHERE key > (SELECT after FROM given)
    AND hash % (SELECT parts FROM given) = (SELECT part FROM given)
    ORDER BY key LIMIT (SELECT most FROM given)""",
    {"after": "bigint", "parts": "int", "part": "int", "most": "int"},
    returns=User._fields,
)


def advance(
    connection: Connection, writes: Mapping[str, int], now: float
) -> tuple[dict[str, int], dict[str, int]]:
    """Count writes against users, creating them; returns their keys and their new revisions.

    The users stay locked until the commit. Taking the locks in sorted order rules out deadlock.
    """
    ids = sorted(writes)
    hashes, amounts = [user_hash(each) for each in ids], [writes[each] for each in ids]
    _ADVANCE.run(connection, ids, hashes, amounts, [now] * len(ids))
    ids, keys, revisions = _REVISIONS.fetch(connection, ids)
    return dict(zip(ids, keys, strict=True)), dict(zip(ids, revisions, strict=True))


def by_id(connection: Connection, ids: Collection[str]) -> list[User]:
    return list(map(User, *_BY_ID.fetch(connection, list(ids))))


def by_key(connection: Connection, keys: Collection[int]) -> list[User]:
    return list(map(User, *_BY_KEY.fetch(connection, list(keys))))


def page(
    connection: Connection, after_key: int, max_rows: int, partition: int = 0, of: int = 1
) -> list[User]:
    """The next users of a partition, in order of key, who hold about `max_rows` rows in all."""
    most = max_rows // USUAL_HISTORY
    found = sorted(map(User, *_PAGE.fetch(connection, [after_key], [of], [partition], [most])))
    for count, user in enumerate(found, 1):
        max_rows -= user.revision
        if max_rows <= 0:
            return found[:count]
    return found


def erase(connection: Connection, user_id: str) -> int | None:
    """Remove a user and their feedback, and return the key that they had."""
    key = connection.scalar(delete(users).where(users.c.id == user_id).returning(users.c.key))
    if key is None:
        return None
    rows = (feedback.c.user_key == key, feedback.c.value.is_not(None))
    tally = select(func.count(), func.count().filter(feedback.c.kind == RATING)).where(*rows)
    everything, ratings = connection.execute(tally).one()
    connection.execute(delete(feedback).where(feedback.c.user_key == key))
    change = counts.Totals(-1, -ratings, ratings - everything, changes=everything)
    counts.add_totals(connection, change)
    return key
