"""Writing ratings and events, each exactly once, in one transaction for many requests.

Every key is read in the transaction that uses it. A remembered one could belong to something else
by now, if the database has failed over to a copy that lacks its last commits.
"""

import time
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from truetaste.feedback import NO_ITEM, RATING, Feedback, Reason, Status, places_by_value
from truetaste.store import items
from truetaste.store.feedback import event_types, former_users, locks, outbox, receipts
from truetaste.store.feedback.applying import Provenance, apply
from truetaste.store.feedback.entries import Entries, Entry
from truetaste.store.feedback.event_types import EventType
from truetaste.store.feedback.keyed_hash import KeyedHash
from truetaste.store.feedback.locks import ABSENT, Authors
from truetaste.store.feedback.outbox import Message
from truetaste.store.feedback.rows import Rows
from truetaste.store.sql import counts
from truetaste.store.sql.database import Database


class Recorded(NamedTuple):
    accepted: NDArray[np.bool_]
    """For each entry, False if it changed nothing."""
    ratings: int
    events: int
    """How many of each were accepted."""
    answers: list[int]
    """The places of the accepted entries that name a recommendation, banned users' aside."""
    revisions: dict[str, int]
    messages: list[Message]
    created_items: bool = False


class _NotInCatalogue(Exception):
    """Adding to it takes its lock, which must not be held for the length of a commit."""

    def __init__(self, item_ids: Collection[str] = ()) -> None:
        self.item_ids = item_ids


class Recorder:
    """The one way in for feedback, from HTTP and from files."""

    def __init__(self, database: Database, event_weights: Mapping[str, float]) -> None:
        self._database, self._weights = database, event_weights
        with database.write() as connection:
            event_types.register(connection, event_weights)
            self._keyed_hash = KeyedHash(connection)

    def load(self, entries: Sequence[Entry]) -> list[bool]:
        """Import entries, and say which changed anything. Equal events among them are repeats.

        It sends no messages: they would bury live ratings in the queue, and the refit that it sets
        off solves every user again.
        """
        return self.commit([entries], partitions=None).accepted.tolist()

    def commit(
        self,
        requests: Sequence[Sequence[Entry]],
        partitions: int | None,
        is_awaited: bool = False,
        batch_ids: Sequence[str | None] = (),
    ) -> Recorded:
        """Store the requests' entries, with messages for so many partitions.

        `batch_ids`, if given, has one for each request.
        """

        def record(connection: Connection) -> Recorded:
            return self._record(connection, Entries(requests), batch_ids, partitions, is_awaited)

        created_items = False
        while True:
            try:
                return locks.transact(self._database, record)._replace(created_items=created_items)
            except _NotInCatalogue as missing:
                with self._database.write() as connection:
                    event_types.register(connection, self._weights)
                    items.create_missing(connection, missing.item_ids)
                created_items = True

    def _record(
        self,
        connection: Connection,
        entries: Entries,
        batch_ids: Sequence[str | None],
        partitions: int | None,
        is_awaited: bool,
    ) -> Recorded:
        accepted = np.zeros(len(entries), bool)
        if entries.has("event_id") or any(batch_ids):
            _drop_retries(connection, entries, batch_ids)
        user_ids, owners = entries.distinct("user_id")
        authors, now = locks.by_id(connection, user_ids), time.time()
        is_wanted = self._are_wanted(connection, entries, user_ids, authors, owners)
        entries.keep(is_wanted)
        if not len(entries):
            return Recorded(accepted, 0, 0, [], {}, [])
        owners, types = owners[is_wanted], self._event_types(connection, entries)
        rows = entries.as_rows(types, self._keyed_hash)
        # Most batches of an import name a new item, and SQLite has only the one lock anyway.
        may_create = not partitions and self._database.is_sqlite
        rows["item"] = _item_keys(connection, entries, may_create)
        new_users = _number(connection, rows, user_ids, authors, owners, now)
        is_banned = authors["status"][owners] == Status.BANNED
        rows["reason"][is_banned] = Reason.BANNED
        is_answer = rows["served"] & ~is_banned

        provenance = _provenance(entries, rows, authors["first_seen"][owners], now, not partitions)
        rows["time"][~provenance.is_dated] = now
        written = Rows(rows, np.array(entries.column("recommendation_id"), object))
        values = {each.kind: each.first_weight for each in types.values()}
        change = apply(connection, written, provenance, values)
        accepted[entries.places] = stands = rows["item"] != NO_ITEM
        kinds = rows["kind"][stands & (rows["count"] > 0)]

        rows["item"][is_banned] = NO_ITEM
        homes = places_by_value(authors["hash"][owners] % partitions) if partitions else {}
        by_home = {home: rows.take(places) for home, places in homes.items()}
        messages = outbox.announce(connection, by_home, is_awaited)
        imported = 0 if partitions else change.changes
        counts.add(connection, change._replace(users=new_users, imported=imported))
        return Recorded(
            accepted,
            ratings=int(np.count_nonzero(kinds == RATING)),
            events=int(np.count_nonzero(kinds != RATING)),
            answers=entries.places[stands & is_answer].tolist(),
            revisions=dict(zip(user_ids, authors["revision"].tolist(), strict=True)),
            messages=messages,
        )

    def _are_wanted(
        self,
        connection: Connection,
        entries: Entries,
        user_ids: list[str],
        authors: Authors,
        owners: NDArray[np.intp],
    ) -> NDArray[np.bool_]:
        """False for what an id did before it was erased, and for a deletion of nobody's row."""
        is_absent = authors["key"] == ABSENT
        if ids := [user_ids[place] for place in np.flatnonzero(is_absent).tolist()]:
            until = former_users.void_until(connection, self._keyed_hash, ids)
            authors["void_until"][is_absent] = until
        is_void = entries.numbers("timestamp") <= authors["void_until"][owners]
        return ~(is_void | (is_absent[owners] & (entries.numbers("count") == 0)))

    def _event_types(self, connection: Connection, entries: Entries) -> dict[str, EventType]:
        if not entries.has("type"):
            return {}
        types = event_types.by_name(connection)
        if self._weights.keys() - types.keys():
            raise _NotInCatalogue
        # The stored weights follow the settings only at the next refit.
        return {n: t._replace(weight=self._weights.get(n, t.weight)) for n, t in types.items()}


