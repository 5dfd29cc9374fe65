"""The one row format in which ratings and events pass between the store, model and scan."""

from collections.abc import Iterable
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

RATING = 0
"""The `kind` of a rating. Each type of event has a kind above it."""

UNTIMED = -1.0
"""The `time` of a row loaded without one: older than any other, and no evidence of timing."""

NO_ITEM = -1
"""The `item` of a write that changed nothing, and only accounts for its user's revision."""

NO_ORIGIN = 0
"""The `origin` of a row that came without one."""

DEFAULT_EVENT_WEIGHTS = {"view": 0.25, "click": 1.0, "purchase": 3.0, "dislike": -1.0}


class Reason(IntEnum):
    """Why a row is distrusted. The numbers are stored, so they never change."""

    TRUSTED = 0
    OFF_SCALE = 1
    OUTLIER = 2
    HIJACK = 3
    CAMPAIGN = 4
    OUTGROWN = 5
    BANNED = 6


class Status(IntEnum):
    """What the operator has said of an account. The numbers are stored, so they never change."""

    NORMAL = 0
    TRUSTED = 1
    BANNED = 2


FEEDBACK = np.dtype(
    [
        ("user", np.int64),  # any positive or zero key; keys need not be dense
        ("revision", np.int64),  # counts this user's writes, so it orders them by arrival
        ("time", np.float64),  # event time in epoch seconds, or UNTIMED
        ("value", np.float64),  # the rating as given, or the event's weight; NaN is a deletion
        ("origin", np.int64),  # a keyed hash of where it came from, or NO_ORIGIN
        ("item", np.int32),  # the item's row in the catalogue
        ("count", np.int32),  # how often the event has happened; 1 for a rating
        ("kind", np.int16),
        ("served", np.bool_),  # it answers a list that we served
        ("verified", np.bool_),  # the site vouches for it
        ("reason", np.uint8),  # the label that it has in the store
    ],
    align=True,
)

Feedback = NDArray[np.void]


class Accounts(NamedTuple):
    """What is known of accounts beside their feedback, as columns in order of key."""

    keys: NDArray[np.int64]
    status: NDArray[np.int64]
    created_at: NDArray[np.float64]
    """In epoch seconds, as the site gave it; NaN if it has not."""
    first_seen: NDArray[np.float64]
    """When the service first heard of it, whatever the dates on its feedback."""


class ItemFacts(NamedTuple):
    """What the caller has told us about an item."""

    title: str | None = None
    tags: tuple[str, ...] = ()
    vector: NDArray[np.float32] | None = None
    description: str | None = None


def make_feedback(
    user: ArrayLike,
    item: ArrayLike,
    value: ArrayLike,
    time: ArrayLike = UNTIMED,
    *,
    kind: ArrayLike = RATING,
    served: ArrayLike = False,
    count: ArrayLike = 1,
    verified: ArrayLike = False,
    origin: ArrayLike = NO_ORIGIN,
) -> Feedback:
    """Build rows from columns, taking their order as the order of arrival."""
    rows = np.zeros(np.broadcast(user, item, value).size, FEEDBACK)
    rows["user"], rows["item"], rows["value"], rows["time"] = user, item, value, time
    rows["kind"], rows["served"] = kind, served
    rows["count"], rows["verified"], rows["origin"] = count, verified, origin
    rows["revision"] = np.arange(1, len(rows) + 1)
    return rows


def unpack(packed: Iterable[bytes | memoryview], dtype: DTypeLike = FEEDBACK) -> NDArray:
    """One writable array from the bytes of several."""
    return np.frombuffer(bytearray().join(packed), dtype)


def history_order(rows: Feedback) -> NDArray[np.intp]:
    """By user, then event time, then arrival."""
    return np.lexsort((rows["revision"], rows["time"], rows["user"]))


def in_history_order(rows: Feedback) -> Feedback:
    return rows.take(history_order(rows))


def run_starts(keys: NDArray) -> NDArray[np.int64]:
    """Where each run of equal keys starts, and where the last one ends."""
    edges = np.ones(len(keys) + 1, bool)
    edges[1:-1] = keys[1:] != keys[:-1]
    return np.flatnonzero(edges)


def stable_order(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """A stable `argsort` of keys below 2³², several times as fast as NumPy's."""
    tagged = np.sort(keys.astype(np.uint64) << 32 | np.arange(len(keys), dtype=np.uint64))
    return (tagged & 0xFFFF_FFFF).view(np.int64)


def places_by_value(keys: NDArray[np.int64]) -> dict[int, NDArray[np.int64]]:
    """Where each key occurs, in order."""
    order = stable_order(keys)
    starts = run_starts(keys[order]).tolist()
    return {keys.item(order[start]): order[start:end] for start, end in pairwise(starts)}


def select(rows: Feedback, wanted: NDArray[np.bool_]) -> Feedback:
    """`rows[wanted]`, which is slow for records, and with no copy if that is all of them."""
    return rows if wanted.all() else rows.compress(wanted)
