"""Folding the log into the histories, and into the index of raters.

A fold rewrites each user and item once however many rows it has for them, and so spares writers
an index page for every row. It goes a short transaction at a time, and any process may take the
next step: its progress is in SQL.
"""

import time
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, select, update

from truetaste.feedback import Feedback, run_starts, stable_order
from truetaste.store.feedback import histories, log, raters
from truetaste.store.feedback.merging import Keys, latest_revisions, merge
from truetaste.store.sql import tables
from truetaste.store.sql.database import Database
from truetaste.store.sql.time_ids import new_time_id, time_of

DUE_ROWS, DUE_SECONDS = 500_000, 30.0
"""A fold starts when the log is this long, or its first segment this old."""
BLOCKS_PER_STEP = 1_000


class Progress(NamedTuple):
    ticket: str
    """Changes whenever the rows to be folded do."""
    through: int
    next_user: int
    next_block: int


class Plan(NamedTuple):
    """The rows of a fold, sorted for its two stages."""

    ticket: str
    rows: Feedback
    users: Keys
    user_starts: Keys
    entries: Keys
    blocks: Keys
    block_starts: Keys


def interrupt(connection: Connection) -> None:
    """Hold off folding until the commit, after which the log is read again."""
    connection.execute(update(tables.fold).values(ticket=new_time_id()))


class Folder:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._plan: Plan | None = None

    def step_if_due(self) -> float:
        """Returns the seconds to rest."""
        with self._database.read() as connection:
            head, oldest = log.head(connection), log.oldest_time(connection)
        if head.unfolded_rows >= DUE_ROWS or (oldest and time.time() - oldest >= DUE_SECONDS):
            self.step()
            return 0.001  # lets a waiting writer take its turn
        self.rest()
        return 0.1

    def step(self) -> int:
        """Returns the rows dealt with, or 0 at the end of the fold. Each is dealt with twice."""
        with self._database.write(durable=False) as connection:
            progress = Progress(*connection.execute(select(tables.fold).with_for_update()).one())
            head = log.head(connection)
            if progress.through <= head.folded:
                progress = Progress(new_time_id(), head.segment, 0, 0)
            if self._plan is None or self._plan.ticket != progress.ticket:
                self._plan = _plan(connection, progress)
            progress, done = _advance(connection, self._plan, progress, time_of(head.written))
            connection.execute(update(tables.fold).values(progress._asdict()))
        return done

    def rest(self) -> None:
        self._plan = None


def _plan(connection: Connection, progress: Progress) -> Plan:
    rows = log.up_to(connection, progress.through)
    rows = rows.take(stable_order(rows["user"]))
    entries = raters.entries_of(rows)
    by_user, by_block = _runs(rows["user"]), _runs(entries >> raters.LOW_BITS)
    return Plan(progress.ticket, rows, *by_user, entries, *by_block)


def _advance(
    connection: Connection, plan: Plan, progress: Progress, written_at: float
) -> tuple[Progress, int]:
    if (first := np.searchsorted(plan.users, progress.next_user)) < len(plan.users):
        keys = histories.first_page(connection, plan.users[first:])
        rows = plan.rows[plan.user_starts[first] : plan.user_starts[first + len(keys)]]
        merged = merge(histories.folded(connection, keys), rows)
        revisions = latest_revisions(keys, np.zeros_like(keys), rows)
        histories.save(connection, merged, revisions, written_at)
        return progress._replace(next_user=int(keys[-1]) + 1), len(rows)
    if (first := np.searchsorted(plan.blocks, progress.next_block)) < len(plan.blocks):
        past = min(int(first) + BLOCKS_PER_STEP, len(plan.blocks))
        entries = plan.entries[plan.block_starts[first] : plan.block_starts[past]]
        raters.add(connection, entries)
        return progress._replace(next_block=int(plan.blocks[past - 1]) + 1), len(entries)
    log.drop_up_to(connection, progress.through)
    return progress, 0


def _runs(keys: Keys) -> tuple[Keys, Keys]:
    starts = run_starts(keys)
    return keys[starts[:-1]], starts
