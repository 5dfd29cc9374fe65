"""Writing ratings and events, each exactly once, in one transaction for many requests."""

import time
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from truetaste.feedback import NO_ITEM, RATING, Feedback
from truetaste.store import answers, event_types, folding, histories, items, log, outbox, receipts
from truetaste.store.counts import Totals
from truetaste.store.database import Database
from truetaste.store.entries import Entry, column, to_rows
from truetaste.store.outbox import Message
from truetaste.store.settling import Ledger, Outcome, identity, pairs_of, states_of
from truetaste.store.tickets import new_ticket
from truetaste.store.users import by_partition
from truetaste.store.writers_memory import WritersMemory, hash_pairs

FOLDED_PER_WRITTEN = 3
"""A writer who finds the log too long first folds faster than it writes, which bounds the log."""


class Recorded(NamedTuple):
    accepted: list[bool]
    """For each entry, False if it was a duplicate."""
    messages: list[Message]
    revisions: dict[str, int]
    found_new_items: bool


class Recorder:
    """The one way in for feedback, from HTTP and from files. For one thread at a time."""

    def __init__(self, database: Database, event_weights: Mapping[str, float]) -> None:
        self._database = database
        self._weights = event_weights
        self._item_keys: dict[str, int] = {}  # an item's key never changes
        self._memory = WritersMemory()
        self._folder = folding.Folder(database)
        with database.write() as connection:
            self._kinds = event_types.register(connection, event_weights)
            self._unfolded_rows = log.head(connection).unfolded_rows

    def record(
        self, entries: Sequence[Entry], partitions: int | None, is_awaited: bool = False
    ) -> Recorded:
        """Commit entries, with messages for so many partitions.

        An import passes None and sends no messages: it would bury live ratings in the queue, and
        the refit that it sets off solves every user again.
        """
        self._help_to_fold(FOLDED_PER_WRITTEN * len(entries))
        ticket = new_ticket()
        with self._database.write() as connection:
            head = locked = log.lock(connection)
            self._memory.catch_up(connection, locked)
            accepted = _first_sightings(connection, column(entries, "event_id"), ticket)
            fresh = entries if accepted.all() else list(compress(entries, accepted.tolist()))
            now, user_ids = time.time_ns() // 1000, column(fresh, "user_id")
            rows = to_rows(fresh, self._kinds, self._weights, now)
            rows["user"], new_users = self._memory.keys_of(connection, user_ids)
            rows["item"], found = self._keys_of_items(connection, column(fresh, "item_id"))
            contested = np.flatnonzero(self._memory.number(rows))
            duplicates, change = _settle(connection, locked, rows, fresh, contested, now, ticket)
            if (served := rows["served"]).any():
                ids = compress(column(fresh, "recommendation_id"), served.tolist())
                answers.save(connection, rows.compress(served), list(ids))
            messages = [
                Message.of(home, part, is_awaited=is_awaited)
                for home, part in _by_home(rows, user_ids, partitions).items()
            ]
            outbox.add(connection, messages)
            change = change._replace(users=new_users, imported=0 if partitions else change.changes)
            if fresh:
                head = log.append(connection, locked, rows, change)
        # Only now: a rollback would have freed the new keys.
        self._item_keys |= found
        self._memory.committed(head)
        self._database.log_copy.appended(locked, rows, head)
        self._unfolded_rows = head.unfolded_rows
        accepted[np.flatnonzero(accepted)[duplicates]] = False
        revisions = dict(zip(user_ids, rows["revision"].tolist(), strict=True))
        return Recorded(accepted.tolist(), messages, revisions, bool(found))

    def _help_to_fold(self, owed: int) -> None:
        if self._unfolded_rows < 2 * folding.DUE_ROWS:
            self._folder.rest()
            return
        while owed > 0 and (done := self._folder.step()):
            owed -= done

    def _keys_of_items(
        self, connection: Connection, ids: list[str]
    ) -> tuple[list[int], dict[str, int]]:
        """The key of each item, and those that had to be looked up or created."""
        known = self._item_keys
        try:
            return list(map(known.__getitem__, ids)), {}
        except KeyError:
            unknown = dict.fromkeys(each for each in ids if each not in known)
            found = items.create_missing(connection, unknown)
            return [found[each] if each in found else known[each] for each in ids], found


def _first_sightings(
    connection: Connection, event_ids: list[str | None], ticket: str
) -> NDArray[np.bool_]:
    """False for each entry whose event id has been seen, earlier in this batch or before it."""
    if not any(event_ids):
        return np.ones(len(event_ids), bool)
    first: dict[str, int] = {}
    for position, event_id in enumerate(event_ids):
        if event_id:
            first.setdefault(receipts.digest(f"event {event_id}"), position)
    sighted = np.array([not event_id for event_id in event_ids])
    sighted[[first[digest] for digest in receipts.claim(connection, first, ticket)]] = True
    return sighted


def _settle(
    connection: Connection,
    locked: log.Head,
    rows: Feedback,
    entries: Sequence[Entry],
    contested: NDArray[np.intp],
    now: int,
    ticket: str,
) -> tuple[list[int], Totals]:
    """Void the rows that do not stand. Returns the places of duplicates, and what changed."""
    unopposed = ~np.isnan(rows["value"])
    unopposed[contested] = False
    ratings = int(np.count_nonzero(unopposed & (rows["kind"] == RATING)))
    events = int(np.count_nonzero(unopposed)) - ratings
    if not len(contested):
        return [], Totals(ratings=ratings, events=events, changes=len(rows))

    rivals, places = rows.take(contested), contested.tolist()
    stored = histories.by_pair(connection, rivals["user"].tolist(), locked)
    stored = stored.compress(np.isin(hash_pairs(stored), hash_pairs(rivals)))
    held = dict(zip(pairs_of(stored), states_of(stored), strict=True))
    writes = [
        (pair, entries[place].get("timestamp"), value)
        for place, pair, (_, value) in zip(places, pairs_of(rivals), states_of(rivals), strict=True)
    ]
    doubtful = [
        identity(pair, (when, value))
        for pair, when, value in writes
        if pair in held and when is not None and when <= held[pair][0]
    ]
    ledger = Ledger(held, receipts.find(connection, doubtful), now)
    ratings_before, events_before = ledger.tally()
    times, void, duplicates = [], [], []
    for place, (pair, when, value) in zip(places, writes, strict=True):
        outcome = ledger.settle(pair, when, value)
        times.append(ledger.current[pair][0] / 1e6)
        if outcome is not Outcome.STANDS:
            void.append(place)
        if outcome is Outcome.DUPLICATE:
            duplicates.append(place)
    receipts.add(connection, ledger.displaced, ticket)
    rows["time"][contested] = times
    rows["item"][void], rows["served"][void] = NO_ITEM, False
    ratings_after, events_after = ledger.tally()
    return duplicates, Totals(
        ratings=ratings + ratings_after - ratings_before,
        events=events + events_after - events_before,
        changes=len(rows) - len(void),
    )


def _by_home(rows: Feedback, user_ids: list[str], partitions: int | None) -> dict[int, Feedback]:
    if not partitions or not user_ids:
        return {}
    if partitions == 1:
        return {0: rows}
    return {home: rows.take(at) for home, at in by_partition(user_ids, partitions).items()}
