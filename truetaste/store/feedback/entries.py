"""Ratings and events as their senders give them, and on their way to being rows."""

from collections.abc import Mapping, Sequence
from itertools import chain, compress, repeat
from typing import Any, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import FEEDBACK, RATING, UNTIMED, Feedback
from truetaste.store.feedback.event_types import EventType
from truetaste.store.feedback.keyed_hash import KeyedHash

UNTIMED_MICROSECONDS = int(UNTIMED * 1e6)


class Entry(TypedDict):
    """A rating, or an event (with `type`). With a `count` of 0 it is the deletion of one."""

    user_id: str
    item_id: str
    rating: NotRequired[float]
    type: NotRequired[str]
    count: NotRequired[int | None]
    timestamp: NotRequired[int | None]
    """Epoch microseconds; None is now, and UNTIMED_MICROSECONDS is before everything."""
    event_id: NotRequired[str | None]
    recommendation_id: NotRequired[str | None]
    origin: NotRequired[str | None]
    verified: NotRequired[bool | None]


class Entries:
    """The entries of one commit that are still to be stored, read a column at a time."""

    def __init__(self, requests: Sequence[Sequence[Entry]]) -> None:
        self._entries: list[Any] = list(chain.from_iterable(requests))
        self._fields = set().union(*self._entries)
        self.places = np.arange(len(self._entries))
        """Of each entry among all that were given."""
        self.requests = np.arange(len(requests)).repeat(list(map(len, requests)))

    def __len__(self) -> int:
        return len(self._entries)

    def keep(self, wanted: NDArray[np.bool_]) -> None:
        if not wanted.all():
            self._entries = list(compress(self._entries, wanted.tolist()))
            self.places, self.requests = self.places[wanted], self.requests[wanted]

    def has(self, field: str) -> bool:
        return field in self._fields

    def column(self, field: str) -> list[Any]:
        if field not in self._fields:
            return [None] * len(self)
        return list(map(dict.get, self._entries, repeat(field)))

    def are_given(self, field: str) -> NDArray[np.bool_]:
        """For a field of text."""
        return np.fromiter(map(bool, self.column(field)), bool, len(self))

    def numbers(self, field: str, default: float = np.nan) -> NDArray[np.float64]:
        if field not in self._fields:
            return np.full(len(self), default)
        given = np.array(self.column(field), np.float64)
        return np.where(np.isnan(given), default, given)

    def distinct(self, field: str) -> tuple[list[str], NDArray[np.intp]]:
        """The values of a field, and the place among them of each entry's."""
        column = self.column(field)
        places = {value: place for place, value in enumerate(dict.fromkeys(column))}
        return list(places), np.fromiter(map(places.__getitem__, column), np.intp, len(column))

    def as_rows(self, types: Mapping[str, EventType], keyed_hash: KeyedHash) -> Feedback:
        """All but the keys and revisions. A time of NaN is now."""
        rows = np.zeros(len(self), FEEDBACK)
        rows["time"], rows["value"] = self.numbers("timestamp") / 1e6, self.numbers("rating")
        rows["count"], rows["verified"] = self.numbers("count", 1), self.numbers("verified", 0)
        if self.has("type"):
            rows["kind"] = [types[name].kind if name else RATING for name in self.column("type")]
            for each in types.values():
                rows["value"][rows["kind"] == each.kind] = each.weight
        if self.has("origin"):
            rows["origin"] = keyed_hash.of_origins(self.column("origin"))
        if self.has("recommendation_id"):
            rows["served"] = list(map(bool, self.column("recommendation_id")))
        rows["value"][rows["count"] == 0] = np.nan
        return rows


def microseconds(seconds: NDArray[np.float64]) -> NDArray[np.int64]:
    return np.rint(seconds * 1e6).astype(np.int64)
