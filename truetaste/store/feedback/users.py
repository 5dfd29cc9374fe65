"""Users: their keys, their partitions, and the revisions that order their writes."""

import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from truetaste.feedback import places_by_value
from truetaste.store.feedback import tail
from truetaste.store.feedback.merging import Keys, latest_revisions
from truetaste.store.sql.bulk import Bulk
from truetaste.store.sql.time_ids import time_of

USUAL_HISTORY = 20


class User(NamedTuple):
    key: int
    id: str
    revision: int
    written_at: float
    """When they last wrote, or somewhat later."""


def hashes_of(ids: Iterable[str]) -> NDArray[np.int64]:
    return np.fromiter(map(zlib.crc32, map(str.encode, ids)), np.int64) >> 1


def partitions_of(ids: Iterable[str], partitions: int) -> NDArray[np.int64]:
    return hashes_of(ids) % partitions


def by_partition(ids: Iterable[str], partitions: int) -> dict[int, list[int]]:
    """The places of the ids that each partition has."""
    homes = places_by_value(partitions_of(ids, partitions))
    return {home: places.tolist() for home, places in homes.items()}


def _with_histories(chosen: str, given: dict[str, str]) -> Bulk:
    return Bulk(
        f"""SELECT key, id, coalesce(revision, 0) AS revision, coalesce(written_at, 0) AS written_at
        FROM ({chosen}) AS chosen LEFT JOIN histories ON user_key = key""",
        given,
        returns=User._fields,
    )


_MATCHING = "SELECT users.* FROM given CROSS JOIN users WHERE users.{0} = given.{0}"
_BY_ID = _with_histories(_MATCHING.format("id"), {"id": "text"})
_BY_KEY = _with_histories(_MATCHING.format("key"), {"key": "bigint"})
_PAGE = _with_histories(
    """SELECT * FROM users WHERE key > (SELECT after FROM given)
    AND hash % (SELECT parts FROM given) = (SELECT part FROM given)
    ORDER BY key LIMIT (SELECT most FROM given)""",
    {"after": "bigint", "parts": "int", "part": "int", "most": "int"},
)
_NOT_ERASED = Bulk(_MATCHING.format("key"), {"key": "bigint"}, returns=("key",))
_KEYS = Bulk(_MATCHING.format("id"), {"id": "text"}, returns=("id", "key"))
_CREATE = Bulk("INSERT INTO users (id, hash) SELECT * FROM given", {"id": "text", "hash": "int"})


def create(connection: Connection, ids: list[str]) -> dict[str, int]:
    """Add users who do not exist, under the log's lock, and return their keys."""
    _CREATE.run(connection, ids, hashes_of(ids).tolist())
    return dict(zip(*_KEYS.fetch(connection, ids), strict=True))


def by_id(connection: Connection, ids: Collection[str]) -> list[User]:
    return _find(connection, _BY_ID, list(ids))


def by_key(connection: Connection, keys: Collection[int]) -> list[User]:
    return _find(connection, _BY_KEY, list(keys))


def not_erased(connection: Connection, keys: Keys) -> list[int]:
    return _NOT_ERASED.fetch(connection, np.unique(keys).tolist())[0]


def page(
    connection: Connection, after_key: int, max_rows: int, partition: int = 0, of: int = 1
) -> list[User]:
    """The next users of a partition, in order of key, who hold about `max_rows` rows in all."""
    most = max_rows // USUAL_HISTORY + 1
    found = _find(connection, _PAGE, [after_key], [of], [partition], [most])
    return next(in_groups(found, max_rows), [])


def in_groups(found: Iterable[User], max_rows: int) -> Iterator[list[User]]:
    """Each group ends with the user who brings its rows to `max_rows`."""
    group, rows = [], 0
    for user in found:
        group.append(user)
        rows += user.revision
        if rows >= max_rows:
            yield group
            group, rows = [], 0
    if group:
        yield group


def _find(connection: Connection, query: Bulk, *given: Sequence[Any]) -> list[User]:
    """In order of key."""
    recent = tail.current(connection)
    found = sorted(zip(*query.fetch(connection, *given), strict=True))
    if not found:
        return []
    listed, ids, folded, written_at = zip(*found, strict=True)
    keys = np.array(listed)
    revisions = latest_revisions(keys, np.array(folded), recent.of_users(keys))
    times = np.where(revisions > folded, time_of(recent.head.written), written_at)
    return list(map(User, listed, ids, revisions.tolist(), times.tolist()))
