"""Loading a file: check all of it, then store it in short transactions."""

import math
import time
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import partial
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import orjson
from sqlalchemy import Connection, select

from truetaste.errors import Unavailable
from truetaste.settings import Settings
from truetaste.store import items
from truetaste.store.feedback import accounts, locks
from truetaste.store.feedback.entries import UNTIMED_MICROSECONDS
from truetaste.store.feedback.recording import Recorder
from truetaste.store.sql import counts, tables
from truetaste.store.sql.database import Database
from truetaste_app.files import duck
from truetaste_app.files.options import SILENT, FileError, Kind, Observer, ReadOptions
from truetaste_app.files.reading import BATCH_ROWS, Reader

SQLITE_PAUSES = ((0.128, 0.027), (0.228, 0.052), (math.inf, 0.102))
"""SQLite keeps no queue: a waiting writer tries again every 25 ms, later 50, then 100."""

MOST_ROWS_OF_A_USER = 100_000

_BY_USER = """SELECT json::VARCHAR FROM (
    SELECT json, row_number() OVER () AS place FROM read_ndjson_objects(?)
) ORDER BY json ->> 'user_id', place"""


class Imported(NamedTuple):
    accepted: int
    duplicates: int
    skipped: int


def import_file(
    path: Path,
    kind: Kind,
    options: ReadOptions,
    settings: Settings,
    database: Database,
    observer: Observer = SILENT,
) -> Imported:
    reader = Reader(kind, options, settings, observer, _vector_length(database))
    with TemporaryDirectory(prefix="truetaste-") as scratch:
        staged = Path(scratch) / "valid.jsonl"
        total = _stage(reader.batches(path), staged)
        if reader.bad_rows and not total:
            raise FileError("every row is bad, so nothing was loaded")
        if not total:
            observer.note("the file holds no rows to load")
        if kind is Kind.ITEMS:
            batches, store = _in_file_order(staged), partial(_store_items, database, set())
        elif kind is Kind.USERS:
            batches, store = _in_file_order(staged), partial(_store_users, database)
        else:
            recorder = Recorder(database, settings.event_weights)
            batches, store = _by_user(staged), partial(_store_feedback, recorder)
        accepted = done = 0
        try:
            for rows in _with_pauses(batches, database, settings):
                accepted += store(rows)
                done += len(rows)
                observer.progress("storing", done, total)
        except Unavailable as error:
            raise FileError(
                f"{error}. {done:,} of {total:,} rows are stored; importing again is safe"
            ) from error
    return Imported(accepted, total - accepted, reader.bad_rows + reader.left_out)


def _vector_length(database: Database) -> int:
    vector = tables.items.c.vector
    with database.read() as connection:
        stored = connection.scalar(select(vector).where(vector.is_not(None)).limit(1))
    return len(np.frombuffer(stored or b"", "<f4"))


def _stage(batches: Iterable[list[Any]], staged: Path) -> int:
    total = 0
    with staged.open("wb") as file:
        for rows in batches:
            file.writelines(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)
            total += len(rows)
    return total


def _in_file_order(staged: Path) -> Iterator[list[Any]]:
    with staged.open("rb") as file:
        while lines := file.readlines(2**19):
            yield list(map(orjson.loads, lines))


def _by_user(staged: Path) -> Iterator[list[Any]]:
    """Each user's rows together and in the file's order, so that inserts touch few pages."""
    with duck.connect(staged.parent) as connection:
        result = connection.execute(_BY_USER, [duck.pattern_for(staged)])
        rows: list[Any] = []
        while lines := result.fetchmany(BATCH_ROWS):
            rows += [orjson.loads(line) for (line,) in lines]
            # Equal rows are told from retries only within a batch, so a user's stay together.
            cut = bisect_left(rows, rows[-1]["user_id"], key=itemgetter("user_id"))
            if cut or len(rows) > MOST_ROWS_OF_A_USER:
                yield rows[: cut or None]
                del rows[: cut or None]
        if rows:
            yield rows


def _with_pauses(
    batches: Iterator[list[Any]], database: Database, settings: Settings
) -> Iterator[list[Any]]:
    """Leave SQLite free for long enough that a writer who is waiting is sure to notice."""
    resume = 0.0
    for rows in batches:
        time.sleep(max(0.0, resume - time.monotonic()))
        started = time.monotonic()
        yield rows
        ended = time.monotonic()
        if database.is_sqlite and (settings.redis_url or database.has_embedded_server()):
            resume = ended + next(pause for held, pause in SQLITE_PAUSES if ended - started < held)


def _store_items(database: Database, stored: set[str], rows: list[Any]) -> int:
    before = len(stored)
    with database.write() as connection:
        stored.update(items.save(connection, rows))
    return len(stored) - before


def _store_users(database: Database, rows: list[Any]) -> int:
    def store(connection: Connection) -> None:
        # As for feedback, the refit that follows an import solves every user again.
        counts.add(connection, counts.Totals(imported=len(accounts.change(connection, rows))))

    locks.transact(database, store)
    return len(rows)


def _store_feedback(recorder: Recorder, rows: list[Any]) -> int:
    for row in rows:
        row["timestamp"] = row.get("timestamp") or UNTIMED_MICROSECONDS
    return sum(recorder.load(rows))
