"""A user's row is the lock on their feedback, so writers for different users never wait.

Everybody takes these locks in one statement, in order of key, so two batches cannot deadlock.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from truetaste.store.feedback.users import hashes_of
from truetaste.store.sql.bulk import Bulk, NumericBulk
from truetaste.store.sql.database import Database

Result = TypeVar("Result")

Authors = NDArray[np.void]
"""What a writer must know of each user. The key is ABSENT for one who does not exist."""

ABSENT = 0
NEVER = -(2**62)

_AUTHOR = {
    "key": "bigint",
    "hash": "int",
    "revision": "bigint",
    "status": "int",
    "first_seen": "float8",
    "void_until": "bigint",
}
AUTHOR = np.dtype([(name, "f8" if kind == "float8" else "i8") for name, kind in _AUTHOR.items()])

_BY_ID = NumericBulk(
    f"""SELECT place, key, hash, revision, status, first_seen,
    coalesce(void_until, {NEVER}) AS void_until
    FROM given CROSS JOIN users WHERE users.id = given.id ORDER BY key FOR UPDATE OF users""",
    {"id": "text", "place": "int"},
    returns={"place": "int"} | _AUTHOR,
)
_BY_KEY = Bulk(
    """SELECT users.key FROM given CROSS JOIN users WHERE users.key = given.key
    ORDER BY users.key FOR UPDATE OF users""",
    {"key": "bigint"},
    returns=("key",),
)
_CREATE = Bulk(
    f"""INSERT INTO users (id, hash, void_until, first_seen, written_at)
    SELECT id, hash, nullif(void_until, {NEVER}), now, now FROM given WHERE true
    ON CONFLICT DO NOTHING""",
    {"id": "text", "hash": "int", "void_until": "bigint", "now": "float8"},
)
_ADVANCE = Bulk(
    """UPDATE users SET revision = given.revision, written_at = given.now
    FROM given WHERE users.key = given.key""",
    {"key": "bigint", "revision": "bigint", "now": "float8"},
)


class LostRace(Exception):
    """Another writer has just created a user. Locking them now would be out of order."""


def transact(database: Database, work: Callable[[Connection], Result]) -> Result:
    """One transaction that may create users. It starts again if another has created them."""
    while True:
        with suppress(LostRace), database.write() as connection:
            return work(connection)


def by_id(connection: Connection, ids: Sequence[str]) -> Authors:
    """Lock these distinct users until the commit."""
    authors = np.zeros(len(ids), AUTHOR)
    authors["void_until"] = NEVER
    places, *columns = _BY_ID.arrays(connection, ids, np.arange(len(ids)))
    for name, column in zip(_AUTHOR, columns, strict=True):
        authors[name][places] = column
    return authors


def by_key(connection: Connection, keys: NDArray[np.int64]) -> None:
    _BY_KEY.fetch(connection, np.unique(keys))


def create(
    connection: Connection, ids: Sequence[str], void_until: NDArray[np.int64], now: float
) -> Authors:
    """Add users whom `by_id` did not find. They go in sorted, for the same reason as locks."""
    order = sorted(range(len(ids)), key=ids.__getitem__)
    ordered = [ids[place] for place in order]
    columns = ordered, hashes_of(ordered), void_until[order], np.full(len(ids), now)
    if _CREATE.run(connection, *columns) < len(ids):
        raise LostRace
    return by_id(connection, ids)


def advance(
    connection: Connection, keys: NDArray[np.int64], revisions: NDArray[np.int64], now: float
) -> None:
    order = keys.argsort()  # neighbours share pages
    _ADVANCE.run(connection, keys[order], revisions[order], np.full(len(keys), now))
