"""Writing ratings and events, each exactly once, in one transaction for many requests."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np
from sqlalchemy import Connection

from truetaste.feedback import FEEDBACK, RATING, Feedback
from truetaste.store import counts, event_types, items, outbox, receipts, users
from truetaste.store.bulk import Bulk
from truetaste.store.database import Database
from truetaste.store.outbox import NO_ITEM, Message
from truetaste.store.settling import Ledger, Outcome, Pair, State, identity
from truetaste.store.tickets import new_ticket


class Entry(TypedDict):
    """A rating, an event (with `type`), or the deletion of a rating (with neither)."""

    user_id: str
    item_id: str
    rating: NotRequired[float]
    type: NotRequired[str]
    timestamp: NotRequired[int | None]
    """Epoch microseconds; None is now, and UNTIMED_MICROSECONDS is before everything."""
    event_id: NotRequired[str | None]
    recommendation_id: NotRequired[str | None]


class Recorded(NamedTuple):
    accepted: list[bool]
    """For each entry, False if it was a duplicate."""
    messages: list[Message]
    revisions: dict[str, int]
    found_new_items: bool


_PAIR = {"user_key": "bigint", "item_key": "int", "kind": "smallint"}
_HELD = Bulk(
    """SELECT feedback.* FROM given CROSS JOIN feedback WHERE feedback.user_key = given.user_key
    AND feedback.item_key = given.item_key AND feedback.kind = given.kind""",
    _PAIR,
    returns=(*_PAIR, "time", "value"),
)
_SAVE = Bulk(
    """INSERT INTO feedback
    (user_key, item_key, kind, time, value, revision, recommendation_id, reason, first_revision)
    SELECT *, 0, revision FROM given WHERE true
    ON CONFLICT (user_key, item_key, kind) DO UPDATE SET time = excluded.time,
        value = excluded.value, revision = excluded.revision,
        recommendation_id = excluded.recommendation_id, reason = 0,
        first_revision = CASE WHEN feedback.value IS NULL
            THEN excluded.revision ELSE feedback.first_revision END""",
    _PAIR | {"time": "bigint", "value": "float8", "revision": "bigint", "answers": "text"},
)


class Recorder:
    """The one way in for feedback, from HTTP and from files."""

    def __init__(self, database: Database, event_weights: Mapping[str, float]) -> None:
        self._database = database
        self._weights = event_weights
        self._item_keys: dict[str, int] = {}  # an item's key never changes
        with database.write() as connection:
            self._kinds = event_types.register(connection, event_weights)

    def record(self, entries: Sequence[Entry], partitions: int | None) -> Recorded:
        """Commit entries, with messages for so many partitions.

        An import passes None and sends no messages: it would bury live ratings in the queue, and
        the refit that it sets off solves every user again.
        """
        ticket = new_ticket()
        with self._database.write() as connection:
            accepted = _first_sightings(connection, entries, ticket)
            positions = [position for position, first in enumerate(accepted) if first]
            fresh = [entries[position] for position in positions]
            unknown = dict.fromkeys(
                entry["item_id"] for entry in fresh if entry["item_id"] not in self._item_keys
            )
            found = items.create_missing(connection, unknown)
            outcomes, rows, revisions, change = self._settle(connection, fresh, found, ticket)
            if partitions:
                messages = _messages(rows, [entry["user_id"] for entry in fresh], partitions)
                outbox.add(connection, messages)
            else:
                messages, change = [], change._replace(imported=change.changes)
            counts.add_totals(connection, change)
        self._item_keys |= found  # only now: a rollback would have freed the new keys
        for position, outcome in zip(positions, outcomes, strict=True):
            accepted[position] = outcome is not Outcome.DUPLICATE
        return Recorded(accepted, messages, revisions, bool(found))

    def _settle(
        self, connection: Connection, entries: list[Entry], found: dict[str, int], ticket: str
    ) -> tuple[list[Outcome], Feedback, dict[str, int], counts.Totals]:
        now = time.time()
        writes = Counter([entry["user_id"] for entry in entries])
        user_keys, revisions = users.advance(connection, writes, now)
        pairs = [
            (
                user_keys[entry["user_id"]],
                found[name] if (name := entry["item_id"]) in found else self._item_keys[name],
                self._kinds[entry["type"]] if "type" in entry else RATING,
            )
            for entry in entries
        ]
        times = [entry.get("timestamp") for entry in entries]
        values = [
            self._weights[entry["type"]] if "type" in entry else entry.get("rating")
            for entry in entries
        ]
        held = _held(connection, pairs)
        doubtful = [
            identity(pair, (when, value))
            for pair, when, value in zip(pairs, times, values, strict=True)
            if pair in held and when is not None and when <= held[pair][0]
        ]
        ledger = Ledger(dict(held), receipts.find(connection, doubtful), int(now * 1e6))
        latest = {user_id: revisions[user_id] - count for user_id, count in writes.items()}
        new_users = sum(revision == 0 for revision in latest.values())

        outcomes, rows, standing = [], [], {}
        for entry, pair, when, value in zip(entries, pairs, times, values, strict=True):
            revision = latest[entry["user_id"]] = latest[entry["user_id"]] + 1
            outcome = ledger.settle(pair, when, value)
            outcomes.append(outcome)
            user, item, kind = pair
            if outcome is Outcome.STANDS:
                when, answers = ledger.current[pair][0], entry.get("recommendation_id")
                standing[pair] = (user, item, kind, when, value, revision, answers)
                rows.append((user, revision, when / 1e6, value, item, kind, bool(answers), 0))
            else:
                rows.append((user, revision, 0, 0, NO_ITEM, kind, False, 0))
        _SAVE.run_rows(connection, sorted(standing.values()))
        receipts.add(connection, ledger.displaced, ticket)

        ratings, events = np.subtract(_tally(ledger.current), _tally(held)).tolist()
        change = counts.Totals(new_users, ratings, events, changes=len(standing))
        return outcomes, np.array(rows, FEEDBACK), revisions, change


def _first_sightings(connection: Connection, entries: Sequence[Entry], ticket: str) -> list[bool]:
    """False for each entry whose event id has been seen, earlier in this batch or before it."""
    first: dict[str, int] = {}
    sighted = [True] * len(entries)
    for position, entry in enumerate(entries):
        if event_id := entry.get("event_id"):
            first.setdefault(receipts.digest(f"event {event_id}"), position)
            sighted[position] = False
    for digest in receipts.claim(connection, first, ticket):
        sighted[first[digest]] = True
    return sighted


def _held(connection: Connection, pairs: list[Pair]) -> dict[Pair, State]:
    if not pairs:
        return {}
    *found, times, values = _HELD.fetch(connection, *zip(*sorted(pairs), strict=True))
    return dict(zip(zip(*found, strict=True), zip(times, values, strict=True), strict=True))


def _tally(states: dict[Pair, State]) -> tuple[int, int]:
    kinds = [pair[2] for pair, state in states.items() if state[1] is not None]
    ratings = kinds.count(RATING)
    return ratings, len(kinds) - ratings


def _messages(rows: Feedback, user_ids: list[str], partitions: int) -> list[Message]:
    homes = np.array([users.user_hash(user_id) % partitions for user_id in user_ids])
    return [Message.of(home, rows[homes == home]) for home in set(homes.tolist())]
