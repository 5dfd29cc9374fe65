"""Ratings and events as their senders give them, and as rows."""

from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import Any, NotRequired, TypedDict

import numpy as np

from truetaste.feedback import FEEDBACK, RATING, Feedback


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


def column(entries: Sequence[Entry], field: str, absent: Any = None) -> list[Any]:
    return list(map(dict.get, entries, repeat(field), repeat(absent)))  # type: ignore[arg-type]


def to_rows(
    entries: Sequence[Entry], kinds: Mapping[str, int], weights: Mapping[str, float], now: int
) -> Feedback:
    """All but the users, items and revisions."""
    rows = np.zeros(len(entries), FEEDBACK)
    rows["value"] = column(entries, "rating", np.nan)
    if any(types := column(entries, "type")):
        rows["kind"] = [kinds[name] if name else RATING for name in types]
        rows["value"][rows["kind"] != RATING] = [weights[name] for name in types if name]
    if (times := column(entries, "timestamp")).count(None) < len(times):
        rows["time"] = [now if each is None else each for each in times]
    else:
        rows["time"] = now
    rows["time"] /= 1e6
    if any(answers := column(entries, "recommendation_id")):
        rows["served"] = list(map(bool, answers))
    return rows
