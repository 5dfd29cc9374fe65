"""Writing what `import` reads back whole."""

import csv
import gzip
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson
from sqlalchemy import Connection

from truetaste.store import items
from truetaste.store.feedback import accounts, listing
from truetaste.store.sql import counts
from truetaste.store.sql.database import Database
from truetaste_app.fields import MAX_CLOCK_SKEW
from truetaste_app.files import duck, spreadsheet
from truetaste_app.files.options import SILENT, FileError, Kind, Observer

FEEDBACK_PAGE, ITEM_PAGE, PROGRESS_ROWS = 10_000, 1_000, 1_000
_WHO_AND_WHAT = {"user_id": "VARCHAR", "item_id": "VARCHAR"}
_WHEN_AND_WHY = {
    "timestamp": "TIMESTAMPTZ",
    "recommendation_id": "VARCHAR",
    "origin": "VARCHAR",
    "verified": "BOOLEAN",
    "trusted": "BOOLEAN",
    "reason": "VARCHAR",
}
SCHEMAS = {
    Kind.RATINGS: {**_WHO_AND_WHAT, "rating": "DOUBLE", **_WHEN_AND_WHY},
    Kind.EVENTS: {**_WHO_AND_WHAT, "type": "VARCHAR", **_WHEN_AND_WHY, "count": "INTEGER"},
    Kind.USERS: {"user_id": "VARCHAR", "status": "VARCHAR", "created_at": "TIMESTAMPTZ"},
    Kind.ITEMS: {
        "item_id": "VARCHAR",
        "title": "VARCHAR",
        "tags": "VARCHAR[]",
        "vector": "FLOAT[]",
        "hidden": "BOOLEAN",
        "description": "VARCHAR",
        "published_at": "TIMESTAMPTZ",
        "attributes": "JSON",
    },
}
_JSON = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_UTC_Z

Schema = dict[str, str]
Rows = Iterable[tuple[Any, ...]]


def export_file(
    path: Path,
    kind: Kind,
    database: Database,
    observer: Observer = SILENT,
    since: float | None = None,
) -> int:
    """`since` keeps only the ratings or events of that time or later."""
    with database.read() as connection:
        totals = counts.totals(connection)._asdict() | {
            "items": counts.counter(connection, "items")
        }
    whole = {Kind.ITEMS: _item_rows, Kind.USERS: _user_rows}
    rows = whole[kind](database) if kind in whole else _feedback_rows(database, kind, since)
    return write_file(path, SCHEMAS[kind], rows, totals[kind], observer)


def read_pages(
    database: Database, page_after: Callable[[Connection, Any], list[Any]], after: Any = -1
) -> Iterator[list[Any]]:
    """Pages of rows that begin with their keys."""
    while True:
        # A read for each page: one long read would keep SQLite from trimming its log.
        with database.read() as connection:
            page = page_after(connection, after)
        if not page:
            return
        after = page[-1][0]
        yield page


def write_file(path: Path, schema: Schema, rows: Rows, total: int, observer: Observer) -> int:
    """Write in the format that the name ends with, and count the rows. It appears only whole."""
    name = path.name.lower()
    write = WRITERS.get(Path(name.removesuffix(".gz")).suffix)
    if write is None:
        raise FileError(f"the name must end with one of {', '.join(WRITERS)}, then .gz if wanted")
    path = path.resolve()
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise FileError(f"{path} must be a regular file, or a new one in a folder that exists")
    written = 0

    def counted() -> Rows:
        nonlocal written
        for written, row in enumerate(rows, 1):
            if written % PROGRESS_ROWS == 1:
                observer.progress("writing", written, total)
            yield row

    # Beside the target, because only a rename within one file system is atomic.
    with TemporaryDirectory(prefix=".truetaste-", dir=path.parent) as scratch:
        draft = Path(scratch) / "draft"
        write(draft, schema, counted())
        if name.endswith(".gz"):
            draft = _compressed(draft, Path(scratch) / path.name)
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    return written


def _feedback_rows(database: Database, kind: Kind, since: float | None) -> Rows:
    """A user at a time, in order of arrival: it is all that orders rows with equal times."""
    page = partial(listing.page, events=kind is Kind.EVENTS, limit=FEEDBACK_PAGE, since=since)
    pages = read_pages(database, lambda connection, after: page(connection, after=after), None)
    for _, history in groupby(chain.from_iterable(pages), key=attrgetter("user_id")):
        yield from map(_feedback_cells, sorted(history, key=attrgetter("revision")))


def _feedback_cells(row: listing.Listed) -> tuple[Any, ...]:
    when = row.timestamp
    if when and when.timestamp() > time.time() + MAX_CLOCK_SKEW:
        when = datetime.now(UTC)  # our clock ran fast, and `import` would refuse the row
    what = row.user_id, row.item_id, row.type or row.value, when, row.recommendation_id
    reason = row.reason.name.lower() if row.reason else None
    cells = (*what, row.origin, row.verified, not row.reason, reason)
    return (*cells, row.repeats) if row.type else cells


def _user_rows(database: Database) -> Rows:
    for page in read_pages(database, partial(accounts.page, limit=ITEM_PAGE)):
        yield from ((user.id, user.status.name.lower(), user.created_at) for user in page)


def _item_rows(database: Database) -> Rows:
    for page in read_pages(database, partial(items.page, limit=ITEM_PAGE)):
        for _, item_id, (title, tags, vector, description), hidden, *more in page:
            yield item_id, title, tags, vector, hidden, description, *more


def _write_csv(path: Path, schema: Schema, rows: Rows) -> None:
    # Without the byte-order mark, Excel would take it for a local code page. Where the list
    # separator is a semicolon, only quotes keep "a;=1+1" from being split into a formula.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerow(schema)
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return spreadsheet.protect(value)
    if isinstance(value, datetime):
        return value.isoformat()
    if value is None or type(value) in (int, float):
        return value
    return orjson.dumps(value, option=_JSON).decode()


def _write_json_lines(path: Path, schema: Schema, rows: Rows) -> None:
    option = _JSON | orjson.OPT_APPEND_NEWLINE
    with path.open("wb") as file:
        file.writelines(
            orjson.dumps(dict(zip(schema, row, strict=True)), option=option) for row in rows
        )


def _write_parquet(path: Path, schema: Schema, rows: Rows) -> None:
    lines = path.with_suffix(".jsonl")
    _write_json_lines(lines, schema, rows)
    group = ITEM_PAGE * 2 if "vector" in schema else 100_000
    with duck.connect(path.parent) as connection:
        table = connection.read_json(
            duck.pattern_for(lines),
            columns=schema,
            format="newline_delimited",
            hive_partitioning=False,
        )
        table.write_parquet(str(path), compression="zstd", row_group_size=group)


def _compressed(plain: Path, target: Path) -> Path:
    with plain.open("rb") as file, gzip.open(target, "wb", compresslevel=6) as packed:
        shutil.copyfileobj(file, packed)
    return target


WRITERS: dict[str, Callable[[Path, Schema, Rows], None]] = {
    ".csv": _write_csv,
    ".jsonl": _write_json_lines,
    ".ndjson": _write_json_lines,
    ".parquet": _write_parquet,
}
