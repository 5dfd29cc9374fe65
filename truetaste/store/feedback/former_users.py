"""Ids that were erased or merged away, kept as hashes so that a late retry cannot revive them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from truetaste.store.feedback.keyed_hash import KeyedHash
from truetaste.store.feedback.locks import NEVER
from truetaste.store.sql.bulk import Bulk
from truetaste.store.sql.time_ids import new_time_id

_ADD = Bulk(
    """INSERT INTO former_users (digest, void_until, time_id) SELECT * FROM given WHERE true
    ON CONFLICT (digest) DO UPDATE SET void_until = excluded.void_until,
    time_id = excluded.time_id""",
    {"digest": "bigint", "void_until": "bigint", "time_id": "text"},
)
_FIND = Bulk(
    """SELECT former_users.* FROM given CROSS JOIN former_users
    WHERE former_users.digest = given.digest""",
    {"digest": "bigint"},
    returns=("digest", "void_until"),
)


def add(connection: Connection, user_id: str, until: int) -> None:
    """Feedback of this id that is dated `until` or earlier, in microseconds, is void."""
    _ADD.run(connection, [KeyedHash(connection).of_user(user_id)], [until], [new_time_id()])


def void_until(
    connection: Connection, keyed_hash: KeyedHash, ids: Sequence[str]
) -> NDArray[np.int64]:
    digests = list(map(keyed_hash.of_user, ids))
    found = dict(zip(*_FIND.fetch(connection, digests), strict=True))
    return np.array([found.get(digest, NEVER) for digest in digests], np.int64)
