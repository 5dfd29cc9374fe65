"""Ratings and events as their senders give them, and on their way to being rows."""

import struct
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain, repeat
from math import nan
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from truetaste.feedback import RATING, Feedback, unpack

UNKNOWN = -1
"""The key, in a draft, of a user or item that has yet to be looked up."""

_ROW = struct.Struct("<q8xddih?x")
"""`FEEDBACK` without its revision and reason."""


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


class Draft(NamedTuple):
    """Entries, packed as far as that needs no database. A time of NaN is now.

    It is made as soon as they are parsed, while they are in the processor's cache.
    """

    entries: Sequence[Entry]
    packed: bytes
    user_keys: Mapping[str, int]
    has_event_ids: bool


def draft(
    entries: Sequence[Entry],
    user_keys: Mapping[str, int],
    item_keys: Mapping[str, int],
    kinds: Mapping[str, int],
) -> Draft:
    pack, user_key, item_key = _ROW.pack, user_keys.get, item_keys.get
    rows = [
        pack(
            user_key(entry["user_id"], UNKNOWN),
            entry.get("timestamp") or nan,
            entry.get("rating", nan),
            item_key(entry["item_id"], UNKNOWN),
            kinds[entry["type"]] if "type" in entry else RATING,
            entry.get("recommendation_id"),
        )
        for entry in entries
    ]
    has_event_ids = any(map(dict.get, entries, repeat("event_id")))  # type: ignore[arg-type]
    return Draft(entries, b"".join(rows), user_keys, has_event_ids)


class CommitGroup:
    """The drafts of one commit. Most of them never need their entries looked at again."""

    def __init__(self, drafts: Sequence[Draft]) -> None:
        self._drafts = drafts
        self.has_event_ids = any(each.has_event_ids for each in drafts)

    def rows(self, valid_keys: Mapping[str, int]) -> Feedback:
        rows = unpack(each.packed for each in self._drafts)
        rows["time"] /= 1e6
        is_outdated = [each.user_keys is not valid_keys for each in self._drafts]
        if any(is_outdated):
            sizes = [len(each.entries) for each in self._drafts]
            rows["user"][np.repeat(is_outdated, sizes)] = UNKNOWN
        return rows

    def column(self, field: str, places: NDArray[np.intp]) -> list[Any]:
        return [self.entries[place].get(field) for place in places.tolist()]

    @cached_property
    def entries(self) -> list[Entry]:
        return list(chain.from_iterable(each.entries for each in self._drafts))
