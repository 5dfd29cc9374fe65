"""What becomes of a user's row for an item when another write for it arrives."""

import struct
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from truetaste.feedback import RATING
from truetaste.store.feedback import receipts
from truetaste.store.feedback.entries import UNTIMED_MICROSECONDS

MAX_COUNT = 2**31 - 1
DATE_SLACK = 36 * 3600 * 10**6
"""A bare date reads as midnight in UTC, so "today" may lie this many microseconds in the past."""

Pair = tuple[int, int, int]
"""A user's key, an item's key and a kind."""


class State(NamedTuple):
    time: int
    """In epoch microseconds."""
    value: float
    """The rating, or the first weight of the event's type."""
    repeats: int
    """0 for a deletion."""
    verified: bool
    origin: int
    recommendation_id: str | None


class Write(NamedTuple):
    pair: Pair
    state: State
    is_dated: bool
    """False if it is happening now, rather than at a time that its sender gave."""
    has_event_id: bool
    """Such a write has been checked already, and is no retry."""
    sender: Hashable
    """Equal writes of one sender are separate ones, where those of two are retries."""
    may_have_expired: bool
    """It is so old that the receipt of a first try would be gone."""


def receipt_of(pair: Pair, state: State, occurrence: int = 0) -> str:
    """For a write that is known by its time. Single precision survives any storage."""
    identity = f"{pair} {state.time} {struct.pack('<f', state.value + 0.0)!r}"
    return receipts.digest(f"{identity} {occurrence}" if occurrence else identity)


class Resolver:
    """Applies writes in turn to the `stored` states of their pairs.

    The latest rating stands, and the later one on a tie. Events add up. A retry does nothing: it
    is known by the row that stands, or by the receipt that was left when that row gave way.
    """

    def __init__(self, stored: dict[Pair, State], writes: list[Write]) -> None:
        self._stored, self._writes, self.current = stored, writes, dict(stored)
        self._occurrences = _occurrences(writes)
        self._receipts = [
            receipt_of(write.pair, write.state, occurrence) if _may_be_retry(write) else ""
            for write, occurrence in zip(writes, self._occurrences, strict=True)
        ]
        self._seen: set[str] = set()

    def receipts_to_check(self) -> set[str]:
        return set(filter(None, self._receipts))

    def resolve(self, found: Iterable[str]) -> tuple[list[State | None], set[str]]:
        """Each write's resulting state, or None if it changed nothing; and the receipts to add."""
        self._seen = set(found := list(found))
        states = list(map(self._apply, self._writes, self._receipts, self._occurrences))
        return states, self._seen.difference(found)

    def _apply(self, write: Write, receipt: str, occurrence: int) -> State | None:
        pair, state, held = write.pair, write.state, self.current.get(write.pair)
        if receipt in self._seen:
            return None
        if receipt and occurrence:
            self._seen.add(receipt)
        if held and not write.is_dated:
            # It has just happened, even if the sender of the held write had a fast clock.
            state = state._replace(time=max(state.time, held.time))

        if held and held.repeats:
            combine = self._replace_rating if pair[2] == RATING else self._repeat_event
            result = combine(write, state, held, occurrence) if state.repeats else state
            if result and (result[:2] != held[:2] or not result.repeats):
                self._seen.add(receipt_of(pair, held))
        else:
            was_deleted_since = held and state.time < held.time - DATE_SLACK
            result = state if state.repeats and not was_deleted_since else None
        if result:
            self.current[pair] = result
        return result

    def _replace_rating(self, write: Write, new: State, held: State, _: int) -> State | None:
        if new.time < held.time:
            self._seen.add(receipt_of(write.pair, new))
            return None
        is_same = receipt_of(write.pair, new) == receipt_of(write.pair, held)
        return None if is_same and write.is_dated and not write.has_event_id else new

    def _repeat_event(self, write: Write, new: State, held: State, occurrence: int) -> State | None:
        if write.is_dated:
            stored = self._stored.get(write.pair)
            if write.may_have_expired and stored and new.time <= stored.time:
                return None
            if new.time == held.time and not (write.has_event_id or occurrence):
                return None
            if new.time < held.time:
                self._seen.add(receipt_of(write.pair, new))
        earlier, later = (new, held) if new.time < held.time else (held, new)
        return later._replace(
            repeats=min(held.repeats + new.repeats, MAX_COUNT),
            verified=held.verified or new.verified,
            origin=later.origin or earlier.origin,
        )


def _may_be_retry(write: Write) -> bool:
    # Among ratings without times, that of the later import stands, even if it stood once before.
    is_untimed_rating = write.pair[2] == RATING and write.state.time == UNTIMED_MICROSECONDS
    return write.is_dated and not write.has_event_id and not is_untimed_rating


def _occurrences(writes: list[Write]) -> list[int]:
    """For each write, how many equal ones its sender made before it."""
    made: Counter[Hashable] = Counter()
    before = []
    for write in writes:
        identity = (write.sender, write.pair, write.state[:2])
        before.append(made[identity])
        made[identity] += 1
    return before
