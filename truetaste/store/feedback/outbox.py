"""Messages to the learners, committed with the writes that they announce.

A note of each message stays here until it has been learnt, so the queue may lose it without harm.
The note names the users, whom a learner can then read from SQL.
"""

import struct
import time
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import orjson
from numpy.typing import NDArray
from sqlalchemy import Connection, func, select

from truetaste.feedback import FEEDBACK, Feedback
from truetaste.store.sql.bulk import Bulk
from truetaste.store.sql.tables import outbox
from truetaste.store.sql.time_ids import first_id_at, new_time_id, time_of

CLOCK_AHEAD_SECONDS = 60
"""A note dated this far ahead is from a wrong clock, and does not wait for its time to come."""
_HEADER = struct.Struct("<?I")

Reload = Sequence[str | int] | NDArray[np.int64]
"""Users, each by id or by key."""


class Message(NamedTuple):
    id: str
    partition: int
    payload: bytes

    @classmethod
    def of(
        cls,
        partition: int,
        rows: Feedback | None = None,
        reload: Reload = (),
        is_awaited: bool = True,
    ) -> Self:
        """Rows to learn, and users to read again from SQL."""
        packed = b"" if rows is None else rows.tobytes()
        header = _HEADER.pack(is_awaited, len(packed))
        named = orjson.dumps(reload, option=orjson.OPT_SERIALIZE_NUMPY)
        return cls(new_time_id(), partition, b"".join([header, packed, named]))

    @property
    def size(self) -> int:
        """About how many rows it holds."""
        return max(1, len(self.payload) // FEEDBACK.itemsize)

    @property
    def is_awaited(self) -> bool:
        return self.payload.startswith(b"\x01")

    def contents(self) -> tuple[bytes, list[str | int]]:
        """The packed rows and the users. Raises ValueError if the payload is damaged."""
        _, length = _HEADER.unpack_from(self.payload.ljust(_HEADER.size))
        reload = orjson.loads(self.payload[_HEADER.size + length :])
        if length % FEEDBACK.itemsize or not isinstance(reload, list):
            raise ValueError("the payload is not a message")
        return self.payload[_HEADER.size : _HEADER.size + length], reload


class Backlog(NamedTuple):
    rows: int
    since: float | None


_ADD = Bulk(
    "INSERT INTO outbox (id, partition, payload, size) SELECT * FROM given",
    {"id": "text", "part": "smallint", "payload": "bytea", "size": "int"},
)
_REMOVE = Bulk("DELETE FROM outbox WHERE id IN (SELECT id FROM given)", {"id": "text"})
_WAITING = Bulk(
    "SELECT outbox.id FROM given CROSS JOIN outbox WHERE outbox.id = given.id",
    {"id": "text"},
    returns=("id",),
)
_BACKLOG = select(func.coalesce(func.sum(outbox.c.size), 0), func.min(outbox.c.id))


def add(connection: Connection, notes: Sequence[Message], sizes: Sequence[int]) -> None:
    _ADD.run_rows(connection, [(*note, size) for note, size in zip(notes, sizes, strict=True)])


def announce(
    connection: Connection, rows: Mapping[int, Feedback], is_awaited: bool
) -> list[Message]:
    """Add a note of each partition's rows, and return the messages to send after the commit."""
    notes = [Message.of(home, reload=part["user"].copy()) for home, part in rows.items()]
    add(connection, notes, [len(part) for part in rows.values()])
    return [
        Message.of(home, rows[home], is_awaited=is_awaited)._replace(id=message_id)
        for message_id, home, _ in notes
    ]


def ask_to_reload(
    connection: Connection, users: NDArray[np.void], partitions: int
) -> list[Message]:
    """Add a note for each of these users, who have a `key` and a `hash`, and return the notes."""
    named = users[["key", "hash"]].tolist()
    notes = [Message.of(hashed % partitions, reload=[key]) for key, hashed in named]
    add(connection, notes, [1] * len(notes))
    return notes


def remove(connection: Connection, ids: Sequence[str]) -> None:
    _REMOVE.run(connection, ids)


def waiting(connection: Connection, ids: Collection[str]) -> set[str]:
    return set(_WAITING.fetch(connection, list(ids))[0])


def oldest(
    connection: Connection, partitions: Collection[int], of: int, before: str, max_rows: int
) -> list[Message]:
    """The oldest messages for these partitions out of `of`, up to about `max_rows` rows."""
    partition = outbox.c.partition % of
    sizes = select(outbox.c.id, outbox.c.size).order_by(outbox.c.id).limit(1000)
    is_misdated = outbox.c.id > first_id_at(time.time() + CLOCK_AHEAD_SECONDS)
    ids = []
    for message_id, size in connection.execute(
        sizes.where(partition.in_(partitions), (outbox.c.id < before) | is_misdated)
    ).all():
        ids.append(message_id)
        max_rows -= size
        if max_rows <= 0:
            break
    if not ids:
        return []
    query = select(outbox.c.id, partition, outbox.c.payload).order_by(outbox.c.id)
    return [Message(*row) for row in connection.execute(query.where(outbox.c.id.in_(ids)))]


def backlog(connection: Connection) -> Backlog:
    rows, first = connection.execute(_BACKLOG).one()
    return Backlog(rows, first and time_of(first))
