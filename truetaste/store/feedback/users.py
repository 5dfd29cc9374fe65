"""Users: their keys, their partitions, and the revisions that order their writes."""

import zlib
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from truetaste.feedback import places_by_value
from truetaste.store.sql.bulk import Bulk, Column

USUAL_HISTORY = 20


class User(NamedTuple):
    key: int
    id: str
    revision: int
    written_at: float


def hashes_of(ids: Iterable[str]) -> NDArray[np.int64]:
    return np.fromiter(map(zlib.crc32, map(str.encode, ids)), np.int64) >> 1


def partitions_of(ids: Iterable[str], partitions: int) -> NDArray[np.int64]:
    return hashes_of(ids) % partitions


def by_partition(ids: Iterable[str], partitions: int) -> dict[int, list[int]]:
    """The places of the ids that each partition has."""
    homes = places_by_value(partitions_of(ids, partitions))
    return {home: places.tolist() for home, places in homes.items()}


_MATCHING = "SELECT users.* FROM given CROSS JOIN users WHERE users.{0} = given.{0}"
_BY_ID = Bulk(_MATCHING.format("id"), {"id": "text"}, returns=User._fields)
_BY_KEY = Bulk(_MATCHING.format("key"), {"key": "bigint"}, returns=User._fields)
_PAGE = Bulk(
    """SELECT * FROM users WHERE key > (SELECT after FROM given)
    AND hash % (SELECT parts FROM given) = (SELECT part FROM given)
    ORDER BY key LIMIT (SELECT most FROM given)""",
    {"after": "bigint", "parts": "int", "part": "int", "most": "int"},
    returns=User._fields,
)


def by_id(connection: Connection, ids: Collection[str]) -> list[User]:
    return _find(connection, _BY_ID, list(ids))


def by_key(connection: Connection, keys: Collection[int]) -> list[User]:
    return _find(connection, _BY_KEY, list(keys))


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


def _find(connection: Connection, query: Bulk, *given: Column) -> list[User]:
    """In order of key."""
    return sorted(map(User, *query.fetch(connection, *given)))
