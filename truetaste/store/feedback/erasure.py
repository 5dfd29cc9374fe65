"""Removing a user from every table that holds their feedback."""

import time

from sqlalchemy import Connection, case, delete, func, select

from truetaste.errors import Unavailable
from truetaste.feedback import RATING
from truetaste.store import incident_accounts
from truetaste.store.feedback import former_users, locks
from truetaste.store.sql import counts
from truetaste.store.sql.database import Database
from truetaste.store.sql.tables import feedback, users

SCRUB_SECONDS = 10.0


def erase(connection: Connection, user_id: str) -> locks.Authors:
    """Returns the user as they were, or nobody."""
    incident_accounts.lock(connection)
    found = locks.by_id(connection, [user_id])
    found = found[found["key"] != locks.ABSENT]
    if len(found):
        remove(connection, user_id, found[0], time.time_ns() // 1000)
        if incident_accounts.drop_erased(connection):
            counts.advance(connection, "refits")  # the model holds the incidents' rows too
    return found


def remove(connection: Connection, user_id: str, author: locks.Authors, void_until: int) -> None:
    """Delete a locked user. What they dated `void_until` or earlier cannot come back."""
    key, row = int(author["key"]), feedback.c
    standing = func.count(case((row.count > 0, 1)))
    rated = func.count(case(((row.count > 0) & (row.kind == RATING), 1)))
    summary = select(standing, rated, func.coalesce(func.max(row.time), void_until))
    rows, ratings, latest = connection.execute(summary.where(row.user_key == key)).one()
    connection.execute(delete(feedback).filter_by(user_key=key))
    connection.execute(delete(users).filter_by(key=key))
    former_users.add(connection, user_id, max(void_until, latest, int(author["void_until"])))
    counts.add(connection, counts.Totals(-1, -ratings, ratings - rows, changes=rows))


def scrub_write_ahead_file(database: Database) -> None:
    """SQLite zeroes what it deletes, but earlier copies of the pages stay there until this."""
    if not database.is_sqlite:
        return
    deadline = time.monotonic() + SCRUB_SECONDS
    with database.read() as connection:
        usual = connection.exec_driver_sql("PRAGMA busy_timeout").scalar_one()
        # Writers wait while it waits for readers, so it waits briefly and tries again.
        connection.exec_driver_sql("PRAGMA busy_timeout = 200").close()
        try:
            while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                if time.monotonic() > deadline:
                    raise Unavailable("erased, but a long read keeps SQLite's old pages; retry")
                time.sleep(0.02)
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {usual}").close()