def _drop_retries(
    connection: Connection, entries: Entries, batch_ids: Sequence[str | None]
) -> None:
    """Those known by an id. A request's id speaks for its entries that have no id and no time."""
    digests = receipts.of_batches(batch_ids) + receipts.of_events(entries.column("event_id"))
    is_new_batch, is_new = np.split(receipts.first_sightings(connection, digests), [len(batch_ids)])
    if not is_new_batch.all():
        has_identity = entries.are_given("event_id") | ~np.isnan(entries.numbers("timestamp"))
        is_new &= is_new_batch[entries.requests] | has_identity
    entries.keep(is_new)


def _item_keys(connection: Connection, entries: Entries, may_create: bool) -> NDArray[np.int64]:
    ids, places = entries.distinct("item_id")
    keys = items.keys_of(connection, ids)
    if len(keys) < len(ids):
        missing = [item_id for item_id in ids if item_id not in keys]
        if not may_create:
            raise _NotInCatalogue(missing)
        keys |= items.create_missing(connection, missing)
    return np.fromiter(map(keys.__getitem__, ids), np.int64, len(ids))[places]


def _number(
    connection: Connection,
    rows: Feedback,
    user_ids: list[str],
    authors: Authors,
    owners: NDArray[np.intp],
    now: float,
) -> int:
    """Give each row its user's key and next revision. Returns the count of users created."""
    writes = np.bincount(owners, minlength=len(authors))
    new = np.flatnonzero((authors["key"] == ABSENT) & (writes > 0))
    if ids := [user_ids[place] for place in new.tolist()]:
        authors[new] = locks.create(connection, ids, authors["void_until"][new], now)
    rows["user"] = authors["key"][owners]
    offsets = np.repeat(authors["revision"] - (writes.cumsum() - writes), writes)
    rows["revision"][owners.argsort(kind="stable")] = offsets + np.arange(1, len(rows) + 1)
    authors["revision"] += writes
    advanced = authors.compress(writes > 0)
    locks.advance(connection, advanced["key"], advanced["revision"], now)
    return len(new)


def _provenance(
    entries: Entries, rows: Feedback, first_seen: NDArray[np.float64], now: float, is_import: bool
) -> Provenance:
    # An event that one request holds twice may have been queued twice. In a file it is a repeat.
    is_own_sender = (rows["kind"] != RATING) & (not is_import)
    return Provenance(
        is_dated=~np.isnan(rows["time"]),
        has_event_id=entries.are_given("event_id"),
        sender=np.where(is_own_sender, entries.places, entries.requests),
        may_have_expired=np.maximum(rows["time"], first_seen) < now - receipts.KEPT_SECONDS,
    )
