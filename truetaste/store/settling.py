"""Which of several writes for one user and item stands."""

import math
import struct
from collections.abc import Iterable
from enum import Enum, auto

import numpy as np

from truetaste.feedback import RATING, UNTIMED, Feedback
from truetaste.store import receipts

UNTIMED_MICROSECONDS = int(UNTIMED * 1e6)

Pair = tuple[int, int, int]
"""A user's key, an item's key and a kind."""

State = tuple[int, float | None]
"""An event time in microseconds, and a value or None for a deletion."""


class Outcome(Enum):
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
    time, value = state
    return receipts.digest(f"{pair} {time} {value is None or struct.pack('<f', value + 0.0)!r}")


class Ledger:
    """Settles writes one by one: the latest event time wins, and the later write on a tie."""

    def __init__(self, current: dict[Pair, State], displaced: Iterable[str], now: int) -> None:
        self.current = current
        self.displaced = set(displaced)
        """Receipts of the writes that no longer stand, so that their retries are still known."""
        self._now = now

    def settle(self, pair: Pair, time: int | None, value: float | None) -> Outcome:
        held = self.current.get(pair)
        if held is None:
            self.current[pair] = (self._now if time is None else time, value)
            return Outcome.STANDS
        if time is None:
            # It has just happened, even if the sender of the held write had a fast clock.
            time = max(self._now, held[0])
        elif time <= held[0]:
            receipt = identity(pair, (time, value))
            is_retry = time != UNTIMED_MICROSECONDS and receipt in self.displaced
            if is_retry or receipt == identity(pair, held):
                return Outcome.DUPLICATE
            if time < held[0]:
                self.displaced.add(receipt)
                return Outcome.TOO_OLD
        self.displaced.add(identity(pair, held))
        self.current[pair] = (time, value)
        return Outcome.STANDS

    def tally(self) -> tuple[int, int]:
        """How many ratings, and how many events, stand."""
        kinds = [pair[2] for pair, state in self.current.items() if state[1] is not None]
        ratings = kinds.count(RATING)
        return ratings, len(kinds) - ratings
