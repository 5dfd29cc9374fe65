"""Keeping the logs bounded, in transactions short enough that writers hardly wait."""

import time

from sqlalchemy import Column, delete, select

from truetaste.store.feedback import receipts
from truetaste.store.sql import tables
from truetaste.store.sql.database import Database
from truetaste.store.sql.time_ids import first_id_at
from truetaste.store.telemetry import rollups, served_lists

ROWS_PER_DELETION = 1_000


def expire(database: Database, log_days: float, log_lists: int) -> None:
    now = time.time()
    with database.read() as connection:
        oldest = served_lists.oldest_to_keep(connection, now - log_days * rollups.DAY, log_lists)
    _delete_below(database, tables.served_lists.c.id, oldest)
    _delete_below(database, tables.judgements.c.id, oldest)
    for table in (tables.receipts, tables.former_users):
        _delete_below(database, table.c.time_id, first_id_at(now - receipts.KEPT_SECONDS))
    with database.write(durable=False) as connection:
        rollups.expire(connection)


def _delete_below(database: Database, column: Column[str], bound: str) -> None:
    (key,) = column.table.primary_key
    oldest = select(key).where(column < bound).order_by(column).limit(ROWS_PER_DELETION)
    while True:
        with database.write(durable=False) as connection:
            deleted = connection.execute(delete(column.table).where(key.in_(oldest))).rowcount
        if deleted < ROWS_PER_DELETION:
            return
        time.sleep(0.002)  # lets a waiting writer take its turn
