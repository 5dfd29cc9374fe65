"""Connections to SQLite or PostgreSQL, and all that differs between the two."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from typing import Any, TypeVar

from psycopg import errors
from sqlalchemy import (
    URL,
    Connection,
    Engine,
    ExceptionContext,
    create_engine,
    event,
    exc,
    make_url,
)

from truetaste.errors import TrueTasteError, Unavailable
from truetaste.store.sql.watchdog import Watchdog

OLDEST_SQLITE = (3, 37)
"""Before it, `group_concat` stopped at the first zero byte."""
SQLITE_PRAGMAS = """
PRAGMA journal_mode = WAL;
PRAGMA fullfsync = ON; -- on macOS, a plain fsync leaves the data in the drive's cache
PRAGMA secure_delete = ON;
PRAGMA cache_size = -32768;
PRAGMA temp_store = MEMORY; -- else a many-row statement copies each page it changes to a file
PRAGMA wal_autocheckpoint = 16000; -- a page changed many times in between is copied once
PRAGMA journal_size_limit = 134217728;
"""
POSTGRESQL_SETTINGS = (
    # Frees the locks of a process that froze in the middle of a transaction.
    "idle_in_transaction_session_timeout = '10s'",
    # Every join here follows an index. Until a growing table is analysed, the planner would
    # rather scan it whole for each batch.
    "enable_seqscan = off",
    "enable_hashjoin = off",
    "enable_mergejoin = off",
    "jit = off",
)
_FOR_THE_SESSION = "".join(f"SET {each};" for each in POSTGRESQL_SETTINGS)
_FOR_THE_TRANSACTION = "".join(f"SET LOCAL {each};" for each in POSTGRESQL_SETTINGS)

Result = TypeVar("Result")


class Database:
    """Hands out connections; a failure to reach or write the database becomes `Unavailable`."""

    def __init__(self, url: str | URL) -> None:
        self._url = make_url(url)
        self.is_sqlite = self._url.get_backend_name() == "sqlite"
        self._watchdog: Watchdog | None = None
        self._write_turn: AbstractContextManager[Any]
        if self.is_sqlite:
            # One writing connection keeps its page cache; a write by another would empty it.
            self._writer, self._reader = _sqlite(self._url, 1), _sqlite(self._url, 8)
            self._write_turn = threading.Lock()
        else:
            self._writer = self._reader = _postgresql(self._url)
            self._write_turn = nullcontext()
            self._watchdog = Watchdog(_postgresql(self._url))

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection on which each statement sees all that is committed."""
        if self._watchdog:
            self._watchdog.check()
        with _explained(), self._reader.connect() as connection:
            yield connection

    @contextmanager
    def write(self, *, durable: bool = True) -> Iterator[Connection]:
        """One transaction. A power cut may undo it unless it is `durable`."""
        if self._watchdog:
            self._watchdog.check()
        with _explained(), self._write_turn, self._writer.begin() as connection:
            if self.is_sqlite:
                driver: Any = connection.connection.driver_connection
                level = "FULL" if durable else "NORMAL"
                driver.executescript(f"PRAGMA synchronous = {level}; BEGIN IMMEDIATE")
            else:
                level = "on" if durable else "off"
                begin = f"BEGIN; SET LOCAL synchronous_commit = {level};"
                connection.exec_driver_sql(begin + connection.info.get("settings", ""))
            yield connection

    def impatiently(self, work: Callable[[], Result]) -> Result:
        """For work that others queue behind: `Unavailable` soon after the server falls silent."""
        return self._watchdog.run(work) if self._watchdog else work()

    def has_embedded_server(self) -> bool:
        """Whether some process is the `SoleServer` of this SQLite database."""
        with self.lock_file(timeout=0) as lock:
            try:
                lock.execute("PRAGMA schema_version")
            except sqlite3.OperationalError:
                return True
        return False

    def close(self) -> None:
        self._reader.dispose()
        self._writer.dispose()
        if self._watchdog:
            self._watchdog.close()

    def lock_file(self, timeout: float) -> closing[sqlite3.Connection]:
        path = f"{self._url.database}.lock"
        return closing(sqlite3.connect(path, timeout, check_same_thread=False))


def cause_of(error: Exception) -> str:
    """The database's own words, without the statement."""
    return str(getattr(error, "orig", error)).strip().splitlines()[0]


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (exc.DatabaseError, exc.TimeoutError, sqlite3.Error) as error:
        is_denied = isinstance(getattr(error, "orig", None), errors.InsufficientPrivilege)
        is_a_bug = isinstance(error, exc.ProgrammingError | exc.IntegrityError | exc.DataError)
        if is_a_bug and not is_denied:
            raise
        raise Unavailable(f"the database failed: {cause_of(error)}") from error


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
    event.listen(engine, "connect", _set_up_session)
    event.listen(engine, "handle_error", _reconnect_if_demoted)
    return engine


def _set_up_session(driver: Any, record: Any) -> None:
    """A pooler, which makes up a process id, would pass our settings on to its other clients."""
    (process,) = driver.execute("SELECT pg_backend_pid()").fetchone()
    if process == driver.info.backend_pid:
        driver.execute(_FOR_THE_SESSION).close()
    else:
        record.info["settings"] = _FOR_THE_TRANSACTION


def _reconnect_if_demoted(context: ExceptionContext) -> None:
    """The address may by now lead to the new primary."""
    if isinstance(context.original_exception, errors.ReadOnlySqlTransaction):
        context.is_disconnect = True
