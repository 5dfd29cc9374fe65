"""Writing ratings and events, each exactly once, in one transaction for many requests."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from truetaste.feedback import RATING, Feedback, places_by_value
from truetaste.store import items
from truetaste.store.feedback import answers, event_types, folding, log, outbox, receipts
from truetaste.store.feedback.conflicts import resolve
from truetaste.store.feedback.entries import UNKNOWN, CommitGroup, Draft, Entry, draft
from truetaste.store.feedback.outbox import Message
from truetaste.store.feedback.writers_memory import WritersMemory
from truetaste.store.sql.database import Database
from truetaste.store.sql.time_ids import new_time_id

FOLDED_PER_WRITTEN = 3
"""A writer who finds the log too long first folds faster than it writes, which bounds the log."""


class Recorded(NamedTuple):
    accepted: NDArray[np.bool_]
    """For each entry, False if it was a duplicate."""
    ratings: int
    events: int
    """How many of each were accepted."""
    answers: list[Entry]
    """The accepted entries that name a recommendation."""
    messages: list[Message]
    found_new_items: bool


class Recorder:
    """The one way in for feedback, from HTTP and from files. One thread at a time may commit."""

    def __init__(self, database: Database, event_weights: Mapping[str, float]) -> None:
        self._database = database
        self._item_keys: dict[str, int] = {}  # an item's key never changes
        self._folder = folding.Folder(database)
        self.memory = WritersMemory()
        with database.write() as connection:
            self._kinds = event_types.register(connection, event_weights)
            self._unfolded_rows = log.head(connection).unfolded_rows
        self._weights = np.array([event_weights.get(name, np.nan) for name in self._kinds])

    def load(self, entries: Sequence[Entry]) -> list[bool]:
        """Import entries, and say which were new.

        It sends no messages: they would bury live ratings in the queue, and the refit that it sets
        off solves every user again.
        """
        return self.commit([self.draft(entries)], partitions=None).accepted.tolist()

    def draft(self, entries: Sequence[Entry]) -> Draft:
        return draft(entries, self.memory.keys, self._item_keys, self._kinds)

    def commit(
        self, drafts: Sequence[Draft], partitions: int | None, is_awaited: bool = False
    ) -> Recorded:
        """Store the drafts, with messages for so many partitions."""
        self._help_to_fold(FOLDED_PER_WRITTEN * sum(len(each.entries) for each in drafts))
        batch, ticket = CommitGroup(drafts), new_time_id()
        with self._database.write() as connection:
            head = locked = log.lock(connection)
            self.memory.catch_up(connection, locked)
            rows = batch.rows(self.memory.keys)
            accepted = _first_sightings(connection, batch, len(rows), ticket)
            places = np.flatnonzero(accepted)
            rows = rows.take(places)
            new_users, found = self._complete(connection, rows, batch, places)
            is_rating, is_answer = rows["kind"] == RATING, rows["served"].copy()
            is_given = ~np.isnan(rows["value"])
            duplicates, change = resolve(connection, locked, rows, self.memory.number(rows), ticket)
            change = change._replace(users=new_users, imported=0 if partitions else change.changes)
            messages = outbox.announce(connection, self._by_home(rows, partitions), is_awaited)
            if (served := rows["served"]).any():
                ids = batch.column("recommendation_id", places[served])
                answers.save(connection, rows.compress(served), ids)
            if len(rows):
                head = log.append(connection, locked, rows, change)
        # Only now: a rollback would have freed the new keys.
        self._item_keys |= found
        self.memory.committed(head)
        self._database.log_copy.appended(locked, rows, head)
        self._unfolded_rows = head.unfolded_rows
        accepted[places[duplicates]] = is_given[duplicates] = False
        return Recorded(
            accepted,
            int(np.count_nonzero(is_given & is_rating)),
            int(np.count_nonzero(is_given & ~is_rating)),
            [batch.entries[place] for place in places[is_given & is_answer].tolist()],
            messages,
            bool(found),
        )

    def _help_to_fold(self, owed: int) -> None:
        if self._unfolded_rows < 2 * folding.DUE_ROWS:
            self._folder.rest()
            return
        while owed > 0 and (done := self._folder.step()):
            owed -= done

    def _complete(
        self, connection: Connection, rows: Feedback, batch: CommitGroup, places: NDArray[np.intp]
    ) -> tuple[int, dict[str, int]]:
        """Fill in keys and weights. Returns the count of new users, and the items looked up."""
        new_users, found = 0, {}
        if (unknown := rows["user"] == UNKNOWN).any():
            ids = batch.column("user_id", places[unknown])
            new_users = self.memory.meet(connection, ids)
            rows["user"][unknown] = list(map(self.memory.keys.__getitem__, ids))
        if (unknown := rows["item"] == UNKNOWN).any():
            ids = batch.column("item_id", places[unknown])
            found = items.create_missing(connection, dict.fromkeys(ids))
            rows["item"][unknown] = list(map(found.__getitem__, ids))
        if (events := rows["kind"] != RATING).any():
            rows["value"][events] = self._weights[rows["kind"][events] - 1]
        return new_users, found

    def _by_home(self, rows: Feedback, partitions: int | None) -> dict[int, Feedback]:
        if not partitions or not len(rows):
            return {}
        if partitions == 1:
            return {0: rows}
        homes = places_by_value(self.memory.hashes(rows["user"]) % partitions)
        return {home: rows.take(places) for home, places in homes.items()}


def _first_sightings(
    connection: Connection, batch: CommitGroup, size: int, ticket: str
) -> NDArray[np.bool_]:
    """False for each entry whose event id has been seen, earlier in this batch or before it."""
    sighted = np.ones(size, bool)
    if batch.has_event_ids:
        event_ids = batch.column("event_id", np.arange(size))
        named = [place for place, event_id in enumerate(event_ids) if event_id]
        digests = receipts.of_events([event_ids[place] for place in named])
        first = dict(zip(digests[::-1], named[::-1], strict=True))
        sighted[named] = False
        sighted[[first[digest] for digest in receipts.claim(connection, first, ticket)]] = True
    return sighted
