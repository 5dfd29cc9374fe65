"""Messages to the learners, committed with the writes that they announce.

A message stays here until it has been learnt, so the queue may lose it without harm.
"""

import struct
from collections.abc import Collection, Sequence
from typing import NamedTuple, Self

import orjson
from sqlalchemy import Connection, func, select

from truetaste.feedback import FEEDBACK, Feedback
from truetaste.store.bulk import Bulk
from truetaste.store.tables import outbox
from truetaste.store.tickets import new_ticket, time_of

_HEADER = struct.Struct("<?I")


class Message(NamedTuple):
    ticket: str
    partition: int
    payload: bytes

    @classmethod
    def of(
        cls,
        partition: int,
        rows: Feedback | None = None,
        reload: Sequence[str] = (),
        is_awaited: bool = True,
    ) -> Self:
        """Rows to learn, and the ids of users to read again from SQL."""
        packed = b"" if rows is None else rows.tobytes()
        header = _HEADER.pack(is_awaited, len(packed))
        return cls(new_ticket(), partition, b"".join([header, packed, orjson.dumps(reload)]))

    @property
    def size(self) -> int:
        """About how many rows it holds."""
        return max(1, len(self.payload) // FEEDBACK.itemsize)

    @property
    def is_awaited(self) -> bool:
        return self.payload.startswith(b"\x01")

    def contents(self) -> tuple[bytes, list[str]]:
        """The packed rows and the ids. Raises ValueError if the payload is damaged."""
        _, length = _HEADER.unpack_from(self.payload.ljust(_HEADER.size))
        reload = orjson.loads(self.payload[_HEADER.size + length :])
        if length % FEEDBACK.itemsize or not isinstance(reload, list):
            raise ValueError("the payload is not a message")
        return self.payload[_HEADER.size : _HEADER.size + length], reload


class Backlog(NamedTuple):
    rows: int
    since: float | None


_ADD = Bulk(
    "INSERT INTO outbox (ticket, partition, payload, size) SELECT * FROM given",
    {"ticket": "text", "part": "smallint", "payload": "bytea", "size": "int"},
)
_REMOVE = Bulk("DELETE FROM outbox WHERE ticket IN (SELECT ticket FROM given)", {"ticket": "text"})
_WAITING = Bulk(
    "SELECT outbox.ticket FROM given CROSS JOIN outbox WHERE outbox.ticket = given.ticket",
    {"ticket": "text"},
    returns=("ticket",),
)
_BACKLOG = select(func.coalesce(func.sum(outbox.c.size), 0), func.min(outbox.c.ticket))


def add(connection: Connection, messages: Sequence[Message]) -> None:
    _ADD.run_rows(connection, [(*each, each.size) for each in messages])


def remove(connection: Connection, tickets: Sequence[str]) -> None:
    _REMOVE.run(connection, tickets)


def waiting(connection: Connection, tickets: Collection[str]) -> set[str]:
    return set(_WAITING.fetch(connection, list(tickets))[0])


def oldest(
    connection: Connection, partitions: Collection[int], of: int, before: str, max_rows: int
) -> list[Message]:
    """The oldest messages for these partitions out of `of`, up to about `max_rows` rows."""
    partition = outbox.c.partition % of
    sizes = select(outbox.c.ticket, outbox.c.size).order_by(outbox.c.ticket).limit(1000)
    tickets = []
    for ticket, size in connection.execute(
        sizes.where(partition.in_(partitions), outbox.c.ticket < before)
    ).all():
        tickets.append(ticket)
        max_rows -= size
        if max_rows <= 0:
            break
    if not tickets:
        return []
    query = select(outbox.c.ticket, partition, outbox.c.payload).order_by(outbox.c.ticket)
    return [Message(*row) for row in connection.execute(query.where(outbox.c.ticket.in_(tickets)))]


def backlog(connection: Connection) -> Backlog:
    rows, first = connection.execute(_BACKLOG).one()
    return Backlog(rows, first and time_of(first))
