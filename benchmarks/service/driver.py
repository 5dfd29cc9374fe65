"""The ceiling for batches: the driver alone, writing into the service's own table and indexes.

It is given the keys, and does nothing about retries, revisions or learning. Each batch is one
durable transaction.
"""

import sqlite3
import time
from contextlib import closing

import psycopg

from truetaste.store.sql.database import SQLITE_PRAGMAS

COLUMNS = (
    "user_key, item_key, kind, rating, time, revision, first_revision, count, reason, verified"
)
UPSERT = f"""INSERT INTO feedback ({COLUMNS}) VALUES ({", ".join("?" * 10)})
    ON CONFLICT (user_key, item_key, kind)
    DO UPDATE SET rating = excluded.rating, time = excluded.time"""


def rates(stores, batches):
    """Rows a second, by the name of each way of writing."""
    if "data_dir" in stores:
        with closing(sqlite3.connect(stores["data_dir"] / "truetaste.db")) as database:
            database.executescript(f"{SQLITE_PRAGMAS} PRAGMA synchronous = FULL")
            return {"executemany": _rate(_with_sqlite, database, _keyed(batches))}
    with psycopg.connect(stores["database_url"], autocommit=True) as database:
        # COPY cannot replace a row, so its rows are made distinct and given a kind of their own.
        return {
            "executemany": _rate(_with_psycopg, database, _keyed(batches)),
            "COPY": _rate(_with_copy, database, _keyed(batches, kind=1)),
        }


def _keyed(batches, kind=0):
    seen, keyed, now = set(), [], time.time_ns() // 1000
    for batch in batches:
        pairs = {(int(row["user_id"][1:]) + 1, int(row["item_id"][1:])): row for row in batch}
        fresh = [(pair, row["rating"]) for pair, row in pairs.items() if pair not in seen]
        seen.update(pairs)
        keyed.append([(*pair, kind, stars, now, 1, 1, 1, 0, False) for pair, stars in fresh])
    return keyed


def _rate(write, database, batches):
    started = time.perf_counter()
    for batch in batches:
        write(database, batch)
    return sum(map(len, batches)) / (time.perf_counter() - started)


def _with_sqlite(database, rows):
    with database:
        database.executemany(UPSERT, rows)


def _with_psycopg(database, rows):
    with database.transaction():
        database.cursor().executemany(UPSERT.replace("?", "%s"), rows)


def _with_copy(database, rows):
    with database.cursor().copy(f"COPY feedback ({COLUMNS}) FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)
