"""Which of several writes for one user and item stands."""

import math
import struct
import time
from collections.abc import Iterable
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from truetaste.feedback import NO_ITEM, RATING, UNTIMED, Feedback
from truetaste.store.feedback import histories, log, receipts
from truetaste.store.feedback.writers_memory import hash_pairs
from truetaste.store.sql.counts import Totals

UNTIMED_MICROSECONDS = int(UNTIMED * 1e6)

Pair = tuple[int, int, int]
"""A user's key, an item's key and a kind."""

State = tuple[int, float | None]
"""An event time in microseconds, and a value or None for a deletion."""

Write = tuple[Pair, int | None, float | None]
"""A pair and the state that it is to have, in which a time of None is now."""


class Resolution(Enum):
    STANDS = auto()
    TOO_OLD = auto()
    DUPLICATE = auto()


def pairs_of(rows: Feedback) -> list[Pair]:
    return list(zip(*(rows[field].tolist() for field in ("user", "item", "kind")), strict=True))


def states_of(rows: Feedback) -> list[State]:
    times = np.rint(rows["time"] * 1e6).astype(np.int64).tolist()
    values = [None if math.isnan(value) else value for value in rows["value"].tolist()]
    return list(zip(times, values, strict=True))


def identity(pair: Pair, state: State) -> str:
    """The receipt of a write that is known by its time. Single precision survives any storage."""
    when, value = state
    return receipts.digest(f"{pair} {when} {value is None or struct.pack('<f', value + 0.0)!r}")


class Resolver:
    """Resolves writes one by one: the latest event time wins, and the later write on a tie."""

    def __init__(self, current: dict[Pair, State], displaced: Iterable[str], now: int) -> None:
        self.current = current
        self.displaced = set(displaced)
        """Receipts of the writes that no longer stand, so that their retries are still known."""
        self._now = now

    def resolve(self, pair: Pair, when: int | None, value: float | None) -> Resolution:
        held = self.current.get(pair)
        if held is None:
            self.current[pair] = (self._now if when is None else when, value)
            return Resolution.STANDS
        if when is None:
            # It has just happened, even if the sender of the held write had a fast clock.
            when = max(self._now, held[0])
        elif when <= held[0]:
            receipt = identity(pair, (when, value))
            is_retry = when != UNTIMED_MICROSECONDS and receipt in self.displaced
            if is_retry or receipt == identity(pair, held):
                return Resolution.DUPLICATE
            if when < held[0]:
                self.displaced.add(receipt)
                return Resolution.TOO_OLD
        self.displaced.add(identity(pair, held))
        self.current[pair] = (when, value)
        return Resolution.STANDS

    def tally(self) -> tuple[int, int]:
        """How many ratings, and how many events, stand."""
        kinds = [pair[2] for pair, state in self.current.items() if state[1] is not None]
        ratings = kinds.count(RATING)
        return ratings, len(kinds) - ratings


def resolve(
    connection: Connection,
    locked: log.Head,
    rows: Feedback,
    is_contested: NDArray[np.bool_],
    ticket: str,
) -> tuple[list[int], Totals]:
    """Give rows their times, and void those that do not stand.

    Returns the places of the duplicates, and the change to the totals. A row that is not contested
    is the first of its pair, and so stands.
    """
    now, has_time = time.time_ns() // 1000, ~np.isnan(rows["time"])
    rows["time"][~has_time] = now / 1e6
    kinds = rows["kind"][~is_contested & ~np.isnan(rows["value"])]
    events = int(np.count_nonzero(kinds != RATING))
    change = Totals(ratings=len(kinds) - events, events=events, changes=len(rows))
    if not is_contested.any():
        return [], change

    rivals = rows.compress(is_contested)
    writes = [
        (pair, when if is_timed else None, value)
        for pair, (when, value), is_timed in zip(
            pairs_of(rivals), states_of(rivals), has_time[is_contested].tolist(), strict=True
        )
    ]
    resolver = _resolver_for(connection, locked, rivals, writes, now)
    before, times, void, duplicates = resolver.tally(), [], [], []
    for place, write in zip(np.flatnonzero(is_contested).tolist(), writes, strict=True):
        outcome = resolver.resolve(*write)
        times.append(resolver.current[write[0]][0] / 1e6)
        if outcome is not Resolution.STANDS:
            void.append(place)
        if outcome is Resolution.DUPLICATE:
            duplicates.append(place)
    receipts.add(connection, resolver.displaced, ticket)
    rows["time"][is_contested] = times
    rows["item"][void], rows["served"][void] = NO_ITEM, False
    after = resolver.tally()
    return duplicates, Totals(
        ratings=change.ratings + after[0] - before[0],
        events=change.events + after[1] - before[1],
        changes=change.changes - len(void),
    )


def _resolver_for(
    connection: Connection, locked: log.Head, rows: Feedback, writes: list[Write], now: int
) -> Resolver:
    stored = histories.by_pair(connection, rows["user"].tolist(), locked)
    stored = stored.compress(np.isin(hash_pairs(stored), hash_pairs(rows)))
    held = dict(zip(pairs_of(stored), states_of(stored), strict=True))
    doubtful = [
        identity(pair, (when, value))
        for pair, when, value in writes
        if pair in held and when is not None and when <= held[pair][0]
    ]
    return Resolver(held, receipts.find(connection, doubtful), now)
