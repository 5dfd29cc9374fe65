"""The rows that are still in the log, as each process keeps them in memory for its reads."""

import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from truetaste.feedback import FEEDBACK, Feedback
from truetaste.store.feedback import log

COPY_OPTION = "log_copy"
"""The execution option under which all of a database's connections share one `LogCopy`."""

SIEVE_SIZE = 1 << 18
USUAL_ROOM = 1_000_000
"""Room that is never written takes no memory, and spares copying as the log grows."""


class Tail(NamedTuple):
    """Never changes. Take it before reading histories: a fold in between then loses nothing."""

    head: log.Head
    rows: Feedback
    meshes: NDArray[np.intp]
    """Each row's user, modulo `SIEVE_SIZE`."""

    def of_users(self, keys: NDArray[np.int64]) -> Feedback:
        """In the log's order."""
        sieve = np.zeros(SIEVE_SIZE, bool)
        sieve[keys % SIEVE_SIZE] = True
        rows = self.rows.take(np.flatnonzero(sieve.take(self.meshes, mode="clip")))
        return rows.compress(np.isin(rows["user"], keys))


def current(connection: Connection, locked: log.Head | None = None) -> Tail:
    """Whoever holds the log's lock knows its head, and can spare a query."""
    return connection.get_execution_options()[COPY_OPTION].follow(connection, locked)


class LogCopy:
    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._head: log.Head | None = None
        self._clear()

    def follow(self, connection: Connection, locked: log.Head | None) -> Tail:
        with self._turn:
            last, head = self._head, locked or log.head(connection)
            if head != last:
                is_unfolded = last and last.folded == head.folded
                added = log.between(connection, last, head) if last and is_unfolded else None
                if added is None:
                    added = log.up_to(connection, head.segment)
                    self._clear()
                self._extend(added, head)
            return Tail(head, self._rows[: self._size], self._meshes[: self._size])

    def appended(self, before: log.Head, rows: Feedback, after: log.Head) -> None:
        """Spares reading back what this process has committed."""
        with self._turn:
            if self._head == before:
                self._extend(rows, after)

    def _clear(self) -> None:
        self._rows, self._meshes, self._size = np.empty(0, FEEDBACK), np.empty(0, np.intp), 0

    def _extend(self, added: Feedback, head: log.Head) -> None:
        if (size := self._size + len(added)) > len(self._rows):
            held, room = self._rows[: self._size], max(2 * size, USUAL_ROOM)
            self._rows, self._meshes = np.empty(room, FEEDBACK), np.empty(room, np.intp)
            self._size = 0
            self._put(held)
        self._put(added)
        self._head = head

    def _put(self, rows: Feedback) -> None:
        places = slice(self._size, self._size + len(rows))
        self._rows[places].view(np.uint8)[:] = rows.view(np.uint8)  # else copied field by field
        self._meshes[places] = rows["user"] % SIEVE_SIZE
        self._size += len(rows)
