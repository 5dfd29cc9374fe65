"""Connections to SQLite or PostgreSQL, and all that differs between the two."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url

from truetaste.errors import TrueTasteError, Unavailable
from truetaste.store.feedback.tail import COPY_OPTION, LogCopy

OLDEST_SQLITE = (3, 37)
"""Before it, `group_concat` stopped at the first zero byte."""
SQLITE_PRAGMAS = """
PRAGMA journal_mode = WAL;
PRAGMA secure_delete = ON;
PRAGMA cache_size = -32768;
PRAGMA temp_store = MEMORY; -- else a many-row statement copies each page it changes to a file
PRAGMA wal_autocheckpoint = 16000; -- a page changed many times in between is copied once
PRAGMA journal_size_limit = 134217728;
"""
POSTGRESQL_SETTINGS = """
-- Frees the locks of a process that froze in the middle of a transaction.
SET idle_in_transaction_session_timeout = '10s';
-- Every join here follows an index. Until a growing table is analysed, the planner would
-- rather scan it whole for each batch.
SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off; SET jit = off;
"""
SOLE_SERVER_LOCK = 0x7472_7565_0001


class Database:
    """Hands out connections; a failure to reach or write the database becomes `Unavailable`."""

    def __init__(self, url: str | URL) -> None:
        self._url = make_url(url)
        self.is_sqlite = self._url.get_backend_name() == "sqlite"
        self._write_turn: AbstractContextManager[Any]
        if self.is_sqlite:
            # One writing connection keeps its page cache; a write by another would empty it.
            self._writer, self._reader = _sqlite(self._url, 1), _sqlite(self._url, 8)
            self._write_turn = threading.Lock()
        else:
            self._writer = self._reader = _postgresql(self._url)
            self._write_turn = nullcontext()
        self.log_copy = LogCopy()
        for engine in (self._writer, self._reader):
            engine.update_execution_options(**{COPY_OPTION: self.log_copy})

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection on which each statement sees all that is committed."""
        with _explained(), self._reader.connect() as connection:
            yield connection

    @contextmanager
    def write(self, *, durable: bool = True) -> Iterator[Connection]:
        """One transaction. A power cut may undo it unless it is `durable`."""
        with _explained(), self._write_turn, self._writer.begin() as connection:
            if self.is_sqlite:
                driver: Any = connection.connection.driver_connection
                level = "FULL" if durable else "NORMAL"
                driver.executescript(f"PRAGMA synchronous = {level}; BEGIN IMMEDIATE")
            else:
                level = "on" if durable else "off"
                connection.exec_driver_sql(f"BEGIN; SET LOCAL synchronous_commit = {level}")
            yield connection

    @contextmanager
    def sole_server(self) -> Iterator[None]:
        """Hold the right to keep live state in this process: two copies would drift apart."""
        refusal = TrueTasteError(
            "another server is already running on this database; "
            "set TRUETASTE_REDIS_URL to run several"
        )
        if self.is_sqlite:
            with self._lock_file(timeout=2) as lock:
                try:
                    lock.execute("BEGIN EXCLUSIVE")
                except sqlite3.OperationalError:
                    raise refusal from None
                yield
        else:
            with self.read() as connection:
                query = f"SELECT pg_try_advisory_lock({SOLE_SERVER_LOCK})"
                if not connection.exec_driver_sql(query).scalar():
                    raise refusal
                try:
                    yield
                finally:
                    connection.invalidate()

    def has_embedded_server(self) -> bool:
        """Whether some process holds `sole_server` on this SQLite database."""
        with self._lock_file(timeout=0) as lock:
            try:
                lock.execute("PRAGMA schema_version")
            except sqlite3.OperationalError:
                return True
        return False

    def close(self) -> None:
        self._reader.dispose()
        self._writer.dispose()

    def _lock_file(self, timeout: float) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(f"{self._url.database}.lock", timeout=timeout))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (exc.OperationalError, exc.InternalError, exc.TimeoutError, sqlite3.Error) as error:
        cause = str(getattr(error, "orig", error)).strip().splitlines()[0]
        raise Unavailable(f"the database failed: {cause}") from error


def _sqlite(url: URL, connections: int) -> Engine:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        needed = ".".join(map(str, OLDEST_SQLITE))
        raise TrueTasteError(f"this Python has SQLite {sqlite3.sqlite_version}; {needed} is needed")
    engine = create_engine(
        url,
        connect_args={"timeout": 30, "cached_statements": 512, "isolation_level": None},
        pool_size=connections,
        pool_use_lifo=True,
        hide_parameters=True,
    )
    event.listen(engine, "connect", lambda driver, _: driver.executescript(SQLITE_PRAGMAS))
    return engine


def _postgresql(url: URL) -> Engine:
    engine = create_engine(
        url.set(drivername="postgresql+psycopg"),
        connect_args={
            "autocommit": True,
            "connect_timeout": 3,
            # A server that vanishes without closing its connections is noticed within seconds.
            "keepalives_idle": 5,
            "keepalives_interval": 2,
            "tcp_user_timeout": 15_000,
            # A plan prepared while the tables were empty would go on scanning them whole.
            "prepare_threshold": None,
        },
        pool_use_lifo=True,
        hide_parameters=True,
    )
    event.listen(engine, "connect", lambda driver, _: driver.execute(POSTGRESQL_SETTINGS).close())
    return engine
