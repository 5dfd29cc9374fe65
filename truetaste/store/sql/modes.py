"""A database serves one embedded server or one cluster.

A server that kept its live state to itself beside others would hide its writes and erasures from
them. So an embedded server holds a lock, and a cluster leaves a mark, which outlasts its restarts.
"""

import secrets
import sqlite3
import time
from contextlib import ExitStack, suppress

from sqlalchemy import Connection, exc

from truetaste.errors import TrueTasteError
from truetaste.store.sql import counts
from truetaste.store.sql.database import Database

KEEP_SECONDS = 1.0
SERVER_LOCK = 0x7472_7565_0001

_TAKEN = (
    "another server, with no Redis URL, is already running on this database; "
    "to run several, give them all TRUETASTE_REDIS_URL"
)
_CLUSTERED = (
    "this database belongs to a cluster, which would miss this server's writes and erasures; "
    "set TRUETASTE_REDIS_URL, or stop the cluster and run `truetaste leave-cluster`"
)


class SoleServer:
    """The right to keep live state in this process. Call `keep` every `KEEP_SECONDS`."""

    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, _Lock(database)

    def keep(self) -> None:
        """A restart of PostgreSQL frees the lock."""
        if not self._lock.is_held():
            is_ours = self._lock.take(shared=False)
            if _is_marked(self._database):
                self.close()
                raise TrueTasteError(_CLUSTERED)
            if not is_ours:
                raise TrueTasteError(_TAKEN)

    def close(self) -> None:
        self._lock.release()


class ClusterMember:
    """A process that shares its live state. Call `keep` every `KEEP_SECONDS`."""

    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, _Lock(database)

    def keep(self) -> None:
        is_sqlite = self._database.is_sqlite
        if _is_marked(self._database) and (not is_sqlite or self._lock.is_held()):
            return
        # While nobody had the file open, a backup may have been put in its place.
        is_first = is_sqlite and self._lock.take(shared=False, patience=0)
        if not self._lock.take(shared=True):
            raise TrueTasteError(_TAKEN)
        with self._database.write() as connection:
            if is_first or not counts.advance(connection, "cluster", 0):
                _mark(connection, 1 + secrets.randbits(62))
        if not is_sqlite:
            self._lock.release()  # holding it would take up one of a pooler's connections

    def close(self) -> None:
        self._lock.release()


def leave_cluster(database: Database) -> None:
    with database.write() as connection:
        _mark(connection, 0)
    time.sleep(3 * KEEP_SECONDS)
    if _is_marked(database):
        raise TrueTasteError("a process with a Redis URL is still running on this database")


def _is_marked(database: Database) -> bool:
    with database.read() as connection:
        return bool(counts.counter(connection, "cluster"))


def _mark(connection: Connection, mark: int) -> None:
    """The mark is part of the origin, so a new one voids all that Redis holds."""
    counts.advance(connection, "cluster", mark - counts.advance(connection, "cluster", 0))


class _Lock:
    """Held by an open transaction: behind a pooler, a session's lock would pass to others."""

    def __init__(self, database: Database) -> None:
        self._database, self._stack = database, ExitStack()
        self._holder: Connection | sqlite3.Connection | None = None

    def take(self, shared: bool, patience: float = 2.0) -> bool:
        self.release()
        if self._database.is_sqlite:
            file = self._stack.enter_context(self._database.lock_file(patience))
            with suppress(sqlite3.OperationalError):
                file.execute("BEGIN" if shared else "BEGIN EXCLUSIVE")
                file.execute("SELECT * FROM sqlite_master")
                self._holder = file
        else:
            connection = self._stack.enter_context(self._database.read())
            self._stack.callback(connection.invalidate)
            with suppress(exc.OperationalError):
                connection.exec_driver_sql(
                    f"""BEGIN ISOLATION LEVEL READ COMMITTED;
                    SET LOCAL idle_in_transaction_session_timeout = 0;
                    SET LOCAL lock_timeout = '{patience}s';
                    SELECT pg_advisory_xact_lock{"_shared" if shared else ""}({SERVER_LOCK})"""
                )
                self._holder = connection
        if not self._holder:
            self.release()
        return self._holder is not None

    def is_held(self) -> bool:
        if isinstance(self._holder, Connection):
            try:
                self._holder.exec_driver_sql("SELECT 1")
            except exc.DBAPIError:
                self.release()
        return self._holder is not None

    def release(self) -> None:
        self._holder = None
        self._stack.close()
